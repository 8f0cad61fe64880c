"""The fused kernels give what the plain formulas give."""

import math

import pytest

import typedtensor as tt
from typedtensor._backends.cuda import fused
from typedtensor.nn import functional as F

from .devices import GPU

DTYPES = [tt.float32, tt.float64]
# Around one warp, several warps, and more than a block takes at four elements a thread.
WIDTHS = [1, 31, 33, 129, 700, 2500]


def assert_fused(machine, call, inputs, kernels):
    """Compares the value and gradients with the CPU's in double precision."""
    tolerance = {tt.float16: 2e-3, tt.float32: 2e-5, tt.float64: 1e-12}[inputs[0].dtype]
    results = []
    for device, dtype in ((GPU, inputs[0].dtype), ("cpu", tt.float64)):
        leaves = [each.detach().to(device, dtype).requires_grad_() for each in inputs]
        value = call(*leaves)
        weights = tt.randn(value.shape, generator=tt.Generator()).to(inputs[0].dtype).to(device, dtype)
        results.append([value.detach(), *tt.autograd.grad(value, leaves, weights)])
    for actual, expected in zip(*results):
        scale = max(float(expected.nan_to_num(0, 0, 0).abs().max()), 1)
        actual = actual.cpu().double()
        tt.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    assert machine is None or machine.launches == kernels


def draw(*shape, dtype):
    return tt.randn(shape, generator=tt.Generator().manual_seed(len(shape)), dtype=dtype)


@pytest.mark.parametrize("function", [tt.softmax, tt.log_softmax])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", WIDTHS)
def test_softmax(width, dtype, function, machine):
    x = draw(3, width, dtype=dtype) * 5 + 200
    assert_fused(machine, lambda x: function(x, -1), [x], ["softmax", "softmax_gradient"])


@pytest.mark.parametrize("function", [tt.softmax, tt.log_softmax])
@pytest.mark.parametrize("place", [0, 150])
def test_softmax_of_values_that_are_not_finite(function, place, machine):
    x = draw(5, 200, dtype=tt.float32)
    x[:4, place] = tt.tensor([math.nan, math.inf, -math.inf, -3e38])
    x[4] = -math.inf
    assert_fused(machine, lambda x: function(x, -1), [x], ["softmax", "softmax_gradient"])


def test_softmax_of_a_strided_half(machine):
    x = draw(9, 4, dtype=tt.float16)
    assert_fused(machine, lambda x: x.T.softmax(1), [x], ["softmax", "softmax_gradient"])


def test_softmax_along_an_earlier_axis_is_left_to_the_formula(machine):
    assert_fused(machine, lambda x: x.softmax(0), [draw(3, 4, dtype=tt.float32)], [])


NORMS = {
    "affine": (2, lambda x, weight, bias: F.layer_norm(x, x.shape[1:], weight, bias)),
    "bare": (0, lambda x: F.layer_norm(x, x.shape[1:], eps=0.01)),
    "bias alone": (1, lambda x, bias: F.layer_norm(x, x.shape[1:], None, bias)),
    "rms": (1, lambda x, weight: F.rms_norm(x, x.shape[1:], weight, 1e-5)),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", WIDTHS[1:])
def test_layer_norm(width, dtype, name, machine):
    count, call = NORMS[name]
    inputs = [draw(width, 3, dtype=dtype).T + 10, *draw(2, 1, width, dtype=dtype)[:count, 0]]
    assert_fused(machine, call, inputs, ["layer_norm", "layer_norm_gradient"])


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_gelu(dtype, approximate, machine, monkeypatch):
    # With so few blocks, each thread takes several elements.
    monkeypatch.setattr(fused, "_MOST_ELEMENT_BLOCKS", 2)
    x = tt.cat([tt.linspace(-12, 12, 1501), tt.tensor([0, -1e4, 1e4, math.nan])]).to(dtype)
    assert_fused(machine, lambda x: F.gelu(x, approximate=approximate), [x], ["gelu", "gelu_gradient"])


def test_second_derivatives_pass_the_kernels_by():
    def curvature(x):
        y = F.gelu(F.layer_norm(x, (5,))).softmax(1).square().sum()
        return tt.autograd.grad(y, x, create_graph=True)[0]

    assert_fused(None, curvature, [draw(3, 5, dtype=tt.float64)], None)


@pytest.mark.parametrize("dtype", [*DTYPES, tt.complex64, tt.bfloat16])
@pytest.mark.parametrize(
    "options",
    [{}, {"amsgrad": True, "betas": (0.5, 0.6)}, {"weight_decay": 0.1, "maximize": True}],
    ids=["plain", "amsgrad", "decay"],
)
@pytest.mark.parametrize("kind", [tt.optim.Adam, tt.optim.AdamW])
def test_adam(kind, options, dtype, machine):
    results = []
    for device in (GPU, "cpu"):
        weights = draw(20, 15, dtype=dtype).to(device).requires_grad_()
        optimizer = kind([weights], lr=0.1, **options)
        for gradient in draw(4, 15, 20, dtype=dtype).to(device):
            weights.grad = gradient.T
            optimizer.step()
        results.append([weights.detach().cpu(), *(each.cpu() for each in optimizer.state[weights].values())])
    tt.testing.assert_close(*results)
    assert machine is None or machine.launches == ["adam_step"] * 4


def test_empty_tensors_launch_nothing(machine):
    for shape in ((0, 3), (3, 0)):
        x = tt.ones(shape, device=GPU, requires_grad=True)
        F.gelu(F.layer_norm(x, shape[1:])).softmax(1).sum().backward()
        tt.optim.Adam([x]).step()
        assert x.grad.shape == shape
    assert machine is None or not machine.launches
