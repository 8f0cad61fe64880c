import math

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import compare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DTYPES = ["qint8", "quint8", "qint32"]


def values(*shape, seed=0):
    return 5 * torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def with_ties(scale):
    return torch.cat([values(2400), (torch.arange(-300, 300) + 0.5) * scale]).view(3, -1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("scale", "zero_point"), [(0.1, 0), (0.037, 11), (1 / 3, 127), (1e-3, 1)])
def test_the_integers_are_those_of_pytorch(dtype, scale, zero_point):
    x, scales = with_ties(scale), torch.tensor([scale, scale, 2 * scale], dtype=torch.float64)
    compare(lambda lib, x: lib.quantize_per_tensor(x, scale, zero_point, getattr(lib, dtype)), x)
    points = torch.tensor([zero_point, 3, 0])
    compare(lambda lib, *given: lib.quantize_per_channel(*given, 0, getattr(lib, dtype)), x, scales, points)
    compare(lambda lib, *given: lib.quantize_per_channel(*given, 1, getattr(lib, dtype)), x.T, scales, points)


def test_floating_zero_points():
    given = values(3, 50), torch.tensor([0.1, 0.2, 0.3]), torch.tensor([0.5, 100.25, 7.0])
    compare(lambda lib, *given: lib.quantize_per_channel(*given, 0, lib.quint8), *given)


@pytest.mark.parametrize(
    "program",
    [
        lambda lib, q: q.permute(3, 0, 1, 2).reshape(6, -1)[1:, ::2].t().contiguous(),
        lambda lib, q: q.relu(),
        lambda lib, q: (q.max(), *q.max(1), *q.sort(stable=True)),
        lambda lib, q: (
            q > 1,
            q == q[:1],
            q[0, 0, 0, 0].item(),
            q.equal(q.clone()),
            q.q_scale(),
            q.q_zero_point(),
        ),
        lambda lib, q: lib.cat([q, lib.quantize_per_tensor(q.dequantize(), 0.3, 9, lib.quint8)], 1),
        lambda lib, q: lib.quantized_max_pool2d(q, [3, 2], [2, 2], [1, 0], [1, 1], True),
        lambda lib, q: lib.quantized_max_pool1d(q[0], [2]),
        lambda lib, q: lib._make_per_tensor_quantized_tensor(q.int_repr(), 0.25, 3),
        lambda lib, q: lib.empty_quantized([2, 3], q).copy_(q.dequantize()[0, 0, :2, :3].clone()),
        lambda lib, q: lib.quantized_batch_norm(
            q, *(lib.arange(1.0, 4) / n for n in (3, 7, 2, 1)), 1e-5, 0.07, 90
        ),
    ],
)
def test_operators(program):
    compare(
        lambda lib, x: program(lib, lib.quantize_per_tensor(x, 0.11, 120, lib.quint8)), values(2, 3, 5, 6)
    )


@pytest.mark.parametrize(
    ("name", "grid", "rest"),
    [
        ("fake_quantize_per_tensor_affine", (), (0.1, 3, -20, 30)),
        ("fake_quantize_per_channel_affine", ([0.1, 0.2, 0.3], [0, 5, -2]), (0, -20, 30)),
        ("_fake_quantize_learnable_per_tensor_affine", ([0.1], [3.2]), (-20, 30, 0.5)),
        (
            "_fake_quantize_learnable_per_channel_affine",
            ([0.1, 0.2, 0.3], [0.0, 5.0, -2.0]),
            (0, -20, 30, 0.5),
        ),
    ],
)
def test_fake_quantization_and_its_gradients(name, grid, rest):
    def program(lib, x, weights):
        learns = "learnable" in name
        parameters = [lib.tensor(each, requires_grad=learns) for each in grid]
        parameters = [each.int() if each.dtype is lib.int64 else each for each in parameters]
        result = getattr(lib, name)(x, *parameters, *rest)
        return result, *lib.autograd.grad(result, [x, *parameters] if learns else x, weights)

    compare(program, values(3, 100).requires_grad_(), values(3, 100, seed=1), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_choosing_parameters(seed):
    x = values(200, seed=seed) + 4 * seed
    for each, reduce_range in [
        (x, False),
        (x, True),
        (x.abs() + 1, False),
        (0 * x, False),
        (1e-5 * x, False),
    ]:
        found = tt._choose_qparams_per_tensor(ours(each), reduce_range)
        assert found == pytest.approx(torch._choose_qparams_per_tensor(each, reduce_range))
    compare(lambda lib, x: lib.choose_qparams_optimized(x, 150, 200, 0.16, 4), x)
    compare(lambda lib, x: lib._rowwise_prune(x.view(20, 10), x[:20] > 3, lib.int32), x)


@pytest.mark.skipif("fbgemm" not in torch.backends.quantized.supported_engines, reason="needs FBGEMM")
@pytest.mark.parametrize(("name", "gates"), [("lstm", 4), ("gru", 3), ("rnn_relu", 1), ("rnn_tanh", 1)])
def test_cells(name, gates):
    x, h, c = (values(3, width, seed=width) / 5 for width in (6, 4, 4))
    # Small integers, since some of FBGEMM's kernels saturate at 16 bits.
    weights = [values(4 * gates, width, seed=7).to(torch.int8) for width in (6, 4)]
    biases, points = values(2, 4 * gates) / 5, (2, -1)
    packed = [torch.fbgemm_pack_quantized_matrix(each) for each in weights]
    offsets = [(each.int() - point).sum(1).int() for each, point in zip(weights, points)]
    first, cell = (x, (h, c) if name == "lstm" else h, *weights, *biases), f"quantized_{name}_cell"
    expected = getattr(torch, cell)(*first, *packed, *offsets, 0.05, 0.03, *points)
    assert_same(getattr(tt, cell)(*ours(first), 0.05, 0.03, *points), expected)


def test_a_quantized_tensor_is_in_no_family():
    q = tt.quantize_per_tensor(tt.ones(2, 3), 0.5, 0, tt.qint8)
    assert isinstance(q, tt.Tensor2D) and isinstance(q[0], tt.Tensor1D) and q.to("cpu", tt.qint8) is q
    assert not isinstance(q, (tt.IntegralTensor, tt.FloatingTensor))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        *[
            (lambda x, s=s: tt.quantize_per_tensor(x, s, 0, tt.qint8), "positive")
            for s in (0, -1, math.nan, math.inf)
        ],
        (lambda x: tt.quantize_per_tensor(x, 1, 128, tt.qint8), "zero point 128"),
        (lambda x: tt.quantize_per_tensor(x, 1, 0, tt.int8), "qint8 or"),
        (lambda x: tt.quantize_per_channel(x, x - 1, x.long(), 0, tt.qint8), "positive"),
        (lambda x: tt.quantize_per_channel(x, x, -x.long(), 0, tt.quint8), "zero point -1"),
        (lambda x: tt.quantize_per_channel(x, x[:1], x.long(), 0, tt.quint8), "of the scales"),
        (lambda x: tt.fake_quantize_per_tensor_affine(x, 0.0, 0, 0, 9), "positive"),
        (lambda x: tt.fake_quantize_per_tensor_affine(x, 1.0, 10, 0, 9), "zero point 10"),
        (lambda x: tt.quantize_per_tensor(x, 1, 0, tt.qint8).to(tt.int8), "dequantize"),
        (lambda x: tt.quantize_per_tensor(x, 1, 0, tt.qint8) + 1, "dequantize"),
        (lambda x: x.to(tt.qint8), "needs a scale"),
        (lambda x: x.view(tt.qint32), "needs a scale"),
        (lambda x: tt.tensor([1], dtype=tt.quint8), "needs a scale"),
        (lambda x: x.int_repr(), "must be quantized"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(tt.TensorError, match=message):
        make(tt.ones(2))
