"""Every way in which a tensor changes in place. Each checks first, so a failure changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..._backends.cpu import quiet
from ..._backends.devices import CPU, backend_of
from ..._rules.errors import (
    ArgumentError,
    ArgumentTypeError,
    AutogradError,
    DeviceError,
    DTypeError,
    type_name,
    warn,
)
from ..._rules.promotion import is_inexact, require_castable
from ..._rules.shapes import match_shapes, numel, require_broadcasts_to, show
from .. import modes
from ..autograd.graph import Copy, WindowWrite, cut_from_base, node_of, set_node, with_history
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.hierarchy import class_for
from ..tensor.nodes import Leaf, Node
from ..tensor.overlap import require_apart, require_distinct_elements
from ..tensor.spec import spec_of
from ..tensor.storage import base_of, leave_storage, storage_of
from .operator import Operator
from .step import Step, tensors_in


def records(*values: Any) -> bool:
    """Whether autograd would record an operator on these arguments."""
    return local.mode.grad and any(node_of(tensor) is not None for tensor in tensors_in(values))


def _require_recordable(target: Tensor) -> None:
    node, base = node_of(target), base_of(target)
    root = target if base is None else base
    if root._borrowed and root._node is not None:
        raise AutogradError(
            "a write to this tensor would be missing from the history of one that shares its memory, "
            "as when a Function returns a view of its argument; clone it first"
        )
    if type(node) is Leaf or type(root._node) is Leaf:
        raise AutogradError(
            f"{'a' if type(node) is Leaf else 'a view of a'} leaf tensor that requires grad "
            "cannot be changed in place; do it under no_grad()"
        )
    if node is None and root._node is not None:
        raise AutogradError(
            "a view made under no_grad() cannot be written to outside it, since its base requires grad"
        )


def require_writable(target: Tensor, *, allow_overlap: bool = False) -> None:
    mode, data = local.mode, target._data
    if mode.grad and (target._node is not None or target._base is not None):
        _require_recordable(target)
    if target._spec.inference and not mode.inference:
        raise AutogradError("a tensor made in inference mode cannot be changed outside it; clone it first")
    if data is None:
        return
    if target._spec.device is CPU and not data.flags.writeable:
        raise ArgumentError("the tensor lies in read-only memory; clone it first")
    if not allow_overlap and 0 in data.strides:
        require_distinct_elements(target)


def count_write(target: Tensor) -> None:
    """Tells whatever saved this memory for backward that it has changed."""
    (target if target._base is None else target._base)._written = True
    if target._storage is not None or (target._base is not None and target._base._storage is not None):
        storage_of(target).version += 1


def begin_write(target: Tensor, operands: Iterable[Any]) -> None:
    """For a kernel that is about to write to `target` while it reads `operands`."""
    require_apart(target, operands)
    count_write(target)


def record_write(target: Tensor, source: Node | None, *, unshared: bool = False) -> None:
    """Records that the elements of `target` now come from `source`, which it may take over if `unshared`."""
    base = None if target._base is None else base_of(target)
    if base is not None:
        if source is not None or base._node is not None:
            set_node(base, WindowWrite((base._node, source), base._spec, base, target))
    elif unshared and source and source.spec is target._spec and target._node in (None, *source.inputs):
        set_node(target, source)
    elif source is not None or target._node is not None:
        set_node(target, Copy((target._node, source), target._spec))


def _store(target: Tensor, value: Tensor) -> None:
    spec, data = target._spec, value._data
    if target._data is not None:
        xp = backend_of(spec.device)
        if value._spec.device is not spec.device:
            data = xp.from_host(backend_of(value.device).to_host(data))
        if value._spec.dtype is not spec.dtype:
            data = quiet().run(xp.bind(xp.convert), data, spec.dtype._numpy)
        xp.assign(target._data, data)
    count_write(target)


def overwrite(target: Tensor, value: Tensor, *, allow_overlap: bool = False) -> Tensor:
    """Copies `value` into `target`, converting and broadcasting it, and records that for autograd."""
    require_writable(target, allow_overlap=allow_overlap)
    if value._spec.ndim:
        if value._spec is not target._spec:
            require_broadcasts_to(value._spec.shape, target._spec.shape)
        require_apart(target, (value,))
    source = node_of(value)
    _store(target, value)
    has_history = source is not None or target._node is not None or target._base is not None
    if has_history and local.mode.grad and is_inexact(target._spec.dtype):
        record_write(target, source)
    return target


def _without_autocast(function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    if local.mode.autocast is None:
        return function(*arguments, **options)
    with modes.using(autocast=None):
        return function(*arguments, **options)


def update(function: Callable[..., Tensor], target: Tensor, /, *arguments: Any, **options: Any) -> Tensor:
    """The in-place form of `function`."""
    return update_in_place(None, function, None, target, *arguments, **options)


def update_in_place(
    operator: Operator | None,
    function: Callable[..., Tensor],
    step: Step | None,
    target: Tensor,
    /,
    *arguments: Any,
    **options: Any,
) -> Tensor:
    """`update`, knowing more: which operator it is and, for a primitive, its step."""
    if not isinstance(target, Tensor):
        raise ArgumentTypeError(f"only a tensor can be changed in place, not {type_name(target)}")
    require_writable(target)
    others = list(tensors_in((*arguments, *options.values())))
    require_apart(target, others, wholly=operator is not None and operator.disjoint)
    source, recording = target, records(target, others)
    if recording and (step is None or step.derivative.saves_operands()):
        # The gradient may need the values that are about to be overwritten.
        with modes.using(grad=False):
            source = target.clone()
        source._node = node_of(target)
        arguments = tuple(source if each is target else each for each in arguments)
        options = {name: source if each is target else each for name, each in options.items()}
    result = _without_autocast(function, (source, *arguments), options)
    if result is source:
        return target
    if result._spec is not target._spec:
        match_shapes(result._spec.shape, target._spec.shape, "the result")
        require_castable(result.dtype, target.dtype)
        require_same_device(result, target)
    if any(result is each for each in others):
        return overwrite(target, result)
    node = node_of(result) if recording else None
    _store(target, result)
    if local.mode.grad and is_inexact(target._spec.dtype):
        record_write(target, node, unshared=True)
    return target


def require_same_device(result: Tensor, target: Tensor) -> None:
    if result.device is not target.device:
        raise DeviceError(f"a result on {result.device} cannot be stored in a tensor on {target.device}")


def rebind(target: Tensor, source: Tensor) -> Tensor:
    """Points `target` at the memory, shape and dtype of `source`. Its history stays."""
    cls = class_for(type(target), source._spec)
    storage = storage_of(source)
    if storage is not storage_of(target):
        leave_storage(target)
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


def call_into(
    operator: Operator, function: Callable[..., Any], out: Any, /, *arguments: Any, **options: Any
) -> Any:
    """The `out=` form of `function`."""
    result = _without_autocast(function, arguments, options)
    operands = list(tensors_in((*arguments, *options.values())))
    return write_out(result, out, operands, disjoint=operator.disjoint, exact=operator.exact_out)


def write_out(
    result: Any, out: Any, operands: Sequence[Tensor] = (), *, disjoint: bool = False, exact: bool = False
) -> Any:
    """Stores a result, or each of several, resizing the tensors given if need be."""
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
        if exact and value.dtype is not target.dtype:
            raise DTypeError(f"out must be {value.dtype.name}, not {target.dtype.name}")
        require_castable(value.dtype, target.dtype)
        require_same_device(value, target)
        require_writable(target)
        require_apart(target, operands, wholly=disjoint)
        class_for(type(target), spec_of(value._spec.shape, target.dtype, target.device))
    for value, target in zip(results, targets):
        if local.mode.symbolic:
            rebind(target, value.to(target.dtype))
        elif value.shape == target.shape:
            _store(target, value)
        else:
            if numel(target.shape):
                warn(f"out was resized from {show(target.shape)} to {show(value.shape)}")
            _store(target.resize_(value.shape), value)
    if not several:
        return out
    return type(result)(*targets) if hasattr(result, "_fields") else tuple(targets)
