"""Bounds, costs and failures of views and indexing."""

import tracemalloc

import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

WRITES = {
    "subscript": lambda x, i: x.__setitem__(i, 1.0),
    "index_put_": lambda x, i: x.index_put_((i,), tt.ones(2, 4), accumulate=True),
    "index_add_": lambda x, i: x.index_add_(0, i, tt.ones(2, 4)),
    "index_copy_": lambda x, i: x.index_copy_(0, i, tt.ones(2, 4)),
    "index_fill_": lambda x, i: x.index_fill_(0, i, 1),
    "scatter_": lambda x, i: x.scatter_(0, i[:, None], 1),
    "scatter_add_": lambda x, i: x.scatter_add_(0, i[:, None], tt.ones(2, 1)),
    "put_": lambda x, i: x.t().put_(i * 4, tt.ones(2)),
}
READS = {
    "subscript": lambda x, i: x[i],
    "inner subscript": lambda x, i: x.t().contiguous()[:, i],
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "index_select": lambda x, i: x.index_select(0, i),
    "take": lambda x, i: x.take(i * 4),
    "take_along_dim": lambda x, i: x.take_along_dim(i[:, None], 0),
    "embedding": lambda x, i: F.embedding(i, x),
    "one_hot": lambda x, i: F.one_hot(i, 3),
    "index_reduce": lambda x, i: x.index_reduce(0, i, tt.ones(2, 4), "amax"),
}


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", WRITES)
def test_a_write_in_place_does_not_copy_its_target(name):
    target, index = tt.zeros(250_000, 4), tt.tensor([1, 7])
    WRITES[name](tt.zeros(8, 4), index)
    assert peak_bytes(lambda: WRITES[name](target, index)) < 400_000
    assert target.sum().item() in (2, 8)


def test_masked_fill_in_place_does_not_copy_its_target():
    target, mask = tt.zeros(250_000, 4), tt.tensor([True, False, False, False])
    tt.zeros(8, 4).masked_fill_(mask, 1)
    assert peak_bytes(lambda: target.masked_fill_(mask, 1)) < 400_000
    assert target.sum(0).tolist() == [250_000, 0, 0, 0]


@pytest.mark.parametrize("name", WRITES)
@pytest.mark.parametrize("position", [3, -4])
def test_a_failed_write_changes_nothing(name, position):
    target = tt.zeros(3, 4)
    with pytest.raises(tt.AxisError, match="out of range"):
        WRITES[name](target, tt.tensor([0, position]))
    assert not target.any()


@pytest.mark.parametrize("name", WRITES)
def test_a_write_spoils_what_autograd_saved(name):
    factor = tt.ones(8, 4)
    product = (tt.ones(8, 4, requires_grad=True) * factor).sum()
    WRITES[name](factor, tt.tensor([1, 7]))
    with pytest.raises(tt.AutogradError, match="modified"):
        product.backward()


@pytest.mark.parametrize("name", READS)
@pytest.mark.parametrize("position", [3, -4])
def test_an_index_out_of_range_is_refused(name, position):
    with pytest.raises(tt.AxisError, match="out of range"):
        READS[name](tt.zeros(3, 4), tt.tensor([0, position]))


@pytest.mark.parametrize("name", ["gather", "index_select", "embedding", "one_hot", "index_reduce"])
def test_some_operators_take_no_negative_index(name):
    with pytest.raises(tt.AxisError, match="cannot be negative"):
        READS[name](tt.zeros(3, 4), tt.tensor([0, -1]))


@pytest.mark.parametrize(
    "window",
    [
        ((7,), (1,)),
        ((2,), (6,)),
        ((1,), (1,), 6),
        ((2,), (-1,), 3),
        ((1,), (1,), -1),
        ((3,), (2**62,)),
        ((2**62, 4), (0, 0)),
    ],
    ids=str,
)
def test_as_strided_stays_inside_the_storage(window):
    with pytest.raises(tt.TensorError):
        tt.zeros(6)[:2].as_strided(*window)


def test_as_strided_reaches_the_whole_storage():
    assert tt.arange(6)[2:3].as_strided((3,), (2,), 1).tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.repeat(2**31, 2**31),
        lambda x: x.repeat_interleave(tt.tensor([2**62, 2**62, 2**62])),
        lambda x: F.one_hot(tt.tensor([2**62])),
        lambda x: F.pad(x, (0, 2**60)),
        lambda x: x.diag(2**40),
        lambda x: tt.combinations(tt.zeros(200), 100),
    ],
)
def test_an_impossible_size_is_refused_at_once(call):
    with pytest.raises(tt.OutOfMemoryError):
        call(tt.zeros(3))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: x.as_strided_scatter(y, (2, 2), (1, 3), 1),
        lambda x, y: x.index_fill(0, tt.tensor([1, 1, -5]), y[0, 0]),
        lambda x, y: x.scatter_reduce(0, tt.tensor([0, 0, 1, 1]), y.flatten(), "prod"),
    ],
    ids=["as_strided_scatter", "index_fill", "product with zeros"],
)
def test_gradients_against_finite_differences(call):
    x = tt.tensor([0, 2, 3, 4, 5, 6], dtype=tt.float64, requires_grad=True)
    y = tt.tensor([[0, 2], [0, 3]], dtype=tt.float64, requires_grad=True)
    assert tt.autograd.gradcheck(call, (x, y))
    assert tt.autograd.gradgradcheck(call, (x, y))


def test_a_sparse_gradient_is_refused():
    with pytest.raises(tt.UnsupportedError, match="sparse"):
        tt.zeros(2, requires_grad=True).gather(0, tt.tensor([0]), sparse_grad=True)


def test_meta_tensors_are_cut_and_written():
    x = tt.zeros(100, 4, device="meta", requires_grad=True)
    pieces = x.unbind()
    y = x.clone()
    y[tt.tensor([1, 2]), 1:] = pieces[99][1:]
    y.index_fill_(0, tt.zeros(2, dtype=tt.int64, device="meta"), 1).sum().backward()
    assert (len(pieces), x.grad.shape, x.grad.device.type) == (100, (100, 4), "meta")
