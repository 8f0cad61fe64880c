"""The kernels that only choose and move elements give exactly what NumPy does."""

import numpy as np
import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

from ..compiling import always_compiled


@pytest.mark.parametrize("dtype", [tt.float32, tt.float16, tt.bfloat16])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize(("count", "axis"), [(1, 1), (5, 0), (16, 1), (17, 2), (64, 1)])
def test_topk_is_the_start_of_a_stable_sort(dtype, largest, count, axis):
    x = (tt.randn(5, 70, 19) * 4).round().to(dtype)
    for value in (float("nan"), float("inf"), -float("inf"), -0.0):
        x[tt.rand(x.shape) < 0.03] = value
    order = x.argsort(axis, descending=largest).narrow(axis, 0, count)
    with always_compiled():
        values, indices = x.topk(count, axis, largest)
    assert tt.equal(indices, order)
    np.testing.assert_array_equal(values.float().numpy(), x.gather(axis, order).float().numpy())


@pytest.mark.parametrize("dtype", [tt.uint8, tt.bfloat16, tt.float32, tt.int64])
@pytest.mark.parametrize("shape", [(2, 3, 4, 5, 3), (2, 9, 7, 5, 71)])
@pytest.mark.parametrize(
    ("mode", "named"), [("constant",) * 2, ("reflect",) * 2, ("replicate", "edge"), ("circular", "wrap")]
)
def test_borders(dtype, shape, mode, named):
    x = tt.randint(1, 100, shape).to(dtype)
    with always_compiled():
        found = F.pad(x, (2, 1, 0, 3, 1, 2), mode)
    expected = np.pad(x.float().numpy(), [(0, 0), (0, 0), (1, 2), (0, 3), (2, 1)], named)
    np.testing.assert_array_equal(found.float().numpy(), expected)


@pytest.mark.parametrize("turn", [lambda x: x, lambda x: x.transpose(1, 2)])
def test_a_long_mask_reads_and_writes_its_own_places(turn):
    x = turn(tt.randn(3, 80, 80, 2))
    mask, expected = tt.rand(80, 80) < 0.5, x.numpy().copy()
    np.testing.assert_array_equal(x[:, mask].numpy(), expected[:, mask.numpy()])
    np.testing.assert_array_equal((x > 0).nonzero().numpy(), np.argwhere(expected > 0))
    x[:, mask] = expected[:, mask.numpy()] = 7
    np.testing.assert_array_equal(x.numpy(), expected)
