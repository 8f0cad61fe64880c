"""A world is one choice for everything that is open about some arguments: dtypes, ranks and lengths."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._ops.views.slicing import Repeated
from typedtensor._rules import dtypes
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.symbolic import is_symbolic, symbol, symbols_in
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size

from .values import (
    OPAQUE,
    Axis,
    Constant,
    Either,
    Items,
    Layer,
    Many,
    Number,
    Run,
    SomeDType,
    Starred,
    TensorValue,
    Value,
    join,
    size_value,
)

Path = tuple[Hashable, ...]

# The likeliest first, since the search stops at the first world in which a call works.
_DTYPES = tuple(dict.fromkeys((dtypes.float32, dtypes.int64, dtypes.bool_, dtypes.float64, *dtypes.ALL)))
_RANKS = (2, 1, 3, 4, 0, 5, 6)
_RUN_LENGTHS = (1, 2, 3, 0, 4)
_LIST_LENGTHS = (2, 1, 3, 4)
MAX_ITEMS = 64


@dataclass(frozen=True)
class Question:
    key: Hashable
    topic: Literal["dtype", "length", "option"]
    answers: tuple[Any, ...]
    # Whether there are further answers that are never tried, such as a rank of 9.
    is_open: bool = False


def _dtype_question(path: Path, held: frozenset[DType]) -> Iterator[Question]:
    if len(held) > 1:
        yield Question((path, "dtype"), "dtype", tuple(each for each in _DTYPES if each in held))


def _run_key(run: Run, path: Path) -> Hashable:
    return path if run.origin is None else run


def _is_fixed(run: Run) -> bool:
    return run.bound is not None and not any(isinstance(axis, Run) for axis in run.bound)


def _named_sizes(run: Run, count: int) -> tuple[int, ...]:
    if run.bound is None:
        return tuple(
            symbol(f"*{run.name}" if count == 1 else f"{run.name}[{i}]", (run, i)) for i in range(count)
        )
    known = run.bound if _is_fixed(run) else (None,) * count
    return tuple(size if isinstance(size, int) else unknown_size() for size in known)


def _could_be(shape: Sequence[int], own: Sequence[int]) -> bool:
    """Whether `shape` may be a type variable's own, which it is not if one of those axes has moved."""
    if len(shape) != len(own):
        return False
    return all(
        a is b
        or (
            not any(a is each for each in own if is_unknown(each))
            and (is_unknown(a) or is_unknown(b) or a == b)
        )
        for a, b in zip(shape, own)
    )


def questions(value: Value | Run | Starred, path: Path) -> Iterator[Question]:
    match value:
        case Run() if _is_fixed(value):
            yield Question(value, "length", (len(value.bound or ()),))
        case Run():
            is_open = value.origin is None or value.bound is not None
            yield Question(_run_key(value, path), "length", _RANKS if is_open else _RUN_LENGTHS, is_open)
        case TensorValue():
            yield from _dtype_question(path, value.dtypes)
            for place, axis in enumerate(value.shape):
                if isinstance(axis, Run):
                    yield from questions(axis, (*path, place))
        case SomeDType():
            yield from _dtype_question(path, value.dtypes)
        case Many():
            yield Question(path, "length", _RANKS if isinstance(value.item, Number) else _LIST_LENGTHS, True)
            yield from questions(value.item, (*path, 0))
        case Starred():
            yield from questions(value.value, path)
        case Either():
            yield Question(path, "option", tuple(range(len(value.options))))
            for place, option in enumerate(value.options):
                yield from questions(option, (*path, place))
        case Items():
            for place, item in enumerate(value.items):
                yield from questions(item, (*path, place))
        case Layer():
            for name, argument in value.arguments:
                yield from questions(argument, (*path, name))


class World:
    def __init__(self, answers: Mapping[Hashable, Any]) -> None:
        self.answers = answers
        self.runs = {key: _named_sizes(key, count) for key, count in answers.items() if isinstance(key, Run)}

    @property
    def shows_runs(self) -> bool:
        """Whether each run is long enough to be told from a single size in a result."""
        return all(len(sizes) > 1 or _is_fixed(run) for run, sizes in self.runs.items())

    def _sizes(self, run: Run, path: Path) -> tuple[int, ...]:
        return (
            self.runs[run] if run in self.runs else tuple(unknown_size() for _ in range(self.answers[path]))
        )

    def _dtype(self, held: frozenset[DType], path: Path) -> DType:
        return self.answers[path, "dtype"] if len(held) > 1 else next(iter(held))

    def build_all(self, items: Sequence[Value | Run | Starred], path: Path) -> list[Any]:
        built: list[Any] = []
        for place, item in enumerate(items):
            if isinstance(item, Run):
                built += self._sizes(item, (*path, place))
            elif isinstance(item, Starred):
                spread = self.build(item.value, (*path, place))
                if not isinstance(spread, (tuple, list)):
                    raise Undecidable
                built += spread
            else:
                built.append(self.build(item, (*path, place)))
        return built

    def build(self, value: Value, path: Path) -> Any:
        """An object that the library can be called with."""
        match value:
            case Constant():
                return value.value
            case Number():
                return Unknown(value.kind)
            case SomeDType():
                return self._dtype(value.dtypes, path)
            case TensorValue():
                axes = [axis if isinstance(axis, Run) else size_value(axis) for axis in value.shape]
                return abstract_tensor(self.build_all(axes, path), self._dtype(value.dtypes, path))
            case Either():
                return self.build(value.options[self.answers[path]], (*path, self.answers[path]))
            case Many():
                return value.kind(self.build(value.item, (*path, 0)) for _ in range(self.answers[path]))
            case Items():
                items = self.build_all(value.items, path)
                return slice(*items) if value.kind is slice else value.kind(items)
            case Layer():
                return value.cls(**{name: self.build(each, (*path, name)) for name, each in value.arguments})
        raise Undecidable

    def _axes(self, shape: Sequence[int]) -> tuple[Axis, ...]:
        """`shape` with each run that it holds whole put back, and what is left of the others unknown."""
        axes: list[Axis] = [None if is_unknown(size) else size for size in shape]
        shown = self.runs if self.shows_runs else {}
        for run, sizes in shown.items():
            if run.bound is not None and _could_be(shape, sizes):
                return (run,)
            for start in reversed(range(len(axes))):
                if run.bound is None and tuple(axes[start : start + len(sizes)]) == sizes:
                    axes[start : start + len(sizes)] = [run]
        return tuple(None if isinstance(axis, int) and _is_from_run(axis) else axis for axis in axes)

    def describe(self, result: Any) -> Value:
        """What can be said of a result outside this world."""
        if isinstance(result, Tensor):
            return TensorValue(frozenset([result.dtype]), self._axes(result.shape))
        if isinstance(result, Size):
            axes = self._axes(result)
            return Items(Size, tuple(axis if isinstance(axis, Run) else size_value(axis) for axis in axes))
        if isinstance(result, (tuple, list)):
            if isinstance(result, Repeated) or len(result) > MAX_ITEMS:
                first, last = self.describe(result[0]), self.describe(result[-1])
                return Many(list if isinstance(result, list) else tuple, join(first, last))
            return Items(type(result), tuple(map(self.describe, result)))
        if is_unknown(result):
            return Number(result.kind)
        if is_symbolic(result):
            return Number(int) if _is_from_run(result) else Constant(result)
        return Constant(result) if result is None or type(result) in (bool, int, float) else OPAQUE


def _is_from_run(size: int) -> bool:
    return any(
        isinstance(each.identity, tuple) and isinstance(each.identity[0], Run) for each in symbols_in(size)
    )
