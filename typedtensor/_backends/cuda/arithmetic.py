"""The divisions for which CuPy's formula is less exact than NumPy's and PyTorch's."""

from __future__ import annotations

from ..backend import Array, Backend


def fmod(xp: Backend, dividend: Array, divisor: Array) -> Array:
    if dividend.dtype.kind not in "iu" or dividend.itemsize < 8:
        return xp.library.fmod(dividend, divisor)
    # CuPy's goes through a double.
    rest = dividend % divisor
    return xp.where((rest != 0) & ((dividend < 0) != (divisor < 0)), rest - divisor, rest)


def _crosses_zero(rest: Array, divisor: Array) -> Array:
    """Whether a truncated division is one above the floored one."""
    return (rest != 0) & ((rest < 0) != (divisor < 0))


def remainder(xp: Backend, dividend: Array, divisor: Array) -> Array:
    if dividend.dtype.kind != "f":
        return dividend % divisor
    # CuPy's subtracts a rounded multiple of the divisor.
    rest = xp.library.fmod(dividend, divisor)
    return xp.where(_crosses_zero(rest, divisor), rest + divisor, rest)


def floor_divide(xp: Backend, dividend: Array, divisor: Array) -> Array:
    if dividend.dtype.kind != "f":
        return dividend // divisor
    # CuPy's is the floor of a rounded quotient, which makes 1 // 0.1 ten and not nine.
    rest = xp.library.fmod(dividend, divisor)
    whole = xp.rint((dividend - rest) / divisor) - _crosses_zero(rest, divisor)
    quotient = dividend / divisor
    return xp.where(divisor == 0, quotient, xp.copysign(whole, quotient))
