"""Promotion tables, against PyTorch."""

import itertools

import pytest

import typedtensor as tt
from tests.oracle import assert_same, name_of, ours, torch
from typedtensor._rules import dtypes

DTYPES = [getattr(torch, each.name) for each in dtypes.ALL if each not in dtypes.STORAGE_ONLY]

pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf")


def operands():
    tensors = [torch.ones(shape, dtype=dtype) for dtype in DTYPES for shape in [(), (2,)]]
    return [*tensors, True, 2, 2.5, 2j]


@pytest.fixture(params=["float32", "float64"])
def default_dtype(request):
    for library in (tt, torch):
        library.set_default_dtype(getattr(library, request.param))
    yield
    for library in (tt, torch):
        library.set_default_dtype(library.float32)


def test_every_pair_of_dtypes():
    for pair in itertools.product(DTYPES, repeat=2):
        assert name_of(tt.promote_types(*ours(pair))) == name_of(torch.promote_types(*pair)), pair
        assert tt.can_cast(*ours(pair)) == torch.can_cast(*pair), pair


def test_every_pair_of_operands(default_dtype):
    for pair in itertools.product(operands(), repeat=2):
        assert name_of(tt.mul(*ours(pair)).dtype) == name_of(torch.result_type(*pair)), pair


def test_integers_become_the_default_dtype(default_dtype):
    x = torch.arange(3)
    assert_same([ours(x) / 2, ours(x).sqrt(), tt.ones(1)], [x / 2, x.sqrt(), torch.ones(1)])


@pytest.mark.parametrize("number", [300, -1, 2**40, 2**63, 1e300, -0.0])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64, torch.float32])
def test_a_number_beyond_the_dtype(dtype, number):
    x = torch.tensor([1, 2], dtype=dtype)
    assert_same([ours(x) + number, number * ours(x)], [x + number, number * x])
