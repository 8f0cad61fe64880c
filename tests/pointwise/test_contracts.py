"""What pointwise operators, activations and losses promise beyond matching PyTorch's values."""

import math
import warnings

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.suspicion import listen
from typedtensor._rules.symbolic import symbol
from typedtensor.nn import functional as F

B, C, T = map(symbol, "BCT")


def integers(*values, dtype=tt.int64):
    return tt.tensor(values, dtype=dtype)


def ctc(targets, frames, counts):
    return F.ctc_loss(tt.zeros(4, 1, 3), integers(targets), [frames], [counts])


REFUSED = {
    "divided by zero": [
        lambda: integers(1) // 0,
        lambda: 1 % integers(2, 0),
        lambda: integers(1).fmod(0),
        lambda: integers(1).div(0, rounding_mode="trunc"),
    ],
    "negative integer power": [lambda: integers(2) ** -1],
    "does not fit": [
        lambda: integers(1, dtype=tt.uint8).clamp(max=300),
        lambda: integers(1, dtype=tt.int8) ** 256,
        lambda: tt.where(integers(1) > 0, integers(1, dtype=tt.uint8), 300),
        lambda: tt.addcmul(*[integers(1, dtype=tt.int8)] * 3, value=300),
    ],
    "out of range for 3 classes": [
        lambda: F.cross_entropy(tt.zeros(1, 3), integers(3)),
        lambda: F.nll_loss(tt.zeros(1, 3), integers(-1)),
        lambda: F.multi_margin_loss(tt.zeros(1, 3), integers(-100)),
        lambda: F.multilabel_margin_loss(tt.zeros(3), integers(0, 3, -1)),
        lambda: ctc([1, 3], 4, 2),
    ],
    "lengths must be from 0": [lambda: ctc([1, 2], 5, 2), lambda: ctc([1, 2], 4, 3), lambda: ctc([1], -1, 1)],
    "from 0 to 1": [lambda: F.binary_cross_entropy(tt.tensor([math.nan]), tt.ones(1))],
    "reduction must be": [lambda: F.mse_loss(tt.ones(1), tt.ones(1), reduction="batchmean")],
    "cannot be halved": [lambda: F.glu(tt.ones(3))],
    "not implemented": [lambda: tt.igamma(tt.ones((), requires_grad=True), tt.ones(())).backward()],
    "no gradient": [lambda: F.nll_loss(tt.ones(1, 1), integers(0), tt.ones(1, requires_grad=True))],
}


@pytest.mark.parametrize(("message", "call"), [(key, call) for key in REFUSED for call in REFUSED[key]])
def test_refusals(message, call):
    with pytest.raises(tt.TensorError, match=message):
        call()


def test_failed_in_place_operators_change_nothing():
    first, second = tt.ones(2), integers(4, 6)
    with pytest.raises(tt.ArgumentError):
        second //= integers(2, 0)
    with pytest.raises(tt.DTypeError):
        tt._foreach_add_([first, second], 0.5)
    with pytest.raises(ZeroDivisionError):
        second.apply_(lambda value: 1 // (value - 6))
    assert (first.tolist(), second.tolist()) == ([1, 1], [4, 6])


def test_python_functions_of_elements():
    x = tt.tensor([[1.0, 2], [3, 4]])
    assert x.apply_(lambda a: a * a).tolist() == [[1, 4], [9, 16]]
    assert x.map_(tt.tensor([1.0, 2]), lambda a, b: a - b).tolist() == [[0, 2], [8, 14]]
    assert x.map2_(x, tt.tensor(3.0), lambda a, b, c: a + b * c).tolist() == [[0, 8], [32, 56]]


def test_methods_that_pytorch_lacks():
    x = tt.tensor(0.7, dtype=tt.float64)
    sigmoid = 1 / (1 + math.exp(-0.7))
    actual = [x.cot(), x.sec(), x.csc(), x.swish(), x.log_sigmoid(), x.squared_difference(2)]
    expected = [
        1 / math.tan(0.7),
        1 / math.cos(0.7),
        1 / math.sin(0.7),
        0.7 * sigmoid,
        math.log(sigmoid),
        1.69,
    ]
    assert [each.item() for each in actual] == pytest.approx(expected)


BESSEL = """bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_k0 modified_bessel_k1
scaled_modified_bessel_k0 scaled_modified_bessel_k1"""


@pytest.mark.parametrize("name", BESSEL.split())
def test_bessel_gradients(name):
    points = tt.tensor([0.4, 1.7, 6.0], dtype=tt.float64, requires_grad=True)
    assert tt.autograd.gradcheck(getattr(tt.special, name), (points,))


def test_a_loss_can_be_scaled_in_place():
    logits = tt.zeros(1, 2, requires_grad=True)
    loss = F.cross_entropy(logits, integers(0))
    loss /= 4
    loss.backward()
    assert logits.grad.tolist() == [[-0.125, 0.125]]


def test_a_masked_gradient_drops_nan():
    x = tt.tensor([-1.0, 1], requires_grad=True)
    (x.relu() + x.clamp(min=0) + x.where(x > 0, 0)).backward(tt.tensor([math.nan, 1]))
    assert x.grad.tolist() == [0, 3]


def test_gumbel_softmax_samples_the_categories():
    tt.manual_seed(0)
    logits = tt.tensor([0.1, 0.6, 0.3]).log().requires_grad_()
    samples = F.gumbel_softmax(logits.expand(20_000, 3), hard=True)
    assert ((samples == 0) | (samples == 1)).all()
    assert samples.mean(0).tolist() == pytest.approx([0.1, 0.6, 0.3], abs=0.015)
    samples[:, 0].mean().backward()
    assert logits.grad[0] > 0 > logits.grad[1]


def test_rrelu_draws_its_slopes_in_training():
    tt.manual_seed(0)
    x = tt.full((20_000,), -1.0, requires_grad=True)
    result = F.rrelu(x, 0.2, 0.6, training=True)
    result.sum().backward()
    assert tt.equal(x.grad, -result)
    assert [x.grad.min().item(), x.grad.mean().item(), x.grad.max().item()] == pytest.approx(
        [0.2, 0.4, 0.6], abs=0.005
    )


@pytest.mark.parametrize(
    "loss", [F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss, F.poisson_nll_loss, F.kl_div]
)
def test_broadcasting_a_target_is_suspect(loss):
    with pytest.warns(UserWarning, match=r"\[3, 1\] and \[3\] become \[3, 3\]") as caught:
        loss(tt.ones(3, 1), tt.ones(3))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"), listen() as noted:
        loss(tt.ones(3), tt.ones(3))
        assert not noted
        evaluate(lambda: loss(floats(B, 1), floats(B)))
    assert noted[0].kind == "broadcast" and "the target" in noted[0].message


def floats(*shape):
    return abstract_tensor(shape, tt.float32)


def longs(*shape):
    return abstract_tensor(shape, tt.int64)


NONE = {"reduction": "none"}
SYMBOLIC = [
    (lambda: F.glu(floats(B, 2 * C)), (B, C)),
    (lambda: F.glu(floats(B, C)), (B, C // 2)),
    (lambda: F.prelu(floats(B, C, T), floats(C)), (B, C, T)),
    (lambda: F.rrelu(floats(B), training=True), (B,)),
    (lambda: F.gumbel_softmax(floats(B, C), hard=True), (B, C)),
    (lambda: floats(B).mvlgamma(3), (B,)),
    (lambda: F.cross_entropy(floats(B, C, T), longs(B, T), **NONE), (B, T)),
    (lambda: F.cross_entropy(floats(B, C), longs(B), floats(C), label_smoothing=0.1), ()),
    (lambda: F.cross_entropy(floats(B, C), floats(B, C), label_smoothing=0.1, **NONE), (B,)),
    (lambda: F.linear_cross_entropy(floats(B, T), floats(C, T), longs(B), **NONE), (B,)),
    (lambda: F.nll_loss(floats(B, C), longs(B)), ()),
    (lambda: F.kl_div(floats(B, C), floats(B, C), reduction="batchmean"), ()),
    (lambda: F.gaussian_nll_loss(floats(B, C), floats(B, C), floats(B, 1), **NONE), (B, C)),
    (lambda: F.multi_margin_loss(floats(B, C), longs(B), **NONE), (B,)),
    (lambda: F.multilabel_margin_loss(floats(B, C), longs(B, C), **NONE), (B,)),
    (lambda: F.triplet_margin_loss(floats(B, C), floats(B, C), floats(B, C), **NONE), (B,)),
    (lambda: F.ctc_loss(floats(T, B, C), longs(B, 5), longs(B), longs(B), **NONE), (B,)),
    (lambda: F.ctc_loss(floats(T, 2, C), longs(2, 5), [T, T], [5, 4]), ()),
]


@pytest.mark.parametrize(("call", "shape"), SYMBOLIC)
def test_symbolic_shapes(call, shape):
    assert {tuple(result.shape) for result in evaluate(call)} == {shape}


def test_symbolic_mismatch_of_batch_sizes():
    with pytest.raises(tt.ShapeError, match="of target"):
        evaluate(lambda: F.cross_entropy(floats(B, C), longs(T)))
