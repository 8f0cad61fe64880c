"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import warnings
from typing import Literal

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import BOTH, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, DTypeError, ShapeError
from ..._rules.promotion import COMPLEX, INEXACT
from ..._rules.shapes import at_most, is_literal, match, match_shapes, numel, require_rank
from ..pointwise.complex import view_as_real
from ..views.padding import pad
from .fourier import fft, ifft, irfft, rfft
from .transforms import resized

# Below this, the windows leave a sample too faint to be recovered.
_MIN_ENVELOPE = 1e-11


def _framing(
    input: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, Tensor]:
    """The hop and the window, with their defaults filled in."""
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if is_literal(numel(input.shape), 0):
        raise ShapeError("input is empty")
    if not at_most(1, hop):
        raise ArgumentError(f"hop_length must be positive, not {hop}")
    if not (at_most(1, width) and at_most(width, n_fft)):
        raise ShapeError(f"win_length is {width}, but must be from 1 to n_fft, which is {n_fft}")
    if window is None:
        return hop, input.new_ones((width,), dtype=input.dtype.to_real())
    match_shapes(window.shape, (width,), "window")
    return hop, window


def _widened_by(values: Tensor, margin: int) -> Tensor:
    """Adds zeros to the last axis, half at each end."""
    return pad(values, (margin // 2, margin - margin // 2))


@composite(BOTH, autocast="float32")
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: Literal["constant", "reflect", "replicate", "circular"] = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The spectra of overlapping frames, as (batch, frequency, frame). The batch axis is optional.

    [B, T] gives [B, n_fft // 2 + 1, T // hop_length + 1] for a real signal, if `center` pads its ends.
    `hop_length` is `n_fft // 4` by default.

    >>> tt.stft(tt.randn(2, 160), 32, 8, window=tt.hann_window(32), return_complex=True).shape
    typedtensor.Size([2, 17, 21])
    """
    INEXACT.require(input.dtype)
    require_rank(input.shape, 1, 2)
    hop, window = _framing(input, n_fft, hop_length, win_length, window)
    is_complex = input.dtype.is_complex or window.dtype.is_complex
    if return_complex is None and not is_complex:
        raise ArgumentError("return_complex must be given for a real signal")
    if onesided and is_complex:
        raise DTypeError("the spectrum of a complex signal cannot be onesided")
    if center:
        if align_to_window is not None:
            raise ArgumentError("align_to_window needs center=False")
        input = pad(input.unsqueeze(0), (n_fft // 2, n_fft // 2), pad_mode).squeeze(0)
    if not at_most(n_fft, input.shape[-1]):
        raise ShapeError(f"n_fft is {n_fft}, and the signal has only {input.shape[-1]} samples")
    margin = n_fft - window.shape[0]
    if align_to_window:
        input = _widened_by(input, margin)
    frames = input.unfold(-1, n_fft, hop) * _widened_by(window, margin)
    forward = fft if is_complex or onesided is False else rfft
    result = forward(frames, norm="ortho" if normalized else None).mT
    return view_as_real(result) if return_complex is False else result


@primitive()
def _overlap_add(frames: Tensor, hop: int) -> Plan:
    *batch, count, width = frames.shape
    length = width + hop * (count - 1)

    def kernel(xp: Backend, array: Array) -> Array:
        pieces = -(-width // hop)
        result = xp.zeros((*batch, count + pieces - 1, hop), array.dtype)
        for index in range(pieces):
            piece = array[..., index * hop : (index + 1) * hop]
            result[..., index : index + count, : piece.shape[-1]] += piece
        return result.reshape(*batch, -1)[..., :length]

    return Plan((*batch, length), frames.dtype, kernel, lambda grad: grad.unfold(-1, width, hop))


@primitive()
def _unweighted(signal: Tensor, envelope: Tensor, start: int, length: int) -> Plan:
    """`length` samples of `signal / envelope` from `start` on, with zeros past their end."""
    shape = signal.shape

    def kernel(xp: Backend, array: Array, weights: Array) -> Array:
        array, weights = array[..., start : start + length], weights[start : start + length]
        if (xp.abs(weights) < _MIN_ENVELOPE).any():
            raise ArgumentError("the windows do not cover every sample; use a shorter hop or center=True")
        if len(weights) < length:
            warnings.warn("length exceeds the signal, which is padded with zeros", UserWarning, stacklevel=2)
        result = xp.zeros((*shape[:-1], length), array.dtype)
        result[..., : len(weights)] = array / weights
        return result

    def gradient(grad: Tensor, envelope: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
        weights = envelope.masked_fill(envelope == 0, 1).conj()
        spread, quotient = (
            resized(pad(each, (start, 0)), each.ndim - 1, shape[-1]) for each in (grad, result)
        )
        return spread / weights, -spread * quotient.conj() / weights

    return Plan((*shape[:-1], length), signal.dtype, kernel, gradient)


@composite(BOTH)
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """The signal whose `stft` comes closest to `input`."""
    COMPLEX.require(input.dtype)
    require_rank(input.shape, 2, 3)
    hop, window = _framing(input, n_fft, hop_length, win_length, window)
    if not at_most(hop, window.shape[0]):
        raise ShapeError(f"a hop of {hop} leaves gaps between windows of {window.shape[0]}")
    frequencies, count = input.shape[-2:]
    onesided = frequencies != n_fft if onesided is None else onesided
    match(frequencies, n_fft // 2 + 1 if onesided else n_fft, "as the number of frequencies")
    if return_complex and onesided:
        raise ArgumentError("a onesided spectrum cannot give a complex signal")
    if window.dtype.is_complex and not return_complex:
        raise DTypeError("a complex window needs return_complex=True")
    frames = (ifft if return_complex else irfft)(input.mT, n_fft, norm="ortho" if normalized else None)
    window = _widened_by(window, n_fft - window.shape[0])
    signal = _overlap_add(frames * window, hop)
    envelope = _overlap_add((window * window).expand(count, n_fft), hop)
    start = n_fft // 2 if center else 0
    length = signal.shape[-1] - 2 * start if length is None else length
    if not at_most(1, length):
        raise ShapeError(f"the signal would have {length} samples")
    return _unweighted(signal, envelope, start, length)
