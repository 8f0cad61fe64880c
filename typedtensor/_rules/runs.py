"""Shapes as annotations write them, in which a size may be unknown and one entry may be several axes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Final, TypeAlias, TypeVar

from .symbolic import Symbol

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """Any number of axes. Runs with one origin, such as `*Batch`, are the same axes."""

    name: str = "..."
    origin: Hashable = None
    # For the whole shape of a type variable such as `X: FloatingTensor`, the shape of its bound.
    bound: tuple[Axis, ...] | None = None

    def __str__(self) -> str:
        return "..." if self.origin is None else f"*{self.name}"

    @property
    def symbol(self) -> Symbol:
        """The key under which the solver keeps these axes."""
        return Symbol(str(self), self.origin)


# A size, which may be symbolic, a run of sizes, or None for a size that is not known.
Axis: TypeAlias = int | Run | None
Sizes: TypeAlias = tuple[Axis, ...]

ANY_RUN: Final = Run()


def has_run(sizes: Sequence[Axis]) -> bool:
    return any(isinstance(size, Run) for size in sizes)


def show_sizes(sizes: Sequence[Axis], unknown: str = "Any") -> str:
    return f"[{', '.join(unknown if size is None else str(size) for size in sizes)}]"


def spread(is_variadic: Sequence[bool], values: Sequence[T]) -> list[tuple[T, ...]] | None:
    """The values that fall to each place: one, or all that are left over for the variadic place."""
    spare = len(values) - is_variadic.count(False)
    if spare < 0 or (spare and True not in is_variadic):
        return None
    groups, start = [], 0
    for variadic in is_variadic:
        end = start + (spare if variadic else 1)
        groups.append(tuple(values[start:end]))
        start = end
    return groups
