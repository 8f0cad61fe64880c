"""The functions of formulas, on vectors.

A call to the C library takes one lane at a time, so the common functions are written out: each reduces its
argument to a short range, and sums a series there that is as long as the dtype needs.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

from .compiler import processor
from .ir import Operand, Value
from .memory import decoded, encoded, in_registers

T = TypeVar("T")

_LOG_2 = math.log(2)
# log(2) in two parts, of which the first has so few bits that its multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.693359375, -2.1219444005469058e-4
# Chebyshev interpolants, good to float32's precision. First erf(x) / x in x ** 2, up to 1.
_ERF = (
    1.128379166,
    -0.3761262667,
    0.1128359472,
    -0.02685421201,
    0.005189087425,
    -8.016864302e-4,
    7.875875112e-5,
)
# erfc(x) * exp(x ** 2) / t in t = 2 / (2 + x), for x from 0 to 10.5.
_ERFC = (
    *(0.2820584224, 0.283001592, 0.2372115944, 0.2333353824, -0.1240305589),
    *(0.4748955802, -0.7410372196, 0.4867898942, -0.1496864424, 0.01746174859),
)
# atan(x) / x in x ** 2, up to 1.
_ATAN = (
    *(0.9999999972, -0.3333327629, 0.1999807528, -0.1426001609, 0.1093234151),
    *(-0.08349724997, 0.05708955633, -0.03035186511, 0.0104876494, -0.00170117009),
)
# Beyond this, two doubles no longer hold pi to the precision that reducing an angle needs.
_LARGEST_ANGLE = 2.0**28


def _by_precision(x: Value, single: T, double: T) -> T:
    return single if x.dtype == "float32" else double


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.fma(coefficients[-1], coefficients[-2])
    for coefficient in coefficients[-3::-1]:
        result = result.fma(x, coefficient)
    return result


def _library(name: str, *operands: Value) -> Value:
    """A function of the C library, on each lane in turn."""
    code, values = operands[0].code, operands[0].code.alike(*operands)
    result = code.variable(values[0])
    for lane in code.range(0, values[0].lanes):
        found = code.call(
            name + _by_precision(values[0], "f", ""), values[0].dtype, 1, *(v.lane(lane) for v in values)
        )
        if values[0].lanes > 1:
            found = code.emit(f"insertelement {result.get()}, {found}, {lane}", found.dtype, values[0].lanes)
        result.set(found)
    return result.get()


def _mended(result: Value, unusual: Value, name: str, *operands: Value) -> Value:
    """`result`, with the C library's answer in the lanes that are unusual."""
    mended = result.code.variable(result)
    with result.code.when(unusual.anywhere()):
        mended.set(unusual.choose(_library(name, *operands), result))
    return mended.get()


def sqrt(x: Value) -> Value:
    return x.code.intrinsic("sqrt", x)


def copysign(x: Operand, sign: Value) -> Value:
    return sign.code.intrinsic("copysign", x, sign)


def _integers(x: Value) -> str:
    return _by_precision(x, "int32", "int64")


def _scaled(x: Value, power: Value) -> Value:
    """`x * 2 ** power` for a whole `power`, which may overflow or be subnormal."""
    code, native = x.code, _by_precision(x, 16, 8)
    if processor().lanes == 16 and x.lanes == native:
        name = f"llvm.x86.avx512.mask.scalef.p{_by_precision(x, 's', 'd')}.512"
        mask = code.constant(-1, _by_precision(x, "int16", "int8"))
        return code.call(name, x.dtype, native, x, power, x, mask, code.constant(4, "int32"))
    if processor().lanes == 16 and x.lanes > native:
        halves = [range(x.lanes // 2), range(x.lanes // 2, x.lanes)]
        low, high = (_scaled(x.shuffled(each), power.shuffled(each)) for each in halves)
        return low.shuffled(range(x.lanes), high)
    fraction, bias = _by_precision(x, (23, 127), (52, 1023))
    whole = power.to("int32").to(_integers(x))
    for part in (whole >> 1, whole - (whole >> 1)):
        x = x * ((part + bias) << fraction).bits_as(x.dtype)
    return x


def _exp_parts(x: Value) -> tuple[Value, Value]:
    """`n` and `expm1(r)`, where `x = n * log(2) + r`."""
    limit = _by_precision(x, 110, 760)
    x = x.at_least(-limit).at_most(limit)
    power = x.code.intrinsic("rint", x * (1 / _LOG_2))
    rest = power.fma(-_LOG_2_LOW, power.fma(-_LOG_2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(2, _by_precision(x, 8, 14))])
    return power, (rest * rest).fma(series, rest)


def exp(x: Value) -> Value:
    power, rest = _exp_parts(x)
    return _scaled(rest + 1, power)


def exp2(x: Value) -> Value:
    limit = _by_precision(x, 160, 1100)
    x = x.at_least(-limit).at_most(limit)
    power = x.code.intrinsic("rint", x)
    series = [_LOG_2**n / math.factorial(n) for n in range(_by_precision(x, 8, 14))]
    return _scaled(_polynomial(x - power, series), power)


def expm1(x: Value) -> Value:
    power, rest = _exp_parts(x.at_least(-50))
    # Half the power of two stays finite wherever the result does.
    half = _scaled(x.code.constant(0.5, x.dtype, x.lanes), power.at_most(_by_precision(x, 128, 1024)))
    far = (power > _by_precision(x, 128, 1024)).choose(math.inf, half.fma(rest, half - 0.5) * 2)
    return (power == 0).choose(copysign(rest, x), far)


def _log_parts(x: Value) -> tuple[Value, Value]:
    """`n` and `log(m)`, where `x = m * 2 ** n` and `m` is near 1."""
    fraction, smallest = _by_precision(x, (23, 2.0**-126), (52, 2.0**-1022))
    is_subnormal = x < smallest
    bits = is_subnormal.choose(x * 2.0**fraction, x).bits_as(_integers(x))
    power = (bits - x.code.constant(math.sqrt(0.5), x.dtype).bits_as(bits.dtype)) >> fraction
    offset = (bits - (power << fraction)).bits_as(x.dtype) - 1
    # log(1 + f) is 2 atanh(s) for s = f / (2 + f), and 2 s is f - s f.
    ratio = offset / (offset + 2)
    squared = ratio * ratio
    series = _polynomial(squared, [2 / (2 * n + 3) for n in range(_by_precision(x, 4, 10))])
    power = power.to("int32").to(x.dtype)
    return is_subnormal.choose(power - fraction, power), ratio.fma(squared.fma(series, -offset), offset)


def _with_log_limits(x: Value, result: Value) -> Value:
    beyond = (x == 0).choose(-math.inf, (x < 0).choose(math.nan, x))
    return ((x > 0) & (x < math.inf)).choose(result, beyond)


def log(x: Value) -> Value:
    power, rest = _log_parts(x)
    return _with_log_limits(x, power.fma(_LOG_2_HIGH, power.fma(_LOG_2_LOW, rest)))


def log2(x: Value) -> Value:
    power, rest = _log_parts(x)
    return _with_log_limits(x, rest.fma(1 / _LOG_2, power))


def log10(x: Value) -> Value:
    """Powers of ten come out exact, which takes more precision than the result has."""
    return (
        (log(x.to("float64")) * (1 / math.log(10))).to(x.dtype)
        if x.dtype == "float32"
        else _library("log10", x)
    )


def log1p(x: Value) -> Value:
    rounded = x + 1
    correction = ((rounded > 0) & (x < 1e30)).choose((x - (rounded - 1)) / rounded, 0)
    return (x == 0).choose(x, log(rounded) + correction)


def tanh(x: Value) -> Value:
    grown = expm1(abs(x).at_most(20) * 2)
    return copysign(grown / (grown + 2), x)


def _halved_exp(x: Value) -> Value:
    power, rest = _exp_parts(x)
    return _scaled(rest + 1, power - 1)


def sinh(x: Value) -> Value:
    size = abs(x)
    grown = expm1(size.at_most(20))
    return copysign((size > 20).choose(_halved_exp(size), (grown + grown / (grown + 1)) * 0.5), x)


def cosh(x: Value) -> Value:
    half = _halved_exp(abs(x))
    return half + 0.25 / half


def _beyond_squares(size: Value, near: Value) -> Value:
    """`log1p(near)`, which tends to `log(2 * size)` before the square in it overflows."""
    is_large = size > 1e9
    return log1p(is_large.choose(size, near)) + is_large.choose(_LOG_2 - 1 / size, 0)


def arcsinh(x: Value) -> Value:
    size = abs(x)
    return copysign(_beyond_squares(size, size + x * x / (1 + sqrt(x.fma(x, 1)))), x)


def arccosh(x: Value) -> Value:
    return (x < 1).choose(math.nan, _beyond_squares(x, x - 1 + sqrt((x - 1) * (x + 1))))


def arctanh(x: Value) -> Value:
    size = abs(x)
    return (size > 1).choose(math.nan, copysign(log1p(2 * size / (1 - size)) * 0.5, x))


def _sine(x: Value, shift: float) -> Value:
    """`sin(x + shift * pi)`."""
    wide = x.to("float64")
    turns = x.code.intrinsic("rint", wide.fma(1 / math.pi, shift))
    rest = (turns - shift).fma(-math.sin(math.pi), (turns - shift).fma(-math.pi, wide)).to(x.dtype)
    series = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, _by_precision(x, 7, 12))]
    sine = (rest * rest * rest).fma(_polynomial(rest * rest, series), rest).at_most(1).at_least(-1)
    return ((turns.to("int32") & 1) == 1).choose(-sine, sine)


def sin(x: Value) -> Value:
    return _mended((x == 0).choose(x, _sine(x, 0)), abs(x) > _LARGEST_ANGLE, "sin", x)


def cos(x: Value) -> Value:
    return _mended((abs(x) < 1e-8).choose(1, _sine(x, 0.5)), abs(x) > _LARGEST_ANGLE, "cos", x)


def _angle(rise: Value, run: Value) -> Value:
    """`atan(rise / run)` in float32, where neither is negative."""
    is_steep = rise > run
    ratio = is_steep.choose(run, rise) / is_steep.choose(rise, run)
    angle = ratio * _polynomial(ratio * ratio, _ATAN)
    return is_steep.choose(math.pi / 2 - angle, angle)


def _arctan2(y: Value, x: Value) -> Value:
    angle = _angle(abs(y), abs(x))
    return copysign((x < 0).choose(math.pi - angle, angle), y)


def arctan2(y: Value, x: Value) -> Value:
    result = _arctan2(y, x)
    return _mended(result, result != result, "atan2", y, x)


def _erfc_of_size(size: Value, square: Value) -> Value:
    near = 2 / (2 + size)
    return exp(-square) * near * _polynomial(near, _ERFC)


def erf(x: Value) -> Value:
    return (abs(x) < 1).choose(x * _polynomial(x * x, _ERF), copysign(1 - _erfc_of_size(abs(x), x * x), x))


def erfc(x: Value) -> Value:
    size = abs(x).at_most(11)
    square = size * size
    # The exponential magnifies the rounding of the square.
    tail = _erfc_of_size(size, square) * (1 - size.fma(size, -square))
    return (x < 0).choose(2 - tail, (x == 0).choose(1, tail))


def ndtr(x: Value) -> Value:
    if x.dtype == "float64":
        return _library("erfc", x * -math.sqrt(0.5)) * 0.5
    tail = _erfc_of_size(abs(x) * math.sqrt(0.5), x * x * 0.5) * 0.5
    return (x < 0).choose(tail, (x == 0).choose(0.5, 1 - tail))


def _raised(x: Value) -> tuple[Value, Value, Value]:
    """`x` in double precision; `1 - x` if it is negative, or else `x`; and its distance to an integer."""
    wide = x.to("float64")
    return wide, (wide < 0).choose(1 - wide, wide), wide - x.code.intrinsic("rint", wide)


def gammaln(x: Value) -> Value:
    """Stirling's series at `x + 8`, and the reflection formula."""
    wide, size, fraction = _raised(x)
    far, small = size + 8, size.at_most(1e30)
    rising = functools.reduce(operator.mul, [small + n for n in range(8)])
    series = _polynomial(1 / (far * far), (1 / 12, -1 / 360, 1 / 1260, -1 / 1680)) / far
    found = x.code.variable((far - 0.5) * log(far) - far + 0.5 * math.log(math.tau) + series - log(rising))
    with x.code.when((wide < 0).anywhere()):
        found.set(
            (wide < 0).choose(log(math.pi / abs(_sine(fraction * math.pi, 0))) - found.get(), found.get())
        )
    result = ((wide == 1) | (wide == 2)).choose(0, found.get())
    return (abs(x) == math.inf).choose(math.inf, result.to("float32"))


def digamma(x: Value) -> Value:
    wide, size, fraction = _raised(x)
    far, small = size + 8, size.at_most(1e30)
    # The sum of 1 / (x + n), as one fraction.
    above, below = 1.0 + small * 0, small
    for n in range(1, 8):
        above, below = above.fma(small + n, below), below * (small + n)
    series = _polynomial(1 / (far * far), (0, 1 / 12, -1 / 120, 1 / 252, -1 / 240))
    found = x.code.variable(log(far) - 0.5 / far - series - above / below)
    with x.code.when((wide < 0).anywhere()):
        reflected = found.get() - math.pi * _sine(fraction * math.pi, 0.5) / _sine(fraction * math.pi, 0)
        found.set((wide < 0).choose((fraction == 0).choose(math.nan, reflected), found.get()))
    return found.get().to("float32")


def power(base: Value, exponent: Value) -> Value:
    base, exponent = base.code.alike(base, exponent)
    size = exp(log(abs(base).to("float64")) * exponent.to("float64")).to("float32")
    is_whole, is_even = (base.code.intrinsic("rint", each) == each for each in (exponent, exponent * 0.5))
    signed = is_whole.choose(is_even.choose(size, copysign(size, base)), (base < 0).choose(math.nan, size))
    return _mended(signed, (size != size) | (abs(base) == math.inf), "pow", base, exponent)


def fmod(x: Value, y: Value) -> Value:
    """In double precision the quotient and the product are exact, unless the quotient is huge."""
    x, y = x.code.alike(x, y)
    quotient = x.code.intrinsic("trunc", x.to("float64") / y.to("float64"))
    rest = copysign((-quotient).fma(y.to("float64"), x.to("float64")).to("float32"), x)
    return _mended(rest, ~((abs(quotient) < 2.0**24) & (abs(y) < math.inf)), "fmod", x, y)


def _division(x: Value, y: Value) -> tuple[Value, Value]:
    """Python's `divmod`."""
    rest = FUNCTIONS["fmod"](x, y)
    is_short = (rest != 0) & ((y < 0) ^ (rest < 0))
    quotient = (x - rest) / y - is_short.to(x.dtype)
    floor = x.code.intrinsic("floor", quotient)
    floor = (quotient == 0).choose(copysign(0, x / y), floor + (quotient - floor > 0.5).to(x.dtype))
    return (y == 0).choose(x / y, floor), is_short.choose(rest + y, (rest == 0).choose(copysign(0, y), rest))


def hypot(x: Value, y: Value) -> Value:
    wide = [each.to("float64") for each in (x, y)]
    is_infinite = (abs(x) == math.inf) | (abs(y) == math.inf)
    return is_infinite.choose(math.inf, sqrt(wide[0] * wide[0] + wide[1] * wide[1]).to("float32"))


def maximum(x: Value, y: Value) -> Value:
    return (y != y).choose(y, x.at_least(y)) if x.is_float else x.at_least(y)


def minimum(x: Value, y: Value) -> Value:
    return (y != y).choose(y, x.at_most(y)) if x.is_float else x.at_most(y)


def logaddexp(x: Value, y: Value) -> Value:
    return (x == y).choose(x + _LOG_2, maximum(x, y) + log1p(exp(-abs(x - y))))


def random(key: Value, position: Value) -> Value:
    """SplitMix64, which can be entered at any position."""
    mixed = key + position * (0x9E3779B97F4A7C15 - (1 << 64))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed.shifted_down(shift)) * (factor - (1 << 64))
    return mixed.shifted_down(32).to("int32")


def cast(x: Value, dtype: str) -> Value:
    """A half is rounded, and stays in a float32. A float beyond an integer dtype acts as on x86."""
    if in_registers(dtype) != dtype:
        return decoded(encoded(x.to("float32"), dtype), dtype)
    if x.is_float and "int" in dtype:
        wide, limit = ("int64", 1 << 63) if dtype == "int64" else ("int32", 1 << 31)
        return (abs(x) < limit).choose(x.to(wide), -limit).to(dtype)
    return x.to(dtype)


def _single_only(function: Callable[..., Value], name: str) -> Callable[..., Value]:
    return lambda *given: function(*given) if given[0].dtype == "float32" else _library(name, *given)


def _rounding(name: str) -> Callable[[Value], Value]:
    """The fence keeps LLVM from rounding a float16 as such, which it does one lane at a time."""
    return lambda x: x.code.intrinsic(name, x.code.intrinsic("arithmetic.fence", x))


_OPERATORS = (
    "add=add subtract=sub multiply=mul divide=truediv negative=neg absolute=abs less=lt less_equal=le "
    "greater=gt greater_equal=ge equal=eq not_equal=ne bitwise_and=and_ bitwise_or=or_ "
    "bitwise_xor=xor invert=inv"
)
_OWN = (
    sqrt,
    copysign,
    exp,
    exp2,
    expm1,
    log,
    log2,
    log10,
    log1p,
    tanh,
    sinh,
    cosh,
    arcsinh,
    arccosh,
    arctanh,
)
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{op: getattr(operator, name) for op, name in (pair.split("=") for pair in _OPERATORS.split())},
    **{each.__name__: each for each in (*_OWN, sin, cos, ndtr, maximum, minimum, logaddexp, random)},
    **{each.__name__: _single_only(each, each.__name__) for each in (erf, erfc, fmod, hypot)},
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "rint")},
    "gammaln": gammaln,
    "digamma": digamma,
    "power": _single_only(power, "pow"),
    "arctan2": _single_only(arctan2, "atan2"),
    "arctan": _single_only(lambda x: copysign(_angle(abs(x), x.code.constant(1, x.dtype)), x), "atan"),
    "arcsin": _single_only(lambda x: _arctan2(x, sqrt((1 - x) * (1 + x))), "asin"),
    "arccos": _single_only(lambda x: _arctan2(sqrt((1 - x) * (1 + x)), x), "acos"),
    "tan": lambda x: sin(x) / cos(x),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "floor_divide": lambda x, y: _division(x, y)[0],
    "remainder": lambda x, y: _division(x, y)[1],
    "fmax": lambda x, y: (x != x).choose(y, x.at_least(y)),
    "fmin": lambda x, y: (x != x).choose(y, x.at_most(y)),
    "sign": lambda x: (x != x).choose(x, (x > 0).to(x.dtype) - (x < 0).to(x.dtype)),
    "signbit": lambda x: x.bits_as(_integers(x)) < 0,
    "where": lambda condition, x, y: condition.choose(x, y),
}
