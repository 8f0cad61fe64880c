"""Moving tensors to and from a GPU, and sharing its memory."""

import copy
import gc
import importlib
import pickle

import numpy as np
import pytest

import typedtensor as tt

from .devices import GPU, assert_matches


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


@pytest.mark.parametrize("dtype", [tt.bool, tt.uint16, tt.int64, tt.bfloat16, tt.float32, tt.complex128])
def test_a_round_trip_keeps_class_values_and_format(dtype):
    x = tt.arange(24).view(1, 2, 3, 4).to(dtype).contiguous(memory_format=tt.channels_last)
    there = x.to(GPU)
    assert (type(there), there.device, there.is_cuda) == (type(x), GPU, True)
    for each in (there, there.cpu(), there.cuda(0)):
        assert each.tolist() == x.tolist()
        assert each.is_contiguous(memory_format=tt.channels_last)
    assert there.to(GPU) is there


def test_gradients_flow_back_across_devices():
    x = tt.ones(3, requires_grad=True)
    (x.to(GPU) * tt.tensor(2.0)).cpu().sum().backward()
    assert (x.grad.tolist(), x.grad.is_cpu) == ([2, 2, 2], True)


def test_indices_may_be_on_the_host():
    x = tt.arange(6.0).view(2, 3)
    for key in ([1, 0], tt.tensor([1]), np.array([True, False]), (0, slice(1, None))):
        assert_matches(x.to(GPU)[key], x[key])


def test_views_share_memory_and_history():
    def program(x):
        y = x * 1
        y.view(3, 4).T[1:3].mul_(2)
        y.as_strided((2, 2), (5, 1), 1).add_(1)
        y.view(2, 6)[:, ::2].reshape(6).zero_()
        y.view(2, 6).T.reshape(12).zero_()
        y.view(3, 4).diagonal().exp_()
        return y, tt.autograd.grad(y.square().sum(), x)

    assert_matches(
        *(program(tt.linspace(0, 1, 12, device=each, requires_grad=True)) for each in (GPU, "cpu"))
    )
    with pytest.raises(tt.TensorError):
        tt.ones(2, 3, device=GPU).T.view(6)


def test_in_place_and_out_forms():
    def program(x):
        out = x.new_empty(0)
        tt.add(x.add_(1).mul_(x), x, out=out)
        tt.exp(-x, out=x)
        return x.resize_(8)[:6].masked_fill_(out > 9, 0), out.clamp_(max=20).T.sub_(1), x[6:].fill_(2)

    assert_matches(program(tt.arange(6.0, device=GPU)), program(tt.arange(6.0)))


def test_the_current_gpu():
    with tt.cuda.device(GPU):
        assert tt.cuda.current_device() == GPU.index
        assert tt.ones(1).cuda().device is tt.ones(1, device="cuda").device is GPU
    assert tt.cuda.current_device() == 0
    assert tt.ones(1, device="cuda_if_available").device is tt.device("cuda:0")
    tt.cuda.synchronize(GPU)
    assert tt.cuda.get_device_name(GPU) and tt.cuda.get_device_capability(GPU) >= (5, 0)


def test_memory_figures():
    gc.collect()
    before = tt.cuda.memory_allocated(GPU)
    x = tt.ones(1 << 18, device=GPU)
    assert tt.cuda.memory_reserved(GPU) >= tt.cuda.memory_allocated(GPU) >= before + x.nbytes
    free, total = tt.cuda.mem_get_info(GPU)
    assert 0 < free < total
    del x
    tt.cuda.empty_cache()
    assert tt.cuda.memory_allocated(GPU) < before + (1 << 18)


def test_pinned_memory():
    x = tt.arange(6.0).view(2, 3).T
    pinned = x.pin_memory()
    assert (pinned.is_pinned(), pinned[0].is_pinned(), x.is_pinned()) == (True, True, False)
    assert pinned.pin_memory() is pinned
    assert tt.zeros(2, pin_memory=True).is_pinned() and tt.FloatTensor(2, pin_memory=True).is_pinned()
    there = pinned.to(GPU)
    pinned.zero_()
    assert there.tolist() == x.tolist()
    data = tt.utils.data
    assert next(iter(data.DataLoader(data.TensorDataset(x), pin_memory=True)))[0].is_pinned()


@pytest.mark.parametrize("through", ["asarray", "from_dlpack"])
def test_cupy_shares_a_tensors_memory(through, cupy):
    x = tt.zeros(2, 3, device="cuda")
    getattr(cupy, through)(x.T)[0] = 5
    assert x.tolist() == [[5, 0, 0]] * 2


@pytest.mark.parametrize("adopt", [tt.as_tensor, tt.from_dlpack])
def test_a_tensor_shares_cupys_memory(adopt, cupy):
    with cupy.cuda.Device(GPU.index):
        array = cupy.zeros((2, 3), "float32")
    x = adopt(array[:, 1:]).add_(1)
    assert (x.device, array.tolist()) == (GPU, [[0, 1, 1]] * 2)


def test_a_backwards_cupy_array_is_read_correctly(cupy):
    with cupy.cuda.Device(GPU.index):
        array = cupy.arange(3)[::-1]
    assert tt.tensor(array).tolist() == [2, 1, 0]


def test_a_numpy_operand_follows_the_tensor():
    x = tt.ones(2, device=GPU)
    for result in (x + np.ones(2, "float32"), np.ones(2, "float32") + x, np.float32(2) * x):
        assert (result.device, result.tolist()) == (GPU, [2, 2])


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 5))])
def test_copies_stay_on_the_gpu(copier):
    x = tt.nn.Parameter(tt.arange(6.0, device=GPU).view(2, 3).T)
    twin = copier(x)
    assert (type(twin), twin.device, twin.tolist()) == (type(x), GPU, x.tolist())
    assert twin.data_ptr() != x.data_ptr()


def test_saving_and_loading(tmp_path):
    path, state = tmp_path / "state.safetensors", {"x": tt.arange(6.0, device=GPU).view(2, 3).T.bfloat16()}
    tt.save(state, path)
    assert_matches(tt.load(path)["x"], state["x"].cpu())
    assert tt.load(path)["x"].device is GPU
    assert tt.load(path, map_location="cpu")["x"].is_cpu


def test_printing_copies_only_what_it_shows(machine):
    assert f"device='{GPU}'" in repr(tt.zeros(1000, 1000, device=GPU))
    assert machine is None or sum(machine.downloads) < 100


def test_what_scripts_ask_of_a_gpu():
    properties = tt.cuda.get_device_properties(0)
    assert (properties.major, properties.minor) == tt.cuda.get_device_capability(0)
    assert properties.total_memory == tt.cuda.mem_get_info()[1] and tt.cuda.is_bf16_supported()
    assert tt.accelerator.current_accelerator() == tt.device("cuda") and tt.cuda.amp.GradScaler().is_enabled()
    tt.cuda.reset_peak_memory_stats()
    with tt.cuda.stream(side := tt.cuda.Stream()):
        x = tt.cuda.FloatTensor(1000).zero_()
    tt.cuda.current_stream().wait_stream(side)
    assert isinstance(x, tt.cuda.FloatTensor) and tt.cuda.max_memory_allocated() >= 4000


def test_deterministic_sums_are_added_on_the_host(double):
    values, places = tt.randn(50, 3), tt.randint(4, (50,))
    tt.use_deterministic_algorithms(True)
    try:
        found = tt.zeros(4, 3, device=GPU).index_add(0, places.to(GPU), values.to(GPU))
    finally:
        tt.use_deterministic_algorithms(False)
    assert values.numel() in double.downloads
    tt.testing.assert_close(found.cpu(), tt.zeros(4, 3).index_add(0, places, values))
