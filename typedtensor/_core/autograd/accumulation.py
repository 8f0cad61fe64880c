"""Adds what the backward pass finds to a tensor's `grad`."""

from __future__ import annotations

import threading

from ..._backends.backend import Array, is_writable
from ..._backends.devices import backend_of
from ..._rules.shapes import match_shapes
from ..modes import local
from ..tensor.base import Tensor, wrap
from ..tensor.formats import MemoryFormat
from ..tensor.hierarchy import DENSE
from ..tensor.nodes import Leaf
from ..tensor.spec import spec_of

# Several threads may run backward into one parameter.
_lock = threading.RLock()


def retain(tensor: Tensor | None, grad: Tensor) -> None:
    if tensor is not None:
        with _lock:
            tensor._grad = grad.clone() if tensor._grad is None else tensor._grad + grad


def accumulate_into_leaf(leaf: Leaf, handed_over: list[Tensor]) -> None:
    """The gradient comes in a list, so that no caller still holds it and its memory can be taken over."""
    tensor = leaf.variable
    if tensor is None or tensor._node is None:
        return
    if type(handed_over[0]) not in DENSE:
        handed_over[0] = handed_over[0].resolve_conj()
    if handed_over[0]._spec is not tensor._spec:
        # `data` may have been assigned since the forward pass.
        match_shapes(handed_over[0]._spec.shape, tensor._spec.shape, "a leaf's gradient")
        handed_over[0] = handed_over[0].to(tensor.device, tensor.dtype)
    with _lock:
        held = tensor._grad
        if type(handed_over[0]) not in DENSE or (held is not None and type(held) not in DENSE):
            tensor._grad = handed_over[0].clone() if held is None else held + handed_over[0]
        elif local.mode.grad:
            grad = handed_over.pop()
            tensor._grad = (
                grad.clone(memory_format=MemoryFormat.contiguous_format) if held is None else held + grad
            )
        elif held is None:
            spec = handed_over[0]._spec
            arrays = [handed_over.pop()._data]
            data = None if arrays[0] is None else _owned(arrays, tensor)
            tensor._grad = wrap(
                data, spec_of(spec.shape, spec.dtype, spec.device) if spec.inference else spec
            )
        else:
            held.add_(handed_over.pop())
    if leaf.after_accumulation:
        for hook in list(leaf.after_accumulation.values()):
            hook(tensor)


def _owned(arrays: list[Array], like: Tensor) -> Array:
    """An array with the memory order of `like` that nothing else can reach. It is copied only if need be."""
    xp, model = backend_of(like._spec.device), like._data
    is_unshared, array = xp.is_unshared(arrays), arrays[0]
    if is_unshared and array.strides == model.strides and is_writable(array):
        return array
    if model.flags.c_contiguous or 0 in model.strides:
        return xp.bind(xp.copied)(array)
    copy = xp.bind(xp.empty_like)(model)
    xp.assign(copy, array)
    return copy
