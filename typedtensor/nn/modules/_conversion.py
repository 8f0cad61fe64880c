"""Changing the dtype, device or memory order of a module's tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import typedtensor as tt

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentTypeError
from ..._rules.promotion import INEXACT
from ..parameter import is_lazy
from ._members import Members


def _is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def converter_to(
    first: Tensor | DeviceLike | DTypeLike | None, dtype: DTypeLike | None, memory_format: MemoryFormat | None
) -> Callable[[Tensor], Tensor]:
    """What `Module.to` does to each tensor. Its arguments mean what they do to `Tensor.to`."""
    probe = tt.empty(0, device="cpu").to(first, dtype)
    if not _is_inexact(probe):
        raise ArgumentTypeError(f"a module converts to a floating or complex dtype, not {probe.dtype.name}")

    def convert(tensor: Tensor) -> Tensor:
        order = memory_format if tensor.ndim in (4, 5) else None
        if _is_inexact(tensor):
            return tensor.to(first, dtype, memory_format=order)
        return tensor.to(tt.empty(0, device=tensor.device).to(first, dtype).device, memory_format=order)

    return convert


def convert_tensors(modules: Iterable[Members], convert: Callable[[Tensor], Tensor]) -> None:
    """A tensor that several modules hold is converted once, and stays shared."""
    converted: dict[Tensor, Tensor] = {}
    for module in modules:
        for parameter in module._parameters.values():
            if is_lazy(parameter):
                parameter._convert(convert)
            elif parameter is not None and parameter not in converted:
                converted[parameter] = parameter
                with tt.no_grad():
                    data, grad = convert(parameter), parameter.grad
                    if data is not parameter:
                        if parameter.requires_grad:
                            INEXACT.require(data.dtype, "a parameter that requires grad")
                        parameter.data = data
                    if grad is not None:
                        parameter.grad = convert(grad)
        for name, buffer in module._buffers.items():
            if is_lazy(buffer):
                buffer._convert(convert)
            elif buffer is not None:
                if buffer not in converted:
                    converted[buffer] = convert(buffer)
                module._buffers[name] = vars(module)[name] = converted[buffer]
