"""Products that sum over named or numbered axes."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType

from ..._core.dispatch.declare import BOTH, EXACT_OUT, FUNCTION, OUT, composite
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.promotion import INTEGER, NUMERIC, same_dtype
from ..._rules.shapes import is_literal, match, match_shapes, require_min_rank, require_rank, wrap_axes
from .contraction import contract, contract_pair
from .subscripts import describe, from_sublist, parse, unnamed


def _without_repeats(operand: Tensor, term: str) -> tuple[Tensor, str]:
    """The diagonal along each subscript that the term repeats."""
    for subscript in term:
        while term.count(subscript) > 1:
            first = term.index(subscript)
            second = term.index(subscript, first + 1)
            match(operand.shape[first], operand.shape[second], f"for {describe(subscript)}")
            operand, term = operand.diagonal(0, first, second), term.replace(subscript, "", 2) + subscript
    return operand, term


def _equation_and_operands(arguments: Sequence[object]) -> tuple[str, Sequence[object]]:
    if len(arguments) < 2:
        raise ArgumentError("an equation and an operand are needed, or an operand and its subscripts")
    first, *rest = arguments
    if isinstance(first, str):
        return first, rest[0] if len(rest) == 1 and isinstance(rest[0], tuple) and rest[0] else rest
    equation = ",".join(map(from_sublist, arguments[1::2]))
    if len(arguments) % 2:
        return f"{equation}->{from_sublist(arguments[-1])}", arguments[:-1:2]
    return equation, arguments[::2]


@composite(FUNCTION, autocast="lower")
def einsum(*args: str | Tensor | Sequence[Tensor] | Sequence[int | EllipsisType]) -> Tensor:
    """A sum of products in Einstein's notation, such as `einsum("bij,bjk->bik", x, y)`.

    The operands may come in one list, or alternate with lists of numbers that stand for their subscripts.

    Each letter names an axis, and those missing after `->` are summed over. `...` stands for any other axes.

    >>> query, key = tt.randn(2, 5, 16), tt.randn(2, 7, 16)
    >>> tt.einsum("bqd,bkd->bqk", query, key).shape
    typedtensor.Size([2, 5, 7])
    """
    equation, given = _equation_and_operands(args)
    tensors = [each for each in given if isinstance(each, Tensor)]
    if len(tensors) < len(given):
        raise ArgumentTypeError("every operand must be a tensor")
    written, output = parse(equation, tuple([each.ndim for each in tensors]))
    operands, terms = zip(*map(_without_repeats, tensors, written))
    if len(operands) > 1:
        return contract(operands, terms, output)
    operand: Tensor = operands[0]
    summed = tuple(axis for axis, each in enumerate(terms[0]) if each not in output)
    kept = [each for each in terms[0] if each in output]
    return (operand.sum(summed) if summed else operand).permute(tuple(map(kept.index, output)))


def _paired_axes(dims: int | Sequence[int] | Sequence[Sequence[int]] | Tensor) -> Sequence[Sequence[int]]:
    if isinstance(dims, Tensor):
        INTEGER.require(dims.dtype, "dims")
        require_rank(dims.shape, 0, 1, 2, what="dims")
        return _paired_axes(int(dims) if dims.numel() == 1 else dims.tolist())
    if isinstance(dims, int):
        if dims < 0:
            raise ArgumentError(f"dims must not be negative, but is {dims}")
        return tuple(range(-dims, 0)), tuple(range(dims))
    if len(dims) != 2:
        raise ArgumentError(f"dims must hold two lists of axes, not {len(dims)}")
    first, second = ((each,) if isinstance(each, int) else each for each in dims)
    if len(first) != len(second):
        raise ArgumentError(f"dims names {len(first)} axes of a, but {len(second)} of b")
    return first, second


@composite(FUNCTION | OUT | EXACT_OUT, autocast="widest")
def tensordot(
    a: Tensor, b: Tensor, dims: int | Sequence[int] | Sequence[Sequence[int]] | Tensor = 2
) -> Tensor:
    """Sums products over the last `dims` axes of `a` and the first of `b`, or over two lists of axes.

    The result has the other axes of `a`, and then those of `b`.

    >>> tt.tensordot(tt.randn(2, 3, 4), tt.randn(3, 4, 5)).shape
    typedtensor.Size([2, 5])
    """
    first, second = _paired_axes(dims)
    if len(first) > min(a.ndim, b.ndim):
        raise ShapeError(f"{len(first)} axes cannot be summed in a {min(a.ndim, b.ndim)}D tensor")
    dtype = NUMERIC.require(same_dtype(a, b))
    partners = dict(zip(wrap_axes(second, b.ndim), wrap_axes(first, a.ndim)))
    subscripts = unnamed(a.ndim + b.ndim)
    left = subscripts[: a.ndim]
    right = "".join(subscripts[partners.get(axis, a.ndim + axis)] for axis in range(b.ndim))
    for second_axis, first_axis in partners.items():
        sizes = a.shape[first_axis], b.shape[second_axis]
        if not any(is_literal(size, 1) for size in sizes):
            match(*sizes, f"at axis {first_axis} of a and axis {second_axis} of b")
    output = "".join(each for each in left + right if (each in left) != (each in right))
    return contract_pair(a, b, left, right, output).to(dtype)


@composite(BOTH | OUT | EXACT_OUT)
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sums products over the last axis of both tensors. A 0-dim tensor just scales the other."""
    if not (input.ndim and other.ndim):
        return input * other
    match(input.shape[-1], other.shape[-1], "at the last axis")
    return tensordot(input, other, ((-1,), (-1,)))


@composite(FUNCTION, "nn.functional.bilinear bilinear", autocast="widest")
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`."""
    require_min_rank(input1.shape, 1, "input1")
    require_min_rank(input2.shape, 1, "input2")
    require_rank(weight.shape, 3, what="weight")
    dtype = NUMERIC.require(same_dtype(input1, input2, weight, bias))
    batch = unnamed(len(match_shapes(input1.shape[:-1], input2.shape[:-1], "the batch")))
    match(input1.shape[-1], weight.shape[1], "in the features of input1")
    match(input2.shape[-1], weight.shape[2], "in the features of input2")
    result = contract((input1, weight, input2), (f"{batch}i", "kij", f"{batch}j"), f"{batch}k").to(dtype)
    if bias is None:
        return result
    match_shapes(bias.shape, weight.shape[:1], "bias")
    return result + bias
