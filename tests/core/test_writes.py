"""In-place forms and `out=`."""

import numpy as np
import pytest

import typedtensor as tt


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x[1:].add_(x[:-1]),
        lambda x: x.sub_(x[0]),
        lambda x: x.add_(x.t()),
        lambda x: x[1:].copy_(x[:-1]),
        lambda x: x[1:].addcmul_(x[:-1], x[1:]),
        lambda x: tt.exp(x[1:], out=x[:-1]),
        lambda x: tt.cat([x], out=x),
        lambda x: x[:1].expand(3, 3).add_(1),
        lambda x: tt.exp(x.clone(), out=x[:1].expand(3, 3)),
        lambda x: x.add_(1j),
        lambda x: x.add_(tt.ones(2, 3, 3)),
        lambda x: x.add_(tt.ones(3, device="meta")),
        lambda x: tt.add(x, 1j, out=x),
        lambda x: tt.mm(x.double(), x.double(), out=x),
        lambda x: tt.exp(tt.ones(3, 3, requires_grad=True), out=x),
    ],
)
def test_a_refused_write_changes_nothing(write):
    x = tt.arange(9.0).view(3, 3).clone()
    for _ in range(2):
        with pytest.raises(tt.TensorError):
            write(x)
    assert x.flatten().tolist() == list(range(9))


def test_an_operand_may_be_the_target_or_lie_apart_from_it():
    x = tt.tensor([[1.0, 2.0], [3.0, 4.0]])
    x.add_(x[:])
    x[0].add_(x[1])
    x[:, 0].add_(x[:, 1])
    assert tt.neg(x, out=x) is x
    assert x.tolist() == [[-20, -12], [-14, -8]]


def test_out_is_cast_to_and_resized():
    out = tt.empty(0, dtype=tt.float64)
    assert tt.add(tt.ones(2, 1), 1, out=out) is out
    assert isinstance(out, tt.DoubleTensor2D)
    assert out.tolist() == [[2], [2]]


def test_a_read_only_array_is_not_written_to():
    array = np.ones(2)
    array.flags.writeable = False
    with pytest.raises(tt.ArgumentError, match="read-only"):
        tt.from_numpy(array).add_(1)
