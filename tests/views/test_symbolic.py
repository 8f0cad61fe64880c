"""The shapes that the checker gets from views and indexing."""

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._ops.views.slicing import Repeated
from typedtensor._rules.symbolic import symbol
from typedtensor._rules.unknown import is_unknown, unknown_size
from typedtensor.nn import functional as F

B, T, D, H, N = map(symbol, "BTDHN")


def floats(*shape):
    return abstract_tensor(shape, tt.float32)


def longs(*shape):
    return abstract_tensor(shape, tt.int64)


def bools(*shape):
    return abstract_tensor(shape, tt.bool)


def described(result):
    """A shape with None for each unknown size, a list of them, or one followed by ... for any number."""
    if isinstance(result, tt.Tensor):
        return tuple(None if is_unknown(size) else size for size in result.shape)
    return [*map(described, result), *([...] if isinstance(result, Repeated) else [])]


def assigned(x, index, value):
    x[index] = value
    return x


# Each call takes a tensor of the shape (B, T, D).
SHAPES = [
    (lambda x: x.view(B, T, H, D // H), (B, T, H, D // H)),
    (lambda x: x.view(B, T, H, D // H).view(B, T, D), (B, T, D)),
    (lambda x: x.view(B, T, H, -1).transpose(1, 2).transpose(1, 2).flatten(2), (B, T, D)),
    (lambda x: x.view(B, -1), (B, T * D)),
    (lambda x: x.unflatten(-1, (H, -1)), (B, T, H, D // H)),
    (lambda x: x.view(tt.int16), (B, T, 2 * D)),
    (lambda x: floats(B, T, 3 * D).split(D, dim=2), [(B, T, D)] * 3),
    (lambda x: floats(B, T, 3 * D).chunk(3, -1), [(B, T, D)] * 3),
    (lambda x: floats(B, T, 3 * D).tensor_split(3, -1), [(B, T, D)] * 3),
    (lambda x: floats(B, D + H).split([D, H], 1), [(B, D), (B, H)]),
    (lambda x: x.chunk(2, -1), [(B, T, D // 2)] * 2),
    (lambda x: x.split([D // 2, D // 2], -1), [(B, T, D // 2)] * 2),
    (lambda x: x.split([D // 2, D - D // 2], -1), [(B, T, D // 2), (B, T, D - D // 2)]),
    (lambda x: tt.cat(x.chunk(2, -1)[::-1], -1), (B, T, D)),
    (lambda x: x.tensor_split([H], -1), [(B, T, H), (B, T, D - H)]),
    (lambda x: x.unbind(1), [(B, D), ...]),
    (lambda x: x.split(1), [(1, T, D), ...]),
    (lambda x: x.split(4, 1), [(B, None, D), ...]),
    (lambda x: floats(4 * D).split(4), [(4,), ...]),
    (lambda x: x.chunk(H, -1), [(B, T, D // H), ...]),
    (lambda x: floats(3, D).unbind(), [(D,)] * 3),
    (lambda x: floats(10**9, D).unbind(), [(D,), ...]),
    (lambda x: floats(10**9 + 1).split(2), [(None,), ...]),
    (lambda x: floats(10**9).chunk(10**6), [(1000,), ...]),
    (lambda x: floats(5).chunk(2), [(3,), (2,)]),
    (lambda x: x[:, -1], (B, D)),
    (lambda x: x[:, :N], (B, N, D)),
    (lambda x: x[:, -N:], (B, N, D)),
    (lambda x: x[:, :-1], (B, T - 1, D)),
    (lambda x: x[1:], (B - 1, T, D)),
    (lambda x: x[::2], ((B + 1) // 2, T, D)),
    (lambda x: x[..., None, N : N + H], (B, T, 1, H)),
    (lambda x: x[longs(N), longs(N)], (N, D)),
    (lambda x: x[longs(H, 1), :, longs(N)], (H, N, T)),
    (lambda x: x[:, [0, -1]], (B, 2, D)),
    (lambda x: x[bools(B, T)], (None, D)),
    (lambda x: x[longs()], (T, D)),
    (lambda x: assigned(x, (slice(None), 0), floats(B, D)), (B, T, D)),
    (lambda x: assigned(x, bools(B, T), floats(N, D)), (B, T, D)),
    (lambda x: assigned(x, longs(N), 0), (B, T, D)),
    (lambda x: tt.cat([x, floats(B, N, D)], 1), (B, T + N, D)),
    (lambda x: tt.stack([x, x], -1), (B, T, D, 2)),
    (lambda x: x.repeat(2, 1, H, 1), (2, B, H * T, D)),
    (lambda x: x.repeat_interleave(H // T, 1), (B, H, D)),
    (lambda x: x.repeat_interleave(longs(T), 1), (B, None, D)),
    (lambda x: x[:, :1].expand(-1, N, -1), (B, N, D)),
    (lambda x: F.pad(x, (1, 2, N, 0)), (B, T + N, D + 3)),
    (lambda x: F.pad(x, (1, -1)), (B, T, D)),
    (lambda x: F.pad(x, (H, H), "reflect"), (B, T, D + 2 * H)),
    (lambda x: x.unfold(1, 3, 1), (B, T - 2, D, 3)),
    (lambda x: x.unfold(1, N, N), (B, T // N, D, N)),
    (lambda x: floats(B, D, D).diagonal(1, 1, 2), (B, D - 1)),
    (lambda x: x.diagonal(), (D, None)),
    (lambda x: x.diag_embed(), (B, T, D, D)),
    (lambda x: x.tril().flip(1).roll(N, 1).rot90(), (T, B, D)),
    (lambda x: x.as_strided((N, H), (H, 1)), (N, H)),
    (lambda x: x.gather(2, longs(B, T, 1)), (B, T, 1)),
    (lambda x: x.take_along_dim(longs(B, 1, 1), 1), (B, 1, D)),
    (lambda x: x.index_select(1, longs(N)), (B, N, D)),
    (lambda x: x.index_add(1, longs(N), floats(B, N, D)), (B, T, D)),
    (lambda x: x.scatter_(2, longs(B, T, 1), 1.0), (B, T, D)),
    (lambda x: x.scatter_reduce(2, longs(B, T, N), floats(B, T, N), "mean"), (B, T, D)),
    (lambda x: x.masked_fill(bools(T, D), 0).masked_fill_(bools(D), 0), (B, T, D)),
    (lambda x: x.select_scatter(floats(B, D), 1, 0), (B, T, D)),
    (lambda x: x.nonzero(), (None, 3)),
    (lambda x: x.nonzero(as_tuple=True), [(None,)] * 3),
    (lambda x: F.embedding(longs(B, T), floats(N, D), 0, 1.0), (B, T, D)),
    (lambda x: F.embedding_bag(longs(B, T), floats(N, D), mode="max"), (B, D)),
    (lambda x: F.embedding_bag(longs(T), floats(N, D), longs(B)), (B, D)),
    (lambda x: F.one_hot(longs(B), N), (B, N)),
    (lambda x: F.one_hot(longs(B)), (B, None)),
]


@pytest.mark.parametrize(("call", "expected"), SHAPES)
def test_shape(call, expected):
    results = evaluate(lambda: described(call(floats(B, T, D))))
    assert results == [expected] * len(results)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.view(B, T, H),
        lambda x: x.split([D, H], -1),
        lambda x: x.expand(B, N, D),
        lambda x: x[0, 0, 0, 0],
        lambda x: x[bools(T)],
        lambda x: x[longs(N), longs(H)],
        lambda x: assigned(x, 0, floats(B, D)),
        lambda x: tt.cat([x, floats(B, N, H)], 1),
        lambda x: x.gather(1, longs(B, T)),
        lambda x: x.masked_fill(bools(B, T), 0),
        lambda x: x.index_add_(1, longs(N), x),
        lambda x: x.unfold(1, T + 1, 1),
    ],
)
def test_mismatch(call):
    with pytest.raises(tt.ShapeError):
        evaluate(lambda: call(floats(B, T, D)))


# Each call takes a tensor of three axes and a size, of which either or both are unknown.
TOLERANT = [
    lambda x, n: x.view(n, -1),
    lambda x, n: x.unflatten(1, (n, -1)),
    lambda x, n: x.expand(n, -1, -1, -1),
    lambda x, n: x[n, :n, n::n],
    lambda x, n: x[:, [n, n]],
    lambda x, n: x.narrow(1, n, n),
    lambda x, n: x.split(n, 1),
    lambda x, n: x.split([n, x.shape[1] - n], 1),
    lambda x, n: x.chunk(n, 1),
    lambda x, n: x.tensor_split(n),
    lambda x, n: x.tensor_split([n]),
    lambda x, n: x.hsplit(n),
    lambda x, n: x.unbind(),
    lambda x, n: tt.cat([x, x[:n]]),
    lambda x, n: x.repeat(n, 1, n),
    lambda x, n: x.repeat_interleave(n, 1),
    lambda x, n: x.unfold(1, n, n),
    lambda x, n: x.diagonal(n),
    lambda x, n: x.diag_embed(n),
    lambda x, n: x.triu(n).roll(n, 0).rot90(n),
    lambda x, n: F.pad(x, (n, n)),
    lambda x, n: F.pad(x, (n, 0), "circular"),
    lambda x, n: x.gather(1, longs(n, n, n)),
    lambda x, n: x.scatter(1, longs(n, n, n), x),
    lambda x, n: x.index_fill(1, longs(n), n),
    lambda x, n: tt.combinations(x[0, 0], n),
    lambda x, n: F.one_hot(longs(n), n),
]


@pytest.mark.parametrize("call", TOLERANT)
def test_what_is_unknown_is_no_error(call):
    def unknown_tensor():
        return floats(unknown_size(), unknown_size(), unknown_size())

    assert evaluate(lambda: call(unknown_tensor(), 2))
    assert evaluate(lambda: call(unknown_tensor(), unknown_size()))
    assert evaluate(lambda: call(floats(B, T, D), unknown_size()))
    assert evaluate(lambda: call(floats(4, 6, 8), unknown_size()))
