"""The few ways in which a result's dtype and rank may follow from an operand's."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from typedtensor._core.tensor.hierarchy import FAMILIES, RANKS
from typedtensor._rules import dtypes, promotion
from typedtensor._rules.dtypes import DType

EXACT_FAMILIES = {family.dtypes[0]: family for family in FAMILIES if len(family.dtypes) == 1}
ANY_DTYPE, ANY_RANK, SAME_SHAPE, SAME_RANK = "AnyDType", "AnyRank", "SameShape", "SameRank"

FIXED_DTYPES = {family.name.removesuffix("Tensor"): dtype for dtype, family in EXACT_FAMILIES.items()}
FIXED_RANKS = {f"{rank}D": rank for rank in RANKS}
_DTYPE_RULES: dict[str, Callable[[DType], DType]] = {
    "Same": lambda dtype: dtype,
    "Inexact": promotion.to_inexact,
    "Summed": promotion.to_accumulator,
    "Numeric": lambda dtype: dtypes.int64 if dtype is dtypes.bool_ else dtype,
    "Truth": lambda dtype: dtype if dtype is dtypes.uint8 else dtypes.bool_,
    "Real": DType.to_real,
    "RealInexact": lambda dtype: promotion.to_inexact(dtype).to_real(),
}
_RANK_CHANGES = {SAME_RANK: 0, SAME_SHAPE: 0, "OneAxisLess": -1, "OneAxisMore": 1}


class Rule(NamedTuple):
    dtype: str = ANY_DTYPE
    rank: str = ANY_RANK

    @property
    def name(self) -> str:
        return self.dtype.replace("Same", "SameDType") + self.rank

    @property
    def knowledge(self) -> int:
        """How many of the dtype and the rank it gives."""
        return (self.dtype != ANY_DTYPE) + (self.rank != ANY_RANK)

    @property
    def follows_operand(self) -> bool:
        return self.dtype in _DTYPE_RULES or self.rank in _RANK_CHANGES

    def result_dtypes(self, held: Collection[DType]) -> set[DType]:
        if self.dtype in _DTYPE_RULES:
            return set(map(_DTYPE_RULES[self.dtype], held))
        return {FIXED_DTYPES[self.dtype]} if self.dtype in FIXED_DTYPES else set(dtypes.ALL)

    def result_rank(self, rank: int | None) -> int | None:
        if self.rank not in _RANK_CHANGES:
            return FIXED_RANKS.get(self.rank)
        return None if rank is None else max(rank + _RANK_CHANGES[self.rank], 0)


def dtype_rule(seen: Collection[tuple[DType | None, DType]]) -> str:
    """The rule that explains each pair of an operand's dtype, if there is one, and the result's."""
    results = {result for _, result in seen}
    fixed = next((name for name, dtype in FIXED_DTYPES.items() if results == {dtype}), None)
    fitting = (
        name
        for name, rule in _DTYPE_RULES.items()
        if all(source is not None and rule(source) is result for source, result in seen)
    )
    return fixed or next(fitting, ANY_DTYPE)


def rank_rule(seen: Collection[tuple[int | None, int]], keeps_sizes: bool) -> str:
    """The rule that explains each pair of an operand's rank, if there is one, and the result's."""
    fitting = (
        name
        for name in (*FIXED_RANKS, *_RANK_CHANGES)
        if all(Rule(rank=name).result_rank(source) == result for source, result in seen)
    )
    found = next(fitting, ANY_RANK)
    return SAME_SHAPE if keeps_sizes and found == SAME_RANK else found
