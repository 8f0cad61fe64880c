import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import typedtensor as tt


def test_spellings():
    assert tt.device("cuda:1") == tt.device("cuda", 1) == tt.device(1)
    assert pickle.loads(pickle.dumps(tt.device("cuda:1"))) == tt.device(1)
    assert tt.ones(1, device="cpu:0").device == tt.ones(1, device="default").device == tt.device("cpu")


@pytest.mark.parametrize("device", ["gpu", "cuda:-1", "cuda:9999", -1, True, 1.5])
def test_an_unknown_or_missing_device(device):
    with pytest.raises(tt.DeviceError):
        tt.ones(1, device=device)


def test_only_a_cpu_scalar_mixes_with_another_device():
    meta = tt.ones(2, device="meta")
    assert (meta + tt.tensor(1.0)).device.type == "meta"
    with pytest.raises(tt.DeviceError, match="meta and cpu"):
        meta + tt.ones(2)


def test_meta_tensors_have_gradients():
    x = tt.ones(2, 3, device="meta", requires_grad=True)
    (x[0] * 2).exp_().sum().backward()
    assert (x.grad.shape, x.grad.device.type) == ((2, 3), "meta")


def test_the_default_device_belongs_to_one_thread():
    tt.set_default_device("meta")
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(tt.ones, 1).result().device.type == "cpu"
        with tt.device("cpu"):
            assert tt.ones(1).device.type == "cpu"
        assert tt.ones(1).device == tt.get_default_device() == tt.device("meta")
    finally:
        tt.set_default_device(None)
    assert tt.ones(1).device.type == "cpu"
