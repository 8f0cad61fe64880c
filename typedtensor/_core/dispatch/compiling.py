"""Runs a large step's kernel as a compiled formula, which reads and writes every dtype as it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._backends.formulas.fusing import Fused, empty_in_order, may_gain
from ..._rules.dtypes import widened
from ..._rules.shapes import numel, reduced
from ..tensor.base import Tensor
from ..tensor.spec import Spec
from .kernels import converting
from .plan import Kernel, Plan, Plans, Prepared

# NumPy runs these as fast as one thread can, so only several threads gain.
_QUICK_UFUNCS = ("add", "subtract", "multiply", "negative", "absolute", "square")


def on_backend(xp: Backend, kernel: Kernel) -> Callable[..., Any]:
    made: Callable[..., Any]
    if isinstance(kernel, Prepared):
        made = xp.bind(kernel.make)(xp)
    else:
        made = getattr(xp, kernel) if isinstance(kernel, str) else MethodType(kernel, xp)
    return made


def as_formula(plan: Plan | Plans, device: Device, operands: Sequence[Any]) -> Callable[..., Any]:
    """The plan's kernel for a tracer, with the conversions that its operands need."""
    return lambda xp, *arrays: converting(xp, plan, device, on_backend(xp, plan.kernel), operands)(*arrays)


def large_shape(
    xp: Backend, plan: Plan | Plans, device: Device, operands: Sequence[Any]
) -> tuple[int, ...] | None:
    """The shape that the operands broadcast to, if the plan may be a formula and is large enough."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    if plan.tiling is None or not tensors or any(each.device is not device for each in tensors):
        return None
    shape: tuple[int, ...] = np.broadcast_shapes(*(each.shape for each in tensors))
    is_plain = all(
        each.shape in (shape, ()) and each.dtype is widened(each.dtype) is plan.operands for each in tensors
    )
    if is_plain and plan.kernel in _QUICK_UFUNCS and not xp.compiles(-(-numel(shape) // 4)):
        return None
    # A 0-dim tensor may be given an axis that it lacks.
    return shape if may_gain(xp, numel(shape)) and (shape or not plan.tiling.axes) else None


def _collides(xp: Backend, out: Array, arrays: Sequence[Any]) -> bool:
    """Whether a loop could write an element that it has yet to read."""
    return any(a is not out and type(a) is xp.ndarray and xp.may_share_memory(a, out) for a in arrays)


def _reordered(xp: Backend, result: Array, arrays: Sequence[Any]) -> Array:
    """A pointwise result, with its axes in memory as those of its operands are."""
    wanted = empty_in_order(xp, result.shape, result.dtype, arrays)
    if wanted.strides == result.strides:
        return result
    xp.assign(wanted, result)
    return wanted


def compiled(
    xp: Backend,
    plan: Plan | Plans,
    specs: Sequence[Spec],
    shape: tuple[int, ...],
    kernel: Callable[..., Any],
    operands: Sequence[Any],
) -> Callable[..., Any]:
    """A kernel that leaves to `kernel` what cannot be traced. It takes `out` if it works on each element."""
    assert plan.tiling is not None
    axes, elements = tuple(plan.tiling.axes), numel(shape)
    fused, kept = Fused(as_formula(plan, specs[0].device, operands), axes), reduced(shape, axes, True)
    dtypes, is_one = [each.dtype._numpy for each in specs], isinstance(plan, Plan)
    keep_order = isinstance(plan, Plan) and plan.keep_order
    is_ufunc = isinstance(plan.kernel, str) and isinstance(getattr(xp, plan.kernel), xp.ufunc)
    takes_out = is_ufunc and widened(specs[0].dtype) is specs[0].dtype
    reorders = keep_order and not xp.ufuncs_keep_order

    def run(*arrays: Any, out: Array = None) -> Any:
        trace = fused.trace(xp, arrays, dtypes, elements)
        if trace is None or (out is not None and _collides(xp, out, arrays)):
            if out is None:
                return _reordered(xp, kernel(*arrays), arrays) if reorders else kernel(*arrays)
            if takes_out:
                return kernel(*arrays, out=out)
            return xp.assign(out, xp.convert(xp.asarray(kernel(*arrays)), dtypes[0]))
        if out is not None:
            results = [out]
        elif keep_order:
            results = [empty_in_order(xp, specs[0].shape, dtypes[0], arrays)]
        else:
            results = [xp.empty(spec.shape, dtype) for spec, dtype in zip(specs, dtypes)]
        aligned = (
            [each if each.ndim == len(shape) else each.reshape(kept) for each in results] if axes else results
        )
        xp.run_formula(trace.formula, trace.constants, trace.inputs(xp, arrays), aligned, shape, axes)
        return results[0] if is_one else results

    return run
