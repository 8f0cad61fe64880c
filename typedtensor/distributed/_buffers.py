"""Turns tensors into the flat memory that is sent, and back."""

from __future__ import annotations

from .._backends.devices import Device
from .._core.dispatch.kinds import Special
from .._core.tensor.base import Tensor
from .._rules.dtypes import DType
from .._rules.errors import ArgumentTypeError, DeviceError, UnsupportedError
from .._rules.shapes import show


def described(tensor: object) -> str:
    if not isinstance(tensor, Tensor):
        raise ArgumentTypeError(f"expected a tensor, not {type(tensor).__name__}")
    if isinstance(tensor, Special) and not (tensor.is_conj() or tensor.is_neg()):
        raise UnsupportedError(f"a {tensor._table.adjective} tensor cannot be sent this way")
    if tensor.is_meta:
        raise DeviceError("a meta tensor has no data to send")
    return f"{tensor.dtype.name}{show(tensor.shape)}"


def counted(tensor: Tensor) -> str:
    """Ranks must agree on this much. Their shapes may differ."""
    described(tensor)
    return f"{tensor.numel()} {tensor.dtype.name} on {tensor.device.type}"


def flat(tensor: Tensor, device: Device, dtype: DType | None = None) -> Tensor:
    """The tensor's own memory, if that will do."""
    described(tensor)
    values = tensor.data.resolve_conj().to(device, dtype or tensor.dtype)
    result: Tensor = values.contiguous().view(-1)
    return result


def store(tensor: Tensor, values: Tensor) -> None:
    """Writes back what `flat` gave. As in PyTorch, autograd does not count it as a write."""
    if (values.device, values.data_ptr()) != (tensor.device, tensor.data_ptr()):
        tensor.data.copy_(values.view(tensor.shape))
