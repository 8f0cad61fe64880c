"""The sizes that an instance of a generic class was constructed with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from .._rules.errors import ArgumentTypeError
from .._rules.runs import Run, Sizes, show_sizes
from .._rules.solver import Fact, Known, Place, evaluate, lone_symbol, shape_facts, solve
from .._rules.symbolic import is_symbolic
from .patterns import Mismatch, Pattern
from .scopes import Scope, parameters_of
from .sizes import Substitution, sizes_named, symbol_for

ATTRIBUTE = "_bound_sizes"

# A class, one of its parameters and the sizes that it stands for. Being plain data, it copies and pickles.
Binding: TypeAlias = tuple[str, str, tuple[Any, ...]]


def _key(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def own_sizes(cls: type) -> Substitution:
    return {parameter: sizes_named(parameter) for parameter in parameters_of(cls)}


def bindings_from(cls: type, known: Known) -> tuple[Binding, ...]:
    values = {each.__name__: known.get(symbol_for(each)) for each in parameters_of(cls)}
    return tuple(
        (_key(cls), name, value if isinstance(value, tuple) else (value,))
        for name, value in values.items()
        if value is not None
    )


def store(instance: object, cls: type, bindings: tuple[Binding, ...]) -> None:
    """Replaces what the constructor of `cls` has bound. Those of its relatives keep theirs."""
    old = getattr(instance, ATTRIBUTE, ())
    new = tuple(binding for binding in old if binding[0] != _key(cls)) + bindings
    if new != old:
        try:
            object.__setattr__(instance, ATTRIBUTE, new)
        except AttributeError:
            message = f"a {cls.__name__} has nowhere to keep its sizes; add {ATTRIBUTE!r} to its __slots__"
            raise ArgumentTypeError(message) from None


class Instance(Pattern):
    """`MLP[D]` for a checked class."""

    is_ours = True

    def __init__(self, cls: type, sizes: Substitution) -> None:
        self.cls, self.sizes = cls, sizes
        self.text = cls.__name__ + show_sizes(sum(sizes.values(), ()))
        self._remembered = lru_cache(maxsize=64)(lambda *key: tuple(self._work_out(*key)))

    def observe(self, value: Any) -> tuple[type, tuple[Binding, ...]]:
        if isinstance(value, self.cls):
            return type(value), getattr(value, ATTRIBUTE, ())
        raise Mismatch(self.text, value)

    def facts(self, seen: tuple[type, tuple[Binding, ...]], where: str) -> Iterable[Fact]:
        return self._remembered(*seen, where)

    def _work_out(self, actual: type, bindings: tuple[Binding, ...], where: str) -> Iterator[Fact]:
        # Every ancestor's parameters, in terms of those of the instance's own class.
        scopes = Scope().within(actual, None, name_missing=True).ancestry(actual, name_missing=True)
        known = solve(_binding_facts(scopes, bindings, where))
        inherited = scopes[self.cls].sizes if self.cls in scopes else {}
        values = {parameter: _values(sizes, known) for parameter, sizes in inherited.items()}
        shown = sum((each or (None,) for each in values.values()), ())
        place = Place(where, self.text, self.cls.__name__ + show_sizes(shown))
        for parameter, value in values.items():
            if value is not None:
                yield from shape_facts(self.sizes[parameter], value, place, axes=False)


class Receiver(Instance):
    """`self`, in whose place a descriptor may pass the class or something else."""

    def observe(self, value: Any) -> Any:
        return (type(value), getattr(value, ATTRIBUTE, ())) if isinstance(value, self.cls) else None


def _binding_facts(scopes: dict[type, Scope], bindings: tuple[Binding, ...], where: str) -> Iterator[Fact]:
    declared = {
        (_key(cls), parameter.__name__): scope.sizes[parameter]
        for cls, scope in scopes.items()
        for parameter in parameters_of(cls)
    }
    for owner, name, value in bindings:
        if (sizes := declared.get((owner, name))) is not None:
            place = Place(f"{name} of {where}", show_sizes(sizes), show_sizes(value))
            yield from shape_facts(sizes, value, place, axes=False)


def _values(sizes: Sizes, known: Known) -> tuple[Any, ...] | None:
    values: list[Any] = []
    for size in sizes:
        if isinstance(size, Run):
            values += known.get(size.symbol, [None])
        elif size is not None and (name := lone_symbol(size)):
            values.append(known.get(name))
        else:
            values.append(None if size is None else evaluate(size, known))
    return None if any(value is None or is_symbolic(value) for value in values) else tuple(values)
