"""Short-time transforms, frequencies and windows, against PyTorch."""

import pytest

from ..oracle import torch
from .comparing import agree, agree_with_gradients, random

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hann", "kaiser"])
@pytest.mark.parametrize("periodic", [False, True])
def test_windows(name, periodic):
    for length in (-1, 0, 1, 2, 7, 64):
        agree(lambda library, n: getattr(library, f"{name}_window")(n, periodic), length)
    agree(lambda library: getattr(library, f"{name}_window")(5, periodic, dtype=library.int64))


def test_window_parameters():
    agree(lambda library: library.hamming_window(9, False, 0.6, 0.3, dtype=library.float64))
    agree(lambda library: library.kaiser_window(9, True, 3.5))
    agree(lambda library: library.signal.windows.exponential(6, center=1.5, tau=2, sym=False))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    for count in (-4, 0, 1, 6, 7):
        agree(lambda library, n: getattr(library.fft, name)(n, 0.25), count)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transform_lengths(name):
    for length in (-1, 0):
        agree(lambda library, x, n: getattr(library.fft, name)(x, n), random(2, 5), length)
    for length in (1, 2, 3, 12):
        agree_with_gradients(lambda library, x, n=length: getattr(library.fft, name)(x, n), random(2, 5))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_mode": "constant", "normalized": True},
        {"pad_mode": "circular", "onesided": False},
        {"center": False, "hop_length": 5},
        {"center": False, "align_to_window": True, "hop_length": 5},
        {"return_complex": False},
    ],
)
@pytest.mark.parametrize("width", [10, 11, 16])
def test_stft(options, width):
    def call(library, signal, window):
        return library.stft(signal, 16, win_length=width, window=window, **{"return_complex": True} | options)

    agree_with_gradients(call, random(2, 52), random(width))


@pytest.mark.parametrize(
    ("frequencies", "options"),
    [
        (9, {}),
        (9, {"length": 20, "normalized": True}),
        (9, {"length": 60, "hop_length": 3}),
        (9, {"center": False, "hop_length": 7}),
        (16, {}),
        (16, {"return_complex": True}),
    ],
)
def test_istft(frequencies, options):
    spectrum, window = random(2, frequencies, 8, dtype=torch.complex128), random(16).abs() + 0.1
    agree_with_gradients(lambda library, x, w: library.istft(x, 16, window=w, **options), spectrum, window)


@pytest.mark.parametrize(
    "options", [{"center": False}, {"hop_length": 17}, {"hop_length": 0}, {"return_complex": True}]
)
def test_istft_refusals(options):
    spectrum = random(9, 8, dtype=torch.complex64)
    agree(lambda library, x: library.istft(x, 16, window=library.hann_window(16), **options), spectrum)
