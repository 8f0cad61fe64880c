"""Draws from continuous distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import EVERYDAY, FACTORY, METHOD, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import common_device
from ..._core.tensor.base import Operand, Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules.dtypes import DType, default_dtype, widened
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.promotion import FLOATING, INEXACT, REAL
from ..._rules.shapes import Shape, broadcast
from ..creation.filled import LIKE, ordered_like
from ..creation.fitting import bounds
from ..value_checks import require_all, require_eventually
from .drawing import Rng, draw, redraw
from .generator import Generator


def _parts(size: Shape, dtype: DType, fill: Callable[..., Array]) -> tuple[Array, Array]:
    """A new array that `fill` has drawn, and a view of its real and imaginary parts."""
    wide = widened(dtype)
    parts = fill((*size, 2) if wide.is_complex else size, wide.to_real()._numpy)
    return parts.view(wide._numpy).reshape(size) if wide.is_complex else parts, parts


def _uniform(xp: Backend, rng: Rng, size: Shape, dtype: DType, low: float = 0, high: float = 1) -> Array:
    least, greatest = bounds(dtype)
    if not (least <= low <= high <= greatest and high - low <= greatest):
        raise ArgumentError(f"[{low}, {high}) is not a range that {dtype.name} can span")
    values, parts = _parts(size, dtype, rng.random)
    if (low, high) != (0, 1):
        parts *= high - low
        parts += low
    elif widened(dtype) is dtype:
        return values
    # Rounding must not carry a value up to the open end.
    start, end = np.array([low, high]).astype(dtype.to_real()._numpy)
    xp.minimum(parts, parts.dtype.type(np.nextafter(end, start)), out=parts)
    return values


def _normal(
    xp: Backend, rng: Rng, size: Shape, dtype: DType, mean: Array | float = 0, std: Array | float = 1
) -> Array:
    is_standard = type(mean) is type(std) is int and (mean, std) == (0, 1)
    if not is_standard:
        require_eventually(xp, std >= 0, "std must not be negative")
    values, parts = _parts(size, dtype, rng.standard_normal)
    if dtype.is_complex:
        parts *= math.sqrt(0.5)
    if not is_standard:
        values *= std
        values += mean
    return values


def _inexact(dtype: DType | None) -> DType:
    return INEXACT.require(dtype or default_dtype(), "dtype")


@composite(FACTORY | EVERYDAY)
def rand(
    size: Spread,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Draws from the uniform distribution on [0, 1).

    `size` is a sequence, or its items one by one. Without `dtype`, it has the default floating one.

    >>> x = tt.rand(2, 3)
    >>> x.shape, bool((x < 1).all())
    (typedtensor.Size([2, 3]), True)
    """
    return draw(_uniform, size, _inexact(dtype), device, generator)


@composite(FACTORY | EVERYDAY)
def randn(
    size: Spread,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Draws from the standard normal distribution.

    `size` is a sequence, or its items one by one. Without `dtype`, it has the default floating one. For
    another mean and deviation, write `mean + std * tt.randn(...)`.

    >>> tt.randn(2, 3).shape
    typedtensor.Size([2, 3])
    """
    return draw(_normal, size, _inexact(dtype), device, generator)


def _declare_like(factory: Callable[..., Tensor]) -> None:
    def like(
        input: Tensor,
        *,
        generator: Generator | None = None,
        dtype: DType | None = None,
        device: Device | None = None,
        memory_format: MemoryFormat | None = None,
    ) -> Tensor:
        dtype, device = dtype or input.dtype, device or input.device
        result = factory(input.shape, generator=generator, dtype=dtype, device=device)
        return ordered_like(result, input, memory_format)

    like.__doc__ = f"""`{factory.__name__}` in the shape of `input`, and by default with its dtype and device.

    >>> tt.{factory.__name__}_like(tt.zeros(2, 3)).shape
    typedtensor.Size([2, 3])
    """
    composite(LIKE | EVERYDAY, f"{factory.__name__}_like")(like)


_declare_like(rand)
_declare_like(randn)


@primitive()
def with_zero_gradient(value: Tensor, first: Operand, second: Operand) -> Plan:
    """A draw as a function of its parameters, which PyTorch takes to be flat."""

    def zero(operand: Operand) -> Callable[[Tensor], Tensor]:
        shape = operand.shape if isinstance(operand, Tensor) else ()
        return lambda grad: grad.new_zeros(shape)

    gradient = {"first": zero(first), "second": zero(second)}
    return Plan(value.shape, value.dtype, lambda xp, value, first, second: value, gradient, widen=False)


def tracked(value: Tensor, first: Operand, second: Operand = 0) -> Tensor:
    needed = any(isinstance(each, Tensor) and each.requires_grad for each in (first, second))
    return with_zero_gradient(value, first, second) if needed else value


@composite(FACTORY | EVERYDAY)
def normal(
    mean: Tensor | float = 0.0,
    std: Tensor | float = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Draws from normal distributions. Tensors of parameters give the shape, and two numbers need `size`.

    `std` is the standard deviation, not the variance.

    >>> tt.normal(0.0, 0.02, (2, 3)).shape
    typedtensor.Size([2, 3])
    >>> tt.normal(tt.tensor([1.0, 5.0]), 0.1).shape
    typedtensor.Size([2])
    """
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    if (size is None) != bool(tensors):
        raise ArgumentTypeError(
            "the argument size goes with two numbers, and not with a tensor of parameters"
        )
    if isinstance(std, Tensor):
        REAL.require(std.dtype, "std")
    if size is None:
        size = broadcast(*(each.shape for each in tensors))
        dtype, device = dtype or tensors[0].dtype, device or common_device(tensors)
    return tracked(draw(_normal, size, _inexact(dtype), device, generator, mean, std), mean, std)


@composite(METHOD)
def uniform_(input: Tensor, from_: float = 0, to: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fills this tensor with draws from the uniform distribution on [from_, to).

    It returns the tensor. To fill a parameter, use `no_grad` or `nn.init.uniform_`.

    >>> bool((tt.empty(2, 3).uniform_(4, 5) >= 4).all())
    True
    """
    INEXACT.require(input.dtype)
    return redraw(_uniform, input, generator, from_, to)


@composite(METHOD)
def normal_(input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fills this tensor with draws from a normal distribution.

    It returns the tensor. To fill a parameter, use `no_grad` or `nn.init.normal_`.

    >>> tt.empty(2, 3).normal_(std=0.02).shape
    typedtensor.Size([2, 3])
    """
    INEXACT.require(input.dtype)
    return redraw(_normal, input, generator, mean, std)


def _log_normal(xp: Backend, rng: Rng, size: Shape, dtype: DType, mean: float, std: float) -> Array:
    require_all(std > 0, f"std must be positive, not {std}")
    return rng.lognormal(mean, std, size)


@composite(METHOD)
def log_normal_(
    input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fills this tensor with draws whose logarithms are normal, with this mean and deviation."""
    FLOATING.require(input.dtype)
    return redraw(_log_normal, input, generator, mean, std)


def _cauchy(xp: Backend, rng: Rng, size: Shape, dtype: DType, median: float, sigma: float) -> Array:
    require_all(sigma > 0, f"sigma must be positive, not {sigma}")
    return median + sigma * rng.standard_cauchy(size)


@composite(METHOD)
def cauchy_(
    input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fills this tensor with draws from a Cauchy distribution."""
    FLOATING.require(input.dtype)
    return redraw(_cauchy, input, generator, median, sigma)


def _exponential(xp: Backend, rng: Rng, size: Shape, dtype: DType, rate: float) -> Array:
    require_all(rate > 0, f"lambd must be positive, not {rate}")
    return rng.standard_exponential(size) / rate


@composite(METHOD)
def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fills this tensor with draws from the exponential distribution of rate `lambd`."""
    FLOATING.require(input.dtype)
    return redraw(_exponential, input, generator, lambd)
