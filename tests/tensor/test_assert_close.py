import numpy as np
import pytest

import typedtensor as tt
from typedtensor.testing import assert_close


class Special(tt.Tensor):
    pass


def test_agreement():
    x = tt.tensor([1.0, tt.inf])
    assert_close({"a": [x, 1.0, None], "b": np.ones(2)}, {"a": (x + 1e-6, 1 + 1e-9, None), "b": np.ones(2)})
    assert_close(x.bfloat16(), x + 0.01, check_dtype=False)
    assert_close(x * tt.nan, x * tt.nan, equal_nan=True)
    assert_close(tt.tensor(-1), tt.tensor(1), rtol=0, atol=2)
    assert_close(Special(x), x)


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (
            tt.tensor([[1.0, 2]]),
            tt.tensor([[1.0, 4]]),
            r"1 of 2 elements(.|\n)*absolute difference: 2 at \[0, 1\]",
        ),
        (tt.tensor(2**62), tt.tensor(2**62 + 1), "absolute difference: 1 "),
        (tt.tensor(tt.nan), tt.tensor(tt.nan), "differ"),
        (tt.tensor(1.0), tt.tensor(tt.inf), "differ"),
        (tt.tensor(True), tt.tensor(False), "differ"),
        (tt.ones(2), tt.ones(1), "shape"),
        (tt.ones(1), tt.ones(1).double(), "dtype"),
        (tt.ones(1), tt.ones(1, device="meta"), "device"),
        ({"a": [1, 2]}, {"a": [1, 3]}, r"at \['a'\]\[1\]"),
        ({"a": 1}, {"b": 1}, "keys"),
        ([1], [], "length"),
    ],
)
def test_disagreement(actual, expected, words):
    with pytest.raises(AssertionError, match=words):
        assert_close(actual, expected)


def test_options():
    x = tt.ones(2, 2)
    with pytest.raises(AssertionError, match=r"^weights: the stride"):
        assert_close(x, x.t(), check_stride=True, msg="weights: {}".format)
    with pytest.raises(ValueError, match="both"):
        assert_close(x, x, rtol=1)
    with pytest.raises(TypeError):
        assert_close(x, x.numpy())
    with pytest.raises(TypeError):
        assert_close(Special(x), x, allow_subclasses=False)
