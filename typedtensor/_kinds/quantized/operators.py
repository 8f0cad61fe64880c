"""The dense operators that a quantized tensor takes, and those made for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core.dispatch.declare import FUNCTION, PUBLIC, composite
from ..._core.dispatch.kinds import Request
from ..._core.modes import local
from ..._core.tensor.base import Operand, Tensor
from ..._ops.views.joining import cat, stack
from ..._rules.dtypes import float32
from ..._rules.errors import DTypeError
from ..._rules.shapes import match_shapes, require_min_rank
from ..packed import on_values, pack, stored
from .conversion import quantized_as, real, require_values
from .schemes import QUANTIZED_OPERATORS as OPERATORS
from .schemes import Quantized, Scheme, along, limits, per_tensor, scheme_of

OPERATORS.handles("contiguous is_contiguous stride storage_offset data_ptr nbytes layout")(on_values)


def _uniform(input: Tensor) -> Scheme:
    scheme = scheme_of(input)
    if scheme.axis is not None:
        raise OPERATORS.refusal("there is no form for a tensor quantized per channel")
    return scheme


def _on_integers(request: Request) -> tuple[Scheme, Any]:
    input, *others = request.operands
    if any(isinstance(each, Quantized) for each in others):
        raise OPERATORS.refusal("only the first operand can be quantized")
    return _uniform(input), request.replacing(stored).run()


@OPERATORS.handles(
    """view reshape ravel flatten unflatten squeeze unsqueeze expand broadcast_to permute transpose swapaxes
    movedim t T mT select narrow __getitem__ index_select gather masked_select flip roll repeat split chunk
    split_with_sizes tensor_split unbind amax amin pixel_shuffle pixel_unshuffle channel_shuffle"""
)
def _moving(request: Request) -> Any:
    scheme, result = _on_integers(request)
    if not isinstance(result, Tensor):
        return tuple(pack(scheme, each) for each in result)
    if result.dtype is not scheme.dtype._integers:
        raise OPERATORS.refusal("a quantized tensor cannot be viewed as another dtype")
    return pack(scheme, result)


@OPERATORS.handles("max min sort topk max_pool1d max_pool2d max_pool3d")
def _ordering(request: Request) -> Any:
    """A scale is positive, so the integers are in the order of the numbers."""
    if len(request.operands) > 1:
        raise OPERATORS.refusal()
    scheme, result = _on_integers(request)
    if isinstance(result, Tensor):
        return pack(scheme, result)
    values, indices = pack(scheme, result[0]), result[1]
    return type(result)(values, indices) if hasattr(result, "_fields") else (values, indices)


OPERATORS.handles("argmax argmin argsort")(lambda request: _on_integers(request)[1])
OPERATORS.handles("eq ne lt le gt ge item")(lambda request: request.replacing(real).run())


@OPERATORS.implements("relu")
def _relu(input: Tensor) -> Tensor:
    scheme = _uniform(input)
    return pack(scheme, stored(input).clamp_min(scheme.zero_point))


@OPERATORS.handles("cat stack")
def _join(request: Request) -> Tensor:
    """The result has the first tensor's scale and zero point."""
    tensors, dim = request.arguments.values()
    scheme, *others = map(_uniform, tensors)
    if any(each.dtype is not scheme.dtype for each in others):
        raise DTypeError("the tensors must have one quantized dtype")
    parts = [
        each
        if (own.scale, own.zero_point) == (scheme.scale, scheme.zero_point)
        else quantized_as(real(each), scheme)
        for each, own in zip(tensors, (scheme, *others))
    ]
    return pack(scheme, (cat if request.operator.name == "cat" else stack)(list(map(stored, parts)), dim))


@OPERATORS.implements("equal")
def _equal(input: Tensor, other: Tensor) -> bool:
    if input.dtype is not other.dtype or scheme_of(input).name is not scheme_of(other).name:
        return False
    first, second = ((stored(each), *scheme_of(each).against(stored(each))) for each in (input, other))
    return all(a.equal(b) for a, b in zip(first, second))


@OPERATORS.handles("to")
def _to(request: Request) -> Tensor:
    input = request.first
    if any(isinstance(each, Quantized) for each in request.operands[1:]):
        raise OPERATORS.refusal("a quantized tensor does not lend its dtype")
    same = {name: None for name, each in request.arguments.items() if each is input.dtype}
    result: Tensor = on_values(request.but(**same))
    if stored(result).dtype is not stored(input).dtype or _names_dtype(request.but(**same)):
        raise OPERATORS.refusal("a quantized tensor is not cast")
    return result


def _names_dtype(request: Request) -> bool:
    """Whether `to` was given a dtype, even that of the integers."""
    return bool(
        request.but(input=stored(request.first).new_zeros(0, dtype=float32)).run().dtype is not float32
    )


@OPERATORS.implements("copy_")
def _copy(input: Tensor, src: Operand, non_blocking: bool) -> Tensor:
    if not isinstance(input, Quantized) or not isinstance(src, Tensor):
        raise OPERATORS.refusal("a quantized tensor is copied only to another")
    if not isinstance(src, Quantized):
        src = quantized_as(src.expand(input.shape), scheme_of(input).to(src.device))
    if src.dtype is not input.dtype:
        raise DTypeError(f"{src.dtype.name} does not match {input.dtype.name}")
    match_shapes(src.shape, input.shape, "src")
    stored(input).copy_(stored(src))
    input._parts[0] = scheme_of(src).to(input.device)
    return input


def _declare_pool(rank: int) -> None:
    def pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = (),
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        if not local.mode.symbolic:
            scheme_of(input)
        window = (kernel_size, kernel_size if stride == () else stride, padding, dilation, ceil_mode)
        result: Tensor = PUBLIC[f"nn.functional.max_pool{rank}d"](input, *window)
        return result

    pool.__doc__ = f"`max_pool{rank}d` of a quantized tensor, which keeps its scale and zero point."
    composite(FUNCTION, f"quantized_max_pool{rank}d", kind="quantized")(pool)


for _rank in (1, 2, 3):
    _declare_pool(_rank)


@composite(FUNCTION, kind="quantized")
def quantized_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    """Batch normalization of a quantized tensor by given statistics, quantized with a new scale."""
    require_values()
    require_min_rank(input.shape, 2)
    scheme, output = _uniform(input), per_tensor(input.dtype, output_scale, output_zero_point)
    for name, each in {"weight": weight, "bias": bias, "mean": mean, "var": var}.items():
        if each is not None:
            match_shapes(each.shape, input.shape[1:2], name)
    factor = (var + eps).sqrt().reciprocal() * (1 if weight is None else weight)
    offset = ((0 if bias is None else bias) - mean * factor) / output_scale
    centred = stored(input).to(float32) - scheme.zero_point
    result = centred * along(factor * (scheme.scale / output_scale), 1, input) + along(offset, 1, input)
    rounded = (result.detach().round().double() + output_zero_point).clamp(*limits(output.dtype))
    return pack(output, rounded.to(output.dtype._integers))
