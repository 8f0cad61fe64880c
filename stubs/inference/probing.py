"""Runs an operator on tensors without data, across dtypes and ranks, and says what always holds."""

from __future__ import annotations

import inspect
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.hierarchy import RANKS
from typedtensor._rules import dtypes, promotion
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.errors import DTypeError, TensorError
from typedtensor._rules.unknown import unknown_size

from .arguments import Argument, Role, samples
from .rules import EXACT_FAMILIES, Rule, dtype_rule, rank_rule

Arguments: TypeAlias = Mapping[str, Argument]

# Beyond this rank a call may have too many branches to follow, and the lower ranks speak for it.
_FOLLOWED_RANK = 3
_LIKELY = (dtypes.float32, dtypes.int64, dtypes.bool_, dtypes.complex64)
# Two tensors are tried in every combination of these.
_PAIRED_RANKS = range(4)
_PAIRED_DTYPES = (*_LIKELY, dtypes.uint8, dtypes.int32, dtypes.float16, dtypes.float64)


class Result(NamedTuple):
    """`kind` is the class of the result, or None if that varies. A tuple's rule is that of its items."""

    kind: type | None = None
    rule: Rule = Rule()

    @property
    def knowledge(self) -> int:
        return (self.kind is not None) + self.rule.knowledge


class Operand(NamedTuple):
    dtype: DType
    ndim: int


class _Seen(NamedTuple):
    operands: tuple[Operand, ...]
    kind: type
    tensors: list[Operand]
    keeps_sizes: bool
    is_subject: bool


@dataclass
class Probe:
    function: Callable[..., Any]
    arguments: Arguments
    # The only rank that the subject may have.
    rank: int | None = None

    def __post_init__(self) -> None:
        self.parameters = inspect.signature(self.function).parameters
        self.given = {name: each for name, each in self.arguments.items() if each.role is not Role.NEUTRAL}
        self.roles = {each.role for each in self.given.values()}
        self.count = len(self.roles & {Role.SUBJECT, Role.OTHER})
        self.turns = _turns(
            {name: samples(each.hint) for name, each in self.given.items() if each.role is Role.VALUE}
        )

    def _value(self, argument: Argument, operands: tuple[Operand, ...], dtype: DType) -> Any:
        if argument.role is Role.DTYPE:
            return dtype
        operand = operands[argument.role is Role.OTHER]
        return abstract_tensor([unknown_size() for _ in range(operand.ndim)], operand.dtype)

    def _call(self, operands: tuple[Operand, ...], dtype: DType, turn: dict[str, Any]) -> _Seen:
        values = turn | {
            name: self._value(each, operands, dtype) for name, each in self.given.items() if name not in turn
        }
        subject = next((values[name] for name, each in self.given.items() if each.role is Role.SUBJECT), None)
        spec = None if subject is None else subject._spec
        positional: list[Any] = []
        for name, parameter in self.parameters.items():
            if name not in values or parameter.kind is parameter.KEYWORD_ONLY:
                break
            positional += values.pop(name) if self.given[name].spread else [values.pop(name)]
        result = self.function(*positional, **values)
        is_plain_tuple = type(result).__name__ in ("tuple", "Repeated")
        items = list(result) if is_plain_tuple else [result]
        tensors = [each for each in items if isinstance(each, Tensor)]
        kind = tuple if is_plain_tuple else Tensor if tensors else result.__class__
        return _Seen(
            operands,
            tuple[int, ...] if is_plain_tuple and not tensors else kind,
            [Operand(each.dtype, each.ndim) for each in tensors],
            spec is not None and all(_are_identical(each.shape, spec.shape) for each in tensors),
            result is subject and result._spec is spec,
        )

    def _run(self, operands: tuple[Operand, ...], dtype: DType = dtypes.float32) -> list[_Seen]:
        """Raises a `DTypeError` if that is why no sample works."""
        seen: list[_Seen] = []
        refusals: list[TensorError] = []
        for turn in self.turns:
            try:
                seen += evaluate(partial(self._call, operands, dtype, turn))
            except TensorError as error:
                refusals.append(error)
            except Undecidable:
                if all(each.ndim <= _FOLLOWED_RANK for each in operands):
                    raise
        if not seen and refusals and all(isinstance(each, DTypeError) for each in refusals):
            raise refusals[0]
        return seen

    def _runs(self, cases: Iterable[tuple[Operand, ...]], dtype: DType = dtypes.float32) -> Iterator[_Seen]:
        for operands in cases:
            try:
                yield from self._run(operands, dtype)
            except DTypeError:
                continue

    def across_ranks(self) -> list[_Seen]:
        """What comes of each rank, with the first dtypes that work."""
        each_rank = [self.rank] if self.rank is not None else RANKS if self.count < 2 else _PAIRED_RANKS
        ranks = list(itertools.product(each_rank, repeat=self.count))
        for held in itertools.product(_LIKELY, repeat=self.count):
            if seen := list(self._runs(tuple(map(Operand, held, each)) for each in ranks)):
                return seen
        return []

    def across_dtypes(self, working: list[_Seen]) -> list[_Seen]:
        """What comes of each dtype, at the lowest ranks that work with and without a 0-dim operand."""
        ranks = dict.fromkeys(tuple(each.ndim for each in seen.operands) for seen in working)
        with_axes = [each for each in ranks if all(each)][:1]
        without = [each for each in ranks if not all(each) and (any(each) or self.count == 1)][:1]
        held = itertools.product(EXACT_FAMILIES if self.count < 2 else _PAIRED_DTYPES, repeat=self.count)
        return list(self._runs(tuple(map(Operand, a, b)) for a in held for b in with_axes + without))

    def results(self) -> tuple[Result, Result] | None:
        """What follows from the subject, and from both tensors promoted together. None if no call works."""
        try:
            with warnings.catch_warnings(action="ignore"):
                seen = self.across_ranks()
                if not seen:
                    return None
                if Role.DTYPE in self.roles:
                    return (self._given_dtype(seen),) * 2
                seen += self.across_dtypes(seen)
        except Undecidable:
            return Result(), Result()
        alone = _fit(seen, lambda operands: operands[0] if operands else None)
        return alone, _fit(seen, _promoted, keeps_sizes=False) if self.count == 2 else alone

    def _given_dtype(self, seen: list[_Seen]) -> Result:
        pairs = [
            (dtype, tensor.dtype)
            for dtype in EXACT_FAMILIES
            for each in self._runs([seen[0].operands], dtype)
            for tensor in each.tensors
        ]
        kind, rule = _fit(seen, lambda operands: None)
        return Result(kind, Rule(dtype_rule(pairs), rule.rank))

    def returns_subject(self) -> bool:
        """Whether the result is the subject itself, with its dtype and shape."""
        try:
            seen = self.across_ranks()
        except Undecidable:
            return False
        return bool(seen) and all(each.is_subject for each in seen)


def _turns(values: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Uses every sample at least once, and leaves out each optional argument while the others are given."""
    count = max(map(len, values.values()), default=1)
    turns = [{name: each[turn % len(each)] for name, each in values.items()} for turn in range(count)]
    optional = [name for name, each in values.items() if any(value is None for value in each)]
    return turns + [turns[0] | {name: None} for name in optional if len(values) > 1]


def _are_identical(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return len(first) == len(second) and all(a is b for a, b in zip(first, second))


def _promoted(operands: tuple[Operand, ...]) -> Operand:
    return Operand(promotion.result_type(*operands), max(each.ndim for each in operands))


def _fit(
    seen: list[_Seen], source: Callable[[tuple[Operand, ...]], Operand | None], keeps_sizes: bool = True
) -> Result:
    kinds = {each.kind for each in seen}
    if len(kinds) > 1:
        return Result()
    pairs = {(source(each.operands), tensor) for each in seen for tensor in each.tensors}
    if not pairs:
        return Result(kinds.pop())
    keeps_sizes = keeps_sizes and all(each.keeps_sizes and source(each.operands) for each in seen)
    rule = Rule(
        dtype_rule({(given and given.dtype, result.dtype) for given, result in pairs}),
        rank_rule({(given and given.ndim, result.ndim) for given, result in pairs}, keeps_sizes),
    )
    return Result(kinds.pop(), rule)
