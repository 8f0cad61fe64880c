"""The kernels' own source gives what the CPU does. Without a GPU, it is compiled for the host."""

import math

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.nn import functional as F

from .devices import GPU
from .every_node import formulas_of_every_node

DTYPES = [tt.float32, tt.float64]
# Around one warp, several warps, and more than a block takes at four elements a thread.
WIDTHS = [1, 31, 33, 129, 700, 2500]


@pytest.fixture(autouse=True)
def real_source(machine):
    if machine:
        machine.compiles = True


@pytest.mark.parametrize("call", formulas_of_every_node())
def test_every_kind_of_node(call):
    actual, expected = ({name: each.cpu() for name, each in call(device).items()} for device in (GPU, "cpu"))
    tt.testing.assert_close(actual, expected, equal_nan=True)


def test_subnormal_numbers_are_not_flushed():
    tiny = tt.tensor([1e-40], device=GPU)
    assert (tiny * 2).item() == (tiny.cpu() * 2).item() > 0 and tiny.double().item() > 0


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
    assert machine is None or len(machine.formulas) == kernels


def draw(*shape, dtype):
    return tt.randn(shape, generator=tt.Generator().manual_seed(len(shape)), dtype=dtype)


@pytest.mark.parametrize("function", [tt.softmax, tt.log_softmax])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", WIDTHS)
def test_softmax(width, dtype, function, machine):
    x = draw(3, width, dtype=dtype) * 5 + 200
    assert_fused(machine, lambda x: function(x, -1), [x], 2)


@pytest.mark.parametrize("function", [tt.softmax, tt.log_softmax])
@pytest.mark.parametrize("place", [0, 150])
def test_softmax_of_values_that_are_not_finite(function, place, machine):
    x = draw(5, 200, dtype=tt.float32)
    x[:4, place] = tt.tensor([math.nan, math.inf, -math.inf, -3e38])
    x[4] = -math.inf
    assert_fused(machine, lambda x: function(x, -1), [x], 2)


def test_softmax_of_a_strided_half(machine):
    x = draw(9, 4, dtype=tt.float16)
    assert_fused(machine, lambda x: x.T.softmax(1), [x], 2)


def test_softmax_along_an_earlier_axis(machine):
    assert_fused(machine, lambda x: x.softmax(0), [draw(3, 4, dtype=tt.float32)], 2)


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
    assert_fused(machine, call, inputs, 2 + bool(count))


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_gelu(dtype, approximate, machine):
    x = tt.cat([tt.linspace(-12, 12, 1501), tt.tensor([0, -1e4, 1e4, math.nan])]).to(dtype)
    assert_fused(machine, lambda x: F.gelu(x, approximate=approximate), [x], 2)


def test_second_derivatives():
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
    assert machine is None or dtype.is_complex or len(machine.formulas) == 4


def test_a_training_step(machine):
    def gradients(device):
        tt.manual_seed(0)
        layers = [nn.Embedding(9, 4), nn.Conv2d(2, 3, 3, padding=1), nn.BatchNorm2d(3), nn.MaxPool2d(2)]
        model = nn.Sequential(*layers, nn.Flatten(2)).to(device)
        x = model(tt.randint(9, (3, 2, 6)).to(device))
        x = F.scaled_dot_product_attention(x, x, x, is_causal=True)
        F.cross_entropy(x, tt.randint(-1, 3, (3, 6)).to(device), ignore_index=-1).backward()
        return [each.cpu() for each in (*(each.grad for each in model.parameters()), *model.buffers())]

    tt.testing.assert_close(gradients(GPU), gradients("cpu"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "read", [tt.Tensor.cpu, repr, lambda x: tt.cuda.synchronize(GPU), tt.Tensor.__dlpack__]
)
@pytest.mark.parametrize("call", [lambda x, bad: x[bad], F.cross_entropy, lambda x, bad: F.embedding(bad, x)])
def test_an_index_out_of_range_raises_at_the_next_read(call, read):
    x = tt.ones(2, 3, device=GPU)
    result = call(x, tt.tensor([1, 7], device=GPU))
    with pytest.raises(IndexError, match=r"7 is out of range.*CUDA_LAUNCH_BLOCKING"):
        read(result)
    assert x.sum().item() == 6


@pytest.mark.parametrize("accumulate", [False, True])
def test_a_write_at_an_index_out_of_range_changes_nothing(accumulate):
    x = tt.arange(3.0, device=GPU)
    x.index_put_((tt.tensor([1, 7], device=GPU),), tt.full((2,), 9.0, device=GPU), accumulate)
    with pytest.raises(IndexError, match="7 is out of range"):
        x.tolist()
    assert x.tolist() == [0, 1, 2]


def test_empty_tensors_launch_nothing(machine):
    for shape in ((0, 3), (3, 0)):
        x = tt.ones(shape, device=GPU, requires_grad=True)
        F.gelu(F.layer_norm(x, shape[1:])).softmax(1).sum().backward()
        tt.optim.Adam([x]).step()
        assert x.grad.shape == shape
    assert machine is None or not any(formula.inputs for formula in machine.formulas)
