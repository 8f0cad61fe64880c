"""The paths that large tensors take, on small ones. `python -m tests.opinfo --tiled` tries them all."""

import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

from ..tiling import tiny_tiles

INDEX = tt.tensor([[0, 2, 2, 1, 5], [3, 3, 0, 4, 2]])
# Double precision also compares second derivatives, which cancel.
ROUNDINGS = {tt.float16: 4, tt.float32: 64, tt.float64: 4096}
CALLS = {
    "pointwise": (lambda x, y: tt.addcmul(x, x, y), (5, 6, 7), (6, 1)),
    "sum": (lambda x: x.sum((0, 2)), (5, 6, 7)),
    "nanmean": (lambda x: x.nanmean(1, True), (5, 6, 7)),
    "var": (lambda x: x.var(0) + x.std(), (9, 6)),
    "norm": (lambda x: x.norm(2, 0) + x.norm(-3) + x.norm(float("inf")), (9, 6)),
    "logsumexp": (lambda x: x.logsumexp((0, 1)), (5, 6, 7)),
    "scans": (lambda x: x.cumsum(0) + x.cumprod(1) + x.logcumsumexp(1), (9, 11)),
    "picks": (
        lambda x: x.sort(0)[0][:2] + x.topk(2, 0)[0] + x.median(0)[0] + x.flatten()[x.argmax()],
        (9, 6),
    ),
    "softmax": (lambda x: x.softmax(0) + x.log_softmax(1), (9, 6)),
    "layer_norm": (lambda x, w: F.layer_norm(x, (6,), w, w), (9, 6), (6,)),
    "matmul": (tt.matmul, (3, 1, 4, 9), (2, 9, 5)),
    "mv": (tt.mv, (9, 11), (11,)),
    "einsum": (lambda *x: tt.einsum("ir,jr,kr->kij", *x), (3, 7), (4, 7), (5, 7)),
    "bilinear": (F.bilinear, (7, 3), (7, 4), (2, 3, 4)),
    "cdist": (lambda x, y: tt.cdist(x, y, 3), (2, 5, 3), (4, 3)),
    "pairwise_distance": (F.pairwise_distance, (5, 1, 3), (4, 3)),
    "index_add": (lambda x, y: x.index_add(1, INDEX.flatten(), y), (3, 6, 2), (3, 10, 2)),
    "bag sums": (lambda w, f: F.embedding_bag(INDEX, w, mode="sum", per_sample_weights=f), (6, 4), (2, 5)),
    "bag maxima": (lambda w: F.embedding_bag(INDEX, w, mode="max", padding_idx=2), (6, 4)),
    "interpolate": (lambda x: F.interpolate(x, (11, 4), mode="bicubic"), (1, 2, 5, 9)),
    "adaptive pools": (lambda x: F.adaptive_avg_pool2d(x, 4) + F.adaptive_max_pool2d(x, 4), (2, 9, 7)),
    "grid_sample": (lambda x, g: F.grid_sample(x, g, align_corners=True), (2, 2, 4, 5), (2, 3, 2, 2)),
    "learned mask": (
        lambda q, k, m: F.scaled_dot_product_attention(q, k, k, m, is_causal=True),
        (2, 6, 3),
        (7, 3),
        (6, 7),
    ),
    "ctc": (lambda x: F.ctc_loss(x.log_softmax(2), INDEX, [12, 9], [5, 3]), (12, 2, 6)),
}


def outcomes(call, leaves, is_twice_differentiable):
    result = call(*leaves)
    seed = tt.arange(result.numel()).view(result.shape).cos().to(result.dtype)
    found = [result, *tt.autograd.grad(result, leaves, seed, retain_graph=True)]
    if is_twice_differentiable:
        slopes = tt.autograd.grad(result.sin().sum(), leaves, create_graph=True)
        found += tt.autograd.grad(sum(each.square().sum() for each in slopes), leaves)
    return found


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [tt.float64, tt.float32, tt.float16])
def test_tiles_change_no_result_or_gradient(name, dtype):
    call, *shapes = CALLS[name]
    if dtype is tt.float16 and name == "cdist":
        dtype = tt.float32
    leaves = [
        tt.rand(shape[::-1]).to(dtype).permute(*range(len(shape))[::-1]).requires_grad_() for shape in shapes
    ]
    twice = dtype is tt.float64 and name != "ctc"
    whole = outcomes(call, leaves, twice)
    with tiny_tiles():
        tiled = outcomes(call, leaves, twice)
    for actual, expected in zip(tiled, whole, strict=True):
        room = ROUNDINGS[dtype] * tt.finfo(dtype).eps * expected.abs().max().item()
        tt.testing.assert_close(actual, expected, rtol=0, atol=room)


@pytest.mark.usefixtures("tiny_tiles")
def test_a_tiled_result_keeps_the_memory_order():
    images = tt.rand(2, 3, 4, 5).half().contiguous(memory_format=tt.channels_last)
    assert (images * 2).stride() == images.stride()


@pytest.mark.usefixtures("tiny_tiles")
def test_the_gradient_of_attention_in_pieces_drops_what_the_result_did():
    def attend(x):
        tt.manual_seed(1)
        return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5, is_causal=True)

    assert tt.autograd.gradcheck(attend, tt.rand(2, 4, 2, dtype=tt.float64, requires_grad=True))


@pytest.mark.usefixtures("tiny_tiles")
def test_each_piece_of_attention_drops_other_weights():
    weights = F.scaled_dot_product_attention(tt.zeros(40, 1), tt.zeros(32, 1), tt.eye(32), dropout_p=0.25)
    assert len(weights.unique(dim=0)) == 40
    assert weights.unique().tolist() == pytest.approx([0, 1 / 24])
    assert (weights == 0).float().mean() == pytest.approx(0.25, abs=0.05)


def test_long_rows_are_made_unique_by_all_their_columns():
    rows = tt.zeros(6, 300)
    rows[:, 0], rows[:, 150], rows[:, 299] = tt.tensor(
        [[1, 0, 1, 0, 1, 1], [2, 2, 1, 2, 2, 2], [5, 1, 9, 0, 4, 5]]
    )
    assert rows.unique(dim=0).tolist() == sorted(map(list, {tuple(row) for row in rows.tolist()}))
