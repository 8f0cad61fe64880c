"""Draws from discrete distributions."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device
from ..._backends.formulas.fusing import evaluate
from ..._backends.tiles import block_size, tiles
from ..._core.dispatch.declare import BOTH, EVERYDAY, EXACT_OUT, FACTORY, FUNCTION, METHOD, OUT, composite
from ..._core.dispatch.step import common_device
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules.dtypes import DType, float64, float_facts, int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, RangeError, ShapeError
from ..._rules.promotion import FLOATING, REAL, REAL_NUMERIC, same_dtype
from ..._rules.shapes import Shape, at_most, broadcast, is_literal, require_broadcasts_to, require_rank
from ..creation.filled import LIKE, ordered_like
from ..creation.fitting import bounds
from ..value_checks import require_all, require_eventually
from .continuous import tracked
from .drawing import Rng, draw, draw_like, redraw
from .generator import Generator

# NumPy refuses Poisson rates near the end of int64, where the normal limit is exact to rounding.
_LARGEST_RATE = 1e18
# PyTorch's limit for `multinomial`.
_MOST_CATEGORIES = 2**24


def _greatest_exact(dtype: DType) -> int:
    """The integer up to which a dtype holds every one."""
    return int(2 ** (float_facts(dtype).nmant + 1) if dtype.is_floating_point else bounds(dtype)[1])


def _integers(xp: Backend, rng: Rng, size: Shape, dtype: DType, low: int, high: int | None = None) -> Array:
    high = _greatest_exact(dtype) + 1 if high is None else high
    require_all(low < high, f"the range from {low} up to {high} is empty")
    least, greatest = bounds(dtype)
    if low < least or high - 1 > greatest:
        raise RangeError(f"the range from {low} up to {high} does not fit {dtype.name}")
    return rng.integers(low, high, size, np.int64 if high <= 1 << 63 else np.uint64)


@composite(FACTORY | EVERYDAY)
def randint(
    low: int | None = None,
    high: int | Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Integers drawn evenly from `low` up to `high`, which is left out. `randint(high, size)` starts at 0.

    `size` is one sequence, and the dtype is int64 by default.

    >>> dice = tt.randint(1, 7, (2, 3))
    >>> dice.shape, dice.dtype
    (typedtensor.Size([2, 3]), typedtensor.int64)
    """
    *limits, shape = [each for each in (low, high, size) if each is not None] or [0]
    ends = [each for each in limits if isinstance(each, int)]
    if isinstance(shape, int) or not 0 < len(ends) == len(limits):
        raise ArgumentTypeError("the arguments must be (high, size) or (low, high, size)")
    start, end = (0, *ends)[-2:]
    return draw(_integers, shape, REAL.require(dtype or int64, "dtype"), device, generator, start, end)


@composite(LIKE)
def randint_like(
    input: Tensor,
    low: int | None = None,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """`randint` in the shape of `input`, and by default with its dtype and device."""
    dtype, device = dtype or input.dtype, device or input.device
    result = randint(low, high, input.shape, generator=generator, dtype=dtype, device=device)
    return ordered_like(result, input, memory_format)


@composite(METHOD)
def random_(
    input: Tensor, *limits: int | None, to: int | None = None, generator: Generator | None = None
) -> Tensor:
    """Fills this tensor with even draws of integers: `random_(to)` or `random_(from, to)`, `to` left out.

    Without `to`, they go as far as the dtype holds every integer.
    """
    REAL.require(input.dtype)
    given = limits if to is None else (*limits, to)
    low, high, *extra = (0, None) if not given else (0, *given) if len(given) == 1 else given
    if extra or low is None:
        raise ArgumentTypeError("the arguments must be (), (to) or (from, to)")
    return redraw(_integers, input, generator, low, *(() if high is None else (high,)))


def _permutation(xp: Backend, rng: Rng, size: Shape, dtype: DType) -> Array:
    if size[0] - 1 > _greatest_exact(dtype):
        raise RangeError(f"{dtype.name} does not hold every integer below {size[0]}")
    return rng.permutation(size[0])


@composite(FACTORY | EVERYDAY)
def randperm(
    n: int, *, generator: Generator | None = None, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """The integers below `n` in a random order.

    The result is an int64 vector of [n]. Index with it to shuffle.

    >>> tt.randperm(4).sort().values
    LongTensor1D[4]([0, 1, 2, 3])
    """
    return draw(_permutation, (n,), REAL_NUMERIC.require(dtype or int64, "dtype"), device, generator)


def coin_flips(xp: Backend, rng: Rng, size: Shape, dtype: DType, p: Array | float) -> Array:
    require_eventually(xp, (p >= 0) & (p <= 1), "p must be from 0 to 1")
    precise = dtype is float64 or getattr(p, "dtype", None) == np.float64
    if not precise and isinstance(p, float) and hasattr(type(rng), "below"):
        return rng.below(size, p)
    return rng.random(size, np.float64 if precise else np.float32) < p


@composite(BOTH | OUT | EVERYDAY)
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """Zeros and ones, where the chance of a one is the element of `input`, or `p` if that is given.

    The result has the shape and the dtype of `input`.

    >>> tt.bernoulli(tt.tensor([0.0, 1.0, 1.0]))
    FloatTensor1D[3]([0., 1., 1.])
    """
    (FLOATING if p is None else REAL).require(input.dtype)
    return tracked(draw_like(coin_flips, input, generator, input if p is None else p), input)


@composite(METHOD)
def bernoulli_(input: Tensor, p: Tensor | float = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fills this tensor with zeros and ones, where the chance of a one is `p`."""
    REAL.require(input.dtype)
    if isinstance(p, Tensor):
        FLOATING.require(p.dtype, "p")
        require_broadcasts_to(p.shape, input.shape)
    return redraw(coin_flips, input, generator, p)


def _geometric(xp: Backend, rng: Rng, size: Shape, dtype: DType, p: float) -> Array:
    require_all(0 < p < 1, f"p must be between 0 and 1, not {p}")
    return rng.geometric(p, size)


@composite(METHOD)
def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fills this tensor with counts of the trials up to a first success, whose chance is `p`."""
    REAL_NUMERIC.require(input.dtype)
    return redraw(_geometric, input, generator, p)


def _poisson(xp: Backend, rng: Rng, size: Shape, dtype: DType, rate: Array) -> Array:
    require_all(rate >= 0, "a rate must not be negative or NaN")
    is_huge = rate > _LARGEST_RATE
    counts = rng.poisson(xp.where(is_huge, 0, rate), size)
    if not is_huge.any():
        return counts
    return xp.where(is_huge, rate * (1 + rng.standard_normal(size) / xp.sqrt(rate)), counts)


@composite(BOTH | EVERYDAY)
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Draws from Poisson distributions with these rates."""
    FLOATING.require(input.dtype)
    return tracked(draw_like(_poisson, input, generator, input), input)


def _binomial(xp: Backend, rng: Rng, size: Shape, dtype: DType, count: Array, prob: Array) -> Array:
    require_all(~(count > _LARGEST_RATE), f"count must be at most {_LARGEST_RATE}")
    trials = xp.nan_to_num(count).clip(min=0).astype(np.int64)
    successes = rng.binomial(trials, xp.nan_to_num(prob).clip(0, 1), size)
    return xp.where(xp.isnan(count) | xp.isnan(prob), np.nan, successes)


@composite(FUNCTION | EVERYDAY)
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """The successes in `count` trials, each with the chance `prob`."""
    dtype = FLOATING.require(same_dtype(count, prob), "count")
    size = broadcast(count.shape, prob.shape)
    return draw(_binomial, size, dtype, common_device([count, prob]), generator, count, prob)


def _divided(xp: Backend, dividend: Array, divisor: Array) -> Array:
    return dividend / divisor


def _running_totals(xp: Backend, array: Array, axis: int) -> Array:
    return array.cumsum(axis)


def _categories(xp: Backend, rng: Rng, size: Shape, dtype: DType, weights: Array, replacement: bool) -> Array:
    rows = block_size(xp) // max(weights.shape[-1], size[-1])
    if weights.ndim == 2 and len(weights) > max(rows, 1):
        parts = [weights[key] for key in tiles(weights.shape[:1], rows)]
        return xp.concatenate(
            [_categories(xp, rng, (len(each), size[-1]), dtype, each, replacement) for each in parts]
        )
    largest, count = weights.max(-1, keepdims=True), size[-1]
    require_all(
        (weights.min(-1, keepdims=True) >= 0) & (largest < math.inf),
        "the weights must be finite and not negative",
    )
    require_all(largest > 0, "the weights of a distribution must not all be zero")
    scaled = xp.empty(weights.shape, np.float64)
    evaluate(xp, _divided, (weights, largest.astype(np.float64)), (scaled,))
    if not replacement:
        # The categories race with exponential times; one of no weight comes last.
        times = xp.log(rng.standard_exponential(weights.shape))
        times -= xp.log(scaled, out=scaled)
        first = xp.argpartition(times, count - 1, -1)[..., :count]
        return xp.take_along_axis(first, xp.take_along_axis(times, first, -1).argsort(-1), -1)
    totals, last = xp.empty_like(scaled), scaled.ndim - 1
    evaluate(xp, _running_totals, (scaled, last), (totals,), (last,))
    evaluate(xp, _divided, (totals, totals[..., -1:].copy()), (totals,))
    points = rng.random(size)
    if weights.size == weights.shape[-1]:
        return totals.ravel().searchsorted(points, "right")
    # Complex numbers sort by their real part first, which lets one search serve every row.
    rows = xp.arange(len(weights))[:, None]
    found = (rows + 1j * totals).ravel().searchsorted(rows + 1j * points, "right")
    return found % weights.shape[1]


@composite(BOTH | OUT | EXACT_OUT | EVERYDAY)
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Indices drawn in proportion to the weights in a vector, or in each row of a matrix.

    [K] gives [num_samples], and [B, K] gives [B, num_samples], in int64. The weights need not sum to 1, but
    must not be negative, so they cannot be logits. Without `replacement`, a row repeats no index.

    >>> tt.multinomial(tt.tensor([[0.0, 3.0, 0.0], [0.0, 0.0, 1.0]]), 1)
    LongTensor2D[2, 1]([[1],
                        [2]])
    """
    require_rank(input.shape, 1, 2)
    FLOATING.require(input.dtype)
    categories = input.shape[-1]
    if not at_most(1, num_samples):
        raise ArgumentError(f"num_samples must be positive, not {num_samples}")
    if is_literal(categories, 0) or not (at_most(num_samples, categories) or replacement):
        manner = "" if is_literal(categories, 0) else " without replacement"
        raise ShapeError(f"{num_samples} samples cannot be drawn from {categories} categories{manner}")
    if not at_most(categories, _MOST_CATEGORIES):
        raise ShapeError(f"{categories} categories are more than the limit of {_MOST_CATEGORIES}")
    size = (*input.shape[:-1], num_samples)
    return draw(_categories, size, int64, input.device, generator, input, replacement)
