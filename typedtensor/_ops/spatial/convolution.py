"""Convolution. It and its two adjoints are bilinear, and each one's gradients are the other two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._backends.tiles import wide
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import NUMERIC, same_dtype
from ..._rules.shapes import Shape, at_most, is_literal, numel, require_rank, show
from . import windowed
from .convolution_kernels import Convolution
from .sliding import RANKS, Sliding, allocated, per_axis, reach, slide


def _bias_gradient(rank: int) -> Callable[[Tensor], Tensor]:
    def gradient(grad: Tensor) -> Tensor:
        return grad.sum([axis for axis in range(grad.ndim) if axis != grad.ndim - rank - 1])

    return gradient


def _kernel(name: str, sliding: Sliding, weight_shape: Shape, groups: int) -> Callable[..., Array]:
    """`windowed` and `Convolution` each have a kernel of this name."""
    in_blocks = getattr(Convolution(sliding, tuple(weight_shape), groups), name)

    def kernel(xp: Backend, first: Array, second: Array, *bias: Array | None) -> Array:
        images = first.shape[0] if first.ndim == sliding.rank + 2 else 1
        work = images * numel(sliding.count) * numel(weight_shape)
        if first.size and second.size and xp.contracts(first.dtype, work):
            return getattr(windowed, name)(xp, sliding, groups, first, second, *bias)
        found = in_blocks(xp, *[None if each is None else wide(xp, each) for each in (first, second, *bias)])
        is_last = name != "weight_gradient" and windowed.gives_channels_last(first, second)
        if found.flags.c_contiguous and not is_last:
            return found
        result = allocated(xp, found.shape, found.dtype, is_last)
        xp.assign(result, found)
        return result

    return kernel


def _forward_plan(input: Tensor, weight: Tensor, bias: Tensor | None, sliding: Sliding, groups: int) -> Plan:
    return Plan(
        (*input.shape[: -1 - sliding.rank], weight.shape[0], *sliding.count),
        NUMERIC.require(same_dtype(input, weight, bias)),
        _kernel("forward", sliding, weight.shape, groups),
        {
            "input": lambda grad, weight: _transposed(grad, weight.conj(), None, sliding, groups),
            "weight": lambda grad, input: _weight_gradient(input.conj(), grad, sliding, groups),
            "bias": _bias_gradient(sliding.rank),
        },
        widen=False,
        keep_order=True,
    )


def _transposed_plan(
    input: Tensor, weight: Tensor, bias: Tensor | None, sliding: Sliding, groups: int
) -> Plan:
    return Plan(
        (*input.shape[: -1 - sliding.rank], weight.shape[1] * groups, *sliding.size),
        NUMERIC.require(same_dtype(input, weight, bias)),
        _kernel("transposed", sliding, weight.shape, groups),
        {
            "input": lambda grad, weight: _forward(grad, weight.conj(), None, sliding, groups),
            "weight": lambda grad, input: _weight_gradient(grad, input.conj(), sliding, groups),
            "bias": _bias_gradient(sliding.rank),
        },
        widen=False,
        keep_order=True,
    )


_forward = primitive()(_forward_plan)
_transposed = primitive()(_transposed_plan)


@primitive()
def _weight_gradient(input: Tensor, output: Tensor, sliding: Sliding, groups: int) -> Plan:
    channel_axis = -1 - sliding.rank
    shape = (output.shape[channel_axis], input.shape[channel_axis] // groups, *sliding.kernel)
    return Plan(
        shape,
        input.dtype,
        _kernel("weight_gradient", sliding, shape, groups),
        {
            "input": lambda grad, output: _transposed(output.conj(), grad, None, sliding, groups),
            "output": lambda grad, input: _forward(input.conj(), grad, None, sliding, groups),
        },
        widen=False,
        keep_order=True,
    )


def _check_operands(
    input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, rank: int, transposed: bool
) -> tuple[Shape, Shape]:
    """The spatial sizes of the input and of the kernel."""
    require_rank(input.shape, rank + 1, rank + 2)
    require_rank(weight.shape, rank + 2, what="weight")
    if not at_most(1, groups):
        raise ArgumentError(f"groups must be at least 1, not {groups}")
    whole, grouped = weight.shape[0], weight.shape[1] * groups
    if not at_most(groups, whole) or whole % groups != 0:
        raise ShapeError(f"weight has size {whole} at axis 0, which cannot be split into {groups} groups")
    takes, gives = (whole, grouped) if transposed else (grouped, whole)
    if input.shape[-1 - rank] != takes:
        raise ShapeError(f"input has {input.shape[-1 - rank]} channels, but weight expects {takes}")
    if bias is not None and (bias.ndim != 1 or bias.shape[0] != gives):
        raise ShapeError(f"bias has the shape {show(bias.shape)}, but weight gives {gives} channels")
    size, kernel = tuple(input.shape[-rank:]), tuple(weight.shape[2:])
    if any(is_literal(n, 0) for n in kernel):
        raise ShapeError(f"the kernel {show(kernel)} of weight is empty")
    if any(is_literal(n, 0) for n in size) and not any(is_literal(n, 0) for n in input.shape[:-rank]):
        raise ShapeError(f"the spatial size {show(size)} of input is empty")
    return size, kernel


def _declare_convolution(rank: int) -> Callable[..., Tensor]:
    @primitive(FUNCTION, f"nn.functional.conv{rank}d conv{rank}d", autocast="lower")
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | Literal["valid", "same"] = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
    ) -> Plan:
        """Slides filters of shape [out, in / groups, *kernel] over an input of [batch?, in, *spatial].

        The result is [batch?, out, *spatial], and `bias` is [out]. Each spatial size N becomes `(N + 2 *
        padding - dilation * (kernel_size - 1) - 1) // stride + 1`. `padding` may also be "valid" for none, or
        "same" to keep the size. `dilation` spaces out a filter's taps, and `groups` splits the channels into
        sets that do not mix. In two dimensions:

        >>> images, filters = tt.randn(8, 3, 32, 32), tt.randn(16, 3, 5, 5)
        >>> F.conv2d(images, filters, stride=2, padding=2).shape
        typedtensor.Size([8, 16, 16, 16])
        """
        size, kernel = _check_operands(input, weight, bias, groups, rank, transposed=False)
        strides, dilations = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
        if not isinstance(padding, str):
            sliding = slide(size, kernel, strides, per_axis(padding, rank, "padding", 0), dilations)
        elif padding == "valid":
            sliding = slide(size, kernel, strides, (0,) * rank, dilations)
        elif strides == (1,) * rank:
            before = tuple((reach(k, d) - 1) // 2 for k, d in zip(kernel, dilations))
            sliding = Sliding(size, size, kernel, strides, before, dilations)
        else:
            raise ArgumentError(f"padding='same' needs a stride of 1, not {show(strides)}")
        return _forward_plan(input, weight, bias, sliding, groups)

    return conv


def _declare_transposed(rank: int) -> Callable[..., Tensor]:
    @primitive(FUNCTION, f"nn.functional.conv_transpose{rank}d conv_transpose{rank}d", autocast="lower")
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        output_padding: int | Sequence[int] = 0,
        groups: int = 1,
        dilation: int | Sequence[int] = 1,
    ) -> Plan:
        """The adjoint of a convolution, with filters of shape [in, out / groups, *kernel].

        [batch?, in, *spatial] gives [batch?, out, *spatial], where each size N becomes `(N - 1) * stride - 2
        * padding + dilation * (kernel - 1) + output_padding + 1`. In two dimensions:

        >>> F.conv_transpose2d(tt.randn(8, 16, 7, 7), tt.randn(16, 3, 4, 4), stride=2, padding=1).shape
        typedtensor.Size([8, 3, 14, 14])
        """
        count, kernel = _check_operands(input, weight, bias, groups, rank, transposed=True)
        strides, dilations = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
        paddings = per_axis(padding, rank, "padding", 0)
        extras = per_axis(output_padding, rank, "output_padding", 0)
        size = []
        for n, k, s, p, d, extra in zip(count, kernel, strides, paddings, dilations, extras):
            if not (at_most(extra + 1, s) or at_most(extra + 1, d)):
                raise ArgumentError(f"output_padding {extra} must be less than stride {s} or dilation {d}")
            size.append((n - 1) * s - 2 * p + reach(k, d) + extra)
        if not all(at_most(1, n) for n in size):
            raise ShapeError(f"padding {show(paddings)} leaves an output of size {show(size)}")
        sliding = Sliding(tuple(size), count, kernel, strides, paddings, dilations)
        return _transposed_plan(input, weight, bias, sliding, groups)

    return conv_transpose


_CONVOLUTIONS = {rank: _declare_convolution(rank) for rank in RANKS}
_TRANSPOSED = {rank: _declare_transposed(rank) for rank in RANKS}


@composite(FUNCTION)
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Tensor:
    """A batched convolution, plain or transposed, over as many spatial axes as `weight` has."""
    require_rank(weight.shape, 3, 4, 5, what="weight")
    require_rank(input.shape, weight.ndim)
    rank = weight.ndim - 2
    if transposed:
        return _TRANSPOSED[rank](input, weight, bias, stride, padding, output_padding, groups, dilation)
    per_axis(output_padding, rank, "output_padding", 0)
    return _CONVOLUTIONS[rank](input, weight, bias, stride, padding, dilation, groups)


@composite(FUNCTION, "nn.functional.conv_tbc conv_tbc")
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    """`conv1d` on an input of [time, batch, in], with filters of [kernel, in, out]."""
    require_rank(input.shape, 3)
    require_rank(weight.shape, 3, what="weight")
    result = _CONVOLUTIONS[1](input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, padding=pad)
    return result.permute(2, 0, 1).contiguous()
