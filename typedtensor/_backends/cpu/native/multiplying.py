"""Writes the kernel of a matrix product.

A task is one block of the result. For each stretch of the inner axis it packs the right operand into panels,
which stay in the second cache, and the left into rows, which stay in the first. A tile of the result is then
summed in registers. Every element is summed in one order, however the result is cut into blocks.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from .compiler import address_of, processor
from .ir import Value
from .memory import Run, in_registers, load, size_of, store
from .packing import Index, Packer, Scratch, Segments, Source, masks
from .pool import SCRATCH_BYTES, Kernel

# The most rows in a block, bytes in a row of it, and terms in a stretch.
ROWS, ROW_BYTES, TERMS = 384, 1024, 320
# The left operand is packed this many rows at a time. Every tile's height divides it.
STRIP = 48
_UNROLLED = 4


class Design(NamedTuple):
    """What the machine code depends on. The arrays are the left and right operands, the result and an addend.

    The job's numbers are the rows, columns and terms; those of a block, a block and a stretch; the terms of
    a piece and the bytes between the pieces' results; and then the indices of the batch, the left operand,
    the right one, and the result.
    """

    left: Source
    right: Source
    # A tile's rows, and the vectors in each.
    height: int
    vectors: int
    batch_rank: int
    row_rank: int
    column_rank: int
    # The dtype and the step along a row, of the result and perhaps of the addend.
    outputs: tuple[tuple[str, int | None], ...]


def working_lanes(dtype: str) -> int:
    return processor().lanes * 4 // size_of(in_registers(dtype))


class _Writer:
    def __init__(self, design: Design) -> None:
        self.design, self.code = design, Kernel()
        code, scratch = self.code, Scratch(self.code)
        self.dtype, self.lanes = in_registers(design.left.dtype), working_lanes(design.left.dtype)
        self.size = size = size_of(self.dtype)
        self.width = design.vectors * self.lanes
        # One instruction multiplies two pairs of bfloat16 for each lane.
        self.paired = (
            design.left.dtype == design.right.dtype == "bfloat16" and "avx512bf16" in processor().features
        )
        self.extents, self.blocks = code.numbers(3), code.numbers(3)
        self.piece, self.piece_bytes = code.numbers(2)
        self.batch = Index(code, design.batch_rank, 2 + len(design.outputs))
        self.left, self.right = (
            Packer(code, scratch, each, self.dtype, self.lanes, TERMS) for each in (design.left, design.right)
        )
        self.rows = Index(code, design.row_rank, len(design.outputs))
        self.columns = Segments(Index(code, design.column_rank, len(design.outputs)), scratch, ROW_BYTES // 4)
        self.row_tables = [scratch.take(8 * (ROWS + 8)) for _ in design.outputs]
        self.strip_row_bytes = (TERMS + 16) * size
        self.panel_bytes = (TERMS + 17) * self.width * size
        self.sums_row_bytes = ROW_BYTES + 64
        self.strip = scratch.take((STRIP + 16) * self.strip_row_bytes)
        self.panels = scratch.take(ROW_BYTES // size // self.width * self.panel_bytes)
        self.sums = scratch.take(ROWS * self.sums_row_bytes)
        assert scratch.used <= SCRATCH_BYTES

    def _pair_right(self, panels: Value, terms: Value) -> None:
        """Rewrites each two rows of the panels as one row of pairs."""
        code, row_bytes = self.code, self.width * 4
        for panel in code.range(0, panels):
            start = self.panels + panel * self.panel_bytes
            store(start + terms * row_bytes, code.constant(0, "int32", self.width))
            for term in code.range(0, terms, 2):
                low, high = (load(start + (term + i) * row_bytes, "int32", self.width) for i in (0, 1))
                store(start + term * (row_bytes // 2), high | low.shifted_down(16))

    def _pair_left(self, rows: Value, terms: Value) -> None:
        code = self.code
        for row in code.range(0, rows):
            start = self.strip + row * self.strip_row_bytes
            store(start + terms * 4, code.constant(0, "int32"))
            for term in code.range(0, terms + 1, 16):
                store(start + term * 2, load(start + term * 4, "int32", 16).shifted_down(16).to("int16"))

    def _multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        if not self.paired:
            return left.fma(right, total)
        pairs = (each.bits_as("bfloat") for each in (right, left))
        return self.code.call("llvm.x86.avx512bf16.dpbf16ps.512", "float32", 16, total, *pairs)

    def _tile(self, strip: Value, panel: Value, sums: Value, terms: Value, is_first: Value) -> None:
        code, design, lanes, size = self.code, self.design, self.lanes, self.size
        zero, dtype = code.constant(0, self.dtype, lanes), "int32" if self.paired else self.dtype
        totals = [[code.variable(zero) for _ in range(design.vectors)] for _ in range(design.height)]

        def add(term: Value, ahead: int) -> None:
            row, column = panel + term * (self.width * size), strip + term * size
            rights = [
                load(row + (ahead * self.width + i * lanes) * size, dtype, lanes)
                for i in range(design.vectors)
            ]
            for line, own in enumerate(totals):
                left = load(column + (line * self.strip_row_bytes + ahead * size), dtype).spread(lanes)
                for right, total in zip(rights, own):
                    total.set(self._multiply_add(left, right, total.get()))

        whole = terms & -_UNROLLED
        for term in code.range(0, whole, _UNROLLED):
            for ahead in range(_UNROLLED):
                add(term, ahead)
        for term in code.range(whole, terms):
            add(term, 0)
        places = [
            (sums + (line * self.sums_row_bytes + i * lanes * size), total)
            for line, own in enumerate(totals)
            for i, total in enumerate(own)
        ]
        with code.when(~is_first):
            for place, total in places:
                total.set(total.get() + load(place, self.dtype, lanes))
        for place, total in places:
            store(place, total.get())

    def _write_out(self, arrays: list[Value], sums: Value, first: Value, count: Value) -> None:
        code, lanes = self.code, self.lanes
        strides = self.columns.index.strides
        runs = [Run(dtype, lanes, step, own[-1]) for (dtype, step), own in zip(self.design.outputs, strides)]
        for row in code.range(0, count):
            starts = [
                a + load(table + (first + row) * 8, "int64") for a, table in zip(arrays, self.row_tables)
            ]
            for column, length, *offsets in self.columns:
                for mask in masks(code, length, lanes):
                    value = load(sums + row * self.sums_row_bytes + column * self.size, self.dtype, lanes)
                    if len(runs) > 1:
                        value = value + runs[1].load(starts[1] + offsets[1], mask)
                    runs[0].store(starts[0] + offsets[0], value, mask)

    def write(self) -> Kernel:
        code, height, task, spans = self.code, self.design.height, self.code.task, []
        for extent, block in zip(self.extents, (*self.blocks[:2], self.piece)):
            count = (extent + block - 1) // block
            spans.append((task % count * block, (extent - task % count * block).at_most(block)))
            task = task // count
        (top, rows), columns, (first_term, all_terms) = spans
        left, right, *outputs = (code.array(i) + each for i, each in enumerate(self.batch.offsets(task)))
        outputs[0] = outputs[0] + first_term // self.piece * self.piece_bytes
        for operand, table in enumerate(self.row_tables):
            self.rows.tabulate(table, top, rows, operand)
        self.columns.note(*columns, self.lanes)
        panels, stretch = (columns[1] + (self.width - 1)) // self.width, self.blocks[2]
        for done in code.range(0, all_terms, stretch):
            terms = (first_term + done, (all_terms - done).at_most(stretch))
            self.right.pack(
                self.panels, right, terms, columns, self.width * self.size, self.width, self.panel_bytes
            )
            if self.paired:
                self._pair_right(panels, terms[1])
            for strip in code.range(0, rows, STRIP):
                strip_rows = (rows - strip).at_most(STRIP)
                self.left.pack(self.strip, left, (top + strip, strip_rows), terms, self.strip_row_bytes)
                if self.paired:
                    self._pair_left(strip_rows, terms[1])
                for row in code.range(0, strip_rows, height):
                    # With one stretch the sums are written out at once, and can stay in the first cache.
                    sums = self.sums + (all_terms <= stretch).choose(0, strip + row) * self.sums_row_bytes
                    for panel in code.range(0, panels):
                        self._tile(
                            self.strip + row * self.strip_row_bytes,
                            self.panels + panel * self.panel_bytes,
                            sums + panel * (self.width * self.size),
                            (terms[1] + 1) >> 1 if self.paired else terms[1],
                            done == 0,
                        )
                    with code.when(done + stretch >= all_terms):
                        self._write_out(outputs, sums, strip + row, (strip_rows - row).at_most(height))
        return code


@cache
def kernel_for(design: Design) -> int:
    return address_of(_Writer(design).write())
