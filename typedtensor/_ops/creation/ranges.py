"""Evenly spaced values."""

from __future__ import annotations

import math

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._backends.formulas.fusing import evaluate
from ..._core.dispatch.declare import EVERYDAY, FACTORY, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.modes import resolve_device
from ..._core.tensor.base import Operand, Tensor
from ..._rules.dtypes import DType, default_dtype, int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, DTypeError
from ..._rules.promotion import NUMERIC, REAL_NUMERIC, is_inexact, result_type
from ..._rules.shapes import at_most, is_literal, require_rank
from ..._rules.symbolic import is_symbolic
from ..._rules.unknown import is_unknown, unknown_size
from .fitting import require_fits


@primitive()
def _progression(start: Operand, step: Operand, count: int, dtype: DType, device: Device | None) -> Plan:
    exact = not REAL_NUMERIC.require(dtype, "dtype").is_floating_point

    def kernel(xp: Backend, start: float, step: float) -> Array:
        if exact and count:
            for end in (start, start + step * (count - 1)):
                require_fits(end, int64)
        values = xp.arange(count, dtype="int64" if exact else "float64")
        if step != 1:
            values *= int(step) if exact else float(step)
        if start:
            values += int(start) if exact else float(start)
        return values

    return Plan((count,), dtype, kernel, device=device)


def _count(start: float, end: float, step: float, dtype: DType, *, inclusive: bool) -> int:
    """The length of a progression. Integer sizes, symbolic ones too, are counted exactly."""
    numbers = (start, end, step)
    are_integers = all(isinstance(each, int) for each in numbers)
    if any(is_unknown(each) or (is_symbolic(each) and not are_integers) for each in numbers):
        return unknown_size()
    if not are_integers and not all(map(math.isfinite, numbers)):
        raise ArgumentError(f"start, end and step must be finite, not {start}, {end} and {step}")
    if dtype is int64 and not are_integers:
        start, end, step = map(math.trunc, numbers)
    if step == 0:
        raise ArgumentError("step must not be zero")
    distance, stride = (end - start, step) if step > 0 else (start - end, -step)
    if not (at_most(0, distance) if isinstance(distance, int) else distance >= 0):
        raise ArgumentError(f"steps of {step} do not lead from {start} to {end}")
    if isinstance(distance, int) and isinstance(stride, int):
        return (distance + stride - (not inclusive)) // stride
    if distance / stride >= 2**63:
        raise ArgumentError(f"there are too many steps of {step} from {start} to {end}")
    return math.floor(distance / stride) + 1 if inclusive else math.ceil(distance / stride)


@composite(FACTORY | EVERYDAY)
def arange(
    start: int | float | None = None,
    end: int | float | None = None,
    step: int | float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """The values from `start` up to `end`, which is left out. `arange(end)` starts at 0.

    The result is a vector of `ceil((end - start) / step)` values: int64 if all three are ints. With a
    fractional step, rounding can add a value, which `linspace` avoids.

    >>> tt.arange(4)
    LongTensor1D[4]([0, 1, 2, 3])
    >>> tt.arange(1, 2, 0.25)
    FloatTensor1D[4]([1.0000, 1.2500, 1.5000, 1.7500])
    """
    if end is None:
        start, end = 0, start
    if end is None:
        raise ArgumentTypeError("the argument end is missing")
    start = 0 if start is None else start
    if dtype is None:
        dtype = int64 if all(isinstance(each, int) for each in (start, end, step)) else default_dtype()
    return _progression(start, step, _count(start, end, step, dtype, inclusive=False), dtype, device)


@composite(FACTORY | EVERYDAY, "range")
def _range(
    start: int | float,
    end: int | float,
    step: int | float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Like `arange`, but it includes `end`, and is floating by default."""
    dtype = dtype or default_dtype()
    return _progression(start, step, _count(start, end, step, dtype, inclusive=True), dtype, device)


def _from_both_ends(xp: Backend, first: Array, last: Array, places: Array, gaps: int) -> Array:
    """Each half counts from its own end, so that both ends are exact."""
    step = (last - first) / gaps
    return xp.where(places < gaps - places, first + places * step, last - (gaps - places) * step)


@primitive()
def _spaced(
    start: Operand, end: Operand, steps: int, base: float | None, dtype: DType | None, device: Device | None
) -> Plan:
    for name, bound in (("start", start), ("end", end)):
        if isinstance(bound, Tensor):
            require_rank(bound.shape, 0, what=name)
    if not at_most(0, steps):
        raise ArgumentError(f"steps must not be negative, but is {steps}")
    is_complex = result_type(start, end).is_complex
    dtype = dtype or (default_dtype().to_complex() if is_complex else default_dtype())
    if is_complex and not dtype.is_complex:
        raise DTypeError(f"a complex start or end needs a complex dtype, not {dtype.name}")
    if not (is_literal(steps, 0) or is_literal(steps, 1)):
        NUMERIC.require(dtype, "dtype")

    def kernel(xp: Backend, *bounds: Array) -> Array:
        first, last = (xp.asarray(each).astype("complex128" if is_complex else "float64") for each in bounds)
        if not is_inexact(dtype) and steps > 1:
            first, last = xp.trunc(first), xp.trunc(last)
        values = first.reshape(1)[:steps]
        if steps > 1:
            values = xp.empty(
                steps, dtype._numpy if base is None and dtype.is_floating_point else first.dtype
            )
            evaluate(xp, _from_both_ends, (first, last, xp.positions(steps), steps - 1), (values,))
        return values if base is None else xp.power(float(base), values)

    return Plan((steps,), dtype, kernel, device=resolve_device(device))


@composite(FACTORY | EVERYDAY)
def linspace(
    start: Operand, end: Operand, steps: int, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """`steps` evenly spaced values from `start` to `end`, both included.

    The result is [steps].

    >>> tt.linspace(0, 1, 5)
    FloatTensor1D[5]([0.0000, 0.2500, 0.5000, 0.7500, 1.0000])
    """
    return _spaced(start, end, steps, None, dtype, device)


@composite(FACTORY | EVERYDAY)
def logspace(
    start: Operand,
    end: Operand,
    steps: int,
    base: float = 10.0,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """`base` raised to each of `steps` evenly spaced powers from `start` to `end`."""
    return _spaced(start, end, steps, base, dtype, device)
