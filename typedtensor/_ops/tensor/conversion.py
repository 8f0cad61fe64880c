"""Copies, and changes of dtype, device and memory order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from ..._backends.backend import Array, Backend
from ..._backends.cuda import without_waiting
from ..._backends.devices import Device, DeviceLike
from ..._core.dispatch.declare import BOTH, EVERYDAY, METHOD, composite, primitive
from ..._core.dispatch.mutation import overwrite
from ..._core.dispatch.plan import EACH_ELEMENT, Plan
from ..._core.modes import resolve_device
from ..._core.tensor.base import Operand, Tensor
from ..._core.tensor.formats import MemoryFormat, memory_order
from ..._rules.dtypes import DType, DTypeLike, parse_dtype
from ..._rules.errors import ArgumentTypeError, DeviceError, DTypeError
from .strides import follows, nearest_format


@primitive()
def copy_in_order(input: Tensor, dtype: DType, device: Device, order: Sequence[int] | None) -> Plan:
    """A copy whose axes lie in memory in `order`, outermost first. None keeps the input's order."""
    inverse = sorted(range(input.ndim), key=order.__getitem__) if order else None
    source = input.device

    def kernel(xp: Backend, array: Array) -> Array:
        if not order:
            return xp.convert(array, dtype._numpy, copy=source is device)
        return xp.convert(xp.copied(array.transpose(order)), dtype._numpy).transpose(inverse)

    return Plan(
        input.shape,
        dtype,
        kernel,
        lambda grad: grad.to(source),
        widen=False,
        keep_order=True,
        device=device,
        tiling=None if order or source is not device else EACH_ELEMENT,
    )


def copy_as(input: Tensor, dtype: DType, device: Device, memory_format: MemoryFormat) -> Tensor:
    keeps_order = memory_format is MemoryFormat.preserve_format
    return copy_in_order(
        input, dtype, device, None if keeps_order else memory_order(memory_format, input.ndim)
    )


def converted(
    input: Tensor, dtype: DType, device: Device, memory_format: MemoryFormat = MemoryFormat.preserve_format
) -> Tensor:
    """`copy_as`, unless the input is as asked already. As in PyTorch, its format need only be the nearest."""
    spec = input._spec
    in_order = memory_format is MemoryFormat.preserve_format or nearest_format(input) is memory_format
    if in_order and dtype is spec.dtype and device is spec.device:
        return input
    return copy_as(input, dtype, device, memory_format)


@composite(BOTH | EVERYDAY)
def clone(input: Tensor, *, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Tensor:
    """A copy in memory of its own, which gradients flow through.

    For a copy without history, write `x.detach().clone()`.

    >>> x = tt.zeros(2)
    >>> x.clone().add_(1), x
    (FloatTensor1D[2]([1., 1.]), FloatTensor1D[2]([0., 0.]))
    """
    return copy_as(input, input.dtype, input.device, memory_format)


@composite(METHOD | EVERYDAY)
def contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.contiguous_format) -> Tensor:
    """This tensor if it is contiguous already, and otherwise a contiguous copy.

    Contiguous elements lie in memory in the order of their indices, so that any `view` works.

    >>> tt.randn(2, 3).T.contiguous().view(6).shape
    typedtensor.Size([6])
    """
    if follows(input, memory_format):
        return input
    return copy_in_order(input, input.dtype, input.device, memory_order(memory_format, input.ndim))


def _moving(non_blocking: bool, move: Callable[..., Tensor], *arguments: object) -> Tensor:
    if not non_blocking:
        return move(*arguments)
    with without_waiting():
        return move(*arguments)


def _dtype_or_device(target: DeviceLike | DTypeLike) -> DType | Device:
    if isinstance(target, (DType, Device)):
        return target
    if isinstance(target, str) and not target.startswith(("cpu", "cuda", "meta", "default")):
        with suppress(DTypeError):
            return parse_dtype(target)
    return resolve_device(target) if isinstance(target, (str, int)) else parse_dtype(target)


@composite(METHOD | EVERYDAY)
def to(
    input: Tensor,
    device: Tensor | DeviceLike | DTypeLike | None = None,
    dtype: bool | DTypeLike | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    *,
    memory_format: MemoryFormat | None = None,
    other: Tensor | None = None,
) -> Tensor:
    """This tensor with another device, dtype or both, or with those of another tensor.

    It is returned as it is if nothing changes. With `non_blocking`, a GPU may still be reading pinned memory.

    Unlike `Module.to`, it changes nothing in place, so keep the result.

    >>> tt.tensor([1.7, -1.7]).to(tt.int64)
    LongTensor1D[2]([ 1, -1])
    >>> tt.zeros(2).to("cpu", tt.float64).dtype
    typedtensor.float64
    """
    if other is not None and device is not None:
        raise ArgumentTypeError("give another tensor or a device, not both")
    first = device if other is None else other
    target = first if first is None or isinstance(first, Tensor) else _dtype_or_device(first)
    if isinstance(target, (Tensor, DType)):
        if isinstance(dtype, bool):
            # With no device in front, the flags come one place earlier.
            copy, non_blocking = copy or non_blocking, dtype
        elif dtype is not None:
            raise ArgumentTypeError("the dtype was given twice")
        new_dtype = target.dtype if isinstance(target, Tensor) else target
        new_device = target.device if isinstance(target, Tensor) else input.device
    else:
        new_dtype = input.dtype if dtype is None else parse_dtype(dtype)
        new_device = target or input.device
    convert = copy_as if copy else converted
    order = memory_format or MemoryFormat.preserve_format
    return _moving(non_blocking, convert, input, new_dtype, new_device, order)


@composite(METHOD | EVERYDAY)
def cpu(input: Tensor, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Tensor:
    """This tensor in the host's memory."""
    return converted(input, input.dtype, resolve_device("cpu"), memory_format)


@composite(METHOD | EVERYDAY)
def cuda(
    input: Tensor,
    device: Device | None = None,
    non_blocking: bool = False,
    memory_format: MemoryFormat = MemoryFormat.preserve_format,
) -> Tensor:
    """This tensor on a GPU, by default the current one."""
    if device is not None and device.type == "cpu":
        raise DeviceError("device must be a GPU, not cpu")
    return _moving(
        non_blocking, converted, input, input.dtype, device or resolve_device("cuda"), memory_format
    )


@composite(METHOD)
def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrites the elements with those of `src`, which is broadcast and converted.

    This tensor keeps its shape, dtype and device, and is returned.

    >>> tt.zeros(2, 2).copy_(tt.tensor([1, 2]))
    FloatTensor2D[2, 2]([[1., 2.],
                         [1., 2.]])
    """
    return _moving(non_blocking, overwrite, input, src) if isinstance(src, Tensor) else input.fill_(src)


@composite(METHOD | EVERYDAY)
def module_load(input: Tensor, other: Tensor, assign: bool = False) -> Tensor:
    """What a module keeps when it loads `other` over this tensor: its values, or with `assign` its memory."""
    return (other if assign else overwrite(input, other)).detach()
