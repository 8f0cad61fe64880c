"""Matrix products with a sparse operand, on `scipy.sparse` or `cupyx.scipy.sparse`."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.kinds import Request
from ..._core.dispatch.plan import Plan, Plans
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._ops.products.matmul import require_ranks
from ..._ops.views.joining import stack
from ..._rules.dtypes import int64
from ..._rules.promotion import NUMERIC, Number, same_dtype
from ..._rules.shapes import broadcast, match, match_shapes, numel, require_min_rank
from ..._rules.unknown import unknown_size
from ..packed import pack
from .layouts import COO, require_layout, to_dense
from .patterns import (
    BLOCKED,
    SPARSE,
    Coordinates,
    Entries,
    Sparse,
    at_keys,
    coalesced,
    counting,
    laid_out_as,
    with_rank,
)
from .shapes import dense_result


def _on_library(xp: Backend, function: Callable[..., Any], values: Array, *arrays: Array) -> Any:
    """Calls `function(sparse module, values, *arrays)`, on the host if the GPU's library lacks the dtype."""
    if values.dtype.kind in "fc":
        return function(importlib.import_module(f"{xp.scipy_module}.sparse"), values, *arrays)
    return xp.on_host(partial(function, importlib.import_module("scipy.sparse")), values, *arrays)


@primitive(kind="sparse")
def _times_dense(
    values: Tensor, indices: Tensor, starts: Tensor, dense: Tensor, columns: int, transposed: bool
) -> Plan:
    """A coalesced matrix, or its transpose, times a dense one."""
    shape = (starts.shape[0] - 1, columns)

    def product(sparse: Any, values: Array, indices: Array, starts: Array, dense: Array) -> Array:
        matrix = sparse.csr_matrix((values, indices[1], starts), shape)
        return (matrix.T if transposed else matrix) @ dense

    def kernel(xp: Backend, values: Array, indices: Array, starts: Array, dense: Array) -> Array:
        if not (values.size and dense.size):
            return xp.zeros((shape[transposed], dense.shape[1]), values.dtype)
        return _on_library(xp, product, values, indices, starts, dense)

    def values_gradient(grad: Tensor, indices: Tensor, starts: Tensor, dense: Tensor) -> Tensor:
        left, right = (dense.conj(), grad) if transposed else (grad, dense.conj())
        return _row_products(left, right, indices, starts)

    def dense_gradient(grad: Tensor, values: Tensor, indices: Tensor, starts: Tensor) -> Tensor:
        return _times_dense(values.conj(), indices, starts, grad, columns, not transposed)

    gradients = {"values": values_gradient, "dense": dense_gradient}
    return Plan((shape[transposed], dense.shape[1]), values.dtype, kernel, gradients)


@primitive(kind="sparse")
def _row_products(left: Tensor, right: Tensor, indices: Tensor, starts: Tensor) -> Plan:
    """`left @ right.T` at the entries of a coalesced matrix."""
    columns, count = right.shape[0], indices.shape[1]

    def kernel(xp: Backend, left: Array, right: Array, indices: Array, starts: Array) -> Array:
        result = xp.empty(count, left.dtype)
        # A block at a time, since the rows for all the entries could far outgrow the operands.
        step = max((xp.block_bytes or 1 << 28) // max(left.shape[1] * left.itemsize, 1), 1)
        for start in range(0, count, step):
            rows, others = indices[:, start : start + step]
            result[start : start + step] = xp.einsum("ij,ij->i", left[rows], right[others])
        return result

    gradients = {
        "left": lambda grad, right, indices, starts: _times_dense(
            grad, indices, starts, right.conj(), columns, False
        ),
        "right": lambda grad, left, indices, starts: _times_dense(
            grad, indices, starts, left.conj(), columns, True
        ),
    }
    return Plan((count,), left.dtype, kernel, gradients)


@primitive(kind="sparse")
def _times_sparse(
    left: Tensor, left_indices: Tensor, right: Tensor, right_indices: Tensor, sizes: Sequence[int]
) -> Plans:
    """The places in row-major order, and the values, of the product of two coalesced matrices."""
    rows, inner, columns = sizes

    def product(sparse: Any, left: Array, left_indices: Array, right: Array, right_indices: Array) -> Any:
        first = sparse.coo_matrix((left, tuple(left_indices)), (rows, inner)).tocsr()
        result = first @ sparse.coo_matrix((right, tuple(right_indices)), (inner, columns)).tocsr()
        result.sort_indices()
        result = result.tocoo()
        return result.row.astype("int64") * columns + result.col, result.data

    def kernel(xp: Backend, left: Array, left_indices: Array, right: Array, right_indices: Array) -> Any:
        if not (left.size and right.size):
            return xp.zeros(0, "int64"), left[:0]
        found, sums = _on_library(xp, product, left, left_indices, right, right_indices)
        # The library drops a sum that is zero, but that entry still has a gradient.
        ones = [xp.ones(each.size, "float32") for each in (left, right)]
        keys = _on_library(xp, product, ones[0], left_indices, ones[1], right_indices)[0]
        values = xp.zeros(keys.size, left.dtype)
        values[xp.searchsorted(keys, found)] = sums
        return keys, values

    def gradient(
        grad: Any,
        left: Tensor,
        left_indices: Tensor,
        right: Tensor,
        right_indices: Tensor,
        result: Any,
        needs: Any,
    ) -> tuple[Tensor | None, ...]:
        whole = pack(at_keys((rows, columns), 2, result[0]), grad[1])
        a, b = (
            Coordinates((rows, inner), left_indices, True),
            Coordinates((inner, columns), right_indices, True),
        )
        return (
            a.read(whole @ pack(b, right).mH) if needs[0] else None,
            None,
            b.read(pack(a, left).mH @ whole) if needs[2] else None,
            None,
        )

    return Plans([((unknown_size(),), int64), ((unknown_size(),), left.dtype)], kernel, gradient)


def _elements(input: Tensor) -> Entries:
    """Coalesced entries that are single elements."""
    entries = coalesced(input)
    return entries if entries.coordinates.rank == input.ndim else with_rank(entries, input.ndim)


def _as_one_matrix(input: Tensor) -> Entries:
    """A batch of matrices along the diagonal of one."""
    held, values = _elements(input)
    *batch, rows, columns = held.shape
    if not batch:
        return Entries(held, values)
    matrix = held.keys // max(rows * columns, 1)
    indices = stack([matrix * rows + held.indices[-2], matrix * columns + held.indices[-1]])
    return Entries(Coordinates((numel(batch) * rows, numel(batch) * columns), indices, True), values)


def _with_dense(sparse: Tensor, dense: Tensor, *, transposed: bool) -> Tensor:
    """`sparse @ dense`, or `sparse.mT @ dense`, for matrices or batches of them."""
    batch, (inner, width) = broadcast(sparse.shape[:-2], dense.shape[:-2], trailing=2), dense.shape[-2:]
    length, (held, values) = sparse.shape[-1 if transposed else -2], _as_one_matrix(sparse)

    def product(matrix: Tensor) -> Tensor:
        return _times_dense(values, held.indices, held.row_starts, matrix, held.shape[1], transposed)

    if sparse.ndim == 2:
        if dense.ndim == 2:
            return product(dense)
        side_by_side = dense.movedim(-2, 0).reshape(inner, numel(batch) * width)
        return product(side_by_side).view(length, *batch, width).movedim(0, -2)
    if batch != sparse.shape[:-2]:
        raise SPARSE.refusal("a batch of sparse matrices is not broadcast")
    stacked = dense.expand(*batch, inner, width).reshape(numel(batch) * inner, width)
    return product(stacked).view(*batch, length, width)


def _product(input: Tensor, other: Tensor) -> Tensor:
    """`matmul` of operands that are known to fit."""
    if input.ndim == 1 or other.ndim == 1:
        left, right = input[None] if input.ndim == 1 else input, other[:, None] if other.ndim == 1 else other
        result = _product(left, right)
        result = result.select(-2, 0) if input.ndim == 1 else result
        return result.select(-1, 0) if other.ndim == 1 else result
    if not isinstance(other, Sparse):
        return _with_dense(input, other, transposed=False).contiguous()
    if not isinstance(input, Sparse):
        return _with_dense(other, input.mT, transposed=True).mT.contiguous()
    if input.ndim > 2 or other.ndim > 2:
        raise SPARSE.refusal("two batches of sparse matrices are not multiplied")
    (left, a), (right, b) = _elements(input), _elements(other)
    keys, values = _times_sparse(a, left.indices, b, right.indices, (*left.shape, right.shape[1]))
    entries = Entries(at_keys((left.shape[0], right.shape[1]), 2, keys), values)
    return laid_out_as(input, entries) if input.layout not in BLOCKED else pack(*entries)


@SPARSE.handles("matmul mm bmm mv")
def _matmul(request: Request) -> Tensor:
    dense_result(request)
    return _product(*request.arguments.values())


def _scaled_sum(input: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    if isinstance(input, Sparse) and not isinstance(product, Sparse):
        input = to_dense(input)
    product = to_dense(product) if not isinstance(input, Sparse) else product
    product = product if alpha == 1 else (product * alpha).to(product.dtype)
    return product if beta == 0 else (input if beta == 1 else (input * beta).to(input.dtype)) + product


@SPARSE.handles("addmm addmv baddbmm")
def _add_product(request: Request) -> Tensor:
    dense_result(request)
    input, left, right, beta, alpha = request.arguments.values()
    return _scaled_sum(input, left @ right, beta, alpha)


@SPARSE.handles("linear")
def _linear(request: Request) -> Tensor:
    dense_result(request)
    input, weight, bias = request.arguments.values()
    product = input @ weight.t()
    return product if bias is None else _scaled_sum(bias, product, 1, 1)


@composite(FUNCTION, "sparse.mm", kind="sparse")
def mm(
    mat1: Tensor, mat2: Tensor, reduce: Literal["sum", "mean", "amax", "amin", "max", "min"] = "sum"
) -> Tensor:
    """The product of two matrices. `reduce` combines each row's terms, for a sparse one times a dense one."""
    if reduce == "sum" or local.mode.symbolic:
        return mat1.mm(mat2)
    require_layout(mat1, what="mat1")
    require_layout(mat2, (TensorLayout.strided,), "mat2")
    require_ranks(2, 2, mat1=mat1, mat2=mat2)
    match(mat1.shape[1], mat2.shape[0])
    NUMERIC.require(same_dtype(mat1, mat2))
    held, values = _elements(mat1)
    if reduce == "mean":
        return mat1.mm(mat2) / held.row_starts.diff().clamp_min(1)[:, None]
    terms = values[:, None] * mat2.index_select(0, held.indices[1])
    result = terms.new_zeros(mat1.shape[0], mat2.shape[1])
    return result.index_reduce(0, held.indices[0], terms, f"a{reduce[-3:]}", include_self=False)


@composite(FUNCTION, "sparse.addmm", kind="sparse")
def addmm(mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * mat + alpha * (mat1 @ mat2)` for a sparse `mat1`."""
    return mat.addmm(mat1, mat2, beta=beta, alpha=alpha)


@composite(FUNCTION | OUT, "sparse.sampled_addmm", kind="sparse")
def sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)` for dense factors, only at the entries that `input` stores."""
    require_layout(input)
    for name, each in {"mat1": mat1, "mat2": mat2}.items():
        require_layout(each, (TensorLayout.strided,), name)
        require_min_rank(each.shape, 2, name)
    batch, inner = (
        match_shapes(mat1.shape[:-2], mat2.shape[:-2], "the batch"),
        match(mat1.shape[-1], mat2.shape[-2]),
    )
    shape = (*batch, mat1.shape[-2], mat2.shape[-1])
    match_shapes(input.shape, shape[-2:] if input.ndim == 2 else shape, "input")
    NUMERIC.require(same_dtype(input, mat1, mat2))
    if local.mode.symbolic:
        return input.new_zeros(shape)
    held, values = _elements(input)
    if input.ndim < len(shape):
        keys = counting(numel(batch), values)[:, None] * input.numel() + held.keys
        held, values = at_keys(shape, len(shape), keys.flatten()), values.repeat(numel(batch))
    whole = _as_one_matrix(pack(held, values)).coordinates
    left, right = mat1.reshape(whole.shape[0], inner), mat2.mT.reshape(whole.shape[1], inner)
    products = _row_products(left, right, whole.indices, whole.row_starts)
    return laid_out_as(input, Entries(held, _scaled_sum(values, products, beta, alpha)))


@composite(FUNCTION | OUT, kind="sparse")
def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a dense one, as a COO tensor that stores whole rows."""
    require_layout(mat1, what="mat1")
    require_layout(mat2, (TensorLayout.strided,), "mat2")
    require_ranks(2, 2, mat1=mat1, mat2=mat2)
    if local.mode.symbolic:
        return mat1.mm(mat2)
    held, values = _elements(mat1)
    rows, slots = held.along([0], (held.shape[0], mat2.shape[1])).merger
    occupied = Coordinates((rows.count, held.shape[1]), stack([slots, held.indices[1]]), True)
    return pack(rows, pack(occupied, values).mm(mat2))


@composite(BOTH, kind="sparse")
def smm(input: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a dense one, as a COO matrix."""
    result = hspmm(input, mat2)
    return result if local.mode.symbolic else pack(*_elements(result))


@composite(BOTH | OUT, kind="sparse")
def sspaddmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)` for a COO `input`."""
    require_layout(input, COO)
    product = smm(mat1, mat2)
    match_shapes(input.shape, product.shape, "input")
    same_dtype(input, product)
    return product if local.mode.symbolic else _scaled_sum(input, product, beta, alpha)
