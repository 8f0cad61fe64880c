"""NumPy and PyTorch share our memory, and we share theirs."""

import numpy as np
import pytest

import typedtensor as tt

from ..oracle import torch

TO_OTHERS = {
    "np.asarray": np.asarray,
    "np.from_dlpack": np.from_dlpack,
    "numpy()": tt.Tensor.numpy,
    "torch.from_dlpack": torch.from_dlpack,
    "torch.as_tensor": torch.as_tensor,
}
FROM_OTHERS = {
    "from_numpy": (np.zeros, tt.from_numpy),
    "as_tensor of an array": (np.zeros, tt.as_tensor),
    "from_dlpack of an array": (np.zeros, tt.from_dlpack),
    "as_tensor of a tensor": (torch.zeros, tt.as_tensor),
    "from_dlpack of a tensor": (torch.zeros, tt.from_dlpack),
}


@pytest.mark.parametrize("name", TO_OTHERS)
def test_others_see_a_strided_view_change(name):
    x = tt.zeros(3, 4)
    theirs = TO_OTHERS[name](x.T[1::2])
    x.add_(tt.arange(4))
    assert theirs.tolist() == [[1] * 3, [3] * 3]


@pytest.mark.parametrize("name", FROM_OTHERS)
def test_we_write_to_their_strided_view(name):
    zeros, adopt = FROM_OTHERS[name]
    theirs = zeros((2, 4))
    adopt(theirs.T[1::2]).fill_(7)
    assert theirs.tolist() == [[0, 7, 0, 7]] * 2


def test_numpy_functions_take_tensors():
    x = tt.tensor([[1.0, 4.0], [9.0, 16.0]])
    assert np.sqrt(x).tolist() == [[1, 2], [3, 4]]
    assert np.concatenate([x, x]).shape == (4, 2)
    assert np.stack([x[0], x[1]]).tolist() == np.array([x[0], x[1]]).tolist() == x.tolist()
    assert float(np.linalg.det(x)) == pytest.approx(-20)
    assert np.arange(5)[tt.tensor([1, 3])].tolist() == [1, 3]
    np.testing.assert_allclose(x, x.tolist())
