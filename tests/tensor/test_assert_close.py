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


MATRIX = tt.tensor([[0.0, 2], [3, 0]])
FORMS = {
    "coo": tt.Tensor.to_sparse,
    "csr": tt.Tensor.to_sparse_csr,
    "csc": tt.Tensor.to_sparse_csc,
    "bsr": lambda x: x.to_sparse_bsr((1, 1)),
    "bsc": lambda x: x.to_sparse_bsc((1, 1)),
    "quantized": lambda x: tt.quantize_per_tensor(x, 0.5, 0, tt.quint8),
    "nested": lambda x: tt.nested.nested_tensor([x, x[:1]]),
    "jagged": lambda x: tt.nested.nested_tensor([x, x[:1]], layout=tt.jagged),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_other_kinds_of_tensor(form):
    assert_close(form(MATRIX), form(MATRIX * (1 + 1e-7)), check_stride=True)
    assert_close(form(MATRIX), form(MATRIX * 2), rtol=0.5, atol=0)
    for other in (form(MATRIX * 2), form(MATRIX.flip(1)), form(MATRIX + 1), MATRIX):
        with pytest.raises(AssertionError):
            assert_close(form(MATRIX), other)


def test_equal_values_at_other_indices_disagree():
    with pytest.raises(AssertionError, match="different indices"):
        assert_close(MATRIX.to_sparse(), MATRIX.flip(1).to_sparse())


def test_layouts_may_be_allowed_to_differ():
    with pytest.raises(AssertionError, match="layout sparse_coo does not match sparse_csr"):
        assert_close(MATRIX.to_sparse(), MATRIX.to_sparse_csr())
    assert_close(MATRIX.to_sparse(), MATRIX.to_sparse_csr(), check_layout=False)
    assert_close(MATRIX, MATRIX.to_sparse(), check_layout=False)
    with pytest.raises(AssertionError, match="differ by more"):
        assert_close(MATRIX.t(), MATRIX.to_sparse(), check_layout=False)
    assert_close(FORMS["nested"](MATRIX), FORMS["jagged"](MATRIX), check_layout=False)


def test_a_huge_sparse_tensor_is_coalesced_and_not_made_dense():
    size = (2_000_000, 2_000_000)
    repeated = tt.sparse_coo_tensor([[9, 0, 9], [1, 5, 1]], [1.0, 4, 2], size)
    assert_close(repeated, tt.sparse_coo_tensor([[0, 9], [5, 1]], [4.0, 3], size))
