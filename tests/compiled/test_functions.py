"""Each function of a formula against NumPy or SciPy in higher precision, over its whole range."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from scipy import special

from typedtensor._backends.devices import CPU, backend_of
from typedtensor._backends.formulas.fusing import Fused
from typedtensor._backends.formulas.tracing import UFUNCS

from ..compiling import always_compiled

XP = backend_of(CPU)
EDGES = [0.0, 0.5, 1, 2, 3, 10, 88.5, 89.2, 100, 709.5, 710.2, 1e9, 1e30, 1e-30, 1e-42, np.inf, np.nan]
# In units of the last place. Those that end in a sum of two terms are only that good beside the larger.
ERRORS = {"erfc": 8, "ndtr": 120, "logaddexp": 4, "tan": 5}
# Far in the tail, SciPy magnifies the rounding of a square by that square.
SCIPY_ERRORS = {"erfc": 1500, "ndtr": 1500}
ABSOLUTE = {"logaddexp", "gammaln", "digamma"}


def compiled(kernel, dtype, *arrays):
    result = np.empty(arrays[0].shape, dtype)
    with always_compiled():
        assert Fused(kernel).run(XP, arrays, [result])
    return result


def arguments(count, dtype):
    rng, edges = np.random.default_rng(0), [sign * each for each in EDGES for sign in (1, -1)]
    scales = np.concatenate([10.0 ** rng.uniform(-8, 8, 2000), rng.uniform(0, 10, 4000)])
    corners = np.array(list(itertools.product(edges, repeat=count))).T
    return [np.concatenate([each, rng.normal(size=6000) * scales]).astype(dtype) for each in corners]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in UFUNCS for dtype in ("float32", "float64") if dtype in UFUNCS[name]],
)
def test_a_function_is_accurate_and_has_the_right_limits(name, dtype):
    reference = getattr(np, name, None) or getattr(special, name)
    given = arguments(reference.nin, dtype)
    with np.errstate(all="ignore"):
        exact = name in ("floor_divide", "remainder")
        expected = reference(*[each.astype(dtype if exact else "float64") for each in given])
        expected = np.where(np.isinf(given[0]), np.inf, expected) if name == "gammaln" else expected
        expected = expected if expected.dtype == bool else expected.astype(dtype)
    found = compiled(lambda xp, *arrays: getattr(xp, name)(*arrays), expected.dtype, *given)
    info = np.finfo(dtype)
    error = (SCIPY_ERRORS if dtype == "float64" and name in SCIPY_ERRORS else ERRORS).get(name, 3) * info.eps
    np.testing.assert_allclose(found, expected, error, error if name in ABSOLUTE else info.tiny)


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_are_read_exactly_and_rounded_to_even(half):
    every = np.arange(1 << 16, dtype=np.uint16).view(half)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float32)
        np.testing.assert_array_equal(compiled(lambda xp, x: x, np.float32, every), wide)
        between = (wide[:-1] / 2 + wide[1:] / 2).view(np.int32)
        near = np.concatenate([between - 1, between, between + 1]).view(np.float32)
        expected = near.astype(half).astype(np.float32)
    np.testing.assert_array_equal(compiled(lambda xp, x: x, half, near).astype(np.float32), expected)


def test_casts_are_numpys():
    dtypes = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
    values = np.array([0, 1, -1, 2.7, -2.7, 127, 128, 255, 256, -129, 40000, 0.2] * 3)
    with np.errstate(all="ignore"):
        for source, target in itertools.permutations(dtypes, 2):
            given = values.astype(source)
            np.testing.assert_array_equal(compiled(lambda xp, x: x, target, given), given.astype(target))
