"""Elementwise operators that keep zeros zero, and writes to a whole sparse tensor."""

from __future__ import annotations

from ..._core.dispatch.kinds import Request
from ..._core.tensor.base import Operand, Tensor
from ..._ops.views.joining import cat
from ..._rules.errors import UnsupportedError
from ..._rules.promotion import Number, result_type
from ..._rules.shapes import broadcast, match_shapes, numel, require_broadcasts_to, show
from ..packed import on_values, pack, stored, unpack
from .layouts import to_dense
from .patterns import (
    SPARSE,
    Coordinates,
    Entries,
    Sparse,
    coalesced,
    entries_of,
    laid_out_as,
    pattern_of,
    with_rank,
)

# These are linear, so entries that repeat need not be added up first.
SPARSE.handles("neg positive conj conj_physical real imag")(on_values)


def _distinct(input: Tensor) -> Tensor:
    return input if pattern_of(input).coalesced else pack(*coalesced(input))


@SPARSE.handles(
    """abs angle asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac isinf isnan isneginf isposinf
    log1p nan_to_num rad2deg relu round sgn sign signbit sin sinh sqrt square tan tanh trunc"""
)
def _keeping_zeros(request: Request) -> Tensor:
    result: Tensor = on_values(request.but(input=_distinct(request.first)))
    return result


def _require_one_number(value: Operand, what: str) -> None:
    if isinstance(value, Sparse) or (isinstance(value, Tensor) and value.ndim):
        raise SPARSE.refusal(f"with a sparse tensor, the {what} must be one number")


def _with_number(request: Request, input: Tensor, name: str) -> Tensor:
    # Values have an axis that a 0D tensor lacks, which would change how a 0D operand is promoted.
    return pack(
        pattern_of(input), request.but(input=_promoted(unpack(input), input, request.arguments[name])).run()
    )


def _promoted(values: Tensor, *operands: Operand) -> Tensor:
    return values.to(result_type(*operands))


@SPARSE.handles("div true_divide floor_divide")
def _divide(request: Request) -> Tensor:
    _require_one_number(request.arguments["other"], "divisor")
    rounds = request.operator.name == "floor_divide" or request.arguments.get("rounding_mode")
    return _with_number(request, _distinct(request.first) if rounds else request.first, "other")


@SPARSE.handles("pow")
def _power(request: Request) -> Tensor:
    exponent = request.arguments["exponent"]
    _require_one_number(exponent, "exponent")
    if not complex(exponent.detach() if isinstance(exponent, Tensor) else exponent).real > 0:
        raise SPARSE.refusal("only a positive power keeps zeros zero")
    return _with_number(request, _distinct(request.first), "exponent")


def _alike(input: Tensor, other: Tensor) -> tuple[Entries, Entries]:
    """The coalesced entries of two sparse tensors, with equally many sparse axes."""
    match_shapes(input.shape, other.shape, "a sparse operand")
    first, second = coalesced(input), coalesced(other)
    rank = max(first.coordinates.rank, second.coordinates.rank)
    first, second = (
        each if each.coordinates.rank == rank else with_rank(each, rank) for each in (first, second)
    )
    return first, second


@SPARSE.implements("mul")
def _multiply(input: Operand, other: Operand) -> Tensor:
    if not isinstance(input, Sparse):
        return _multiply(other, input)
    dtype, pattern = result_type(input, other), pattern_of(input)
    if not isinstance(other, Tensor) or not (other.ndim or isinstance(other, Sparse)):
        return pack(pattern, unpack(input).to(dtype) * other)
    if not isinstance(other, Sparse):
        if broadcast(input.shape, other.shape) != input.shape:
            raise SPARSE.refusal(f"a sparse tensor is not broadcast to {show(other.shape)}")
        return pack(
            pattern, (unpack(input) * pattern.unlisted(_read_broadcast(pattern.coordinates, other))).to(dtype)
        )
    (left, a), (right, b) = _alike(input, other)
    found, places = right.find(left)
    shared = Coordinates(left.shape, left.indices[:, found], True)
    return laid_out_as(input, Entries(shared, a[found] * b[places]))


def _read_broadcast(held: Coordinates, dense: Tensor) -> Tensor:
    """`held.read(dense.expand(held.shape))`, whose gradient would be as large as that shape."""
    dense = dense[(None,) * (len(held.shape) - dense.ndim)]
    rows = [row if size != 1 else row * 0 for row, size in zip(held.indices, dense.shape)]
    picked = dense[tuple(rows)] if rows else dense
    return picked.expand(held.count, *held.shape[held.rank :])


@SPARSE.handles("add sub")
def _add(request: Request) -> Tensor:
    input, other, alpha = request.arguments.values()

    def combine(first: Tensor, second: Tensor) -> Tensor:
        result: Tensor = request.plain(first, second, alpha=alpha)
        return result

    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        raise SPARSE.refusal("adding a number would fill a sparse tensor")
    if not (isinstance(input, Sparse) and isinstance(other, Sparse)):
        sparse, dense = (input, other) if isinstance(input, Sparse) else (other, input)
        # The result is then no larger than the dense operand.
        require_broadcasts_to(sparse.shape, dense.shape)
        return combine(to_dense(input), to_dense(other))
    if pattern_of(input) is pattern_of(other):
        return pack(pattern_of(input), combine(unpack(input), unpack(other)))
    (left, a), (right, b) = _alike(input, other)
    both = Coordinates(left.shape, cat([left.indices, right.indices], 1), False)
    values = cat([combine(a, b.new_zeros(a.shape)), combine(a.new_zeros(b.shape), b)])
    return laid_out_as(input, both.merged(values))


@SPARSE.implements("equal")
def _equal(input: Tensor, other: Tensor) -> bool:
    if not (isinstance(input, Sparse) and isinstance(other, Sparse)):
        raise SPARSE.refusal("only another sparse tensor can be compared with a sparse one")
    if input.shape != other.shape:
        return False
    (left, a), (right, b) = _alike(input, other)
    return bool(a.equal(left.read(other)) and b.equal(right.read(input)))


@SPARSE.implements("zero_")
def _clear(input: Tensor) -> Tensor:
    held, values = entries_of(input)
    nothing = Entries(Coordinates(held.shape, held.indices[:, :0], True), values[:0])
    Sparse._store(input, laid_out_as(input, nothing), reshapes=False)
    return input


@SPARSE.implements("copy_")
def _copy(input: Tensor, src: Operand, non_blocking: bool) -> Tensor:
    if not (isinstance(input, Sparse) and isinstance(src, Sparse)):
        raise UnsupportedError("a sparse tensor is copied only to or from another; convert one of them")
    Sparse._store(input, src.to(input.device, input.dtype, copy=True), reshapes=input.shape != src.shape)
    return input


@SPARSE.implements("item")
def _item(input: Tensor) -> Number:
    # A tensor of several elements gets the dense error, from a stand-in that takes no memory.
    one = to_dense(input) if numel(input.shape) == 1 else stored(input).new_zeros(()).expand(input.shape)
    value: Number = one.item()
    return value
