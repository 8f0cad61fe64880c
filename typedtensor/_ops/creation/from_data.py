"""Tensors from numbers, nested sequences and arrays."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ..._backends.cpu import quiet
from ..._backends.devices import CPU, Device, backend_of
from ..._core.dispatch.declare import CREATES, EVERYDAY, FUNCTION, METHOD, composite
from ..._core.dispatch.kinds import Special
from ..._core.modes import local, resolve_device
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, Kind, default_dtype
from ..._rules.errors import ArgumentError, DTypeError
from ..tensor.dlpack import import_array
from ..tensor.exchange import adopt, borrow, is_shareable
from .buffers import frombuffer
from .filled import zeros
from .fitting import require_elements_fit
from .nested import Nested

Source: TypeAlias = Tensor | Nested


def _array_in(data: Any) -> Any:
    """The NumPy or CuPy array behind an array of any library. Other data has none."""
    if isinstance(data, (list, tuple, int, float, complex)) and not isinstance(data, np.generic):
        return None
    if hasattr(data, "__dlpack__"):
        return import_array(data)
    if hasattr(data, "__cuda_array_interface__"):
        return backend_of(resolve_device("cuda")).asarray(data)
    return np.asarray(data) if hasattr(data, "__array__") or hasattr(data, "__array_interface__") else None


def read(data: object) -> Source:
    """A tensor in the memory of an array, or else the structure of some Python data."""
    if isinstance(data, Tensor):
        return data
    array = _array_in(data)
    return Nested(data) if array is None else borrow(array, or_copy=True)


def materialize(source: Source, dtype: DType | None, device: Device | None, *, copy: bool) -> Tensor:
    """What `read` gave as a tensor, if its values fit. An array on the host goes to the default device."""
    dtype = dtype or source.dtype
    if source.dtype.is_complex and not (dtype.is_complex or dtype._kind is Kind.BOOL):
        raise DTypeError(f"complex data cannot be stored as {dtype.name}")
    if isinstance(source, Tensor):
        array = source._stored_array() if isinstance(source, Special) else source._data
        if array is not None and dtype is not source.dtype:
            backend_of(source.device).bind(require_elements_fit)(array, dtype)
        place = device or (resolve_device(None) if source.device is CPU else source.device)
        return source.to(place, dtype, copy=copy)
    if local.mode.symbolic:
        source.require_fits(dtype)
        return zeros(source.shape, dtype=dtype, device=device)
    result, place = adopt(quiet().run(source.array, dtype)), device or resolve_device(None)
    return result if place is CPU else result.to(place)


def copy_of(source: Source, dtype: DType | None, device: Device | None) -> Tensor:
    """A tensor in memory of its own, with no history."""
    return materialize(source.detach() if isinstance(source, Tensor) else source, dtype, device, copy=True)


@composite(FUNCTION | CREATES | EVERYDAY)
def tensor(data: object, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """A copy of a number, a nested sequence, an array or a tensor.

    The nesting gives the shape. Without `dtype`, ints give int64, floats the default floating dtype and bools
    bool, while an array keeps its own.

    >>> tt.tensor([[1, 2, 3], [4, 5, 6]]).shape
    typedtensor.Size([2, 3])
    >>> tt.tensor([1, 2.5]).dtype
    typedtensor.float32
    """
    return copy_of(read(data), dtype, device)


@composite(METHOD | CREATES)
def new_tensor(
    input: Tensor, data: object, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """A copy of some data, by default with this tensor's dtype and device.

    >>> tt.zeros(5).new_tensor([1, 2])
    FloatTensor1D[2]([1., 2.])
    """
    return copy_of(read(data), dtype or input.dtype, device or input.device)


@composite(FUNCTION)
def from_numpy(ndarray: np.ndarray[Any, Any], /) -> Tensor:
    """A tensor that shares a NumPy array's memory.

    It has the array's shape and dtype, so NumPy's usual float64 stays float64. A write to either shows in
    both.

    >>> import numpy as np
    >>> array = np.zeros(2)
    >>> x = tt.from_numpy(array)
    >>> array[0] = 7
    >>> x
    DoubleTensor1D[2]([7., 0.])
    """
    return borrow(ndarray)


@composite(FUNCTION | EVERYDAY)
def as_tensor(data: object, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """Some data as a tensor, which shares its memory and history unless the dtype or device changes.

    Use it for an argument that may be a tensor already. Lists are always copied.

    >>> x = tt.zeros(2)
    >>> tt.as_tensor(x) is x
    True
    >>> tt.as_tensor([1, 2], dtype=tt.float32)
    FloatTensor1D[2]([1., 2.])
    """
    return materialize(read(data), dtype, device, copy=False)


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, ValueError):
        return False
    return not isinstance(value, (np.ndarray, np.generic))


@composite(FUNCTION | EVERYDAY)
def asarray(
    obj: object,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Like `as_tensor`, but it also reads raw buffers, and `copy` demands or forbids a copy."""
    source = read(frombuffer(obj, dtype=dtype or default_dtype()) if _is_buffer(obj) else obj)
    result = materialize(source, dtype, device, copy=bool(copy) or isinstance(obj, np.generic))
    if copy is False and (result is not source or (isinstance(obj, np.ndarray) and not is_shareable(obj))):
        raise ArgumentError("the data cannot be used without a copy")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.detach().requires_grad_(requires_grad)
