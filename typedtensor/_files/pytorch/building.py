"""Makes the value that a parsed pickle describes, with our own functions alone."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._core.tensor.base import Tensor
from .. import limits
from ..classes import TRUSTED, set_attributes
from ..limits import Budget, Malformed, require_keys
from . import plain, tensors  # noqa: F401
from .parsing import Node, OldString, Pickle
from .table import CONSTANTS, MAKERS, Request, is_known, refusal

# A tensor is several calls deep.
_MAX_DEPTH = limits.MAX_DEPTH + 10


class _Built(NamedTuple):
    value: Any
    # The values in it, and their depth, were it written out with nothing shared.
    weight: int
    height: int


class Builder:
    def __init__(self, budget: Budget, encoding: str, storage: Callable[[Any], Any]) -> None:
        self._budget, self._encoding, self._storage = budget, encoding, storage
        self._count = self._deepest = 0

    def value_of(self, pickle: Pickle) -> Any:
        require_known(pickle)
        return self.build(pickle.root)

    def build(self, node: Any, depth: int = 0) -> Any:
        self._count += 1
        if not isinstance(node, Node):
            # A long value takes time to hash or compare, each time that it is used.
            self._count += sys.getsizeof(node) >> 8
            return self._text(node) if type(node) is OldString else node
        if node.built is None:
            self._reach(depth)
            count, deepest, self._deepest = self._count, self._deepest, depth
            value = self._make(node, depth + 1)
            is_atom = isinstance(value, Tensor)
            node.built = _Built(value, 0 if is_atom else self._count - count, self._deepest - depth)
            self._deepest = max(deepest, self._deepest)
        else:
            self._count += node.built.weight
            self._reach(depth + node.built.height)
        return node.built.value

    def _reach(self, depth: int) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > _MAX_DEPTH:
            raise Malformed(f"a value in it contains itself, or is nested more than {limits.MAX_DEPTH} deep")
        self._require_few()

    def _require_few(self) -> None:
        if self._count > 2 * limits.MAX_VALUES:
            raise Malformed(f"it stands for more than {limits.MAX_VALUES:,} values")

    def _text(self, string: OldString) -> str | bytes:
        self._budget.spend(len(string), "its text")
        if self._encoding == "bytes":
            return bytes(string)
        return string.decode(self._encoding, "surrogateescape")

    def _make(self, node: Node, depth: int) -> Any:
        if node.kind == "name":
            name = node.parts[0]
            return CONSTANTS[name] if name in CONSTANTS else MAKERS.get(name) or TRUSTED[name]
        if node.kind in ("call", "new"):
            return self._call(node, depth)
        parts = [self.build(part, depth) for part in node.parts]
        self._require_few()
        if node.kind == "storage":
            return self._storage(parts[0])
        if node.kind == "dict":
            return _as_dict(parts)
        if node.kind in ("set", "frozenset"):
            require_keys(parts)
        return {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}[node.kind](parts)

    def _call(self, node: Node, depth: int) -> Any:
        callee, listed = node.parts
        if getattr(callee, "kind", None) != "name" or getattr(listed, "kind", None) != "tuple":
            raise Malformed("its pickle calls something that is not a name")
        name = callee.parts[0]
        if name not in MAKERS and (name in CONSTANTS or name not in TRUSTED):
            raise Malformed(f"its pickle calls {name}, which is not a function")
        arguments = [self.build(each, depth) for each in listed.parts]
        added = {
            kind: [self.build(each, depth) for each in parts] for kind, parts in (node.added or {}).items()
        }
        self._require_few()
        states = added.pop("state", [])
        try:
            if name in MAKERS:
                value = MAKERS[name].make(Request(self._budget, self._encoding, states), *arguments)
                _fill(value, added, is_trusted=False)
                for state in states:
                    # Anything else, such as a layout, may be an object that the whole program shares.
                    if not isinstance(value, dict):
                        raise TypeError(f"a {type(value).__name__} takes no attributes")
                    set_attributes(value, state)
            else:
                maker: Any = TRUSTED[name]
                value = maker(*arguments) if node.kind == "call" else maker.__new__(maker, *arguments)
                _fill(value, added, is_trusted=True)
                for state in states:
                    _restore(value, state)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RuntimeError) as error:
            raise Malformed(f"its arguments for {name} are damaged: {str(error)[:300]}") from None
        return value


def require_known(pickle: Pickle) -> None:
    if unknown := [name for name in pickle.names if not is_known(name)]:
        raise Malformed(refusal(unknown))


def _as_dict(parts: list[Any]) -> dict[Any, Any]:
    if len(parts) % 2:
        raise Malformed("a key in it has no value")
    require_keys(parts[::2])
    return dict(zip(parts[::2], parts[1::2]))


def _fill(value: Any, added: dict[str, list[Any]], is_trusted: bool) -> None:
    for kind, parts in added.items():
        if kind == "dict" and (is_trusted or isinstance(value, dict)):
            for key, item in _as_dict(parts).items():
                value[key] = item
        elif kind == "list" and is_trusted:
            value.extend(parts)
        else:
            raise TypeError(f"a {type(value).__name__} takes no items")


def _restore(instance: Any, state: Any) -> None:
    """What pickle does for an instance of a class that the program trusts."""
    if hasattr(instance, "__setstate__"):
        instance.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(instance).update(attributes)
    for name, value in (slots or {}).items():
        setattr(instance, name, value)
