"""The GPU that the tests use, and comparing what it computes with what the CPU does."""

import contextlib
import os

import numpy as np

import typedtensor as tt
from typedtensor._core.tensor.memory import Storage
from typedtensor._core.tensor.storage import layout_of, storage_of
from typedtensor._ops.tensor.storages import window

from . import double

HAS_GPU = not os.environ.get("TYPEDTENSOR_CUPY_DOUBLE") and tt.cuda.is_available()
# The last GPU, which is not the current one if there are several, so that a kernel must select its own.
GPU = tt.device("cuda", (tt.cuda.device_count() if HAS_GPU else double.GPUS) - 1)

# A GPU sums in another order and has its own math library: (rtol, atol) for results of order one.
TOLERANCES = {
    tt.float16: (2e-3, 1e-3),
    tt.bfloat16: (1.6e-2, 1e-2),
    tt.float32: (1e-4, 1e-5),
    tt.float64: (1e-7, 1e-7),
}


def on_some_gpu():
    return contextlib.nullcontext() if HAS_GPU else double.installed()


def moved(tensor):
    """A leaf on the GPU with the same values, strides and storage offset."""
    memory = tt.from_numpy(np.array(storage_of(tensor).memory)).to(GPU)._data
    return window(Storage(memory, GPU), layout_of(tensor)).requires_grad_(tensor.requires_grad)


def assert_matches(actual, expected, *, values=True):
    """Asserts that a result on the GPU is what the CPU gave."""
    if isinstance(expected, tt.Tensor):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        data = actual._data
        assert (data.dtype, data.shape) == (expected._data.dtype, expected._data.shape), "unlike its rule"
        if actual.is_cuda:
            assert not isinstance(data, np.ndarray) and data.device.id == actual.device.index
        if values:
            rtol, atol = TOLERANCES.get(expected.dtype.to_real(), (0, 0))
            found, wanted = actual.detach().cpu(), expected.detach()
            tt.testing.assert_close(found, wanted, rtol=rtol, atol=atol, equal_nan=True)
    elif isinstance(expected, (tuple, list)):
        assert type(actual) is type(expected)
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair, values=values)
    else:
        assert not values or actual == expected or actual != actual
