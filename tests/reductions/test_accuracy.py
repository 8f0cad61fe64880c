"""Rounding and memory on large inputs."""

import itertools
import tracemalloc

import numpy as np
import pytest

import typedtensor as tt


def uniform(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def peak_bytes(call):
    # The first call may load the compiler.
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(1_000_003, 2), (3, 50_001, 2), (30, 40, 50, 3), (300, 5, 20, 9)])
def test_sums_over_any_axes_keep_single_precision(shape):
    array = uniform(*shape)
    for view in (array, array.T, array[..., ::2], np.broadcast_to(array[:1], shape)):
        for axes in itertools.chain(
            *(itertools.combinations(range(len(shape)), n) for n in (1, 2, len(shape)))
        ):
            actual = tt.from_numpy(view).sum(axes).numpy()
            np.testing.assert_allclose(actual, view.sum(axes, np.float64), rtol=4e-6)


@pytest.mark.parametrize("dim", [None, 0, 1])
@pytest.mark.parametrize("dtype", [tt.float32, tt.bool])
def test_sums_make_no_copy(dim, dtype):
    values = tt.ones(2000, 1000, dtype=dtype)
    assert peak_bytes(lambda: values.sum(dim)) < 200_000


@pytest.mark.parametrize("dtype", [tt.float16, tt.bfloat16])
def test_halves_accumulate_in_single_precision(dtype):
    ones = tt.ones(8192, 2, dtype=dtype)
    assert ones.sum(0).tolist() == ones.cumsum(0)[-1].tolist() == [8192, 8192]
    assert (ones * 512).mean().item() == (ones * 512).nanmean().item() == 512
    assert (ones * 256).norm().item() == 32768


def test_running_sums_do_not_drift():
    assert tt.full((1_000_000,), 0.1).cumsum(0)[-1].item() == pytest.approx(100_000, rel=1e-7)


def test_variance_survives_a_large_mean_and_large_deviations():
    array = uniform(100_000, 2) + np.float32(1e6)
    np.testing.assert_allclose(
        tt.from_numpy(array).var(0).numpy(), array.var(0, np.float64, ddof=1), rtol=1e-5
    )
    assert tt.full((1000, 3), 0.1).std(0).tolist() == [0, 0, 0]
    assert tt.tensor([3e30, -3e30]).std(correction=0).item() == pytest.approx(3e30)


def test_variance_without_freedom_warns():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert tt.ones(1).var().isnan()


@pytest.mark.parametrize("distances", [lambda x: tt.cdist(x, x, 1), lambda x: tt.pdist(x, 3)])
def test_distances_do_not_hold_every_difference(distances):
    points = tt.from_numpy(uniform(300, 200))
    assert peak_bytes(lambda: distances(points)) < 5_000_000


def test_istft_undoes_stft():
    signal, window = tt.from_numpy(uniform(2, 1000)), tt.hann_window(64)
    spectrum = signal.stft(64, window=window, return_complex=True)
    np.testing.assert_allclose(
        spectrum.istft(64, window=window, length=1000).numpy(), signal.numpy(), atol=1e-6
    )


@pytest.mark.parametrize("shape", [(1_000_003,), (3, 4096), (5, 7, 1001), (300, 20)])
def test_long_norms_keep_single_precision_without_a_copy(shape):
    array = uniform(*shape)
    for dim in (None, -1):
        exact = np.sqrt(np.square(array, dtype=np.float64).sum(dim, keepdims=True))
        np.testing.assert_allclose(tt.from_numpy(array).norm(2, dim, True).numpy(), exact, rtol=5e-7)
    assert peak_bytes(tt.from_numpy(array).norm) < 20_000
