"""For each view, a function that gives a contiguous copy of it."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.dispatch.declare import BOTH, FUNCTION, OUT, Form, composite
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules.dtypes import DType
from ..pointwise.complex import view_as_complex, view_as_real
from .slicing import Repeated, narrow, slice_along

_WITH_OUT: Form = FUNCTION | OUT


def _copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=MemoryFormat.contiguous_format)


def _copies(views: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return Repeated(_copy(views[0])) if isinstance(views, Repeated) else tuple(map(_copy, views))


@composite(_WITH_OUT)
def alias_copy(input: Tensor) -> Tensor:
    """A copy of the whole tensor."""
    return _copy(input)


@composite(_WITH_OUT)
def as_strided_copy(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A copy of what `as_strided` gives."""
    return _copy(input.as_strided(size, stride, storage_offset))


@composite(_WITH_OUT)
def diagonal_copy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of what `diagonal` gives."""
    return _copy(input.diagonal(offset, dim1, dim2))


@composite(_WITH_OUT)
def expand_copy(input: Tensor, size: Sequence[int]) -> Tensor:
    """A copy of what `expand` gives."""
    return _copy(input.expand(size))


@composite(BOTH | OUT)
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A copy of what `narrow` gives."""
    return _copy(narrow(input, dim, start, length))


@composite(_WITH_OUT)
def permute_copy(input: Tensor, dims: Sequence[int]) -> Tensor:
    """A copy of what `permute` gives."""
    return _copy(input.permute(dims))


@composite(_WITH_OUT)
def select_copy(input: Tensor, dim: int, index: int) -> Tensor:
    """A copy of what `select` gives."""
    return _copy(input.select(dim, index))


@composite(_WITH_OUT)
def slice_copy(
    input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """A copy of a slice along `dim`."""
    return _copy(slice_along(input, dim, start, end, step))


@composite(_WITH_OUT)
def squeeze_copy(input: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """A copy of what `squeeze` gives."""
    return _copy(input.squeeze(dim))


@composite(_WITH_OUT)
def t_copy(input: Tensor) -> Tensor:
    """A copy of what `t` gives."""
    return _copy(input.t())


@composite(_WITH_OUT)
def transpose_copy(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A copy of what `transpose` gives."""
    return _copy(input.transpose(dim0, dim1))


@composite(_WITH_OUT)
def unfold_copy(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A copy of what `unfold` gives."""
    return _copy(input.unfold(dimension, size, step))


@composite(_WITH_OUT)
def unsqueeze_copy(input: Tensor, dim: int) -> Tensor:
    """A copy of what `unsqueeze` gives."""
    return _copy(input.unsqueeze(dim))


@composite(_WITH_OUT)
def view_copy(input: Tensor, size: Sequence[int] | DType) -> Tensor:
    """A copy of what `view` gives."""
    return _copy(input.view(size) if isinstance(size, DType) else input.reshape(size))


@composite(_WITH_OUT)
def view_as_real_copy(input: Tensor) -> Tensor:
    """A copy of what `view_as_real` gives."""
    return _copy(view_as_real(input))


@composite(_WITH_OUT)
def view_as_complex_copy(input: Tensor) -> Tensor:
    """A copy of what `view_as_complex` gives."""
    return _copy(view_as_complex(input))


@composite(_WITH_OUT)
def split_copy(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Copies of what `split` gives."""
    return _copies(input.split(split_size, dim))


@composite(_WITH_OUT)
def split_with_sizes_copy(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Copies of what `split_with_sizes` gives."""
    return _copies(input.split_with_sizes(split_sizes, dim))


@composite(_WITH_OUT)
def unbind_copy(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Copies of what `unbind` gives."""
    return _copies(input.unbind(dim))
