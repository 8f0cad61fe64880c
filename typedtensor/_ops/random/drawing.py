"""The one primitive that random operators share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.mutation import overwrite, require_writable
from ..._core.dispatch.plan import Plan
from ..._core.modes import resolve_device
from ..._core.tensor.base import Operand, Tensor
from ..._rules.dtypes import DType
from ..._rules.shapes import numel
from .generator import Generator, rng_of

# What `xp.random_stream` gives.
Rng: TypeAlias = Any

# `sampler(xp, rng, size, dtype, *parameters)` checks the parameters, which are numbers or arrays, and draws.
Sampler: TypeAlias = Callable[..., Any]


@primitive()
def draw(
    sampler: Sampler,
    size: Sequence[int],
    dtype: DType,
    device: Device | None,
    generator: Generator | None,
    first: Operand | None = None,
    second: Operand | None = None,
) -> Plan:
    place, count = device or resolve_device(None), numel(size)

    def kernel(xp: Backend, *parameters: Array) -> Array:
        given = [each for each in parameters if each is not None]
        return sampler(xp, xp.bulk_stream(rng_of(generator, place), count), size, dtype, *given)

    return Plan(size, dtype, kernel, device=place)


def draw_like(sampler: Sampler, input: Tensor, generator: Generator | None, *parameters: Operand) -> Tensor:
    return draw(sampler, input._spec.shape, input.dtype, input.device, generator, *parameters)


def redraw(sampler: Sampler, input: Tensor, generator: Generator | None, *parameters: Operand) -> Tensor:
    """Overwrites a tensor with draws."""
    require_writable(input)
    return overwrite(input, draw_like(sampler, input, generator, *parameters))
