"""Turns a plan into a step: a kernel bound to its device and dtypes, ready to run again and again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._backends.backend import Array, Backend
from .._backends.devices import CPU, META, Device, backend_of
from .._rules.dtypes import DType, widened
from .._rules.errors import DeviceError, OutOfMemoryError, UnsupportedError
from .._rules.promotion import is_inexact
from .._rules.shapes import numel, require_sizes, show
from .._rules.unknown import is_unknown
from .modes import local
from .plan import Plan, Plans
from .spec import Spec, spec_of
from .tensor import Tensor

# No machine addresses more, and NumPy's own arithmetic overflows not far above.
MAX_BYTES = 1 << 56


def tensors_in(values: Sequence[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (tuple, list)):
            yield from (item for item in value if isinstance(item, Tensor))


def common_device(tensors: Sequence[Tensor]) -> Device:
    """The device of some operands. A 0-dim CPU tensor goes along with any, as a number does."""
    devices = list(dict.fromkeys(t.device for t in tensors if t.ndim or t.device is not CPU))
    if len(devices) > 1:
        raise DeviceError(f"the tensors are on different devices, {devices[0]} and {devices[1]}")
    return devices[0] if devices else CPU if tensors else local.mode.device


class Step:
    __slots__ = (
        "cls",
        "differentiable",
        "gradient",
        "name",
        "operand_names",
        "plain",
        "records",
        "run",
        "several",
        "sized_by_data",
        "spec",
        "specs",
        "ufunc",
        "view",
    )

    def __init__(self, name: str, plan: Plan | Plans, operands: dict[str, Any]) -> None:
        mode = local.mode
        tensors = list(tensors_in(list(operands.values())))
        device = plan.device or common_device(tensors)
        results = [(plan.shape, plan.dtype)] if isinstance(plan, Plan) else plan.results
        self.name = name
        self.operand_names = tuple(operands)
        self.gradient = plan.gradient
        self.several = isinstance(plan, Plans)
        self.view = isinstance(plan, Plan) and plan.view
        self.sized_by_data = not mode.symbolic and any(is_unknown(n) for shape, _ in results for n in shape)
        inference = tensors[0]._spec.inference if self.view else mode.inference
        make = Spec if self.sized_by_data else spec_of
        self.specs = [make(require_sizes(shape), dtype, device, inference) for shape, dtype in results]
        self.spec = self.specs[0]
        self.cls = self.spec.cls
        constant = plan.constant if isinstance(plan, Plans) else ()
        self.differentiable = [is_inexact(s.dtype) and i not in constant for i, s in enumerate(self.specs)]
        self.records = mode.grad and plan.gradient is not None and any(self.differentiable)
        # Whether the result is one new tensor of a known spec, which is the fast path.
        self.plain = not (self.several or self.view or self.sized_by_data)
        # Set where the kernel can also write its result straight into the first operand.
        self.ufunc: Callable[..., Any] | None = None
        self.run: Callable[..., Any]
        if device is META:
            if self.sized_by_data:
                raise UnsupportedError("the result's size depends on data, which a meta tensor lacks")
            nothing = (None,) * len(results) if self.several else None
            self.run = lambda *arrays: nothing
        else:
            self._require_addressable()
            xp = backend_of(device)
            self.run = xp.bind(self._compile(xp, plan, list(operands.values())))

    def _require_addressable(self) -> None:
        for spec in () if self.sized_by_data else self.specs:
            if numel([size or 1 for size in spec.shape]) * spec.dtype.itemsize > MAX_BYTES:
                raise OutOfMemoryError(f"{spec.dtype.name}{show(spec.shape)} is too large for any memory")

    def _compile(self, xp: Backend, plan: Plan | Plans, operands: list[Any]) -> Callable[..., Any]:
        kernel = getattr(xp, plan.kernel) if isinstance(plan.kernel, str) else partial(plan.kernel, xp)
        if self.view:
            return kernel
        spec = self.spec
        converters = [_converter(xp, plan, spec.device, operand) for operand in operands]
        if any(converters):
            kernel = _converting(kernel, converters)
        if isinstance(plan, Plans):
            finishers = [_finisher(xp, each.dtype, keep_order=False) for each in self.specs]
            return lambda *arrays: [
                finish(result, arrays) for finish, result in zip(finishers, kernel(*arrays), strict=True)
            ]
        if isinstance(plan.kernel, str) and spec.ndim and widened(spec.dtype) is spec.dtype:
            if spec.device is CPU and operands[0:1] and isinstance(operands[0], Tensor):
                self.ufunc = kernel if operands[0]._spec is spec and not spec.inference else None
            return kernel
        finish = _finisher(xp, spec.dtype, plan.keep_order)
        return lambda *arrays: finish(kernel(*arrays), arrays)


def _converter(xp: Backend, plan: Plan | Plans, device: Device, operand: Any) -> Callable[[Any], Any] | None:
    """What brings one operand to the dtype and device that the kernel expects, if anything has to."""
    if isinstance(operand, tuple):
        parts = [_converter(xp, plan, device, item) for item in operand]
        if not any(parts):
            return None
        return lambda items: [part(item) if part else item for part, item in zip(parts, items)]
    dtype = plan.operands or (operand.dtype if isinstance(operand, Tensor) else None)
    if dtype is None or operand is None:
        return None
    target = (widened(dtype) if plan.widen else dtype)._numpy
    if not isinstance(operand, Tensor):
        return lambda value: xp.scalar(value, target)
    if operand.device is not device:
        source = backend_of(operand.device)
        return lambda array: xp.convert(xp.from_host(source.to_host(array)), target)
    return None if operand.dtype._numpy == target else lambda array: xp.convert(array, target)


def _converting(kernel: Callable[..., Any], converters: list[Any]) -> Callable[..., Any]:
    if len(converters) == 2 and converters[0] is None:
        # A tensor and a number is common enough to be spared the loop.
        second = converters[1]
        return lambda left, right, **out: kernel(left, second(right), **out)
    return lambda *arrays, **out: kernel(*[f(a) if f else a for f, a in zip(converters, arrays)], **out)


def _finisher(xp: Backend, dtype: DType, keep_order: bool) -> Callable[[Any, Sequence[Any]], Array]:
    """What makes a kernel's result an array of the planned dtype, in memory of its own."""
    target, array_type = dtype._numpy, xp.ndarray

    def finish(result: Any, arrays: Sequence[Any]) -> Array:
        if type(result) is not array_type:
            result = xp.asarray(result)
        if result.dtype != target:
            result = xp.convert(result, target)
        if result.base is None:
            for array in arrays:
                if array is result or (type(array) is list and any(item is result for item in array)):
                    return result.copy("K" if keep_order else "C")
            return result if keep_order or result.flags.c_contiguous else result.copy()
        if not result.flags.c_contiguous:
            return result.copy("K" if keep_order else "C")
        return result.copy() if _borrows(xp, result, arrays) else result

    return finish


def _borrows(xp: Backend, result: Array, arrays: Sequence[Any]) -> bool:
    if isinstance(result, np.ndarray) and not result.flags.writeable:
        return True
    for array in arrays:
        if type(array) is list:
            if _borrows(xp, result, array):
                return True
        elif type(array) is type(result) and xp.may_share_memory(result, array):
            return True
    return False
