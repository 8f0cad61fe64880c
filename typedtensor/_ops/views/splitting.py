"""Views that cut a tensor into pieces along one axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from ..._core.autograd.graph import Several, node_of, with_zeros
from ..._core.dispatch.declare import BOTH, EVERYDAY, FUNCTION, METHOD, composite
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import (
    at_most,
    is_literal,
    match,
    merged,
    require_min_rank,
    require_rank,
    require_sizes,
    wrap_axis,
)
from ..._rules.symbolic import is_symbolic
from ..._rules.unknown import is_unknown, unknown_size
from .joining import cat, stack, total_length
from .reshaping import ravel, reshape_to
from .slicing import Repeated, along, narrow, narrowed, unrecorded_view

# The checker lists no more pieces than this.
MAX_PIECES = 64


class _Pieces(Several):
    """Views that tile a tensor. Joining their gradients once keeps `backward` linear in their number."""

    __slots__ = ("join",)
    join: Callable[[list[Tensor]], Tensor]

    def backward(self, grad: dict[int, Tensor], needed: Sequence[Any]) -> Sequence[Tensor]:
        return (self.join([part for part in with_zeros(grad, self.result_specs) if part is not None]),)

    def name(self) -> str:
        return "SplitBackward"


def _tiled(
    input: Tensor, axis: int, places: Sequence[int | slice], join: Callable[[list[Tensor]], Tensor]
) -> tuple[Tensor, ...]:
    data, before = input._data, [slice(None)] * axis
    pieces = tuple([unrecorded_view(input, data[(*before, place, ...)]) for place in places])
    source = node_of(input) if local.mode.grad else None
    if source is not None:
        node = _Pieces((source,), [piece._spec for piece in pieces])
        node.join = join
        for position, piece in enumerate(pieces):
            piece._node = node.output(position)
    return pieces


def _consecutive(input: Tensor, axis: int, sizes: Sequence[int]) -> tuple[Tensor, ...]:
    if not _can_list(len(sizes)):
        return _any_number(input, axis, sizes[0] if len(set(sizes)) == 1 else unknown_size())
    bounds = [0, *accumulate(sizes)]
    if input._data is None:
        return tuple(narrowed(input, axis, start, size) for start, size in zip(bounds, sizes))
    return _tiled(input, axis, [slice(*pair) for pair in pairwise(bounds)], lambda parts: cat(parts, axis))


def _can_list(count: int) -> bool:
    return not local.mode.symbolic or (type(count) is int and count <= MAX_PIECES)


def _any_number(input: Tensor, axis: int, length: int) -> Repeated:
    return Repeated(narrowed(input, axis, 0, length))


def _divides(divisor: int, size: int) -> bool:
    return is_literal(divisor, 1) or is_literal(size % divisor, 0)


def _axis_of(input: Tensor, dim: int) -> int:
    return wrap_axis(dim, input.ndim, scalar_has_axis=False)


def _require_pieces(count: int) -> None:
    if not at_most(1, count):
        raise ArgumentError(f"the number of pieces must be positive, not {count}")


def _in_steps(input: Tensor, axis: int, length: int) -> tuple[Tensor, ...]:
    size = input.shape[axis]
    if not at_most(0 if is_literal(size, 0) or is_unknown(size) else 1, length):
        raise ArgumentError(f"an axis of size {size} cannot be cut into pieces of size {length}")
    if is_literal(size, 0) or is_literal(length, 0):
        return _consecutive(input, axis, [0])
    whole, rest = size // length, size % length
    if type(rest) is not int or not _can_list(whole):
        return _any_number(input, axis, length if _divides(length, size) else unknown_size())
    return _consecutive(input, axis, [length] * whole + [rest] * (rest > 0))


@composite(BOTH, "split_with_sizes unsafe_split_with_sizes")
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`, of the sizes given."""
    axis = _axis_of(input, dim)
    if not is_literal(sum(require_sizes(split_sizes)) - input.shape[axis], 0):
        match(total_length(split_sizes), input.shape[axis], f"at axis {axis}, as the sum of the sizes")
    return _consecutive(input, axis, split_sizes)


@composite(FUNCTION)
def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`: of the sizes given, or of one size, where the last may be shorter.

    A number is the size of each piece; to give the number of pieces, use `chunk`. A list must add up to the
    axis's size.

    >>> [piece.tolist() for piece in tt.arange(5).split(2)]
    [[0, 1], [2, 3], [4]]
    >>> [piece.tolist() for piece in tt.arange(5).split([1, 4])]
    [[0], [1, 2, 3, 4]]
    """
    if isinstance(split_size_or_sections, int):
        return _in_steps(tensor, _axis_of(tensor, dim), split_size_or_sections)
    return split_with_sizes(tensor, split_size_or_sections, dim)


@composite(METHOD, "split")
def _split_method(input: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`: of the sizes given, or of one size, where the last may be shorter."""
    return split(input, split_size, dim)


@composite(BOTH | EVERYDAY)
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`split` into pieces of one size."""
    return split(input, split_size, dim)


def _evenly(input: Tensor, axis: int, count: int) -> tuple[Tensor, ...]:
    """Pieces of one size. Like a reshape, this assumes that a symbolic quotient is exact."""
    length = input.shape[axis] // count
    return (
        _consecutive(input, axis, [length] * count) if _can_list(count) else _any_number(input, axis, length)
    )


def _is_uneven(size: int, count: int) -> bool:
    rest = size % count
    return type(rest) is int and rest > 0


@composite(BOTH | EVERYDAY, "chunk unsafe_chunk")
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` consecutive views along `dim`, of one size but for the last.

    Each has `ceil(size / chunks)` positions, which is why there can be fewer than were asked for.

    >>> query, key, value = tt.randn(2, 5, 12).chunk(3, dim=-1)
    >>> query.shape
    typedtensor.Size([2, 5, 4])
    """
    axis = _axis_of(input, dim)
    _require_pieces(chunks)
    size = input.shape[axis]
    if _is_uneven(size, chunks):
        length = size // chunks + 1
        if is_symbolic(size) and _can_list(chunks):
            # An undecidable inequality is assumed to hold: here, that something is left for the last piece.
            return _consecutive(input, axis, [length] * (chunks - 1) + [size - length * (chunks - 1)])
        return _in_steps(input, axis, length)
    return _evenly(input, axis, chunks)


def _at_positions(input: Tensor, axis: int, positions: Sequence[int]) -> tuple[Tensor, ...]:
    if not _can_list(len(positions) + 1):
        return _any_number(input, axis, unknown_size())
    if input._data is not None:
        bounds = [slice(position).indices(input.shape[axis])[1] for position in positions]
        sizes = [stop - start for start, stop in pairwise([0, *bounds, input.shape[axis]])]
        if min(sizes) >= 0:
            return _consecutive(input, axis, sizes)
    return tuple(
        along(input, axis, (start, stop, None)) for start, stop in pairwise([None, *positions, None])
    )


@composite(BOTH | EVERYDAY)
def tensor_split(
    input: Tensor,
    tensor_indices_or_sections: Tensor | int | Sequence[int] | None = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Views along `dim`: a number of them, whose sizes differ by at most 1, or cut at the positions given."""
    axis, cuts = _axis_of(input, dim), _only_one(tensor_indices_or_sections, sections, indices)
    if isinstance(cuts, Tensor):
        require_dtype(cuts.dtype, (int64,), "a tensor of indices or sections")
        require_rank(cuts.shape, 0, 1, what="a tensor of indices or sections")
        if not local.mode.symbolic:
            return tensor_split(input, cuts.tolist(), dim)
        if not (cuts.ndim and _can_list(cuts.shape[0])):
            return _any_number(input, axis, unknown_size())
        cuts = [unknown_size() for _ in range(cuts.shape[0])]
    if not isinstance(cuts, int):
        return _at_positions(input, axis, cuts)
    _require_pieces(cuts)
    size = input.shape[axis]
    if not _is_uneven(size, cuts):
        return _evenly(input, axis, cuts)
    if not _can_list(cuts):
        return _any_number(input, axis, unknown_size())
    length, longer = size // cuts, size % cuts
    return _consecutive(input, axis, [length + 1] * longer + [length] * (cuts - longer))


def _only_one(*choices: Tensor | int | Sequence[int] | None) -> Tensor | int | Sequence[int]:
    given = [each for each in choices if each is not None]
    if len(given) != 1:
        raise ArgumentTypeError("give either a number of sections or the indices to cut at")
    return given[0]


def _split_axis(input: Tensor, axis: int, *choices: int | Sequence[int] | None) -> tuple[Tensor, ...]:
    require_min_rank(input.shape, axis + 1)
    cuts = _only_one(*choices)
    if isinstance(cuts, int):
        _require_pieces(cuts)
        if _is_uneven(input.shape[axis], cuts):
            raise ShapeError(
                f"axis {axis} of size {input.shape[axis]} does not divide into {cuts} equal pieces"
            )
    return tensor_split(input, cuts, axis)


@composite(BOTH)
def vsplit(
    input: Tensor, sections: int | Sequence[int] | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """Views along the first axis: a number of equal ones, or cut at the positions given."""
    require_min_rank(input.shape, 2)
    return _split_axis(input, 0, sections, indices)


@composite(BOTH)
def hsplit(
    input: Tensor, sections: int | Sequence[int] | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """Like `vsplit`, along the second axis or a vector's only one."""
    return _split_axis(input, 1 if input.ndim > 1 else 0, sections, indices)


@composite(BOTH)
def dsplit(
    input: Tensor, sections: int | Sequence[int] | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """Like `vsplit`, along the third axis."""
    return _split_axis(input, 2, sections, indices)


@composite(BOTH | EVERYDAY)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A view of each position along `dim`, without that axis.

    It undoes `stack`: [K, M, N] gives a tuple of K tensors of [M, N].

    >>> x, y = tt.tensor([[1, 2], [3, 4], [5, 6]]).unbind(1)
    >>> x
    LongTensor1D[3]([1, 3, 5])
    """
    axis = _axis_of(input, dim)
    if not _can_list(input.shape[axis]):
        return Repeated(along(input, axis, 0))
    positions = range(input.shape[axis])
    if input._data is None:
        return tuple(along(input, axis, position) for position in positions)
    return _tiled(input, axis, positions, lambda parts: stack(parts, axis))


@composite(FUNCTION, "_utils._flatten_dense_tensors")
def _flatten_dense_tensors(tensors: Sequence[Tensor]) -> Tensor:
    """The elements of all the tensors in one vector."""
    vectors = [ravel(each) for each in tensors]
    return vectors[0] if len(vectors) == 1 else cat(vectors)


@composite(FUNCTION, "_utils._unflatten_dense_tensors")
def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Consecutive views of a vector, in the shapes of `tensors`."""
    require_rank(flat.shape, 1, what="flat")
    sizes = [merged(each.shape) for each in tensors]
    pieces = split_with_sizes(narrow(flat, 0, 0, sum(sizes)), sizes)
    return tuple(reshape_to(piece, each.shape) for piece, each in zip(pieces, tensors))
