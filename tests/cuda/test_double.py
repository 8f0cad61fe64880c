"""The double refuses what CuPy refuses, and has its traps. Without that, passing on it would prove little."""

import importlib

import ml_dtypes
import numpy as np
import pytest

from .double.machine import real
from .double.modules import MODULES


@pytest.fixture
def cupy(double):
    return importlib.import_module("cupy")


def test_every_name_is_one_of_cupys():
    offered = [name for name in vars(MODULES["cupy"]) if not name.startswith("_")]
    assert len(offered) > 300
    assert [name for name in offered if not hasattr(real, name)] == []
    members = [name for name in dir(MODULES["cupy"].ndarray) if not name.startswith("_")]
    assert [name for name in members if not hasattr(real.ndarray, name)] == []


REFUSALS = {
    "implicit conversion": lambda cupy, x: np.asarray(x),
    "a host array in a ufunc": lambda cupy, x: x + np.ones(3),
    "a list in a ufunc": lambda cupy, x: cupy.add(x, [1, 2, 3]),
    "a host array in a function": lambda cupy, x: cupy.concatenate([x, np.ones(3)]),
    "a list in a function": lambda cupy, x: cupy.sort([2, 1]),
    "a host array in a subscript's place": lambda cupy, x: x.__setitem__(..., np.ones(3)),
    "an array as a size": lambda cupy, x: cupy.zeros(cupy.asarray(3)),
    "where": lambda cupy, x: cupy.add(x, x, where=x > 0),
    "initial": lambda cupy, x: x.max(initial=0),
    "a name that NumPy alone has": lambda cupy, x: cupy.nanquantile(x, 0.5),
    "maximum.reduce": lambda cupy, x: cupy.maximum.reduce(x),
    "maximum.accumulate": lambda cupy, x: cupy.maximum.accumulate(x),
    "multiply.at": lambda cupy, x: cupy.multiply.at(x, cupy.arange(3), x),
    "add.at on bytes": lambda cupy, x: cupy.add.at(x.astype("int8"), cupy.arange(3), 1),
    "a missing loop": lambda cupy, x: cupy.logical_and(x * 1j, x),
    "complex32": lambda cupy, x: x.astype(ml_dtypes.complex32),
    "an overlapping memcpy": lambda cupy, x: cupy.copyto(x[1:], x[:-1]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal(name, cupy):
    x = cupy.ones(3)
    with pytest.raises((TypeError, AttributeError, ValueError, RuntimeError)):
        REFUSALS[name](cupy, x)


def test_real_cupy_refuses_complex32_in_the_words_that_the_backend_expects():
    with pytest.raises(ValueError, match=r"^Unsupported dtype complex32$"):
        real.ndarray((0,), ml_dtypes.complex32)


def test_traps(cupy):
    x = cupy.arange(3.0)
    assert x[cupy.asarray([4])].tolist() == x.take(cupy.asarray([-5])).tolist() == [1]
    x[cupy.asarray([0, 0])] = cupy.asarray([5.0, 6.0])
    assert x[0].item() == 5
    assert cupy.isfinite(cupy.linalg.inv(cupy.zeros((2, 2)))).all()
    assert (cupy.ones(1) // 0.1).item() == 10


def test_a_kernel_runs_on_the_current_gpu(cupy):
    with cupy.cuda.Device(1):
        x = cupy.ones(3)
    assert x[1:].device.id == 1
    with pytest.raises(ValueError, match="not the current one"):
        x + x
