"""Where CuPy alone would give a wrong answer in silence."""

import math

import pytest

import typedtensor as tt
from typedtensor._backends.devices import backend_of
from typedtensor.nn import functional as F

from .devices import GPU, assert_matches


def on_both(call, *tensors):
    assert_matches(call(*(each.to(GPU, copy=True) for each in tensors)), call(*map(tt.clone, tensors)))


OUT_OF_RANGE = {
    "subscript": lambda x, index: x[index],
    "assignment": lambda x, index: x.__setitem__(index, 0),
    "gather": lambda x, index: x.gather(0, index[:, None]),
    "scatter_add": lambda x, index: x.scatter_add(0, index[:, None], x),
    "scatter_reduce": lambda x, index: x.scatter_reduce(0, index[:, None], x, "amax"),
    "index_select": lambda x, index: x.index_select(0, index),
    "take": lambda x, index: x.take(index * 3),
    "embedding": lambda x, index: F.embedding(index, x),
    "embedding_bag": lambda x, index: F.embedding_bag(index[None], x),
    "cross_entropy": lambda x, index: F.cross_entropy(x[:2], index),
    "nll_loss": lambda x, index: F.nll_loss(x[:2], index),
    "one_hot": lambda x, index: F.one_hot(index, 3),
    "max_unpool1d": lambda x, index: F.max_unpool1d(x[:1, :2], index[None] * 2, 2),
}


@pytest.mark.parametrize("bad", [3, -4])
@pytest.mark.parametrize("name", OUT_OF_RANGE)
def test_an_index_out_of_range_raises_as_on_the_cpu_by_the_next_read(name, bad):
    messages = []
    for device in ("cpu", GPU):
        x = tt.ones(3, 3, device=device)
        with pytest.raises(tt.TensorError) as caught:
            OUT_OF_RANGE[name](x, tt.tensor([0, bad], device=device))
            x.cpu()
        # What comes before is the operator, which a GPU no longer knows, and what comes after says so.
        messages.append((type(caught.value), caught.value.args[0].partition(". An earlier")[0]))
        assert bool((x == 1).all())
    assert messages[0] == messages[1]


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize(
    "call", [tt.linalg.inv, tt.linalg.cholesky, lambda matrix: tt.linalg.solve(matrix, matrix)]
)
def test_a_singular_matrix_raises(call, batch):
    with pytest.raises(tt.linalg.LinAlgError, match=r"singular|positive-definite"):
        call(tt.ones(*batch, 3, 3, device=GPU))


def test_the_status_of_a_singular_matrix():
    matrices = tt.stack([tt.eye(3), tt.ones(3, 3)])
    on_both(lambda each: (tt.linalg.inv_ex(each).info, tt.linalg.cholesky_ex(each).info), matrices)


@pytest.mark.parametrize("seed", range(8))
def test_the_last_write_to_an_element_wins(seed):
    tt.manual_seed(seed)
    x, rows, columns = tt.zeros(3, 4, 5), tt.randint(-3, 3, (6, 1)), tt.randint(-2, 2, (7,))
    mask = tt.tensor([False, True, False, False])

    def assign(x, rows, columns, mask, values):
        x[rows, :, columns] = values[:6, :7, :4]
        x[1:, rows, columns] = values[:2, :6, :7]
        x[rows[:, 0], mask] = values[0, :6, :5]
        return x.scatter(2, columns.abs().expand(3, 2, 7), values)

    on_both(assign, x, rows, columns, mask, tt.randn(8, 8, 8))


@pytest.mark.parametrize("reduce", ["sum", "prod", "amax", "amin"])
@pytest.mark.parametrize("dtype", [tt.float32, tt.float16, tt.int8, tt.int64, tt.bool])
def test_reductions_at_repeated_indices(reduce, dtype):
    tt.manual_seed(0)
    x, values = (tt.randint(-2, 3, (size,)).to(dtype) for size in (6, 45))
    if dtype.is_floating_point:
        values[7] = math.nan
    on_both(lambda x, *rest: x.scatter_reduce(0, *rest, reduce), x, tt.randint(5, (45,)), values)


def test_complex_numbers_accumulate():
    values = tt.tensor([1j, 2 + 1j, 3])
    on_both(lambda x, index: x.index_add(0, index, x), values, tt.tensor([0, 0, 2]))


def test_a_copy_may_overlap_its_source():
    x = tt.arange(4, device=GPU)
    backend_of(GPU).assign(x[1:]._data, x[:-1]._data)
    assert x.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("divide", [tt.floor_divide, tt.remainder, tt.fmod])
def test_divisions_are_exact(divide):
    values = tt.tensor([1, 0.1, -0.1, 1e20, -7, 3, 0, math.inf, -math.inf, math.nan], dtype=tt.float64)
    on_both(divide, values[:, None], values)
    integers = tt.tensor([2**62 + 1, -(2**62) - 1, 7, -7, 2])
    on_both(divide, integers[:, None], integers)
    on_both(lambda x: divide(x.remainder_(2.5), 0.3), values)


def test_nan_is_the_greatest():
    x = tt.tensor([3, math.nan, 1, 2, -math.inf])
    on_both(lambda x: (x.topk(2), x.kthvalue(5), x.cummax(0), x.cummin(0), x.median()), x)
