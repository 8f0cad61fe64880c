"""Each way in which a GPU can be out of reach says what to do."""

import sys
import types

import pytest

import typedtensor as tt

from .devices import GPU, HAS_GPU
from .double import replacing
from .double.machine import real


def cupy_failing_with(status):
    def count():
        raise real.cuda.runtime.CUDARuntimeError(status)

    runtime = types.SimpleNamespace(getDeviceCount=count)
    return types.SimpleNamespace(cuda=types.SimpleNamespace(runtime=runtime), __spec__=None)


@pytest.mark.parametrize(
    ("cupy", "advice"),
    [
        (None, r"CuPy is not installed; pip install cupy-cuda13x"),
        (cupy_failing_with(35), "the NVIDIA driver is missing, or older than CuPy's CUDA; install"),
        (cupy_failing_with(100), "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"),
    ],
)
def test_no_gpu(cupy, advice):
    with replacing({"cupy": cupy}):
        assert not tt.cuda.is_available()
        assert tt.ones(1, device="cuda_if_available").is_cpu
        for call in (tt.ones(1).cuda, tt.ones(1).pin_memory, lambda: tt.ones(1, device="cuda")):
            with pytest.raises(tt.DeviceError, match=advice):
                call()


def test_a_cupy_that_does_not_load(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("raise ImportError('libcudart.so is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    with replacing({"cupy": None}):
        del sys.modules["cupy"]
        with pytest.raises(tt.DeviceError, match=r"does not load; remove it .*libcudart"):
            tt.ones(1).cuda()


def test_a_gpu_that_does_not_exist():
    count = tt.cuda.device_count()
    for call in (tt.ones(1).cuda, tt.cuda.set_device, tt.Generator, lambda index: tt.ones(1, device=index)):
        with pytest.raises(
            tt.DeviceError, match=f"no cuda:{count}; use a GPU from cuda:0 to cuda:{count - 1}"
        ):
            call(count)


@pytest.mark.parametrize("other", ["cpu", "cuda:0"])
@pytest.mark.parametrize("call", [tt.add, tt.Tensor.add_, tt.matmul, lambda *pair: tt.cat(pair)])
def test_mixed_devices(call, other):
    if tt.device(other) is GPU:
        pytest.skip("this needs two GPUs")
    with pytest.raises(tt.DeviceError, match=f"different devices, {GPU} and {other}"):
        call(tt.ones(2, device=GPU), tt.ones(2, device=other))


@pytest.mark.skipif(not HAS_GPU, reason="this needs a real GPU")
def test_more_memory_than_any_gpu_has():
    with pytest.raises(tt.cuda.OutOfMemoryError, match=f"{GPU} is out of memory; use a smaller batch"):
        tt.ones(1, device=GPU).expand(1 << 42).contiguous()


def test_running_out_of_memory_changes_nothing(double):
    x = tt.ones(1000, device=GPU, requires_grad=True)
    loss, host = (x * x).sum(), tt.ones(1000)
    double.limit = tt.cuda.memory_allocated(GPU) + 100
    for call in (x.exp, lambda: x.detach().cumsum_(0), loss.backward, lambda: host.to(GPU)):
        with pytest.raises(tt.OutOfMemoryError, match="use a smaller batch"):
            call()
    double.reset()
    assert x.tolist() == [1] * 1000


def test_complex32():
    for call in (tt.ones(1, device=GPU).chalf, tt.ones(1).chalf().cuda):
        with pytest.raises(tt.UnsupportedError, match="use complex64"):
            call()


def test_numpy_does_not_get_gpu_memory():
    with pytest.raises(tt.DeviceError, match=r"use cpu\(\).numpy\(\)"):
        tt.ones(1, device=GPU).numpy()
