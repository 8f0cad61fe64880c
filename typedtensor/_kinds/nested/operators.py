"""The dense operators that a nested tensor takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._core.dispatch.kinds import Request
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._rules.errors import ShapeError
from ..._rules.shapes import wrap_axis, wrap_index
from ..packed import on_values, pack, stored, unpack
from .batches import NESTED, Nested, Rows, items_of, nest, rows_of

NESTED.handles("contiguous is_contiguous nbytes zeros_like ones_like full_like rand_like randn_like")(
    on_values
)


def _shared_rows(request: Request) -> Rows:
    first, *others = (each for each in request.operands if isinstance(each, Nested))
    if any((rows_of(each).heads, each.ndim) != (rows_of(first).heads, first.ndim) for each in others):
        raise ShapeError("the nested tensors' items differ in size")
    return rows_of(first)


def _per_item(request: Request, *, batched: bool = False) -> Tensor:
    """Applies an operator to each item. If `batched`, a dense operand of full rank has items too, or one."""
    model = next(each for each in request.operands if isinstance(each, Nested))
    count, columns = model.size(0), {}
    for name, each in request.arguments.items():
        if isinstance(each, Nested) or (batched and isinstance(each, Tensor) and each.ndim >= model.ndim):
            if each.ndim != model.ndim or each.size(0) not in (count, count if each.is_nested else 1):
                raise ShapeError(f"{name} is not a batch of {count} items of {model.ndim - 1} dimensions")
            columns[name] = each.unbind() * (1 if each.size(0) == count else count)
    items = [request.but(**dict(zip(columns, each))).run() for each in zip(*columns.values())]
    return nest(items, rows_of(model).layout, model)


def _elementwise(request: Request) -> Any:
    rows, tensors = _shared_rows(request), request.operands
    if request.operator.name == "where" and len(tensors) == 1 and request.arguments.get("other") is None:
        raise NESTED.refusal()
    nested = next(each for each in tensors if isinstance(each, Nested))
    inner = stored(nested).ndim - 1
    # A dense operand that spans only the axes on which the items agree meets all the rows at once.
    if any(not isinstance(each, Nested) and each.ndim > inner for each in tensors):
        return _per_item(request, batched=True)
    result = request.replacing(unpack).run()
    return (
        pack(rows, result)
        if isinstance(result, Tensor)
        else type(result)(*(pack(rows, each) for each in result))
    )


NESTED.handles("dropout masked_fill")(_elementwise)
NESTED.fallback = lambda operator: _elementwise if operator.elementwise else None


@NESTED.handles("fill_ zero_ copy_ masked_fill_ uniform_ normal_")
def _overwriting(request: Request) -> Tensor:
    input: Tensor = request.first
    if not isinstance(input, Nested) or any(each.ndim and not each.is_nested for each in request.operands):
        raise NESTED.refusal("a nested tensor is written only from another, or from a number")
    rows, values = _shared_rows(request), unpack(input).clone()
    request.replacing(lambda each: values if each is input else unpack(each)).run()
    Nested._store(input, pack(rows, values), reshapes=False)
    return input


@NESTED.handles("softmax log_softmax")
def _along_one_axis(request: Request) -> Tensor:
    input, dim = request.first, request.arguments["dim"]
    axis = wrap_axis(-1 if dim is None else dim, input.ndim)
    if not axis or dim is None:
        raise NESTED.refusal("dim must be an axis of the items")
    within_row = input.ndim - axis < stored(input).ndim
    result: Tensor = (on_values if within_row else _per_item)(request.but(dim=axis - input.ndim))
    return result


@NESTED.handles("linear layer_norm rms_norm embedding")
def _on_last_axes(request: Request) -> Tensor:
    input, *parameters = request.operands
    if not isinstance(input, Nested) or any(isinstance(each, Nested) for each in parameters):
        raise NESTED.refusal("only the input can be nested")
    features = request.arguments.get("normalized_shape", 0)
    spanned = 0 if request.operator.name == "embedding" else 1 if isinstance(features, int) else len(features)
    result: Tensor = (on_values if spanned < stored(input).ndim else _per_item)(request)
    return result


@NESTED.handles("matmul bmm")
def _product(request: Request) -> Tensor:
    if min(each.ndim for each in request.operands if isinstance(each, Nested)) < 3:
        raise ShapeError("a nested operand must be at least 3D")
    request = replace(request, plain=Tensor.mm) if request.operator.name == "bmm" else request
    return _per_item(request, batched=True)


@NESTED.handles("transpose")
def _transpose(request: Request) -> Tensor:
    input, *dims = request.arguments.values()
    first, second = (wrap_axis(each, input.ndim) for each in dims)
    if not (first and second):
        raise NESTED.refusal("the first axis of a nested tensor stays first")
    return nest(
        [each.transpose(first - 1, second - 1) for each in items_of(input)], TensorLayout.strided, input
    )


@NESTED.implements("select")
def _select(input: Tensor, dim: int, index: int) -> Tensor:
    axis, rows = wrap_axis(dim, input.ndim), rows_of(input)
    if axis:
        layout = rows.layout if axis > 1 else TensorLayout.strided
        return nest([each.select(axis - 1, index) for each in items_of(input)], layout, input)
    index, values = wrap_index(index, input.size(0), 0), unpack(input)
    item = values.narrow(0, rows.starts[index], rows.counts[index])
    return item.view((*rows.heads[index], *values.shape[1:]))


@NESTED.implements("__getitem__")
def _subscript(input: Tensor, index: Any) -> Any:
    first, *rest = index if isinstance(index, tuple) and index else (index,)
    if isinstance(first, bool) or not hasattr(first, "__index__"):
        raise NESTED.refusal("a nested tensor's first index must be a position")
    return input.select(0, first)[tuple(rest)]


@NESTED.implements("equal")
def _equal(input: Tensor, other: Tensor) -> bool:
    both = isinstance(input, Nested) and isinstance(other, Nested)
    return both and rows_of(input).heads == rows_of(other).heads and stored(input).equal(stored(other))
