import numpy as np
import pytest

import typedtensor as tt
from tests.oracle import assert_same, torch


@pytest.mark.parametrize("name", ["bool", "uint16", "int64", "float16", "bfloat16", "float32", "complex64"])
def test_both_ways_share_memory(name):
    theirs = torch.arange(6).view(2, 3).to(getattr(torch, name)).t()[1:]
    mine = tt.from_dlpack(theirs)
    back = torch.from_dlpack(mine)
    assert_same(mine, theirs)
    assert_same(mine, back)
    assert mine.data_ptr() == theirs.data_ptr() == back.data_ptr() and mine.stride() == theirs.stride()
    mine.zero_()
    assert not theirs.bool().any()


def test_numpy_consumes_a_tensor():
    x = tt.zeros(2)
    np.from_dlpack(x)[0] = 1
    assert x.tolist() == [1, 0]


def test_capsules_are_used_once():
    capsule = torch.utils.dlpack.to_dlpack(torch.ones(2))
    assert tt.from_dlpack(capsule).tolist() == torch.from_dlpack(tt.to_dlpack(tt.ones(2))).tolist() == [1, 1]
    with pytest.raises(tt.ArgumentError, match="used already"):
        tt.from_dlpack(capsule)


def test_pytorch_tensors_are_data():
    theirs = torch.ones(2, dtype=torch.bfloat16)
    assert tt.as_tensor(theirs).data_ptr() == theirs.data_ptr() != tt.tensor(theirs).data_ptr()
    assert tt.from_dlpack(theirs, copy=True).data_ptr() != theirs.data_ptr()
    assert not isinstance(theirs, tt.Tensor)


def test_refusals():
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(tt.ones(1, requires_grad=True))
    for source in ([1], torch.ones(1, requires_grad=True), torch.ones(1).to(torch.float8_e5m2)):
        with pytest.raises(tt.TensorError):
            tt.from_dlpack(source)
