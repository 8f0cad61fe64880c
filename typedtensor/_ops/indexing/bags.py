"""Sums and maxima of bags of rows of a table. The rows that are looked up never all exist."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from ..._backends.backend import Array, Backend, Picks
from ..._backends.formulas.fusing import run_fused
from ..._backends.tiles import block_size, in_double, wide, working_dtype
from ..._core import modes
from ..._core.dispatch.declare import EVERYDAY, FUNCTION, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64, widened
from ..._rules.errors import ArgumentError, ShapeError, UnsupportedError
from ..._rules.promotion import FLOATING, require_index, same_dtype
from ..._rules.shapes import at_most, is_literal, match_shapes, require_rank
from ..pointwise.selection import masked
from ..reductions.summation import row_sums
from ..views.padding import constant_pad_nd
from ..views.reshaping import flatten, unsqueeze
from .accumulating import accumulator_dtype
from .advanced import spread
from .embedding import ROWS, embedding, embedding_renorm_, frequencies, padding_row_of
from .gathering import gather

# The most rows that are added in order in single precision.
_SHORT_BAG = 128


@primitive()
def _bag_numbers(input: Tensor, offsets: Tensor) -> Plan:
    """For each index, the last bag that starts at it or before it."""
    require_rank(offsets.shape, 1, what="offsets")
    require_index(offsets.dtype, "offsets")

    def kernel(xp: Backend, indices: Array, starts: Array) -> Array:
        if starts.size and (starts[0] != 0 or starts[-1] > indices.size or (starts[1:] < starts[:-1]).any()):
            raise ArgumentError(f"offsets must start at 0, never fall, and stay within {indices.size}")
        return (
            xp.searchsorted(starts, xp.arange(indices.size), "right") - 1
            if starts.size
            else xp.zeros_like(indices)
        )

    return Plan(input.shape, int64, kernel)


@primitive()
def counted_up(input: Tensor, per_number: int) -> Plan:
    """0, 1, 2, ... for the elements of a vector, each of them `per_number` times."""
    return Plan(
        input.shape, int64, lambda xp, array: xp.arange(array.size) // max(per_number, 1), widen=False
    )


def _bags(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> tuple[Tensor, int]:
    """The bag of each index and the number of bags. An index that is in none has that number."""
    require_rank(input.shape, 1, 2)
    if (offsets is None) != (input.ndim == 2):
        raise ArgumentError("a 1D input needs offsets, and a 2D input takes none")
    if offsets is None:
        return counted_up(flatten(input), input.shape[1]), input.shape[0]
    bags = _bag_numbers(input, offsets)
    if include_last_offset and not at_most(1, offsets.shape[0]):
        raise ShapeError("with include_last_offset, offsets must not be empty")
    return bags, offsets.shape[0] - include_last_offset


def _runs(xp: Backend, table: Array, indices: Array) -> Iterator[tuple[slice, Array]]:
    """Runs of the indices, each with its rows of the table."""
    _, (indices,) = ROWS.locate(xp, table, (indices,))
    step = max(block_size(xp) // max(table.shape[1], 1), 1)
    for start in range(0, len(indices), step):
        run = slice(start, start + step)
        yield run, wide(xp, table[indices[run]])


def _cells(xp: Backend, bags: Array, width: int) -> Array:
    """Where the elements of each bag's row are in a matrix."""
    return (bags.astype(xp.int64)[:, None] * width + xp.arange(width)).ravel()


def _scattered_sums(
    xp: Backend, table: Array, sources: Array, targets: Array, scales: Array | None, zeros: Array
) -> Array:
    """`bag_sums` in one compiled pass. The gradient's targets are the indices, so they are checked too."""
    ROWS.checked(xp, table, (sources,))
    ROWS.checked(xp, zeros, (targets,))
    fullest = int(xp.bincount(targets).max()) if len(targets) > _SHORT_BAG else 0
    sums = xp.convert(zeros, in_double(zeros.dtype)) if fullest > _SHORT_BAG else zeros
    factors = xp.ones((), sums.dtype) if scales is None else scales[:, None]
    picks = Picks(sources[:, None], len(table), table.strides[0], factors)
    places = [(targets[:, None], len(sums), sums.strides[0])]
    xp.scatter("add", sums[:1], table[:1], places, (len(sources), table.shape[1]), picks)
    return sums


@primitive()
def bag_sums(
    table: Tensor,
    indices: Tensor,
    bags: Tensor,
    factors: Tensor | None,
    count: int,
    by_frequency: bool = False,
) -> Plan:
    """`result[bags[i]] += table[indices[i]] * factors[i]`, in at least single precision."""
    (rows, width), dtype = table.shape, widened(table.dtype)

    def kernel(xp: Backend, array: Array, sources: Array, targets: Array, scales: Array | None) -> Array:
        result = xp.zeros(count * width, dtype._numpy)
        if xp.scatters and array.size and xp.compiles(len(sources) * width * 8):
            return _scattered_sums(xp, array, sources, targets, scales, result.reshape(count, width))
        result = xp.convert(result, accumulator_dtype(result, len(sources) * width, len(sources)))
        for run, found in _runs(xp, array, sources):
            found = found if scales is None else found * wide(xp, scales[run, None])
            xp.add_at(result, _cells(xp, targets[run], width), xp.convert(found, result.dtype).ravel())
        return result.reshape(count, width)

    def table_gradient(grad: Tensor, indices: Tensor, bags: Tensor, factors: Tensor | None) -> Tensor:
        if by_frequency:
            shares = frequencies(indices, rows).to(dtype).reciprocal()
            factors = shares if factors is None else factors * shares
        return bag_sums(grad, bags, indices, factors, rows)

    gradients = {
        "table": table_gradient,
        "factors": lambda grad, table, indices, bags: _row_products(table, indices, grad, bags),
    }
    return Plan((count, width), dtype, kernel, gradients, widen=False)


def _weighted_rows(xp: Backend, origin: Array, rows: Array, count: int, stride: int, weights: Array) -> Array:
    return (xp.pick(origin, [(rows, count, stride)]) * weights).sum(0)


@primitive()
def blends(table: Tensor, indices: Tensor, weights: Tensor) -> Plan:
    """`bag_sums` with a column of `indices` and `weights` for each bag. The indices are not checked."""
    (members, count), (rows, width) = indices.shape, table.shape

    def kernel(xp: Backend, array: Array, sources: Array, scales: Array) -> Array:
        result, scales = xp.empty((count, width), array.dtype), scales[..., None]
        operands = (array[:1][None], sources[..., None], rows, array.strides[0], scales)
        if result.size and run_fused(xp, _weighted_rows, operands, (result[None],), (0,)):
            return result
        return sum(array[each] * scale for each, scale in zip(sources, scales))

    def bags(indices: Tensor) -> Tensor:
        return counted_up(indices[0], 1).repeat(members)

    gradients = {
        "table": lambda grad, indices, weights: bag_sums(
            grad, bags(indices), flatten(indices), flatten(weights), rows
        ),
        "weights": lambda grad, table, indices: _row_products(
            table, flatten(indices), grad, bags(indices)
        ).view(members, count),
    }
    return Plan((count, width), table.dtype, kernel, gradients)


def _dot_products(xp: Backend, *sides: Array) -> Array:
    """Each side is a first row, the numbers of the rows to take, and how many and how far apart those are."""
    left, right = (wide(xp, xp.pick(origin, [rows])) for origin, *rows in (sides[:4], sides[4:]))
    return (left * right).sum(1)


@primitive()
def _row_products(first: Tensor, rows: Tensor, second: Tensor, partners: Tensor) -> Plan:
    """The dot product of `first[rows[i]]` and `second[partners[i]]`."""
    dtype, counts = widened(first.dtype), (first.shape[0], second.shape[0])

    def kernel(xp: Backend, left: Array, own: Array, right: Array, other: Array) -> Array:
        result = xp.empty(own.shape, dtype._numpy)
        sides = [
            (each[:1], rows[:, None], len(each), each.strides[0])
            for each, rows in ((left, own), (right, other))
        ]
        if (
            left.size
            and right.size
            and run_fused(xp, _dot_products, (*sides[0], *sides[1]), (result[:, None],), (1,))
        ):
            return result
        for run, found in _runs(xp, left, own):
            result[run] = row_sums(xp, found, wide(xp, right[other[run]]))
        return result

    gradients = {
        "first": lambda grad, rows, second, partners: bag_sums(second, partners, rows, grad, counts[0]),
        "second": lambda grad, first, rows, partners: bag_sums(first, rows, partners, grad, counts[1]),
    }
    return Plan(rows.shape, dtype, kernel, gradients, widen=False)


@primitive()
def _first_maxima(table: Tensor, indices: Tensor, bags: Tensor, count: int) -> Plan:
    """For each bag and column, the first row that holds its largest value, or -1 for an empty bag."""
    width = table.shape[1]

    def kernel(xp: Backend, array: Array, sources: Array, targets: Array) -> Array:
        peaks = xp.full(count * width, -xp.inf, working_dtype(array))
        for run, found in _runs(xp, array, sources):
            xp.combine_at("maximum", peaks, _cells(xp, targets[run], width), found.ravel())
        first = xp.full(count * width, len(sources), xp.int64)
        for run, found in _runs(xp, array, sources):
            cells = _cells(xp, targets[run], width)
            is_peak = (found == peaks[cells].reshape(found.shape)) | (found != found)
            places = xp.where(is_peak, xp.arange(len(found))[:, None] + run.start, len(sources))
            xp.combine_at("minimum", first, cells, places.ravel())
        return xp.concatenate([sources.astype(xp.int64), xp.full(1, -1, xp.int64)])[first].reshape(
            count, width
        )

    return Plan((count, width), int64, kernel, widen=False)


@composite(FUNCTION | EVERYDAY, "nn.functional.embedding_bag")
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: Literal["sum", "mean", "max"] = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of the rows of each bag: a row of `input`, or a run between two offsets."""
    dtype, padding_row = FLOATING.require(weight.dtype, "weight"), padding_row_of(weight, padding_idx)
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ArgumentError("the mode 'max' takes neither scale_grad_by_freq nor sparse")
    if per_sample_weights is not None:
        if mode != "sum":
            raise UnsupportedError(f"per_sample_weights needs the mode 'sum', not {mode!r}")
        same_dtype(weight, per_sample_weights)
        match_shapes(per_sample_weights.shape, input.shape, "per_sample_weights")
    (bags, count), indices = _bags(input, offsets, include_last_offset), flatten(input)
    require_index(indices.dtype, "the indices")
    if max_norm is not None:
        with modes.using(grad=False):
            embedding_renorm_(weight, indices, max_norm, norm_type)
    # Padding goes to one more bag, which is dropped.
    if padding_row is not None:
        bags = bags.masked_fill(indices == padding_row, count)
    if sparse and records(weight):
        # A sparse gradient has a row for each index anyway.
        weight = embedding(indices, weight, padding_row, scale_grad_by_freq=scale_grad_by_freq, sparse=True)
        indices = counted_up(indices, 1)
    if mode == "max":
        first = _first_maxima(weight, indices, bags, count + 1)
        table = constant_pad_nd(weight, (0, 0, 0, 1)) if is_literal(weight.shape[0], 0) else weight
        result = masked(gather(table, 0, first.clamp(min=0)), first >= 0)
    else:
        factors = None if per_sample_weights is None else flatten(per_sample_weights)
        result = bag_sums(weight, indices, bags, factors, count + 1, scale_grad_by_freq)
    if mode == "mean":
        sizes = spread(bags.new_ones(bags.shape), (bags,), ROWS, (count + 1,))
        result = result / unsqueeze(sizes.masked_fill(sizes == 0, 1), 1)
    return result.narrow(0, 0, count).to(dtype, copy=True)
