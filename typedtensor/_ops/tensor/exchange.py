"""Sharing memory with NumPy and CuPy through their array interfaces."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._backends.backend import Array
from ..._backends.devices import CPU, Device, backend_of
from ..._core.dispatch.declare import METHOD, composite, public, publish
from ..._core.modes import local
from ..._core.tensor.base import Tensor, wrap
from ..._core.tensor.spec import spec_of
from ..._core.tensor.storage import storage_of
from ..._rules.dtypes import from_numpy_dtype
from ..._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, DeviceError
from .values import host_array


def is_shareable(array: Array) -> bool:
    """Whether a tensor can lie in an array's memory: its elements are native, aligned and run forwards."""
    item = array.itemsize
    if isinstance(array, np.ndarray) and not (array.dtype.isnative and array.flags.aligned):
        return False
    return bool(array.flags.c_contiguous) or all(step >= 0 and not step % item for step in array.strides)


def adopt(array: Array) -> Tensor:
    """A tensor in the memory of a NumPy or CuPy array, or in a copy if that memory cannot be shared."""
    dtype = from_numpy_dtype(array.dtype)
    on_host = isinstance(array, np.ndarray)
    device = CPU if on_host else Device("cuda", array.device.id)
    if not is_shareable(array):
        array = backend_of(device).bind(array.astype)(dtype._numpy, order="C")
    # A view, because the caller may change the shape of the array object.
    data = array.view(np.ndarray) if on_host else array.view()
    if min(data.strides, default=0) < 0:
        # Only an axis of one element is left running backwards.
        data = data[tuple(slice(None, None, -1 if step < 0 else 1) for step in data.strides)]
    return wrap(data, spec_of(data.shape, dtype, device))


def borrow(array: Array, *, or_copy: bool = False) -> Tensor:
    """A tensor in the memory of a user's array. A copy is read-only, since a write would miss that array."""
    from_numpy_dtype(array.dtype)
    shares = is_shareable(array)
    if not (shares or or_copy):
        raise ArgumentError(
            "a reversed, byte-swapped or unaligned array cannot be shared; copy it with tt.tensor(array)"
        )
    result = adopt(array)
    storage_of(result).is_lent = True
    if not shares and result.device is CPU:
        result._data.flags.writeable = False
    return result


@public("Tensor._from_array")
def _from_array(input: Tensor, ndarray: np.ndarray[Any, Any]) -> Tensor:
    return adopt(ndarray).to(input.device)


@composite(METHOD)
def numpy(input: Tensor, *, force: bool = False) -> np.ndarray[Any, Any]:
    """A NumPy array that shares this tensor's memory. `force` detaches, and copies from a GPU, if need be.

    >>> tt.ones(2, requires_grad=True).detach().numpy()
    array([1., 1.], dtype=float32)
    """
    if not (force or local.mode.symbolic):
        if input.requires_grad and local.mode.grad:
            raise AutogradError("a tensor that requires grad cannot become an array; use detach().numpy()")
        if input.device.type == "cuda":
            raise DeviceError(f"a tensor on {input.device} cannot become a NumPy array; use cpu().numpy()")
    return host_array(input).view()


@public("Tensor.__array__")
def __array__(
    input: Tensor, dtype: np.dtype[Any] | None = None, copy: bool | None = None
) -> np.ndarray[Any, Any]:
    array = numpy(input)
    if dtype is None or array.dtype == dtype:
        return array.copy() if copy else array
    if copy is False:
        raise ArgumentError(f"{input.dtype.name} cannot become {np.dtype(dtype)} without a copy")
    return array.astype(dtype)


@public("Tensor.__array_wrap__")
def __array_wrap__(
    input: Tensor, array: np.ndarray[Any, Any], context: object = None, return_scalar: bool = False
) -> Tensor:
    return adopt(np.asarray(array))


def __torch_function__(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """PyTorch calls this when one of its operators is given our tensor."""
    raise ArgumentTypeError(
        f"PyTorch's {function.__name__} was given typedtensor's tensor; convert it with torch.from_dlpack"
    )


publish("Tensor.__torch_function__", classmethod(__torch_function__))


@public("Tensor.__cuda_array_interface__", as_property=True)
def __cuda_array_interface__(input: Tensor) -> dict[str, Any]:
    if input.device.type != "cuda":
        # Consumers probe for this with hasattr.
        raise AttributeError(f"a tensor on {input.device} has no __cuda_array_interface__")
    if input.requires_grad:
        raise AutogradError("a tensor that requires grad cannot become an array; detach it first")
    backend_of(input.device).raise_errors()
    return dict(input._data.__cuda_array_interface__)
