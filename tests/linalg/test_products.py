import math
import random

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparison import assert_agree

DTYPES = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


@DTYPES
@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 1), (1, 4)],
        [(2, 3, 1), (1, 4)],
        [(2, 1, 3, 1), (5, 1, 4)],
        [(1,), (2, 1, 4)],
        [(2, 3, 4), (4,)],
        [(2, 0, 4), (4, 3)],
        [(2, 3, 0), (0, 3)],
        [(3, 4), (2, 4, 5)],
    ],
    ids=str,
)
def test_matmul(shapes, dtype):
    assert_agree(lambda library, left, right: left @ right, *shapes, dtype=dtype)


@DTYPES
@pytest.mark.parametrize(
    "shapes",
    [
        [(4,), (3, 4), (3,)],
        [(2, 5, 4), (3, 4), (1, 3)],
        [(2, 0, 4), (3, 4), (3,)],
        [(2, 0), (3, 0), (3,)],
        [(2, 5, 4), (4,)],
        [(4,), (4,), ()],
    ],
    ids=str,
)
def test_linear(shapes, dtype):
    assert_agree(lambda library, *tensors: library.nn.functional.linear(*tensors), *shapes, dtype=dtype)


def test_a_product_of_permuted_batches_is_contiguous():
    heads = tt.ones(2, 3, 4, 4).transpose(0, 1)
    assert (heads @ heads).is_contiguous()


def random_equation(seed):
    choose = random.Random(seed)
    sizes = {letter: choose.choice([0, 1, 2, 2, 3, 3, 4, 4]) for letter in "abcdE"}
    terms, shapes = [], []
    for _ in range(choose.randint(1, 4)):
        letters = choose.choices("abcdE", k=choose.randint(0, 3))
        own = {letter: size if choose.random() < 0.85 else 1 for letter, size in sizes.items()}
        cut, batch = choose.randint(0, len(letters)), choose.choice([None, None, (), (3,), (2, 1), (2, 3)])
        terms.append("".join(letters[:cut]) + ("" if batch is None else "...") + "".join(letters[cut:]))
        shapes.append((*map(own.get, letters[:cut]), *(batch or ()), *map(own.get, letters[cut:])))
    used = sorted(set("".join(terms)) - {"."})
    output = "".join(choose.sample([*used, "..."], choose.randint(0, len(used) + 1)))
    return ", ".join(terms) + choose.choice(["", f" -> {output}", f"->{output}"]), shapes


@DTYPES
def test_random_einsum_equations(dtype):
    for equation, shapes in map(random_equation, range(200)):
        assert_agree(lambda library, *each, text=equation: library.einsum(text, *each), *shapes, dtype=dtype)


def test_einsum_takes_sublists():
    shapes = (2, 3, 4), (4, 5)
    assert_agree(lambda library, a, b: library.einsum(a, [..., 0, 30], b, [30, 2], [2, ..., 0]), *shapes)
    assert_agree(lambda library, a, b: library.einsum(a, [27, 26, 1], b, [1, 0]), *shapes)


@pytest.mark.parametrize(
    ("equation", "first", "second"),
    [
        ("ij,ij->ij", torch.int32, torch.float32),
        ("ij,kl->ik", torch.int32, torch.int32),
        ("ij,jk", torch.int8, torch.int8),
        ("ij,kl", torch.bool, torch.bool),
        ("ij,jk", torch.bfloat16, torch.bfloat16),
    ],
)
def test_einsum_dtypes(equation, first, second):
    tensors = [torch.arange(9).view(3, 3).to(each) for each in (first, second)]
    assert_same(tt.einsum(equation, ours(tensors)), torch.einsum(equation, tensors))


@DTYPES
@pytest.mark.parametrize(
    "shapes",
    [
        [(3,), (3,)],
        [(3,), (3, 9), (9, 2), (2,)],
        [(9, 2), (2, 9), (9, 2), (2, 9), (9,)],
        [(2, 0), (0, 3), (3, 1)],
    ],
    ids=str,
)
def test_multi_dot(shapes, dtype):
    assert_agree(lambda library, *tensors: library.linalg.multi_dot(tensors), *shapes, dtype=dtype)


@pytest.mark.filterwarnings("ignore:torch.chain_matmul is deprecated")
@pytest.mark.parametrize("shapes", [[(2, 3)], [(2, 3), (3, 4), (4, 1)]], ids=str)
def test_chain_matmul(shapes):
    assert_agree(lambda library, *matrices: library.chain_matmul(*matrices), *shapes)


def test_chains_avoid_huge_intermediates():
    column, row = tt.ones(1_000_000, 2), tt.ones(2, 1_000_000)
    for result in (tt.linalg.multi_dot([column, row, column]), tt.einsum("ij,jk,kl", column, row, column)):
        assert result[0].tolist() == [2_000_000] * 2


@pytest.mark.parametrize("dims", [0, 1, ([1, 0], [0, 2]), [[-1], [0]]], ids=str)
def test_tensordot(dims):
    assert_agree(lambda library, a, b: library.tensordot(a, b, dims), (2, 3, 3), (3, 4, 2))


@pytest.mark.parametrize("dims", [1, [1], [[0], [2]]], ids=str)
def test_tensordot_takes_dims_in_a_tensor(dims):
    assert_agree(lambda library, a, b: library.tensordot(a, b, library.tensor(dims)), (2, 3), (3, 4, 2))


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("addmm", [(2, 3), (3, 2)]),
        ("addmv", [(2, 3), (3,)]),
        ("addr", [(2,), (2,)]),
        ("addbmm", [(4, 2, 3), (4, 3, 2)]),
        ("baddbmm", [(4, 2, 3), (4, 3, 2)]),
    ],
)
def test_a_beta_of_zero_ignores_nan(name, shapes):
    arguments = [torch.full((2,), math.nan), *map(torch.ones, shapes)]
    expected = getattr(torch, name)(*arguments, beta=0, alpha=3)
    assert_same(getattr(tt, name)(*ours(arguments), beta=0, alpha=3), expected)


@pytest.mark.parametrize("dtype", [tt.float16, tt.bfloat16], ids=str)
def test_halves_accumulate_in_single_precision(dtype):
    ones = tt.ones(1, 4096, dtype=dtype)
    linear = tt.nn.functional.linear(ones, ones)
    for result in (ones @ ones.T, linear, tt.einsum("ij,ij", ones, ones), ones[0].dot(ones[0])):
        assert (result.dtype, result.item()) == (dtype, 4096)


def test_autocast_narrows_products_and_widens_solvers():
    matrix = tt.eye(2)
    with tt.autocast("cpu", dtype=tt.bfloat16):
        narrow = [matrix.mm(matrix), matrix.addmm(matrix, matrix), tt.einsum("ij,jk", [matrix, matrix])]
        wide = [narrow[0].inverse(), tt.orgqr(*narrow[0].geqrf())]
    assert {each.dtype for each in narrow} == {tt.bfloat16}
    assert {each.dtype for each in wide} == {tt.float32}
