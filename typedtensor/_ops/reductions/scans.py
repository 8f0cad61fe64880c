"""Running sums, products and extremes."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, in_double, is_large, part, tiles
from ..._core.dispatch.declare import BOTH, EVERY_FORM, EVERYDAY, EXACT_OUT, OUT, composite, primitive
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Gradient, Plan, Plans, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, widened
from ..._rules.promotion import INEXACT, to_accumulator
from ..._rules.shapes import replaced, wrap_axis
from ..views.joining import cat
from .rules import ValuesAndIndices, picking, positions_along

# An axis up to this long is never cut, so the values that are carried from tile to tile are few.
_SHORT_AXIS = 64


def _scanned(
    xp: Backend, array: Array, axis: int, dtype: DType, ufunc: str, scan: Callable[[Array], Array]
) -> Array:
    """`scan` of an array that counts as `dtype`. Each step rounds, so the running value is kept in double."""
    working, precise = widened(dtype)._numpy, in_double(dtype._numpy)

    def scanned(tile: Array) -> Array:
        return scan(xp.convert(xp.convert(tile, working), precise))

    if xp.is_tracing:
        return scan(xp.convert(array, working))
    if not is_large(xp, array.size):
        return scanned(array) if array.ndim else array
    result, last = xp.empty(array.shape, dtype._numpy), (*[slice(None)] * axis, slice(-1, None))
    is_short = array.shape[axis] <= _SHORT_AXIS
    reached = None if is_short else xp.empty(replaced(array.shape, axis, 1), precise)
    for key in tiles(array.shape, block_size(xp), [axis] * is_short, array):
        running = scanned(array[key])
        if key[axis].start:
            running = getattr(xp, ufunc)(running, part(reached, key))
        if reached is not None:
            part(reached, key)[...] = running[last]
        result[key] = xp.convert(running, result.dtype)
    return result


def _running(input: Tensor, axis: int, dtype: DType | None, method: str, gradient: Gradient) -> Plan:
    dtype, ufunc = dtype or to_accumulator(input.dtype), "add" if method == "cumsum" else "multiply"

    def kernel(xp: Backend, array: Array) -> Array:
        return _scanned(xp, array, axis, dtype, ufunc, lambda tile: getattr(tile, method)(axis))

    if not input.ndim:
        return Plan((), dtype, kernel, lambda grad: grad, widen=False)
    return Plan(input.shape, dtype, kernel, gradient, widen=False, tiling=Tiling((axis,)))


def _suffix_sums(values: Tensor, axis: int) -> Tensor:
    return cumsum(values.flip(axis), axis).flip(axis)


@primitive(EVERY_FORM | EVERYDAY, autocast="float32 on a GPU")
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None) -> Plan:
    """The running sum along `dim`. Integers and booleans are summed as int64.

    The shape is kept.

    >>> tt.tensor([1, 2, 3, 4]).cumsum(0)
    LongTensor1D[4]([ 1,  3,  6, 10])
    """
    axis = wrap_axis(dim, input.ndim)
    return _running(input, axis, dtype, "cumsum", lambda grad: _suffix_sums(grad, axis))


@primitive(EVERY_FORM | EVERYDAY, autocast="float32 on a GPU")
def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None) -> Plan:
    """The running product along `dim`. Integers and booleans are multiplied as int64.

    The shape is kept.

    >>> tt.tensor([1, 2, 3, 4]).cumprod(0)
    LongTensor1D[4]([ 1,  2,  6, 24])
    """
    axis = wrap_axis(dim, input.ndim)

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        factors, products = input.to(result.dtype).conj(), result.conj()
        if factors.device.type == "meta" or factors.all():
            return _suffix_sums(grad * products, axis) / factors
        return _shifted(products, axis, 1, 1) * _discounted_sums(grad, _shifted(factors, axis, -1, 0), axis)

    return _running(input, axis, dtype, "cumprod", gradient)


def _shifted(values: Tensor, axis: int, steps: int, fill: float) -> Tensor:
    """Moves the elements along an axis, towards its end if `steps` is positive."""
    count = min(abs(steps), values.shape[axis])
    filler = values.new_full(replaced(values.shape, axis, count), fill)
    kept = values.narrow(axis, 0 if steps > 0 else count, values.shape[axis] - count)
    return cat([filler, kept] if steps > 0 else [kept, filler], axis)


def _discounted_sums(terms: Tensor, factors: Tensor, axis: int) -> Tensor:
    """Solves `s[i] = terms[i] + factors[i] * s[i + 1]` without dividing, by doubling the reach."""
    reach = 1
    while reach < terms.shape[axis]:
        terms = terms + factors * _shifted(terms, axis, -reach, 0)
        factors = factors * _shifted(factors, axis, -reach, 0)
        reach *= 2
    return terms


def products_of_others(values: Tensor, axis: int) -> Tensor:
    """For each element, the product of the others along an axis. Zeros need no special care."""
    before = _shifted(cumprod(values, axis), axis, 1, 1)
    return before * _shifted(cumprod(values.flip(axis), axis).flip(axis), axis, -1, 1)


def _log_add_complex(xp: Backend, first: Array, second: Array) -> Array:
    is_first_larger = first.real > second.real
    high, low = xp.where(is_first_larger, first, second), xp.where(is_first_larger, second, first)
    return xp.where(xp.isneginf(low.real), high, high + xp.log1p(xp.exp(low - high)))


def _running_log_add_complex(xp: Backend, terms: Array) -> Array:
    """Scans the first axis by doubling the reach, then picks the branch that adding in order would reach."""
    sums, reach = terms.copy(), 1
    while reach < len(sums):
        sums[reach:] = _log_add_complex(xp, sums[:-reach], sums[reach:])
        reach *= 2
    before, rest = sums[:-1], sums[1:]
    jumps = xp.nan_to_num(xp.rint((_log_add_complex(xp, before, terms[1:]) - rest).imag / math.tau))
    # A term that outweighs the sum before it brings its own branch.
    restarts = xp.accumulate("maximum", (terms[1:].real >= before.real) * positions_along(xp, rest, 0), 0)
    turns = jumps.cumsum(0)
    rest.imag += (turns - xp.take_along_axis(turns - jumps, restarts, 0)) * math.tau
    return sums


@primitive()
def _log_scan_gradient(grad: Tensor, input: Tensor, axis: int) -> Plan:
    """The gradient of `logcumsumexp`, from running sums in double precision."""

    def kernel(xp: Backend, incoming: Array, array: Array) -> Array:
        terms, result = xp.flip(array, axis).astype(xp.float64), xp.zeros(array.shape, array.dtype)
        logs = xp.flip(xp.accumulate("logaddexp", xp.flip(terms, axis), axis), axis)
        logs[logs == -math.inf] = 0
        for sign in (1, -1):
            shares = xp.maximum(xp.flip(incoming, axis) * sign, 0).astype(xp.float64)
            xp.log(shares, out=shares)
            shares -= logs
            shares = xp.accumulate("logaddexp", shares, axis)
            shares += terms
            result += xp.flip(xp.exp(shares, out=shares), axis).astype(result.dtype) * sign
        return result

    return Plan(input.shape, input.dtype, kernel, tiling=Tiling((axis,), temporaries=12))


@primitive(BOTH | OUT | EVERYDAY)
def logcumsumexp(input: Tensor, dim: int) -> Plan:
    """`log(cumsum(exp(input)))` along `dim`, without overflow."""
    axis, dtype = wrap_axis(dim, input.ndim), INEXACT.require(input.dtype)

    def kernel(xp: Backend, array: Array) -> Array:
        if input.ndim and dtype.is_complex:
            terms = xp.moveaxis(xp.convert(array, in_double(array.dtype)), axis, 0)
            return xp.moveaxis(_running_log_add_complex(xp, terms), 0, axis)
        return _scanned(
            xp, array, axis, dtype, "logaddexp", lambda tile: xp.accumulate("logaddexp", tile, axis)
        )

    def gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
        if not (input.ndim and input.numel()):
            return grad
        if not (dtype.is_complex or records(grad, input)):
            return _log_scan_gradient(grad, input, axis)
        # Each factor is the share that one running sum has in the next, so none overflows.
        logs = result.masked_fill(result.real == -math.inf, 0)
        factors = _shifted((_shifted(result, axis, 1, -math.inf) - logs).exp(), axis, -1, 0)
        return (input - logs).exp().conj() * _discounted_sums(grad, factors.conj(), axis)

    return Plan(
        input.shape, dtype, kernel, gradient, widen=False, tiling=Tiling((axis,)) if input.ndim else None
    )


@primitive()
def _running_extreme(input: Tensor, dim: int, ufunc: str) -> Plans:
    axis = wrap_axis(dim, input.ndim)

    def find(xp: Backend, array: Array) -> Array:
        is_record = (array == xp.accumulate(ufunc, array, axis)) | (array != array)
        return xp.accumulate("maximum", is_record * positions_along(xp, array, axis), axis)

    def formula(xp: Backend, array: Array) -> tuple[Array, Array]:
        running, places = (
            xp.accumulate(ufunc, array, axis),
            xp.positions(input.shape[axis], input.ndim - axis - 1),
        )
        return running, xp.accumulate(
            "maximum", xp.where((array == running) | (array != array), places, 0), axis
        )

    plan = picking(input, axis, input.shape, find)
    pick = plan.kernel
    plan.kernel = lambda xp, array: (formula if xp.is_tracing else pick)(xp, array)
    return plan


@composite(BOTH | OUT | EXACT_OUT)
def cummax(input: Tensor, dim: int) -> ValuesAndIndices:
    """The running maximum along `dim`, and where it was last reached."""
    return ValuesAndIndices(*_running_extreme(input, dim, "maximum"))


@composite(BOTH | OUT | EXACT_OUT)
def cummin(input: Tensor, dim: int) -> ValuesAndIndices:
    """The running minimum along `dim`, and where it was last reached."""
    return ValuesAndIndices(*_running_extreme(input, dim, "minimum"))
