"""Activations against PyTorch: at their corners, at extremes, and on tensors of several blocks."""

from math import inf, nan

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import assert_same_gradients, assert_same_values, named, randn

PLAIN = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu relu6 rrelu
selu sigmoid silu softplus softshrink softsign tanh tanhshrink"""
ACTIVATIONS = {name: named(f"nn.functional.{name}") for name in PLAIN.split()} | {
    "tanh gelu": named("nn.functional.gelu", approximate="tanh"),
    "steep softplus": named("nn.functional.softplus", 3, 2),
    "negative celu": named("nn.functional.celu", -20.0),
    "threshold": named("nn.functional.threshold", 0.5, -2),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_corners_and_extremes(name):
    corners = torch.tensor([0, 0.5, -0.5, 1, -1, 3, -3, 6, 20, 1e-9, -1e-9, 90, -90, 800, -800.0])
    for dtype in (torch.float32, torch.float64):
        for tensor in (corners, corners[1], corners[:0]):
            assert_same_gradients(ACTIVATIONS[name], tensor.to(dtype))
    assert_same_values(ACTIVATIONS[name], torch.tensor([nan, inf, -inf, 1e30, -1e30], dtype=torch.float64))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_large_permuted_input(name):
    assert_same_gradients(ACTIVATIONS[name], 3 * randn(7, 60, 100, dtype=torch.float32).permute(2, 0, 1))


def test_single_precision_approximations_are_within_rounding():
    wide = torch.logspace(-30, 38, 500)
    points = torch.cat([torch.linspace(-10, 10, 200_000), wide, -wide])
    mine, exact, eps = ours(points), points.double(), torch.finfo(torch.float32).eps
    assert_same(mine.erf().double(), exact.erf(), rtol=2.5 * eps, atol=0)
    assert_same(mine.gelu().double() / mine, torch.special.ndtr(exact), rtol=0, atol=1.5 * eps)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [
        ((5000, 10), 1),
        ((4, 200, 64), -1),
        ((3, 40_000), 1),
        ((30, 20, 70), 1),
        ((300, 200), 0),
        ((0, 3), 1),
        ((3, 0), 1),
        ((), 0),
    ],
)
def test_softmax_shapes(name, shape, dim):
    assert_same_gradients(named(name, dim), 2 * randn(*shape, dtype=torch.float64))
    assert_same_values(named(name, dim), 2 * randn(*shape, dtype=torch.float32))


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("repeats", [(1, 1), (20, 1), (20, 20)])
def test_softmax_extremes(name, repeats):
    rows = torch.tensor([[1e4, 1e4 - 1, -1e4], [-inf, 0, 1], [-inf, -inf, -inf], [inf, 0, 1], [0, nan, 1]])
    assert_same_values(named(name, 1), rows.repeat(repeats))


def test_softmax_guesses_a_missing_dim():
    for shape in [(3,), (2, 3), (2, 3, 4), (2, 3, 4, 5)]:
        with pytest.warns(UserWarning, match="no dim was given"):
            actual = tt.nn.functional.softmax(ours(randn(*shape)))
        with pytest.warns(UserWarning):
            assert_same(actual, torch.nn.functional.softmax(randn(*shape)))
