"""Copies a block of a matrix whose rows and columns are each several strided axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .compiler import processor
from .ir import Code, Operand, Value
from .memory import Run, first_lanes, load, size_of, store, transposed
from .pool import Kernel

_SEGMENT_BYTES = 32


class Scratch:
    """Hands out the thread's own memory."""

    def __init__(self, code: Kernel) -> None:
        self._start, self.used = code.scratch, 0

    def take(self, size: int) -> Value:
        address = self._start + self.used
        self.used += -(-size // 64) * 64
        return address


class Index:
    """Axes that count as one, with strides in bytes for some operands, as the job's numbers have them."""

    def __init__(self, code: Kernel, rank: int, operands: int = 1) -> None:
        self.code, self.sizes = code, code.numbers(rank)
        self.strides = [code.numbers(rank) for _ in range(operands)]

    def _digits(self, position: Value) -> list[Value]:
        digits: list[Value] = []
        for size in self.sizes[:0:-1]:
            digits.insert(0, position % size)
            position = position // size
        return [position, *digits]

    def _offsets(self, digits: Sequence[Value]) -> list[Value]:
        return [
            sum((d * s for d, s in zip(digits[1:], each[1:])), digits[0] * each[0]) for each in self.strides
        ]

    def offsets(self, position: Value) -> list[Value]:
        return self._offsets(self._digits(position))

    def runs(
        self, start: Value, count: Value, longest: int, cut: int = 0
    ) -> Iterator[tuple[Value, Value, list[Value]]]:
        """The position, length and offsets of each run along the last axis, cut at multiples of `cut`."""
        code = self.code
        done, digits = code.variable(0), [code.variable(each) for each in self._digits(start)]
        with code.forever() as go_on_if:
            position = done.get()
            go_on_if(position < count)
            length = (self.sizes[-1] - digits[-1].get()).at_most(count - position).at_most(longest)
            length = length.at_most(cut - position % cut) if cut else length
            yield position, length, self._offsets([each.get() for each in digits])
            done.set(position + length)
            carry = length
            for digit, size in zip(digits[::-1], self.sizes[::-1]):
                moved = digit.get() + carry
                digit.set((moved == size).choose(0, moved))
                carry = (moved == size).to("int64")

    def tabulate(self, table: Value, start: Value, count: Value, operand: int = 0) -> None:
        """Writes the offset of each position. The table needs room for eight more."""
        ramp = self.code.constant(range(8)) * self.strides[operand][-1]
        for position, _, offsets in self.runs(start, count, 8):
            store(table + position * 8, ramp + offsets[operand])


class Segments:
    """The runs of an index, noted once for all the rows of a block."""

    def __init__(self, index: Index, scratch: Scratch, most: int) -> None:
        self.index, self._list = index, scratch.take(most * _SEGMENT_BYTES)
        self._count = index.code.variable(0)

    def note(self, start: Value, count: Value, longest: int, cut: int = 0) -> None:
        self._count.set(0)
        for position, length, offsets in self.index.runs(start, count, longest, cut):
            for field, value in enumerate((position, length, *offsets)):
                store(self._list + self._count.get() + 8 * field, value)
            self._count.set(self._count.get() + _SEGMENT_BYTES)

    def __iter__(self) -> Iterator[list[Value]]:
        for entry in self.index.code.range(0, self._count.get(), _SEGMENT_BYTES):
            yield [
                load(self._list + entry + 8 * field, "int64") for field in range(2 + len(self.index.strides))
            ]


def masks(code: Code, length: Value, lanes: int) -> Iterator[Value | None]:
    """The code for a run of at most `lanes`. Where masks are slow, a whole vector has a branch of its own."""
    if processor().lanes == 16:
        yield first_lanes(length, lanes)
        return
    with code.when(length == lanes):
        yield None
    with code.when(length != lanes):
        yield first_lanes(length, lanes)


class Source(NamedTuple):
    """What the machine code that reads a matrix depends on."""

    dtype: str
    row_rank: int
    column_rank: int
    # Whether vectors are read down the columns, and transposed.
    down: bool
    step: int | None


class Packer:
    """Writes blocks as panels of `width` columns, each in C order, or as one panel if that is 0.

    Whole vectors are written, in an order in which what spills over is overwritten. So a panel needs `lanes`
    spare rows, and the rows of a single panel need `lanes` spare columns.
    """

    def __init__(
        self, code: Kernel, scratch: Scratch, source: Source, dtype: str, lanes: int, most: int
    ) -> None:
        self.code, self.source, self.dtype, self.lanes = code, source, dtype, lanes
        self.rows, self.columns = Index(code, source.row_rank), Index(code, source.column_rank)
        self._table = scratch.take(8 * (most + 8))
        self._segments = Segments(self.rows if source.down else self.columns, scratch, most)
        self._run = Run(source.dtype, lanes, source.step, self._segments.index.strides[0][-1])

    def pack(
        self,
        target: Value,
        matrix: Value,
        rows: tuple[Value, Value],
        columns: tuple[Value, Value],
        row_bytes: int,
        width: int = 0,
        panel_bytes: int = 0,
    ) -> None:
        """`rows` and `columns` are each a start and a count."""
        code, lanes, size = self.code, self.lanes, size_of(self.dtype)

        def place(row: Operand, column: Value) -> Value:
            across = column // width * panel_bytes + column % width * size if width else column * size
            return target + across + row * row_bytes

        if not self.source.down:
            self.rows.tabulate(self._table, *rows)
            self._segments.note(*columns, lanes, width)
            for row in code.range(0, rows[1]):
                start = matrix + load(self._table + row * 8, "int64")
                for column, length, offset in self._segments:
                    for mask in masks(code, length, lanes):
                        store(place(row, column), self._run.load(start + offset, mask).spread(lanes))
            return
        self.columns.tabulate(self._table, *columns)
        self._segments.note(*rows, lanes)
        for column in code.range(0, columns[1], lanes):
            entries = [(column + each).at_most(columns[1] - 1) for each in range(lanes)]
            starts = [matrix + load(self._table + each * 8, "int64") for each in entries]
            for row, length, offset in self._segments:
                for mask in masks(code, length, lanes):
                    square = transposed([self._run.load(each + offset, mask) for each in starts])
                    for line, vector in enumerate(square):
                        store(place(row, column) + line * row_bytes, vector)
