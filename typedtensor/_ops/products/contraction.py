"""The sum of products over shared subscripts, run as a series of batched matrix products."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

from ..._backends.backend import Array, Backend
from ..._backends.tiles import wide, working_dtype
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.promotion import NUMERIC, promote_types, same_dtype, to_accumulator
from ..._rules.shapes import Shape, is_literal, match, numel
from ..._rules.unknown import is_unknown, unknown_size
from ..pieces import Job, Result, by_pieces, dwarfs
from ..reductions.summation import total_of
from ..views.reshaping import reshape_to
from .kernels import needs_care
from .kernels import product as careful_product
from .subscripts import describe


def _among(subscripts: str, others: str) -> str:
    return "".join(each for each in subscripts if each in others)


def _outside(subscripts: str, others: str) -> str:
    return "".join(each for each in subscripts if each not in others)


def _varying(term: str, shape: Shape) -> str:
    """An axis of size 1 broadcasts, which is the same as not having its subscript."""
    return "".join(each for each, size in zip(term, shape) if not is_literal(size, 1))


def _sizes(shapes: Sequence[Shape], terms: Sequence[str]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for shape, term in zip(shapes, terms):
        for subscript, size in zip(term, shape):
            held = sizes.get(subscript, 1)
            if is_literal(held, 1):
                sizes[subscript] = size
            elif is_unknown(held) and is_unknown(size) and held is not size:
                sizes[subscript] = unknown_size()
            elif not is_literal(size, 1):
                sizes[subscript] = match(held, size, f"for {describe(subscript)}")
    return sizes


def _arranger(
    term: str, groups: Sequence[str], sizes: Mapping[str, int]
) -> Callable[[Backend, Array], Array]:
    """What gives an array one axis for each group of its subscripts, and sums over those in no group."""
    kept = "".join(groups)
    shape = [sizes[each] for each in term]
    summed = tuple(axis for axis, each in enumerate(term) if each not in kept)
    order = [_among(term, kept).index(each) for each in kept]
    grouped = [_count(group, sizes) for group in groups]

    def arrange(xp: Backend, array: Array) -> Array:
        array = array.reshape(shape)
        if summed:
            array = xp.convert(total_of(xp, xp.asarray, summed, False, array), working_dtype(array))
        return array.transpose(order).reshape(grouped)

    return arrange


def _kernel(
    first: str, second: str, output: str, sizes: Mapping[str, int], is_large: bool
) -> Callable[..., Array]:
    rows, columns = (_among(output, _outside(*pair)) for pair in ((first, second), (second, first)))
    if rows and columns and output.index(columns[-1]) < output.index(rows[-1]):
        # The other way round, the product is more likely to need no reordering.
        swapped = _kernel(second, first, output, sizes, is_large)
        return lambda xp, left, right: swapped(xp, right, left)
    shared = _among(first, second)
    batch, inner = _among(output, shared), _outside(shared, output)
    # Batch axes stay apart: BLAS takes any strides there, and joining them could force a copy.
    as_left = _arranger(first, [*batch, rows, inner], sizes)
    as_right = _arranger(second, [*batch, inner, columns], sizes)
    product = batch + rows + columns
    as_output = _arranger(product, [_among(each, product) for each in output], sizes)

    def kernel(xp: Backend, left: Array, right: Array) -> Array:
        left, right = as_left(xp, left), as_right(xp, right)
        if not is_large:
            return as_output(xp, (xp.matmul if inner else xp.multiply)(left, right))
        if inner:
            return as_output(xp, careful_product(xp, left, right))
        return as_output(xp, wide(xp, left) * wide(xp, right))

    return kernel


def _spread(array: Array, term: str, subscripts: str, sizes: Mapping[str, int]) -> Array:
    """A view with an axis for each of the subscripts, of size 1 where its own term lacks one."""
    order = [term.index(each) for each in _among(subscripts, term)]
    array = array.reshape([sizes[each] for each in term]).transpose(order)
    return array[(..., *[slice(None) if each in term else None for each in subscripts])]


@primitive()
def contract_pair(left: Tensor, right: Tensor, first: str, second: str, output: str) -> Plan:
    """`einsum` of two operands, with one subscript for each axis and none twice in a term."""
    shapes = left.shape, right.shape
    sizes = _sizes(shapes, (first, second))
    varying = _varying(first, left.shape), _varying(second, right.shape)
    # Operands are promoted as by `mul`, unless they meet in a matrix product.
    if _outside(_among(*varying), output):
        dtype = NUMERIC.require(same_dtype(left, right))
    else:
        dtype = promote_types(left.dtype, right.dtype)
        dtype = to_accumulator(dtype) if _outside("".join(varying), output) else dtype

    def gradient(grad: Tensor, other: Tensor, term: str, other_term: str, shape: Shape) -> Tensor:
        reached = _among(_varying(term, shape), output + other_term)
        part = contract_pair(grad, other.to(dtype).conj(), output, other_term, reached)
        found = dict(zip(reached, part.shape))
        return reshape_to(part, tuple(found.get(each, 1) for each in term)).expand(shape)

    gradients = {
        "left": lambda grad, right: gradient(grad, right, first, second, shapes[0]),
        "right": lambda grad, left: gradient(grad, left, second, first, shapes[1]),
    }
    shape = [sizes[each] for each in output]
    is_large = needs_care(_count(_outside(_among(*varying), output), sizes), *shapes)
    by_matrices = _kernel(*varying, output, sizes, is_large)
    summed = "".join(dict.fromkeys(_outside("".join(varying), output)))
    # A subscript that only one operand has is better summed first.
    is_direct = summed and summed == _among(summed, _among(*varying)) and dtype.is_floating_point

    def kernel(xp: Backend, left: Array, right: Array) -> Array:
        if is_direct and xp.contracts(
            dtype._numpy, -(-_count(output + summed, sizes) // (1 if dtype.itemsize == 2 else 8))
        ):
            result = xp.empty(shape, dtype._numpy)
            views = [
                _spread(*each, output + summed, sizes)
                for each in zip((left, right, result), (*varying, output))
            ]
            xp.contract(views[0], views[1], tuple(range(len(output), len(output + summed))), views[2])
            return result
        return by_matrices(xp, left, right) if is_large else by_matrices(xp, wide(xp, left), wide(xp, right))

    return Plan(shape, dtype, kernel, gradients, operands=dtype, widen=False)


@lru_cache(maxsize=1024)
def _schedule(
    shapes: Sequence[Shape], terms: Sequence[str], output: str
) -> list[tuple[int, int, tuple[str, str, str]]]:
    """Which two operands to multiply at each step: those that leave the fewest elements."""
    sizes, pending, steps = _sizes(shapes, terms), list(terms), []

    def equation(pair: Sequence[int]) -> tuple[str, str, str]:
        first, second = (pending[position] for position in pair)
        others = "".join(term for position, term in enumerate(pending) if position not in pair)
        kept = _among(first + _outside(second, first), output + others)
        return first, second, kept if len(pending) > 2 else output

    def growth(pair: Sequence[int]) -> int:
        first, second, product = (_count(term, sizes) for term in equation(pair))
        return product - first - second

    while len(pending) > 1:
        first, second = min(itertools.combinations(range(len(pending)), 2), key=growth)
        steps.append((first, second, step := equation((first, second))))
        pending[first] = step[-1]
        del pending[second]
    return steps


def contract(operands: Sequence[Tensor], terms: Sequence[str], output: str, may_slice: bool = True) -> Tensor:
    """`contract_pair` for two operands or more."""
    if len(operands) == 2:
        return contract_pair(operands[0], operands[1], terms[0], terms[1], output)
    # The order does not change the result's type, so a size that is not known may count as 1.
    shapes = tuple(tuple(size if type(size) is int else 1 for size in each.shape) for each in operands)
    steps, sizes = _schedule(shapes, tuple(terms), output), _sizes(shapes, terms)
    largest = max((equation[-1] for *_, equation in steps), key=lambda term: _count(term, sizes))
    if may_slice and largest and dwarfs(_count(largest, sizes), operands, _count(output, sizes)):
        return _sliced(operands, terms, output, largest, sizes)
    pending = list(operands)
    for first, second, equation in steps:
        pending[first] = contract_pair(pending[first], pending.pop(second), *equation)
    return pending[0]


def _count(term: str, sizes: Mapping[str, int]) -> int:
    return numel([sizes[each] for each in term])


def _in_front(subscript: str, term: str) -> str:
    return _among(subscript, term) + _outside(term, subscript)


def _contract_piece(*arguments: Any) -> Tensor:
    *operands, terms, output = arguments
    return contract(operands, terms, output, may_slice=False)


def _sliced(
    operands: Sequence[Tensor], terms: Sequence[str], output: str, largest: str, sizes: Mapping[str, int]
) -> Tensor:
    """`contract`, for a few values at a time of one subscript of the `largest` intermediate."""
    cut = max(largest, key=sizes.__getitem__)
    *moved, result = (_in_front(cut, term) for term in (*terms, output))
    cores = [len(_outside(term, cut)) for term in (*moved, result)]
    dtype = reduce(promote_types, [each.dtype for each in operands])
    whole = Result(tuple(sizes[each] for each in result), dtype, cores.pop())
    job = Job(
        _contract_piece, tuple(cores), (whole,), _count(_outside(largest, cut), sizes), (tuple(moved), result)
    )
    turned = [each.permute(tuple(map(term.index, new))) for each, term, new in zip(operands, terms, moved)]
    return by_pieces(turned, job)[0].permute(tuple(map(result.index, output))).contiguous()
