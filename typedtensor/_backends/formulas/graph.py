"""A traced kernel, in a form that depends on no backend and on no operand's size, layout or value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})
HALVES = frozenset({"float16", "bfloat16"})
DTYPES = FLOATS | {"bool", "uint8", "int8", "int16", "int32", "int64"}

# Each combines the elements along the formula's axes, as this ufunc does two.
REDUCTIONS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
SCANS = {
    "cumsum": "add",
    "cumprod": "multiply",
    "cummax": "maximum",
    "cummin": "minimum",
    "logcumsumexp": "logaddexp",
}

_SIMPLE = (
    "add subtract multiply divide negative absolute square maximum minimum less less_equal greater "
    "greater_equal equal not_equal bitwise_and bitwise_or bitwise_xor invert where cast"
)
_COSTS = {"input": 0, "constant": 0, **dict.fromkeys(_SIMPLE.split(), 1), **dict.fromkeys(REDUCTIONS, 2)}


class Node(NamedTuple):
    """One value. Its arguments are the positions of earlier nodes.

    `op` is the name of a NumPy ufunc, of a function in `scipy.special`, of a reduction or scan, or one of:

    - "input", "constant": number `slot` of those that the formula is run with.
    - "cast": its argument as `dtype`.
    - "where": its second argument if the first holds, and else its third.
    - "moved": the element that lies so many bytes after that of the input `slot`. The argument is an int64.
    - "random": 32 random bits in an int32, which are a function of an int64 key and an int64 position.

    The arguments of a ufunc have one dtype. Halves take part only in casts, choices and comparisons.
    """

    op: str
    dtype: str
    arguments: tuple[int, ...] = ()
    slot: int = 0


class Formula:
    """Nodes, of which some are results. Equal formulas are one object, which `formula_of` gives."""

    def __init__(self, nodes: tuple[Node, ...], results: tuple[int, ...]) -> None:
        self.nodes, self.results = nodes, results

    def slots(self, *ops: str) -> tuple[int, ...]:
        return tuple(sorted({node.slot for node in self.nodes if node.op in ops}))

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        """The inputs that are read."""
        return self.slots("input", "moved")

    @cached_property
    def cost(self) -> int:
        """Roughly the work on each element, where an addition counts 1."""
        return sum(_COSTS.get(node.op, 6) for node in self.nodes) or 1

    @cached_property
    def scans(self) -> bool:
        return any(node.op in SCANS for node in self.nodes)

    @cached_property
    def rounds(self) -> tuple[tuple[int, ...], ...]:
        """The reductions, in groups that each need only the groups before them."""
        depths: list[int] = []
        for node in self.nodes:
            depths.append(max((depths[each] for each in node.arguments), default=0) + (node.op in REDUCTIONS))
        reductions = [i for i, node in enumerate(self.nodes) if node.op in REDUCTIONS]
        return tuple(tuple(i for i in reductions if depths[i] == n + 1) for n in range(max(depths)))


@cache
def _interned(nodes: tuple[Node, ...], results: tuple[int, ...]) -> Formula:
    return Formula(nodes, results)


def needed(nodes: Sequence[Node], results: Sequence[int]) -> Iterator[int]:
    """The nodes that the results depend on, in order."""
    wanted = set(results)
    for position in reversed(range(len(nodes))):
        if position in wanted:
            wanted.update(nodes[position].arguments)
    return iter(sorted(wanted))


def formula_of(nodes: Sequence[Node], results: Sequence[int]) -> Formula:
    """The formula for some of the nodes, without the nodes that those do not need."""
    moved = {old: new for new, old in enumerate(needed(nodes, results))}
    kept = [nodes[old] for old in moved]
    return _interned(
        tuple([Node(op, dtype, tuple([moved[i] for i in given]), slot) for op, dtype, given, slot in kept]),
        tuple([moved[each] for each in results]),
    )
