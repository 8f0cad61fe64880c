"""Writes the loops of a formula, for operands that lie in memory in a given way.

The axes that a formula does not work along are *kept*, and each position in them is a *line*. A line takes
one pass for each round of reductions, and one more for results that vary along it. No pass stores anything
for the next: computing a value again is quicker than reading it back.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...formulas.graph import HALVES, REDUCTIONS, SCANS, Formula, Node, formula_of
from .compiler import address_of
from .ir import Code, Value, Variable
from .maths import FUNCTIONS, cast
from .memory import Run, as_bits, in_registers, size_of, vectors
from .pool import Kernel

_READS = ("input", "moved")


class Layout(NamedTuple):
    """What the machine code depends on. The operands are the inputs that are read, and then the outputs.

    The job's numbers are the count of lines, the lines in a task, the length of a piece, the sizes of the
    kept axes and of the others, each operand's strides in that order, and the formula's constants.
    """

    kept: int
    # The sizes of the other axes if their loops are unrolled, and else None for each.
    reduced: tuple[int | None, ...]
    # Each operand's stride along the last of those, if it is unrolled and the stride is short.
    nearby: tuple[int | None, ...]
    # Whether a vector lies along a line. If not, it has an element of several lines.
    along: bool
    lanes: int
    # Each operand's step within a vector, as a `Run` has it.
    steps: tuple[int | None, ...]
    # Whether each operand is the same all along a line.
    steady: tuple[bool, ...]
    # Whether the first kept axis counts pieces of the first other axis.
    in_pieces: bool
    # Whether so few terms meet in a lane that single precision will do.
    short: bool


def _identity(op: str, dtype: str) -> float:
    if op == "logaddexp":
        return -math.inf
    if op in ("add", "multiply"):
        return op == "multiply"
    if dtype == "bool" or dtype.startswith("float"):
        return op == "minimum" if dtype == "bool" else math.inf if op == "minimum" else -math.inf
    return np.iinfo(dtype).max if op == "minimum" else np.iinfo(dtype).min


class _Total:
    """A reduction under way. A NaN is kept apart from a maximum, so that no step waits long for the last."""

    def __init__(self, code: Code, node: Node, lanes: int, short: bool) -> None:
        self.op, self.dtype = (REDUCTIONS | SCANS)[node.op], node.dtype
        is_float, self.is_extreme = node.dtype.startswith("float"), self.op in ("maximum", "minimum")
        if is_float and not (self.is_extreme or short):
            self.dtype = "float64"
        self.identity = code.constant(_identity(self.op, self.dtype), self.dtype, lanes)
        self.total = code.variable(self.identity)
        self.nan = (
            code.variable(code.constant(0, self.dtype, lanes)) if is_float and self.is_extreme else None
        )

    def add(self, term: Value, mask: Value | None) -> None:
        term, total = term.to(self.dtype), self.total.get()
        term = term if mask is None else mask.choose(term, self.identity)
        if self.nan:
            self.nan.set((term != term).choose(term, self.nan.get()))
            self.total.set(total.at_least(term) if self.op == "maximum" else total.at_most(term))
        else:
            self.total.set(FUNCTIONS[self.op](total, term))

    def add_product(self, first: Value, second: Value, mask: Value | None) -> None:
        found = first.fma(second, self.total.get())
        self.total.set(found if mask is None else mask.choose(found, self.total.get()))

    def result(self, across_lanes: bool) -> Value:
        total = self.total.get()
        if self.nan:
            total = (self.nan.get() == 0).choose(total, self.nan.get())
        while across_lanes and total.lanes > 1:
            half = total.lanes // 2
            total = FUNCTIONS[self.op](total.shuffled(range(half)), total.shuffled(range(half, 2 * half)))
        return total

    def scan(self, term: Value, across_lanes: bool) -> Value:
        lanes, combine = self.identity.lanes, FUNCTIONS[self.op]
        term = term.to(self.dtype).spread(lanes)
        for shift in [1 << n for n in range(lanes.bit_length() - 1)] * across_lanes:
            term = combine(term, self.identity.shuffled(range(lanes - shift, 2 * lanes - shift), term))
        running = combine(self.total.get(), term)
        self.total.set(running.shuffled([lanes - 1] * lanes) if across_lanes else running)
        return running


class _Place(NamedTuple):
    """Where each operand's current elements are, and the values that have been worked out there."""

    addresses: list[Value]
    mask: Value | None
    values: dict[int, Value]


class _Writer:
    def __init__(self, formula: Formula, layout: Layout, outputs: Sequence[str]) -> None:
        self.formula, self.layout, self.outputs = formula, layout, outputs
        self.code = code = Kernel()
        rank, count = layout.kept + len(layout.reduced), len(layout.steps)
        self.lines, self.grain, self.piece = code.numbers(3)
        self.sizes = code.numbers(rank)
        self.strides = [code.numbers(rank) for _ in range(count)]
        self.vector_axis = rank - 1 if layout.along else layout.kept - 1
        self.arrays = [code.array(each) for each in range(count)]
        self.constants: dict[int, Value] = {}
        self.varying: set[int] = set()
        # The nodes that are the same all along the last kept axis, and need no pass over a line.
        self.uniform: list[int] = []
        self.scans: dict[int, _Total] = {}
        for position, node in enumerate(formula.nodes):
            if node.op == "constant":
                where = code.numbers_read + formula.slots("constant").index(node.slot)
                number = code.number_at(where, "float64" if "float" in node.dtype else "int64")
                self.constants[position] = number.to(in_registers(node.dtype))
            is_read = node.op in _READS and not layout.steady[formula.inputs.index(node.slot)]
            inherits = node.op not in REDUCTIONS and not self.varying.isdisjoint(node.arguments)
            if is_read or inherits or node.op in SCANS:
                self.varying.add(position)
                continue
            moves = node.op in _READS and layout.steps[formula.inputs.index(node.slot)] != 0
            if not (layout.along or moves or node.op in REDUCTIONS) and {*node.arguments} <= {*self.uniform}:
                self.uniform.append(position)

    def _moved(self, addresses: Sequence[Value], axis: int, position: Value | int) -> list[Value]:
        def stride(operand: int) -> Value | int:
            step = self.layout.steps[operand] if axis == self.vector_axis else None
            if axis >= self.layout.kept and self.layout.steady[operand]:
                return 0
            if axis == len(self.sizes) - 1 and self.layout.nearby[operand] is not None:
                return self.layout.nearby[operand] or 0
            return self.strides[operand][axis] if step is None else step * size_of(self._dtype(operand))

        return [address + self.code.alike(position)[0] * stride(i) for i, address in enumerate(addresses)]

    def _dtype(self, operand: int) -> str:
        inputs = self.formula.inputs
        if operand >= len(inputs):
            return self.outputs[operand - len(inputs)]
        return next(n.dtype for n in self.formula.nodes if n.op in _READS and n.slot == inputs[operand])

    def _run(self, operand: int) -> Run:
        stride = self.strides[operand][self.vector_axis]
        return Run(self._dtype(operand), self.layout.lanes, self.layout.steps[operand], stride)

    def _value(self, position: int, place: _Place) -> Value:
        if position not in place.values:
            node = self.formula.nodes[position]
            arguments = [self._value(each, place) for each in node.arguments]
            if node.op in _READS:
                operand = self.formula.inputs.index(node.slot)
                value = self._run(operand).load(place.addresses[operand], place.mask, *arguments)
            elif node.op == "cast":
                value = cast(arguments[0], node.dtype)
            elif node.op in SCANS and not self.layout.reduced:
                value = arguments[0]
            elif node.op in SCANS:
                value = self.scans[position].scan(arguments[0], self.layout.along).to(node.dtype)
            else:
                value = FUNCTIONS[node.op](*arguments)
            place.values[position] = value
        return place.values[position]

    def _store(self, results: Sequence[int], place: _Place) -> None:
        """Everything is read before anything is written, since an output may be an input."""
        values = []
        for result in results:
            position = self.formula.results[result]
            node = self.formula.nodes[position]
            is_rounded_anyway = node.op == "cast" and in_registers(node.dtype) != node.dtype
            value = self._value(node.arguments[0] if is_rounded_anyway else position, place)
            values.append(value.to(in_registers(self.outputs[result])))
        for result, value in zip(results, values):
            operand = len(self.formula.inputs) + result
            self._run(operand).store(place.addresses[operand], value, place.mask)

    def _steps(
        self, addresses: list[Value], mask: Value | None, axis: int
    ) -> Iterator[tuple[list[Value], Value | None]]:
        layout, code = self.layout, self.code
        if axis == len(self.sizes):
            yield addresses, mask
        elif layout.along and axis == self.vector_axis:
            for position, mask in vectors(code, self.sizes[axis], layout.lanes):
                yield self._moved(addresses, axis, position), mask
        else:
            size = layout.reduced[axis - layout.kept]
            for each in code.range(0, self.sizes[axis]) if size is None else range(size):
                yield from self._steps(self._moved(addresses, axis, each), mask, axis + 1)

    def _pass(self, line: _Place, wanted: Sequence[int]) -> Iterator[_Place]:
        """Works out what stays the same along the line, and then loops over it."""
        pending, seen = list(wanted), set()
        while pending:
            if (position := pending.pop()) in seen:
                continue
            seen.add(position)
            node = self.formula.nodes[position]
            if position not in self.varying:
                self._value(position, line)
                continue
            pending += node.arguments
            if node.op in SCANS:
                self.scans[position] = _Total(self.code, node, self.layout.lanes, short=False)
        for addresses, mask in self._steps(line.addresses, line.mask, self.layout.kept):
            yield _Place(addresses, mask, dict(line.values))

    def _line(self, addresses: list[Value], mask: Value | None, known: dict[int, Value]) -> None:
        formula, layout, line = self.formula, self.layout, _Place(addresses, mask, dict(known))
        for reductions in formula.rounds:
            totals = [_Total(self.code, formula.nodes[i], layout.lanes, layout.short) for i in reductions]
            terms = [formula.nodes[each].arguments[0] for each in reductions]
            for place in self._pass(line, terms):
                for total, term in zip(totals, terms):
                    node, own_mask = formula.nodes[term], place.mask if layout.along else None
                    if (
                        node.op == "multiply"
                        and total.op == "add"
                        and total.dtype == node.dtype
                        and "float" in node.dtype
                    ):
                        first, second = (self._value(each, place) for each in node.arguments)
                        total.add_product(first, second, own_mask)
                    else:
                        total.add(self._value(term, place), own_mask)
            for position, total in zip(reductions, totals):
                found = total.result(layout.along)
                line.values[position] = found if layout.in_pieces else found.to(formula.nodes[position].dtype)
        steady = layout.steady[len(formula.inputs) :]
        if varying := [i for i in range(len(steady)) if not steady[i]]:
            for place in self._pass(line, [formula.results[each] for each in varying]):
                self._store(varying, place)
        self._store([i for i in range(len(steady)) if steady[i]], line)

    def _row(self, addresses: list[Value], count: Value) -> None:
        """The lines along the last kept axis."""
        code, layout = self.code, self.layout
        start = _Place(addresses, None, dict(self.constants))
        for position in self.uniform:
            self._value(position, start)
        row = (
            ((i, None) for i in code.range(0, count)) if layout.along else vectors(code, count, layout.lanes)
        )
        for position, mask in row:
            self._line(self._moved(addresses, layout.kept - 1, position), mask, start.values)

    def write(self) -> Kernel:
        code, layout, last = self.code, self.layout, self.layout.kept - 1
        start, whole = code.task * self.grain, self.sizes[last + 1 :][:1]
        left, indices = code.variable((self.lines - start).at_most(self.grain)), list[Variable]()
        for size in reversed(self.sizes[: layout.kept]):
            indices.insert(0, code.variable(start % size))
            start = start // size
        with code.forever() as go_on_if:
            go_on_if(left.get() > 0)
            addresses = self.arrays
            for axis, index in enumerate(indices):
                addresses = self._moved(addresses, axis, index.get())
            if layout.in_pieces:
                self.sizes[last + 1] = (whole[0] - indices[0].get() * self.piece).at_most(self.piece)
            count = (self.sizes[last] - indices[last].get()).at_most(left.get())
            carry = code.constant(1)
            if last > layout.in_pieces:
                # Whole rows have a loop of their own, since short ones cost less than finding them does.
                rows = (self.sizes[last - 1] - indices[last - 1].get()).at_most(left.get() // count)
                carry = (count == self.sizes[last]).choose(rows, 1)
                for row in code.range(0, carry):
                    self._row(self._moved(addresses, last - 1, row), count)
            else:
                self._row(addresses, count)
            left.set(left.get() - count * carry)
            indices[last].set(0)
            for index, size in zip(indices[-2::-1], self.sizes[:last][::-1]):
                moved = index.get() + carry
                index.set((moved == size).choose(0, moved))
                carry = (moved == size).to("int64")
        return code


def _only_moves_halves(formula: Formula, outputs: Sequence[str]) -> bool:
    nodes = formula.nodes
    return all(nodes[i].dtype == dtype for i, dtype in zip(formula.results, outputs)) and all(
        node.op in (*_READS, "where")
        for node in nodes
        if node.dtype in HALVES or any(nodes[i].dtype in HALVES for i in node.arguments)
    )


@cache
def kernel_for(formula: Formula, layout: Layout, outputs: tuple[str, ...]) -> int:
    """The address of the machine code. `outputs` are the dtypes that the results are stored as."""
    if _only_moves_halves(formula, outputs):
        nodes = [node._replace(dtype=as_bits(node.dtype)) for node in formula.nodes]
        formula, outputs = formula_of(nodes, formula.results), tuple(map(as_bits, outputs))
    return address_of(_Writer(formula, layout, outputs).write())
