"""Pointwise operators against PyTorch, on values that its own samples leave out."""

import itertools
from math import inf, nan

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import assert_same_gradients, assert_same_values, named, randn

EXTREMES = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3.5, 1e-20, -1e-20, 30, -30, 1e30, -1e30, inf, -inf, nan]
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]

UNARY = """abs acos acosh angle asin asinh atan atanh ceil cos cosh deg2rad digamma erf erfc erfinv exp exp2
expm1 floor frac frexp isfinite isinf isnan isneginf isposinf isreal lgamma log log10 log1p log2 logical_not
nan_to_num neg rad2deg reciprocal round rsqrt sgn sigmoid sign signbit sin sinh sqrt square tan tanh trunc
special.entr special.i0e special.i1e"""
BINARY = """add atan2 copysign div eq fmax fmin ge heaviside hypot isclose logaddexp logaddexp2 logical_xor lt
maximum minimum mul nextafter pow special.xlog1py xlogy"""


def pairs(values, dtype):
    return torch.tensor(list(itertools.product(values, values)), dtype=dtype).unbind(1)


@pytest.mark.parametrize("name", UNARY.split())
def test_unary_extremes(name):
    for dtype in FLOATS:
        values = torch.tensor(EXTREMES, dtype=torch.float64).to(dtype)
        for tensor in (values, values[4], values[:0]):
            assert_same_values(named(name), tensor)


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_extremes(name):
    for dtype in FLOATS:
        assert_same_values(named(name), *(each.to(dtype) for each in pairs(EXTREMES, torch.float64)))


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_whole_division(name):
    assert_same_values(named(name), *pairs([0, 1, -1, 2.5, -7, 0.1, inf, -inf, nan], torch.float64))
    assert_same_values(named(name), *pairs([1, -1, 3, -7, 127, -128], torch.int16))


@pytest.mark.parametrize("mode", ["trunc", "floor"])
def test_rounded_division_of_large_integers_is_exact(mode):
    assert_same_values(
        named("div", rounding_mode=mode), *pairs([3, -7, 2**62 + 1, -(2**61) - 3], torch.int64)
    )


@pytest.mark.parametrize("name", ["bitwise_left_shift", "bitwise_right_shift", "pow", "gcd", "lcm"])
def test_negative_and_large_integers(name):
    for dtype in (torch.int8, torch.int64):
        assert_same_values(named(name), *pairs([0, 1, -1, 2, -2, -3, 7, 8, 11], dtype))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 5, 0.5, -0.5, -1, -2, 1.7, 2.0, True])
def test_constant_powers(exponent):
    assert_same_gradients(named("pow", exponent), torch.tensor([0, 0.3, 2, -1.5, 40]))
    assert_same_values(named("pow", exponent), randn(5, dtype=torch.complex64))
    if exponent >= 0:
        assert_same_values(named("pow", exponent), torch.tensor([0, 3, -2]))


@pytest.mark.parametrize(
    "name",
    ["maximum", "minimum", "fmax", "fmin", "clamp_min", "clamp_max", "copysign", "pow", "xlogy", "atan2"],
)
def test_gradients_at_ties_and_zeros(name):
    assert_same_gradients(named(name), *pairs([0, 1, 2, -1], torch.float64))


def test_clamp_gradients_with_touching_and_crossed_limits():
    assert_same_gradients(named("clamp"), *torch.cartesian_prod(*[torch.arange(3.0)] * 3).unbind(1))


@pytest.mark.parametrize(
    "name", ["add", "mul", "div", "pow", "maximum", "atan2", "xlogy", "remainder", "ldexp"]
)
def test_mixed_dtypes(name):
    dtypes = [torch.uint8, torch.int64, torch.float16, torch.float64]
    for first, second in itertools.product(dtypes, dtypes):
        for other in (torch.tensor([2, 3], dtype=second), torch.tensor(2, dtype=second)):
            assert_same_values(named(name), torch.tensor([1, 5], dtype=first), other)
    assert_same_gradients(named(name), torch.tensor([3, 5]), randn(2).abs())
    assert_same_gradients(named(name), randn(2).abs(), torch.tensor([3, 5]))


@pytest.mark.parametrize("dtype", [*FLOATS, torch.bool, torch.int16, torch.complex64, torch.complex128])
def test_where_on_large_tensors(dtype):
    condition, first = randn(90, 80) > 0, randn(80, 90, seed=1).to(dtype).t()
    for other in (randn(90, 80, seed=2).to(dtype), randn(80, seed=3).to(dtype), True):
        assert_same_values(named("where"), condition, first, other)
        assert_same_values(named("where"), condition, other, first)


def test_other_forms_of_where():
    values = randn(3, 4)
    assert_same_values(named("where"), values > 0)
    assert_same_gradients(lambda _, x: x.where(x > 0, 2.0), values)


def test_complex_log1p_near_zero():
    tiny = torch.tensor([1e-12 + 1e-13j, -1e-9j, 0], dtype=torch.complex64)
    assert_same(ours(tiny).log1p(), tiny.log1p(), atol=0)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_polygamma_forms(n):
    values = torch.tensor([0.3, 7, -1.5, -20.25], dtype=torch.float64)
    assert_same_gradients(lambda _, x: x.polygamma(n), values)
    assert_same_values(lambda _, x: x.clone().polygamma_(n), values)
    assert_same_values(lambda library, x: library.special.polygamma(n, x), values)


FOREACH = {
    "sqrt": lambda a, b: (a,),
    "add": lambda a, b: (a, b),
    "sub": lambda a, b: (a, 2),
    "mul": lambda a, b: (a, [2.0, 3.0]),
    "div": lambda a, b: (a, b[0][0]),
    "maximum": lambda a, b: (a, 0.7),
    "minimum": lambda a, b: (a, b),
    "pow": lambda a, b: (a, 3),
    "lerp": lambda a, b: (a, b, 0.25),
    "addcmul": lambda a, b: (a, b, b, [0.5, 2]),
    "addcdiv": lambda a, b: (a, b, a, -3),
}


@pytest.mark.parametrize("name", FOREACH)
def test_foreach(name):
    lists = [[randn(3, seed=seed).abs(), randn(2, 2, seed=seed).abs()] for seed in (0, 1)]
    theirs = FOREACH[name](*lists)
    mine, expected = ours(theirs), getattr(torch, f"_foreach_{name}")(*theirs)
    assert_same(getattr(tt, f"_foreach_{name}")(*mine), expected)
    getattr(tt, f"_foreach_{name}_")(*mine)
    assert_same(mine[0], expected)
