"""Nested containers, taken apart into their leaves and a structure that can be kept and compared."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._rules.errors import ArgumentError

__all__ = [
    "SUPPORTED_NODES",
    "Context",
    "LeafSpec",
    "MappingKey",
    "PyTree",
    "SequenceKey",
    "TreeSpec",
    "_dict_flatten",
    "_dict_flatten_with_keys",
    "_dict_unflatten",
    "_get_node_type",
    "_register_pytree_node",
    "register_pytree_node",
    "tree_all",
    "tree_any",
    "tree_flatten",
    "tree_iter",
    "tree_leaves",
    "tree_map",
    "tree_map_",
    "tree_map_only",
    "tree_structure",
    "tree_unflatten",
]

PyTree: TypeAlias = Any
Context: TypeAlias = Any
IsLeaf: TypeAlias = Callable[[Any], bool] | None


class _Kind(NamedTuple):
    # Gives a container's items, and what else is needed to rebuild it.
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Any]]
    unflatten_fn: Callable[[Any, Any], Any]


def _sequence(cls: type) -> _Kind:
    return _Kind(lambda items: (items, None), lambda items, _: cls(items))


def _mapping(cls: type) -> _Kind:
    return _Kind(lambda held: (list(held.values()), list(held)), lambda items, keys: cls(zip(keys, items)))


SUPPORTED_NODES: dict[object, _Kind] = {
    tuple: _sequence(tuple),
    list: _sequence(list),
    dict: _mapping(dict),
    OrderedDict: _mapping(OrderedDict),
    deque: _Kind(lambda items: (items, items.maxlen), deque),
    defaultdict: _Kind(
        lambda held: (held.values(), (held.default_factory, list(held))),
        lambda items, context: defaultdict(context[0], zip(context[1], items)),
    ),
    NamedTuple: _Kind(lambda items: (items, type(items)), lambda items, cls: cls(*items)),
}
_dict_flatten, _dict_unflatten = SUPPORTED_NODES[dict]


@dataclass(frozen=True)
class MappingKey:
    key: Any


@dataclass(frozen=True)
class SequenceKey:
    idx: int


def _dict_flatten_with_keys(held: dict[Any, Any]) -> tuple[list[tuple[MappingKey, Any]], Context]:
    return [(MappingKey(key), item) for key, item in held.items()], list(held)


def register_pytree_node(
    cls: type,
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten_fn: Callable[[Any, Any], Any],
    **for_export: object,
) -> None:
    """Makes a class a container. The further keywords describe it to an exporter, and there is none."""
    SUPPORTED_NODES[cls] = _Kind(flatten_fn, unflatten_fn)


_register_pytree_node = register_pytree_node


@dataclass
class TreeSpec:
    """A container without its leaves. That of a leaf has no `type`."""

    type: Any
    context: Any
    children_specs: list[TreeSpec]

    def is_leaf(self) -> bool:
        return self.type is None

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(each.num_leaves for each in self.children_specs)

    def _built(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        return SUPPORTED_NODES[self.type].unflatten_fn(
            [each._built(leaves) for each in self.children_specs], self.context
        )

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        listed = list(leaves)
        if len(listed) != self.num_leaves:
            raise ArgumentError(f"the structure holds {self.num_leaves} leaves, not {len(listed)}")
        return self._built(iter(listed))

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The branches of `tree` in the places of this structure's leaves."""
        if self.is_leaf():
            return [tree]
        if isinstance(tree, dict) and self.type in (dict, OrderedDict) and tree.keys() == set(self.context):
            tree = self.type((key, tree[key]) for key in self.context)
        kind, items, context = _opened(tree)
        if (kind, context, len(items)) != (self.type, self.context, len(self.children_specs)):
            raise ArgumentError(f"a {type(tree).__name__} does not have the structure of the first tree")
        return [leaf for spec, item in zip(self.children_specs, items) for leaf in spec.flatten_up_to(item)]


def LeafSpec() -> TreeSpec:
    return TreeSpec(None, None, [])


def _get_node_type(tree: PyTree) -> object:
    is_named = type(tree) not in SUPPORTED_NODES and isinstance(tree, tuple) and hasattr(tree, "_fields")
    return NamedTuple if is_named else type(tree)


def _opened(tree: PyTree) -> tuple[object, list[Any], Any]:
    kind = _get_node_type(tree)
    if kind not in SUPPORTED_NODES:
        return None, [], None
    items, context = SUPPORTED_NODES[kind].flatten_fn(tree)
    return kind, list(items), context


# Not a closure: one that called itself would be a cycle, and keep the tensors until a garbage collection.
def _structure(tree: PyTree, is_leaf: IsLeaf, leaves: list[Any]) -> TreeSpec:
    kind, items, context = (None, [], None) if is_leaf and is_leaf(tree) else _opened(tree)
    if kind is None:
        leaves.append(tree)
    return TreeSpec(kind, context, [_structure(item, is_leaf, leaves) for item in items])


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    leaves: list[Any] = []
    return leaves, _structure(tree, is_leaf, leaves)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: IsLeaf = None) -> Iterator[Any]:
    return iter(tree_leaves(tree, is_leaf))


def tree_structure(tree: PyTree, is_leaf: IsLeaf = None) -> TreeSpec:
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def tree_map_only(chosen: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """Maps the leaves that are instances of `chosen`, or for which that function is true."""
    is_test = callable(chosen) and not isinstance(chosen, type)

    def mapped(leaf: Any) -> Any:
        return func(leaf) if (chosen(leaf) if is_test else isinstance(leaf, chosen)) else leaf

    return tree_map(mapped, tree, is_leaf=is_leaf)


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    return any(map(pred, tree_leaves(tree, is_leaf)))
