"""What goes around a kernel: converting and tiling its operands, and making its result what was planned."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.cpu import quiet
from ..._backends.devices import Device, backend_of
from ..._backends.tiles import block_size, fill, is_large, is_wasteful, overlaps, reduce_tiles
from ..._rules.dtypes import DType, widened
from ..._rules.shapes import numel, reduced
from ..tensor.base import Tensor
from ..tensor.spec import Spec
from .plan import Plan, Plans

Conversion: TypeAlias = Callable[[Any], Any]


def converting(
    xp: Backend, plan: Plan | Plans, device: Device, kernel: Callable[..., Any], operands: Sequence[Any]
) -> Callable[..., Any]:
    """`kernel`, taking operands as they come. Only a ufunc is ever given `out`."""
    conversions = [_conversion(xp, plan, device, operand) for operand in operands]
    if not any(conversions):
        return kernel
    if len(conversions) == 2 and isinstance(plan.kernel, str) and xp.keeps_constants:
        first, second = conversions
        if second and not first and not isinstance(operands[1], Tensor):
            return _with_number(kernel, second)
        if first and not second and not isinstance(operands[0], Tensor):
            swapped = _with_number(lambda array, number, out=None: kernel(number, array, out=out), first)
            return lambda number, array, out=None: swapped(array, number, out)
    pending = [(position, each) for position, each in enumerate(conversions) if each]

    def converted(*given: Any, **out: Any) -> Any:
        arrays = list(given)
        for position, convert in pending:
            arrays[position] = convert(arrays[position])
        return kernel(*arrays, **out)

    return converted


def _with_number(ufunc: Callable[..., Any], convert: Conversion) -> Callable[..., Any]:
    """A number in a loop is usually the same object each time, so its array is kept."""
    latest: tuple[object, Array] = (None, None)

    def run(array: Array, number: object, out: Array = None) -> Array:
        nonlocal latest
        known, operand = latest
        if number is not known:
            operand = convert(number)
            latest = number, operand
        return ufunc(array, operand) if out is None else ufunc(array, operand, out=out)

    return run


def _conversion(xp: Backend, plan: Plan | Plans, device: Device, operand: Any) -> Conversion | None:
    """What brings one operand to the dtype and device that the kernel expects, if anything has to."""
    if isinstance(operand, tuple):
        parts = [_conversion(xp, plan, device, item) for item in operand]
        if not any(parts):
            return None
        return lambda items: [part(item) if part else item for part, item in zip(parts, items)]
    dtype = plan.operands or (operand.dtype if isinstance(operand, Tensor) else None)
    if dtype is None or operand is None:
        return None
    target, convert, scalar = (widened(dtype) if plan.widen else dtype)._numpy, xp.convert, xp.scalar
    if not isinstance(operand, Tensor):
        return lambda value: scalar(value, target)
    if operand.device is not device:
        source = backend_of(operand.device)
        return lambda array: convert(xp.from_host(source.to_host(array)), target)
    if operand.dtype._numpy == target:
        return None
    if plan.tiling is None and not xp.is_tracing and is_large(xp, numel(operand.shape)):
        return lambda array: _converted_once(xp, array, target)
    return lambda array: convert(array, target)


def _converted_once(xp: Backend, array: Array, dtype: np.dtype[Any]) -> Array:
    """An expanded array stays expanded."""
    if 0 not in array.strides:
        return xp.convert(array, dtype)
    distinct = array[tuple(slice(None if step else 1) for step in array.strides)]
    return xp.expand(xp.convert(distinct, dtype), array.shape)


def tiled(
    xp: Backend,
    plan: Plan | Plans,
    specs: Sequence[Spec],
    kernel: Callable[..., Any],
    operands: Sequence[Any],
) -> Callable[..., Any]:
    """`kernel`, which converts its operands, run in tiles if the plan allows it and it saves memory."""
    tiling, tensors = plan.tiling, [each for each in operands if isinstance(each, Tensor)]
    if tiling is None or not tensors:
        return kernel
    shape = np.broadcast_shapes(*(each.shape for each in tensors))
    if not is_large(xp, numel(shape)):
        return kernel
    device, is_narrowed = specs[0].device, plan.widen and widened(specs[0].dtype) is not specs[0].dtype
    large = [each for each in tensors if is_large(xp, numel(each.shape))]
    always = is_wasteful(xp, tiling.temporaries * numel(shape)) or is_narrowed
    always |= any(_conversion(xp, plan, device, each) for each in large)
    # Threads share the tiles of a kernel that is more than one ufunc, if its lines fit in them.
    is_divisible = numel([shape[axis] for axis in tiling.axes]) <= block_size(xp) and not tiling.merge
    always |= is_divisible and xp.shares_tasks and not isinstance(plan.kernel, str)
    if not (always or tiling.axes):
        return kernel

    def allocated(spec: Spec, arrays: Sequence[Any]) -> Array:
        if isinstance(plan, Plan) and plan.keep_order:
            for each in arrays:
                if getattr(each, "shape", None) == shape and not overlaps(each):
                    return xp.empty_like(each, spec.dtype._numpy)
        return xp.empty(spec.shape, spec.dtype._numpy)

    def run(*arrays: Any, **out: Any) -> Any:
        if out or not (always or overlaps(arrays[0])):
            return kernel(*arrays, **out)
        if tiling.merge:
            merged = reduce_tiles(xp, kernel, arrays, tiling.axes, specs[0].dtype._numpy, tiling.merge)
            return merged.reshape(specs[0].shape)
        results, kept = [allocated(spec, arrays) for spec in specs], reduced(shape, tiling.axes, True)
        aligned = [each if each.ndim == len(shape) else each.reshape(kept) for each in results]
        fill(xp, aligned, kernel, arrays, tiling.axes)
        return results if isinstance(plan, Plans) else results[0]

    return run


def finisher(xp: Backend, dtype: DType, keep_order: bool) -> Callable[[Any, Sequence[Any]], Array]:
    """What makes a kernel's result an array of the planned dtype, in memory of its own."""
    target, array_type, asarray, scalar_type = dtype._numpy, xp.ndarray, xp.asarray, dtype._numpy.type
    copied = partial(xp.convert, dtype=target, copy=True) if keep_order else xp.copied

    def finish(result: Any, arrays: Sequence[Any]) -> Array:
        if type(result) is scalar_type:
            return asarray(result)
        if type(result) is not array_type:
            result = asarray(result)
        if result.dtype != target:
            result = quiet().run(xp.convert, result, target)
        if not (result.flags.c_contiguous or (keep_order and result.base is None)):
            return copied(result)
        return copied(result) if _borrows(xp, result, arrays) else result

    return xp.bind(finish)


def _borrows(xp: Backend, result: Array, arrays: Sequence[Any]) -> bool:
    """Whether a result is read-only, or lies in an operand's memory."""
    is_host = type(result) is np.ndarray
    if is_host and not result.flags.writeable:
        return True
    owner = result if result.base is None else result.base
    # A view of an array that owns its memory names that array as its base, which saves comparing addresses.
    is_traceable = is_host and type(owner) is np.ndarray and owner.base is None
    for array in arrays:
        if type(array) is list:
            if _borrows(xp, result, array):
                return True
        elif type(array) is type(result) and (
            array is owner or array.base is owner or (not is_traceable and xp.may_share_memory(result, array))
        ):
            return True
    return False
