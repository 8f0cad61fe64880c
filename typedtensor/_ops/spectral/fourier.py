"""The functions of `fft`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..._backends.devices import Device
from ..._core.dispatch.declare import FACTORY, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, default_dtype
from ..._rules.errors import ShapeError
from ..._rules.promotion import FLOATING
from ..._rules.shapes import at_most, require_min_rank, require_sizes, wrap_axis
from .transforms import Norm, opposite, transform

Ints: TypeAlias = int | Sequence[int] | None


def _listed(values: Ints) -> Sequence[int] | None:
    return (values,) if isinstance(values, int) else values


def _length(n: int | None) -> Sequence[int] | None:
    """The `s` of a transform along one axis, in which -1 has no meaning."""
    if n is not None and not at_most(1, n):
        raise ShapeError(f"a transform needs at least one point, not {n}")
    return _listed(n)


@composite(FUNCTION | OUT, "fft.fftn")
def fftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """The Fourier transform over several dims."""
    return transform(input, "fftn", _listed(s), _listed(dim), norm)


@composite(FUNCTION | OUT, "fft.fft2")
def fft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """The discrete Fourier transform over two axes, by default the last.

    [..., H, W] gives complex [..., H, W]. `s` first cuts those axes, or pads them with zeros.

    >>> tt.fft.fft2(tt.ones(2, 2)).abs()
    FloatTensor2D[2, 2]([[4., 0.],
                         [0., 0.]])
    """
    return fftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.fft")
def fft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """The discrete Fourier transform along `dim`.

    [..., N] gives complex [..., N], with the zero frequency first. `n` first cuts the signal, or pads it with
    zeros. `norm` says which direction divides by N: "backward" (the default) or "forward"; with "ortho", each
    divides by its root.

    >>> tt.fft.fft(tt.ones(4)).abs()
    FloatTensor1D[4]([4., 0., 0., 0.])
    """
    return fftn(input, _length(n), dim, norm)


@composite(FUNCTION | OUT, "fft.ifftn")
def ifftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """The inverse Fourier transform over several dims."""
    return transform(input, "ifftn", _listed(s), _listed(dim), norm)


@composite(FUNCTION | OUT, "fft.ifft2")
def ifft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """`ifftn`, by default over the last two dims."""
    return ifftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.ifft")
def ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """The inverse of `fft` along `dim`.

    [..., N] gives complex [..., N]. `norm` says which direction divides by N: "backward" (the default) or
    "forward"; with "ortho", each divides by its root.

    >>> tt.fft.ifft(tt.fft.fft(tt.tensor([0.5, 2.0]))).real
    FloatTensor1D[2]([0.5000, 2.0000])
    """
    return ifftn(input, _length(n), dim, norm)


@composite(FUNCTION | OUT, "fft.rfftn")
def rfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """The Fourier transform of a real signal over several dims, without the mirrored frequencies."""
    return transform(input, "rfftn", _listed(s), _listed(dim), norm)


@composite(FUNCTION | OUT, "fft.rfft2")
def rfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """`rfftn`, by default over the last two dims."""
    return rfftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.rfft")
def rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """The Fourier transform of a real signal along `dim`, without the negative frequencies.

    [..., N] gives complex [..., N // 2 + 1]. `n` first cuts the signal, or pads it with zeros.

    >>> tt.fft.rfft(tt.randn(2, 16)).shape
    typedtensor.Size([2, 9])
    """
    return rfftn(input, _length(n), dim, norm)


@composite(FUNCTION | OUT, "fft.irfftn")
def irfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """The real signal with the given half of a spectrum over several dims."""
    return transform(input, "irfftn", _listed(s), _listed(dim), norm)


@composite(FUNCTION | OUT, "fft.irfft2")
def irfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """`irfftn`, by default over the last two dims."""
    return irfftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.irfft")
def irfft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """The real signal whose `rfft` along `dim` is `input`.

    [..., K] gives [..., n]. `n` is `2 * (K - 1)` by default, so give it if the signal's length was odd.

    >>> spectrum = tt.fft.rfft(tt.randn(9))
    >>> tt.fft.irfft(spectrum).shape, tt.fft.irfft(spectrum, n=9).shape
    (typedtensor.Size([8]), typedtensor.Size([9]))
    """
    return irfftn(input, _length(n), dim, norm)


@composite(FUNCTION | OUT, "fft.hfftn")
def hfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """The real spectrum of a Hermitian signal, half of which is given, over several dims."""
    return transform(input.conj(), "irfftn", _listed(s), _listed(dim), opposite(norm))


@composite(FUNCTION | OUT, "fft.hfft2")
def hfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """`hfftn`, by default over the last two dims."""
    return hfftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.hfft")
def hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """`hfftn` along one dim."""
    return hfftn(input, _length(n), dim, norm)


@composite(FUNCTION | OUT, "fft.ihfftn")
def ihfftn(input: Tensor, s: Ints = None, dim: Ints = None, norm: Norm = None) -> Tensor:
    """Half of the Hermitian signal with the given real spectrum over several dims."""
    return transform(input, "rfftn", _listed(s), _listed(dim), opposite(norm)).conj()


@composite(FUNCTION | OUT, "fft.ihfft2")
def ihfft2(input: Tensor, s: Ints = None, dim: Ints = (-2, -1), norm: Norm = None) -> Tensor:
    """`ihfftn`, by default over the last two dims."""
    return ihfftn(input, s, dim, norm)


@composite(FUNCTION | OUT, "fft.ihfft")
def ihfft(input: Tensor, n: int | None = None, dim: int = -1, norm: Norm = None) -> Tensor:
    """`ihfftn` along one dim."""
    return ihfftn(input, _length(n), dim, norm)


@primitive(FACTORY, "fft.fftfreq")
def fftfreq(n: int, d: float = 1.0, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """The frequencies of `fft` for `n` samples that lie `d` apart."""
    dtype = FLOATING.require(dtype or default_dtype(), "dtype")
    return Plan((n,), dtype, lambda xp: xp.roll(xp.arange(n) - n // 2, -(n // 2)) / (n * d), device=device)


@primitive(FACTORY, "fft.rfftfreq")
def rfftfreq(n: int, d: float = 1.0, *, dtype: DType | None = None, device: Device | None = None) -> Plan:
    """The frequencies of `rfft` for `n` samples that lie `d` apart."""
    require_sizes((n,))
    dtype = FLOATING.require(dtype or default_dtype(), "dtype")
    return Plan((n // 2 + 1,), dtype, lambda xp: xp.arange(n // 2 + 1) / (n * d), device=device)


def _rolled_by_half(input: Tensor, dim: Ints, direction: int) -> Tensor:
    require_min_rank(input.shape, 1)
    dims = _listed(dim)
    axes = tuple(range(input.ndim) if dims is None else (wrap_axis(each, input.ndim) for each in dims))
    return input.roll(tuple(direction * (input.shape[axis] // 2) for axis in axes), axes)


@composite(FUNCTION, "fft.fftshift")
def fftshift(input: Tensor, dim: Ints = None) -> Tensor:
    """Moves the zero frequency to the middle of each dim.

    The shape is kept. Without `dim` it shifts every axis, the batch included.

    >>> tt.fft.fftshift(tt.tensor([0, 1, -2, -1]))
    LongTensor1D[4]([-2, -1,  0,  1])
    """
    return _rolled_by_half(input, dim, 1)


@composite(FUNCTION, "fft.ifftshift")
def ifftshift(input: Tensor, dim: Ints = None) -> Tensor:
    """Undoes `fftshift`."""
    return _rolled_by_half(input, dim, -1)
