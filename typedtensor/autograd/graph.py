"""Control over what the graph keeps for the backward pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._backends.devices import Device
from .._core.autograd.saving import Packing, pop_packing, push_packing
from .._core.tensor.base import Tensor
from .._core.tensor.nodes import Node

__all__ = ["Node", "save_on_cpu", "saved_tensors_hooks"]


class saved_tensors_hooks:
    """Inside this block, the graph keeps `pack_hook(tensor)` for each tensor that it saves.

    The backward pass gets the tensor back from `unpack_hook`. Only the innermost block counts.

    >>> x = tt.tensor(3.0, requires_grad=True)
    >>> with tt.autograd.graph.saved_tensors_hooks(lambda saved: saved.half(), lambda kept: kept.float()):
    ...     y = x * x
    >>> tt.autograd.grad(y, x)
    (FloatTensor0D(6.),)
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        push_packing(Packing(self.pack_hook, self.unpack_hook))

    def __exit__(self, *exception: object) -> None:
        pop_packing()


class save_on_cpu(saved_tensors_hooks):
    """Inside this block, saved tensors wait in the host's memory, which `pin_memory` locks for a GPU's.

    >>> x = tt.tensor(3.0, requires_grad=True)
    >>> with tt.autograd.graph.save_on_cpu():
    ...     y = x * x
    >>> tt.autograd.grad(y, x)
    (FloatTensor0D(6.),)
    """

    def __init__(self, pin_memory: bool = False) -> None:
        def pack(tensor: Tensor) -> tuple[Device, Tensor]:
            moved = tensor.to("cpu", copy=True)
            return tensor.device, moved.pin_memory() if pin_memory and tensor.is_cuda else moved

        super().__init__(pack, lambda packed: packed[1].to(packed[0]))
