"""Tensors that hold one value everywhere."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..._backends.backend import Array, Backend
from ..._backends.devices import Device, backend_of
from ..._core.dispatch.arguments import Spread
from ..._core.dispatch.declare import CREATES, EVERYDAY, FACTORY, FUNCTION, METHOD, Form, composite, primitive
from ..._core.dispatch.mutation import overwrite
from ..._core.dispatch.plan import Plan
from ..._core.modes import resolve_device
from ..._core.tensor.base import Operand, Tensor, wrap
from ..._core.tensor.formats import MemoryFormat, memory_order
from ..._core.tensor.spec import spec_of
from ..._rules.dtypes import DType, default_dtype
from ..._rules.promotion import Number, result_type, scalar_dtype
from ..._rules.shapes import require_rank
from ..tensor.conversion import converted, copy_in_order
from ..tensor.strides import axes_in_memory, follows
from .fitting import require_fits

LIKE: Form = FUNCTION | CREATES
NEW: Form = METHOD | CREATES

# A number of each kind, since a 0D tensor that is a fill value counts as a Python number.
_KINDS = (False, 0, 0.0, 0j)


@primitive(FACTORY | EVERYDAY)
def zeros(size: Spread, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """A tensor of zeros.

    `size` is a sequence, or its items one by one. Without `dtype`, it has the default floating one.

    >>> tt.zeros(2, 3)
    FloatTensor2D[2, 3]([[0., 0., 0.],
                         [0., 0., 0.]])
    """
    dtype = dtype or default_dtype()
    return Plan(size, dtype, lambda xp: xp.zeros(size, dtype._numpy), device=device)


@primitive(FACTORY | EVERYDAY)
def ones(size: Spread, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """A tensor of ones.

    `size` is a sequence, or its items one by one. Without `dtype`, it has the default floating one.

    >>> tt.ones(2, 3, dtype=tt.int64)
    LongTensor2D[2, 3]([[1, 1, 1],
                        [1, 1, 1]])
    """
    dtype = dtype or default_dtype()
    return Plan(size, dtype, lambda xp: xp.ones(size, dtype._numpy), device=device)


@primitive(FACTORY | EVERYDAY)
def full(
    size: Sequence[int], fill_value: Operand, *, dtype: DType | None = None, device: Device | None = None
) -> Plan:
    """A tensor of one value, whose type gives the dtype unless that is named.

    `size` is one sequence. An int gives int64, and a float the default floating dtype.

    >>> tt.full((2, 3), 7)
    LongTensor2D[2, 3]([[7, 7, 7],
                        [7, 7, 7]])
    """
    is_tensor = isinstance(fill_value, Tensor)
    if isinstance(fill_value, Tensor):
        require_rank(fill_value.shape, 0, what="fill_value")
    dtype = dtype or scalar_dtype(_KINDS[result_type(fill_value)._kind])

    def kernel(xp: Backend, value: Array) -> Array:
        if not is_tensor:
            require_fits(value, dtype)
        element = (xp.convert if is_tensor else xp.scalar)(value, dtype._numpy)
        if not size:
            return element
        result = xp.empty(size, dtype._numpy)
        xp.assign(result, element)
        return result

    return Plan(size, dtype, kernel, widen=False, device=resolve_device(device))


@composite(FACTORY | EVERYDAY)
def empty(
    size: Spread,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """A tensor whose elements are yet to be written. They start as zeros.

    `size` is a sequence, or its items one by one. Without `dtype`, it has the default floating one. PyTorch
    leaves the memory as it finds it, so code for both must write before it reads.

    >>> tt.empty(2, 3).shape
    typedtensor.Size([2, 3])
    """
    result = zeros(size, dtype=dtype, device=device)
    if memory_format is None:
        return result
    memory_order(memory_format, len(size))
    return converted(result, result.dtype, result.device, memory_format)


@composite(LIKE | EVERYDAY)
def scalar_tensor(s: Number, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """A 0D tensor of a number, of the default dtype unless another is named."""
    return full((), s, dtype=dtype or default_dtype(), device=device)


def ordered_like(result: Tensor, input: Tensor, memory_format: MemoryFormat | None) -> Tensor:
    """A new contiguous tensor, put in the memory order asked for, which by default is that of `input`."""
    if memory_format is not None and memory_format is not MemoryFormat.preserve_format:
        return converted(result, result.dtype, result.device, memory_format)
    if follows(input):
        return result
    return copy_in_order(result, result.dtype, result.device, axes_in_memory(input))


@composite(LIKE | EVERYDAY, "zeros_like empty_like")
def zeros_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """Zeros in the shape of `input`, and by default with its dtype, device and memory order.

    `empty_like` is the same here, while PyTorch's leaves the memory as it finds it.

    >>> tt.zeros_like(tt.tensor([[1, 2, 3]]))
    LongTensor2D[1, 3]([[0, 0, 0]])
    """
    result = zeros(input._spec.shape, dtype=dtype or input.dtype, device=device or input.device)
    return ordered_like(result, input, memory_format)


@composite(LIKE | EVERYDAY)
def full_like(
    input: Tensor,
    fill_value: Operand,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """One value in the shape of `input`, and by default with its dtype, device and memory order.

    The value is converted to that dtype, and does not choose it as in `full`.

    >>> tt.full_like(tt.zeros(3), 7)
    FloatTensor1D[3]([7., 7., 7.])
    """
    result = new_full(input, input._spec.shape, fill_value, dtype=dtype, device=device)
    return ordered_like(result, input, memory_format)


@composite(LIKE | EVERYDAY)
def ones_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """Ones in the shape of `input`, and by default with its dtype, device and memory order.

    >>> tt.ones_like(tt.tensor([[4, 5, 6]]))
    LongTensor2D[1, 3]([[1, 1, 1]])
    """
    result = ones(input._spec.shape, dtype=dtype or input.dtype, device=device or input.device)
    return ordered_like(result, input, memory_format)


@composite(NEW | EVERYDAY, "new_zeros new_empty")
def new_zeros(
    input: Tensor, size: Spread, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """Zeros, by default of this tensor's dtype and device.

    >>> tt.tensor([1, 2]).new_zeros(1, 3)
    LongTensor2D[1, 3]([[0, 0, 0]])
    """
    return zeros(size, dtype=dtype or input.dtype, device=device or input.device)


@composite(NEW | EVERYDAY)
def new_ones(
    input: Tensor, size: Spread, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """Ones, by default of this tensor's dtype and device.

    >>> tt.tensor([5, 6]).new_ones(1, 3)
    LongTensor2D[1, 3]([[1, 1, 1]])
    """
    return ones(size, dtype=dtype or input.dtype, device=device or input.device)


@composite(NEW | EVERYDAY)
def new_full(
    input: Tensor,
    size: Sequence[int],
    fill_value: Operand,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """One value everywhere, by default of this tensor's dtype and device.

    >>> tt.zeros(5).new_full((1, 3), 7)
    FloatTensor2D[1, 3]([[7., 7., 7.]])
    """
    return full(size, fill_value, dtype=dtype or input.dtype, device=device or input.device)


@composite(METHOD | FUNCTION)
def fill_(input: Tensor, value: Operand) -> Tensor:
    """Sets every element to a number, or to the value of a 0D tensor.

    >>> tt.zeros(3).fill_(7)
    FloatTensor1D[3]([7., 7., 7.])
    """
    if isinstance(value, Tensor):
        require_rank(value.shape, 0, what="value")
        return overwrite(input, value, allow_overlap=True)
    spec = input._spec
    return overwrite(input, full((), value, dtype=spec.dtype, device=spec.device), allow_overlap=True)


@composite(FUNCTION | EVERYDAY)
def fill(input: Tensor, value: Operand) -> Tensor:
    """A copy with every element set to `value`."""
    return fill_(input.clone(), value)


@cache
def _shared_zero(dtype: DType, device: Device) -> Tensor:
    xp = backend_of(device)
    return wrap(xp.bind(xp.zero)(dtype._numpy), spec_of((), dtype, device))


@composite(METHOD | FUNCTION, "zero_ Tensor.zeros_")
def zero_(input: Tensor) -> Tensor:
    """Sets every element to zero.

    >>> tt.ones(3).zero_()
    FloatTensor1D[3]([0., 0., 0.])
    """
    if input._data is None:
        return fill_(input, 0)
    spec = input._spec
    return overwrite(input, _shared_zero(spec.dtype, spec.device), allow_overlap=True)


@composite(METHOD)
def ones_(input: Tensor) -> Tensor:
    """Sets every element to one."""
    return fill_(input, 1)
