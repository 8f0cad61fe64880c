"""Every way in which a tensor changes in place. Each checks first, so a failure changes nothing."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .._backends.cpu import quiet
from .._backends.devices import CPU, backend_of
from .._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, DeviceError
from .._rules.promotion import is_inexact, require_castable
from .._rules.shapes import match_shapes, numel, require_broadcasts_to, show
from .graph import Copy, Leaf, WindowWrite, cut_from_base, node_of, set_node, with_history
from .hierarchy import class_for
from .modes import local
from .step import tensors_in
from .storage import storage_of
from .tensor import Tensor


def records(*values: Any) -> bool:
    """Whether autograd would record an operator on these arguments."""
    return local.mode.grad and any(node_of(tensor) is not None for tensor in tensors_in(values))


def require_writable(target: Tensor, *, allow_overlap: bool = False) -> None:
    mode, base, data = local.mode, target._base, target._data
    if mode.grad and type((target if base is None else base)._node) is Leaf:
        raise AutogradError(
            f"{'a' if base is None else 'a view of a'} leaf tensor that requires grad "
            "cannot be changed in place; do it under no_grad()"
        )
    if target._spec.inference and not mode.inference:
        raise AutogradError("a tensor made in inference mode cannot be changed outside it; clone it first")
    if data is None:
        return
    if target._spec.device is CPU and not data.flags.writeable:
        raise ArgumentError("the tensor shares a read-only array; clone it first")
    if not allow_overlap and 0 in data.strides and data.size:
        for size, stride in zip(data.shape, data.strides):
            if size > 1 and not stride:
                raise ArgumentError(
                    "several elements of the tensor share one memory location; clone it first"
                )


def count_write(target: Tensor) -> None:
    """Tells whatever saved this memory for backward that it has changed."""
    storage = target._storage or (None if target._base is None else target._base._storage)
    if storage is not None:
        storage.version += 1


def overwrite(target: Tensor, value: Tensor, *, allow_overlap: bool = False) -> Tensor:
    """Copies `value` into `target`, converting and broadcasting it, and records that for autograd."""
    require_writable(target, allow_overlap=allow_overlap)
    require_broadcasts_to(value._spec.shape, target._spec.shape)
    if target._data is not None:
        xp, data = backend_of(target.device), value._data
        if value.device is not target.device:
            data = xp.from_host(backend_of(value.device).to_host(data))
        if value.dtype is not target.dtype:
            data = quiet().run(xp.bind(xp.convert), data, target.dtype._numpy)
        xp.bind(xp.copyto)(target._data, data)
    count_write(target)
    if local.mode.grad and is_inexact(target.dtype):
        source, base = node_of(value), target._base
        if base is None:
            if source is not None or target._node is not None:
                set_node(target, Copy((target._node, source), target._spec))
        elif source is not None or base._node is not None:
            set_node(base, WindowWrite((base._node, source), base._spec, base, target))
    return target


def update(function: Callable[..., Tensor], target: Tensor, /, *arguments: Any, **options: Any) -> Tensor:
    """The in-place form of `function`."""
    require_writable(target)
    source = target
    if records(target, *arguments, *options.values()):
        # The gradient may need the values that are about to be overwritten.
        source = target.clone()
        arguments = tuple(source if each is target else each for each in arguments)
    result = function(source, *arguments, **options)
    if result is target:
        return target
    match_shapes(result._spec.shape, target._spec.shape, "the result")
    require_castable(result.dtype, target.dtype)
    _require_same_device(result, target)
    return overwrite(target, result)


def _require_same_device(result: Tensor, target: Tensor) -> None:
    if result.device is not target.device:
        raise DeviceError(f"a result on {result.device} cannot be stored in a tensor on {target.device}")


def rebind(target: Tensor, source: Tensor) -> Tensor:
    """Points `target` at the memory, shape and dtype of `source`. Its history stays."""
    cls = class_for(type(target), source._spec)
    storage = storage_of(source)
    if storage is not storage_of(target):
        cut_from_base(target)
    target._data, target._spec, target._storage = source._data, source._spec, storage
    target.__class__ = cls
    leaf = target._leaf
    if leaf is not None and leaf.spec is not source._spec:
        # Graphs already built keep the old node, whose spec their gradients have.
        target._leaf = renewed = Leaf(target)
        renewed.hooks, renewed.after_accumulation = leaf.hooks, leaf.after_accumulation
        if target._node is leaf:
            target._node = renewed
    return target


def update_view(
    function: Callable[..., Tensor], target: Tensor, /, *arguments: Any, **options: Any
) -> Tensor:
    """The in-place form of a view operator, which changes the shape and leaves the elements."""
    if local.mode.grad and type(target._node) is Leaf:
        require_writable(target)
    result = function(with_history(target), *arguments, **options)
    node = node_of(result)
    rebind(target, result)
    if node is not None:
        set_node(target, node)
    return target


def write_out(result: Any, out: Any) -> Any:
    """The `out=` form: stores a result, or each of several, resizing the tensors given if need be."""
    several = isinstance(result, (tuple, list))
    results: Sequence[Tensor] = result if several else (result,)
    targets: Sequence[Tensor] = out if several and isinstance(out, (tuple, list)) else (out,)
    if len(targets) != len(results) or not all(isinstance(each, Tensor) for each in targets):
        raise ArgumentTypeError(
            f"out must be {f'a tuple of {len(results)} tensors' if several else 'a tensor'}"
        )
    if records(results, targets):
        raise AutogradError("out= does not support automatic differentiation, but an argument requires grad")
    for value, target in zip(results, targets):
        require_castable(value.dtype, target.dtype)
        _require_same_device(value, target)
        require_writable(target)
        class_for(type(target), value.to(target.dtype)._spec)
    for value, target in zip(results, targets):
        if local.mode.symbolic:
            rebind(target, value.to(target.dtype))
        elif value.shape == target.shape:
            overwrite(target, value)
        else:
            if numel(target.shape):
                message = f"out was resized from {show(target.shape)} to {show(value.shape)}"
                warnings.warn(message, UserWarning, stacklevel=4)
            rebind(target, value.to(target.dtype, copy=True))
    if not several:
        return out
    return type(result)(*targets) if hasattr(result, "_fields") else tuple(targets)
