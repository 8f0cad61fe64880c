"""Nested tuples, lists and dicts, whose other items are leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._rules.errors import ArgumentError


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """`function` of each leaf and its counterparts in `others`, where a leaf stands for a whole branch."""
    if not isinstance(tree, (dict, tuple, list)):
        return function(tree, *others)
    keys: Iterable[Any] = tree if isinstance(tree, dict) else range(len(tree))
    for other in others:
        if isinstance(other, (dict, tuple, list)) and _keys(other) != _keys(tree):
            raise ArgumentError(f"the structure {_outline(other)} does not match {_outline(tree)}")
    items = [tree_map(function, tree[key], *(_branch(other, key) for other in others)) for key in keys]
    if isinstance(tree, dict):
        return dict(zip(keys, items))
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def _keys(branch: dict[Any, Any] | tuple[Any, ...] | list[Any]) -> object:
    return set(branch) if isinstance(branch, dict) else len(branch)


def _outline(branch: dict[Any, Any] | tuple[Any, ...] | list[Any]) -> str:
    return f"with the keys {list(branch)}" if isinstance(branch, dict) else f"of {len(branch)} items"


def _branch(tree: Any, key: Any) -> Any:
    return tree[key] if isinstance(tree, (dict, tuple, list)) else tree


def leaves_of(tree: Any) -> list[Any]:
    if not isinstance(tree, (dict, tuple, list)):
        return [tree]
    return [leaf for item in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves_of(item)]


def with_leaves(tree: Any, leaves: Iterable[Any]) -> Any:
    """The structure of `tree` around other leaves."""
    remaining = iter(leaves)
    return tree_map(lambda _: next(remaining), tree)
