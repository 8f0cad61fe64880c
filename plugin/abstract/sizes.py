"""Binds the size variables of a signature to the sizes of a call's arguments."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from typedtensor._rules.errors import DTypeError, ShapeError, TensorError
from typedtensor._rules.shapes import show
from typedtensor._rules.symbolic import (
    Symbol,
    divide_exactly,
    from_terms,
    is_symbolic,
    reconciled,
    substituted,
    symbols_in,
    terms_of,
)
from typedtensor._rules.unknown import is_unknown

from .values import ANY_RUN, EVERY_DTYPE, Axis, Run, TensorValue


def shown(shape: tuple[Axis, ...]) -> str:
    return show(
        [
            ("..." if a == ANY_RUN else f"*{a.name}") if isinstance(a, Run) else "?" if a is None else a
            for a in shape
        ]
    )


def _dtype_names(tensor: TensorValue) -> str:
    return " or ".join(sorted(dtype.name for dtype in tensor.dtypes))


@dataclass
class Binding:
    # The identities of the variables to bind. Every other symbol stands for itself.
    variables: Collection[Hashable]
    sizes: dict[Hashable, int] = field(default_factory=dict)
    runs: dict[Hashable, tuple[Axis, ...]] = field(default_factory=dict)
    errors: list[TensorError] = field(default_factory=list)
    _equations: list[tuple[int, int, str, str]] = field(default_factory=list)

    def add_size(self, formal: Axis, actual: Axis, context: str, where: str = "") -> None:
        if isinstance(formal, int) and isinstance(actual, int):
            self._equations.append((formal, actual, context, where))

    def add_tensor(self, formal: TensorValue, actual: TensorValue, name: str) -> None:
        if formal.dtypes.isdisjoint(actual.dtypes) and formal.dtypes != EVERY_DTYPE:
            self.errors.append(
                DTypeError(f"{name} must be {_dtype_names(formal)}, not {_dtype_names(actual)}")
            )
        self.add_shape(formal.shape, actual.shape, name)

    def add_shape(self, formal: tuple[Axis, ...], actual: tuple[Axis, ...], name: str) -> None:
        context = f"{name} must be {shown(formal)}, not {shown(actual)}"
        wanted, given = list(formal), list(actual)
        # Line the axes up from each end as far as the first run.
        for end, axis, step in ((0, 0, 1), (-1, -1, -1)):
            while wanted and given and not isinstance(wanted[end], Run) and not isinstance(given[end], Run):
                self.add_size(wanted.pop(end), given.pop(end), context, f" at axis {axis}")
                axis += step
        if len(wanted) == 1 and isinstance(run := wanted[0], Run):
            if run.origin in self.variables and run.origin not in self.runs:
                if ANY_RUN not in given:
                    self.runs[run.origin] = tuple(given)
            elif run.origin in self.runs:
                self._match_again(run, tuple(given), context)
        elif (wanted or given) and not any(isinstance(axis, Run) for axis in (*wanted, *given)):
            self._equations = [each for each in self._equations if each[2] is not context]
            self.errors.append(ShapeError(f"{context}: the ranks differ"))

    def _match_again(self, run: Run, given: tuple[Axis, ...], context: str) -> None:
        held = self.runs[run.origin]
        if any(isinstance(axis, Run) for axis in (*held, *given)):
            return
        if len(held) != len(given) or any(a != b for a, b in zip(held, given) if None not in (a, b)):
            self.errors.append(ShapeError(f"{context}: *{run.name} is {shown(held)}, not {shown(given)}"))
        else:
            self.runs[run.origin] = tuple(b if a is None else a for a, b in zip(held, given))

    def _value(self, size: int) -> int:
        return substituted(size, lambda each: self.sizes.get(each.identity, from_terms([((each,), 1)])))

    def _unbound(self, size: int) -> set[Symbol]:
        return {s for s in symbols_in(size) if s.identity in self.variables and s.identity not in self.sizes}

    def solve(self) -> None:
        # A variable that stands alone is bound first, so the order of the arguments does not matter.
        pending = sorted(self._equations, key=lambda each: not str(each[0]).isidentifier())
        while pending:
            waiting = [each for each in pending if not self._settle(*each)]
            if len(waiting) == len(pending):
                break
            pending = waiting

    def _settle(self, formal: int, actual: int, context: str, where: str) -> bool:
        unbound = self._unbound(formal)
        try:
            expected = self._value(formal)
        except ZeroDivisionError:
            return True
        if is_unknown(expected):
            return True
        if not unbound:
            if expected != actual and reconciled(expected, actual) is None:
                known = "" if str(expected) == str(formal) else f", which is {expected}"
                self.errors.append(ShapeError(f"{context}: {actual} does not match {formal}{where}{known}"))
            return True
        variable, *others = unbound
        alone = from_terms([((variable,), 1)])
        offset = 0 if others else self._without(expected, variable)
        scale = None if others or is_unknown(offset) else divide_exactly(expected - offset, alone)
        if scale is None or self._unbound(scale) or scale == 0:
            return False
        solution = divide_exactly(actual - offset, scale)
        if solution is not None and (is_symbolic(solution) or solution >= 0):
            self.sizes[variable.identity] = solution
        elif not any(map(is_symbolic, (actual, offset, scale))):
            self.errors.append(ShapeError(f"{context}: no {variable} makes {formal} equal {actual}{where}"))
        return True

    @staticmethod
    def _without(size: int, variable: Symbol) -> int:
        """The terms of `size` that do not hold `variable`."""
        return from_terms(term for term in terms_of(size) if variable not in symbols_in(from_terms([term])))
