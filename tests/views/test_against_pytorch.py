"""What the operator database's samples leave out: other sizes, edge cases, and operators without samples."""

import itertools
import random

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import assert_agree, floats


def method(name, *arguments, **options):
    return lambda _, input, *tensors: getattr(input, name)(*tensors, *arguments, **options)


@pytest.mark.parametrize("name", ["split", "chunk", "tensor_split", "hsplit", "unsafe_split", "unsafe_chunk"])
def test_pieces_of_every_size(name):
    for size, count in itertools.product(range(8), range(-1, 9)):
        assert_agree(method(name, count), floats(size))


@pytest.mark.parametrize("positions", [[], [2, 2], [4, 1], [-2, 9], [-9, 3]], ids=str)
def test_cuts_at_any_positions(positions):
    assert assert_agree(method("tensor_split", positions, 1), floats(2, 5))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_padding(mode):
    rng = random.Random(0)
    accepted = 0
    for _ in range(120):
        axes = rng.randint(1, 3)
        # PyTorch reads memory that it has not written if it wraps around more than a cut leaves.
        shape = [rng.randint(3, 5) + (mode == "circular") for _ in range(axes + rng.choice([0, 1, 1, 2, 2]))]
        pad = [rng.choice([-1, 0, 1, 1, 2, 2, 3]) for _ in range(2 * axes)]
        accepted += assert_agree(lambda lib, x, pad: lib.nn.functional.pad(x, pad, mode), floats(*shape), pad)
    assert accepted > 50


def test_constant_padding_that_cuts_everything():
    for pad in itertools.product(range(-4, 3), repeat=2):
        assert_agree(lambda lib, x, pad: lib.constant_pad_nd(x, pad, 2.0), floats(2, 3), pad)


def test_windows_and_diagonals_of_strided_tensors():
    for size, step in itertools.product(range(7), range(4)):
        assert_agree(lambda _, x, size, step: x.t()[1:].unfold(0, size, step), floats(3, 6), size, step)
    for offset in range(-5, 6):
        assert_agree(lambda _, x, offset: x[:, 1::2].diagonal(offset, 2, 0), floats(3, 4, 4), offset)
        assert_agree(method("diag_embed", offset, 2, 0), floats(2, 3))
        assert_agree(method("tril", offset * 2**40), floats(2, 3))


@pytest.mark.parametrize(
    "prepare",
    [lambda x: x, lambda x: x[1:].t(), lambda x: x[0].expand(3, 6), lambda x: x.flatten().unfold(0, 4, 1)],
    ids=["plain", "offset", "expanded", "overlapping"],
)
def test_as_strided_gradient(prepare):
    for window in [((3, 2), (1, 1)), ((2, 3), (0, 2)), ((2, 2), (6, 1), 1), ((0,), (1,)), ((), ())]:
        assert assert_agree(lambda _, x, window: prepare(x).as_strided(*window), floats(4, 6), window)


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("include_self", [True, False])
def test_scatter_reduce(reduce, include_self):
    def call(_, input, index, src):
        return input.clone().scatter_reduce_(1, index, src, reduce, include_self=include_self)

    index = torch.randint(4, (3, 6))
    assert assert_agree(call, floats(3, 5), index, floats(3, 6))
    assert assert_agree(call, torch.randint(-9, 9, (3, 5)), index, torch.randint(-9, 9, (4, 7)))
    special = torch.tensor([0.0, 1.5, float("nan"), float("inf"), -float("inf"), -2.0])
    assert assert_agree(call, special[torch.randint(6, (3, 5))], index, special[torch.randint(6, (3, 6))])


def test_large_accumulations():
    rows, columns = torch.randint(-9, 9, (40, 1)), torch.randint(-7, 7, (30,))
    for index in [(rows, columns), (rows, slice(None), columns), (slice(None), rows), (..., rows, columns)]:
        assert assert_agree(lambda _, x, index: x[index], floats(9, 10, 8), index)
    assert assert_agree(
        method("index_put", accumulate=True), floats(9, 7, 2), (rows, columns), floats(40, 30, 2)
    )
    assert assert_agree(lambda _, x, index: x.gather(1, index), floats(40, 5), torch.randint(5, (35, 60)))
    assert assert_agree(
        method("take"), floats(8, 9).detach().t().requires_grad_(), torch.randint(-72, 72, (2000,))
    )


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("padding_idx", [None, 2, -1])
@pytest.mark.parametrize("include_last_offset", [False, True])
def test_embedding_bag(mode, padding_idx, include_last_offset):
    def call(library, *tensors):
        options = {"mode": mode, "padding_idx": padding_idx, "include_last_offset": include_last_offset}
        return library.nn.functional.embedding_bag(*tensors, **options)

    assert assert_agree(call, torch.randint(5, (12,)), floats(5, 3), torch.tensor([0, 0, 1, 7, 7, 12]))
    assert assert_agree(call, torch.randint(5, (4, 3)), floats(5, 3))


def test_embedding_renorm():
    def call(library, weight, indices):
        return library.embedding_renorm_(weight, indices, 1.0, 2.0)

    assert assert_agree(call, torch.randn(6, 4), torch.tensor([[1, 1], [4, -1]]))


CALLS = {
    "flatten_dense": lambda lib, x: lib._utils._flatten_dense_tensors([x.t(), x[0, 0], x[1]]),
    "unflatten_dense": lambda lib, x: lib._utils._unflatten_dense_tensors(x.flatten(), [x[:2].t(), x[0, 0]]),
    "slice_inverse": lambda lib, x: (y := x.detach())[:, 1:3].slice_inverse(y, 1, 1, 3),
    "copies": lambda lib, x: (lib.select_copy(x, 1, 2), lib.slice_copy(x, 1, 1), *lib.split_copy(x, 2)),
    "embedding": lambda lib, x: lib.embedding(x, lib.tensor([2, 0, 2]), 0, True),
    "adjoint": lambda lib, x: (x.adjoint(), x.swapaxes(0, 1), x.H),
    "in-place views": lambda lib, x: (
        x.clone().t_().unsqueeze_(0).swapaxes_(0, 2).squeeze_().as_strided_((2,), (3,))
    ),
    "repeated counts": lambda lib, x: lib.repeat_interleave(lib.tensor([2, 0, 1], dtype=lib.int32)),
    "repeat by tensor": lambda lib, x: x.repeat_interleave(lib.tensor([2, 0, 1]), 0, output_size=3),
    "repeat of a scalar": lambda lib, x: (x[0, 0].repeat(2, 1), x[0, 0].repeat(()), x[:0].repeat(2, 2)),
    "combinations": lambda lib, x: [
        lib.combinations(x[0], r, again) for r in (1, 3, 5) for again in (False, True)
    ],
    "written piece": lambda lib, x: (y := x.clone()).narrow(1, 1, 2).diagonal().mul_(3).sum() + y,
    "narrow by tensor": lambda lib, x: x.narrow(1, lib.tensor(-3), 2),
    "scatter a product": lambda lib, x: x.detach().scatter(
        0, lib.tensor([[1, 1], [1, 0]]), 3, reduce="multiply"
    ),
    "view as another dtype": lambda lib, x: [x.view(each) for each in (lib.int64, lib.int16, lib.complex128)],
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_without_samples(name):
    assert assert_agree(CALLS[name], floats(3, 4))


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, torch.complex32, torch.uint16, torch.bool], ids=str
)
def test_moving_elements_of_any_dtype(dtype):
    def moves(library, x):
        index = library.tensor([[2, 0], [1, 1]])
        y = x.clone()
        y[index[0]] = x[1]
        y[1, 1] = 1
        padded = library.nn.functional.pad(x, (1, -1), value=1)
        filled = x.masked_fill(library.tensor([True, False, True]), 1)
        moved = x[index], x.gather(1, index), x.flip(0), x.roll(1), x.repeat(1, 2), x.triu(), x.diag_embed()
        return y, padded, filled, *moved, library.cat([x, x]), library.block_diag(x, x)

    source = torch.randint(2 if dtype is torch.bool else 100, (3, 3)).float()
    assert_same(moves(tt, ours(source.to(dtype))), [each.to(dtype) for each in moves(torch, source)])


def test_a_half_table_accumulates_its_gradient_in_single_precision():
    weight = tt.zeros(2, 1, dtype=tt.bfloat16, requires_grad=True)
    tt.nn.functional.embedding(tt.zeros(1000, dtype=tt.int64), weight).sum().backward()
    assert weight.grad.tolist() == [[1000], [0]]


def assigned(x, index, value):
    x[index] = value
    return x


OVERLAPPING_WRITES = {
    "dense value": lambda x, i: assigned(x, i, x[:3]),
    "value with gaps": lambda x, i: assigned(x, i, x[::2]),
    "one element": lambda x, i: assigned(x, i, x[0]),
    "index": lambda x, i: assigned(x, x[:2], 0),
    "mask": lambda x, i: assigned(mask := x > 2, mask, False),
    "masked_fill_": lambda x, i: (mask := x > 2).masked_fill_(mask, False),
    "index_add_": lambda x, i: x.index_add_(0, i, x[:3]),
    "index_add_ with gaps": lambda x, i: x.index_add_(0, i, x[::2]),
    "scatter_": lambda x, i: x.scatter_(0, i, x[:3]),
    "put_": lambda x, i: x.put_(i, x[:3]),
}


@pytest.mark.parametrize("name", OVERLAPPING_WRITES)
def test_writes_that_read_their_own_target(name):
    assert_agree(lambda lib: OVERLAPPING_WRITES[name](lib.arange(6), lib.tensor([1, 3, 5])))
