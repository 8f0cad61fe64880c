"""Tells a size in the user's names, from its values in runs with different sizes."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

from .._rules.solver import Known, evaluate
from .._rules.symbolic import Symbol, is_symbolic, symbol, symbols_in
from .inputs import ANONYMOUS
from .running import Result

# The sizes of a run, and what one axis measured in it.
Observation: TypeAlias = tuple[Known, int]

_LARGEST_MULTIPLE = 8


def _formulas(names: Sequence[Symbol], sizes: Known, value: int) -> Iterator[list[int]]:
    """Formulas that give `value` at `sizes`, in groups from the simplest on."""
    lone = [symbol(name.name, name.identity) for name in names]
    pairs = list(itertools.combinations_with_replacement(lone, 2))
    triples = list(itertools.combinations(lone, 3))

    def scaled(groups: Iterable[Sequence[int]]) -> list[int]:
        products = [(each, evaluate(each, sizes)) for each in map(math.prod, groups)]
        ratios = [(each, Fraction(value, size)) for each, size in products if size]
        return [
            each * r.numerator // r.denominator for each, r in ratios if 1 in (r.numerator, r.denominator)
        ]

    def shifted(formulas: Iterable[int]) -> list[int]:
        return [each + value - evaluate(each, sizes) for each in formulas]

    yield [each for each in lone if evaluate(each, sizes) == value]
    yield scaled([each] for each in lone)
    yield [first + second for first, second in pairs] + scaled([*pairs, *triples])
    yield shifted(lone)
    for divisor in (2, 4, 8, 16, 32):
        yield [(each + extra) // divisor for each in lone for extra in (0, divisor - 1)]


def formula(observations: Sequence[Observation]) -> int | None:
    """The size as a number or in the variables, if the runs tell which."""
    (sizes, value), *others = observations
    if all(each == value for _, each in others):
        return value
    varied = [name for name in sizes if any(known[name] != sizes[name] for known, _ in others)]
    for group in _formulas(varied, sizes, value):
        fitting = {
            each for each in group if all(evaluate(each, known) == size for known, size in observations)
        }
        if fitting:
            return fitting.pop() if len(fitting) == 1 else None
    return None


def formulas(
    results: Sequence[Result], shape_in: Callable[[Result], Sequence[int] | None]
) -> list[int | None]:
    """A formula for each axis of a tensor of the first run."""
    shapes = [(each.trial.sizes, shape_in(each)) for each in results]
    rank = len(shapes[0][1] or ())
    alike = [(sizes, shape) for sizes, shape in shapes if shape is not None and len(shape) == rank]
    return [formula([(sizes, shape[axis]) for sizes, shape in alike]) for axis in range(rank)]


class Names:
    """Shows shapes. A size that never changed may be a multiple of one that the model fixes."""

    def __init__(self, fixed: Known, shapes: Iterable[Sequence[int | None]]) -> None:
        counts = Counter(size for shape in shapes for size in shape if type(size) is int)
        usable = {k: v for k, v in fixed.items() if type(v) is int and v > 1 and k.identity != ANONYMOUS}
        # Two names for one number would make either a guess.
        alone = {value: name for name, value in usable.items() if list(usable.values()).count(value) == 1}
        self._alone = alone
        self._common = [(value, alone[value]) for value, _ in counts.most_common() if value in alone][:1]

    def show(self, sizes: Sequence[int | None], shape: Sequence[int]) -> str:
        return f"[{', '.join(map(self._size, sizes, shape))}]"

    def _size(self, size: int | None, value: int) -> str:
        if size is None or any(name.identity == ANONYMOUS for name in symbols_in(size)):
            return str(value)
        if is_symbolic(size):
            return str(size)
        if value in self._alone:
            return str(self._alone[value])
        for width, name in self._common:
            if value % width == 0 and 0 < value // width <= _LARGEST_MULTIPLE:
                return f"{value // width} * {name}"
        return str(value)
