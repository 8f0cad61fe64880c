"""Turns a plan into a step: a kernel bound to its device and dtypes, ready to run again and again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..._backends.backend import Backend
from ..._backends.devices import CPU, META, Device, backend_of
from ..._backends.formulas.tracing import Untraceable
from ..._rules.dtypes import widened
from ..._rules.errors import DeviceError, OutOfMemoryError, UnsupportedError
from ..._rules.promotion import is_inexact
from ..._rules.shapes import numel, require_sizes, show
from ..._rules.unknown import is_unknown
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.spec import Spec, spec_of
from .compiling import as_formula, compiled, large_shape, on_backend
from .derivative import Derivative
from .fusing import traced_kernel
from .kernels import converting, finisher, tiled
from .plan import Plan, Plans, Prepared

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
        raise DeviceError(
            f"the tensors are on different devices, {devices[0]} and {devices[1]}; use .to(device)"
        )
    return devices[0] if devices else CPU if tensors else local.mode.device


class Step:
    __slots__ = (
        "aliases",
        "cls",
        "derivative",
        "dtype",
        "finish",
        "keep_order",
        "plain",
        "records",
        "run",
        "several",
        "sized_by_data",
        "spec",
        "specs",
        "tracking",
        "ufunc",
        "view",
    )

    def __init__(self, name: str, plan: Plan | Plans, operands: dict[str, Any]) -> None:
        mode = local.mode
        tensors = list(tensors_in(list(operands.values())))
        device = plan.device or common_device(tensors)
        results = [(plan.shape, plan.dtype)] if isinstance(plan, Plan) else plan.results
        self.several = isinstance(plan, Plans)
        self.view = isinstance(plan, Plan) and plan.view
        self.keep_order = isinstance(plan, Plan) and plan.keep_order
        self.sized_by_data = not mode.symbolic and any(is_unknown(n) for shape, _ in results for n in shape)
        inference = tensors[0]._spec.inference if self.view else mode.inference
        make = Spec if self.sized_by_data else spec_of
        self.specs = [make(require_sizes(shape), dtype, device, inference) for shape, dtype in results]
        self.spec = self.specs[0]
        self.cls = self.spec.cls
        constant = plan.constant if isinstance(plan, Plans) else ()
        differentiable = [is_inexact(each.dtype) and i not in constant for i, each in enumerate(self.specs)]
        self.tracking = mode.grad
        self.records = mode.grad and plan.gradient is not None and any(differentiable)
        self.derivative = Derivative(name, plan.gradient or {}, operands, differentiable)
        # Whether the result is one new tensor of a known spec, which is the fast path.
        self.plain = not (self.several or self.view or self.sized_by_data)
        # Set where the kernel can also write its result straight into an array.
        self.ufunc: Callable[..., Any] | None = None
        # What makes the kernel's results into arrays as planned, if they may not be.
        self.finish: Callable[[Any, Sequence[Any]], Any] | None = None
        self.run: Callable[..., Any]
        # A view without a gradient shares its operand's memory, but never its history.
        self.aliases = self.view is True and plan.gradient is None
        if device is META:
            if self.sized_by_data:
                raise UnsupportedError("the result's size depends on data, which a meta tensor lacks")
            nothing = (None,) * len(results) if self.several else None
            self.run = lambda *arrays: nothing
        else:
            self._require_addressable()
            self._compile(backend_of(device), plan, list(operands.values()))
        if mode.tracing:
            self._trace(plan, list(operands.values()))
        if self.aliases:
            self.view = False

    def _trace(self, plan: Plan | Plans, operands: list[Any]) -> None:
        if self.sized_by_data:
            raise Untraceable("the result's size depends on data")
        kernel, finish = self.run, self.finish or (lambda result, arrays: result)
        formula = as_formula(plan, self.spec.device, operands)
        self.run = traced_kernel(plan, self.spec, operands, formula, lambda *a: finish(kernel(*a), a))
        self.plain, self.view, self.aliases, self.finish, self.ufunc = True, False, False, None, None

    def _require_addressable(self) -> None:
        if not self.sized_by_data:
            for spec in self.specs:
                if numel([size or 1 for size in spec.shape]) * spec.dtype.itemsize > MAX_BYTES:
                    raise OutOfMemoryError(f"{spec.dtype.name}{show(spec.shape)} is too large for any memory")

    def _compile(self, xp: Backend, plan: Plan | Plans, operands: list[Any]) -> None:
        spec, is_ufunc = self.spec, isinstance(plan.kernel, str)
        kernel = on_backend(xp, plan.kernel)
        if not self.view:
            kernel = tiled(
                xp, plan, self.specs, converting(xp, plan, spec.device, kernel, operands), operands
            )
        shape = large_shape(xp, plan, spec.device, operands)
        if shape is not None:
            kernel = compiled(xp, plan, self.specs, shape, kernel, operands)
            self.derivative.fuses = True
            self.ufunc = xp.bind(kernel) if plan.tiling and not (plan.tiling.axes or self.several) else None
        self.run = xp.bind(kernel)
        self.dtype = spec.dtype._numpy
        is_exact = isinstance(plan.kernel, Prepared) and plan.kernel.exact
        # NumPy gives a scalar for no axes, and halves come back in single precision.
        stays_as_computed = spec.ndim and widened(spec.dtype) is spec.dtype
        if self.several:
            finishers = [finisher(xp, each.dtype, plan.keep_order) for each in self.specs]
            self.finish = lambda results, arrays: [
                finish(result, arrays) for finish, result in zip(finishers, results, strict=True)
            ]
        elif is_ufunc and stays_as_computed:
            self.ufunc = self.run if isinstance(getattr(xp, str(plan.kernel)), xp.ufunc) else None
        elif not (self.view or (is_exact and stays_as_computed)):
            self.finish = finisher(xp, spec.dtype, self.keep_order)
