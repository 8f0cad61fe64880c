"""What a tensor's shape, dtype and device say about it."""

from __future__ import annotations

from typing import TypeGuard

from ..._core.dispatch.declare import BOTH, EVERYDAY, METHOD, OPAQUE, PROPERTY, composite, public
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._core.tensor.spec import Size
from ..._rules import shapes


@public()
def is_tensor(obj: object, /) -> TypeGuard[Tensor]:
    """Whether an object is a tensor."""
    return isinstance(obj, Tensor)


@composite(BOTH | EVERYDAY)
def size(input: Tensor, dim: int | None = None) -> Size | int:
    """The shape, or the size of one axis.

    >>> x = tt.zeros(2, 3)
    >>> x.size(), x.size(-1)
    (typedtensor.Size([2, 3]), 3)
    """
    spec = input._spec
    return spec.size if dim is None else spec.shape[shapes.wrap_axis(dim, spec.ndim, scalar_has_axis=False)]


@composite(METHOD, "dim ndimension")
def dim(input: Tensor) -> int:
    """The number of axes.

    >>> tt.zeros(2, 3).dim()
    2
    """
    return input._spec.ndim


@composite(BOTH, "numel Tensor.nelement")
def numel(input: Tensor) -> int:
    """The number of elements.

    >>> tt.zeros(2, 3).numel()
    6
    """
    return shapes.numel(input._spec.shape)


@composite(BOTH | OPAQUE)
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have one shape."""
    return input.shape == other.shape


@composite(METHOD)
def element_size(input: Tensor) -> int:
    """The bytes that one element takes."""
    return input.dtype.itemsize


@composite(PROPERTY)
def itemsize(input: Tensor) -> int:
    """The bytes that one element takes."""
    return input.dtype.itemsize


@composite(PROPERTY)
def nbytes(input: Tensor) -> int:
    """The bytes that the elements take, not counting gaps between them."""
    return numel(input) * input.dtype.itemsize


@composite(BOTH)
def is_floating_point(input: Tensor) -> bool:
    """Whether the dtype is floating."""
    return input.dtype.is_floating_point


@composite(BOTH)
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is complex."""
    return input.dtype.is_complex


@composite(BOTH)
def is_signed(input: Tensor) -> bool:
    """Whether the dtype holds negative numbers."""
    return input.dtype.is_signed


@composite(BOTH | OPAQUE)
def get_device(input: Tensor) -> int:
    """The number of the tensor's GPU, or -1."""
    index = input.device.index
    return -1 if index is None else index


@composite(METHOD)
def defined(input: Tensor) -> bool:
    """Whether the tensor holds data, which one on the meta device does not."""
    return not input.is_meta


@composite(PROPERTY)
def layout(input: Tensor) -> TensorLayout:
    """How the elements are stored."""
    return TensorLayout.strided


def _declare_device_test(device_type: str) -> None:
    def test(input: Tensor) -> bool:
        return input.device.type == device_type

    test.__doc__ = f"Whether the tensor is on a `{device_type}` device."
    composite(PROPERTY | OPAQUE, f"is_{device_type}")(test)


for _device_type in ("cpu", "cuda", "meta", "mps", "xpu"):
    _declare_device_test(_device_type)


@composite(PROPERTY)
def is_mkldnn(input: Tensor) -> bool:
    """False: there is no such layout."""
    return False


@composite(BOTH)
def is_distributed(input: Tensor) -> bool:
    """False: a tensor lives in one process."""
    return False
