import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparing import assert_agrees, doubles, functional


@pytest.mark.parametrize("shape", [(7, 3, 4), (3, 4), (0, 3, 4)])
@pytest.mark.usefixtures("tiny_tiles")
def test_layer_and_rms_norm_in_blocks(shape):
    input, weight, bias = doubles(shape, (3, 4), (3, 4))
    assert_agrees(lambda library, x, *p: library.layer_norm(x, (3, 4), *p), input, weight, bias, order=2)
    assert_agrees(lambda library, x, *p: library.rms_norm(x, (3, 4), *p), input, weight, order=2)
    assert_agrees(functional("layer_norm", (4,)), input)


@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("shape", [(5, 3, 2), (2, 3, 4, 5), (6, 3, 2, 3, 4)])
def test_running_statistics(name, training, shape):
    def call(library, input, weight, bias):
        mean, variance = (library.tensor([1, 2, 3], dtype=library.float64) for _ in range(2))
        result = getattr(library.nn.functional, name)(input, mean, variance, weight, bias, training, 0.3)
        return result, mean, variance

    assert_agrees(call, *doubles(shape, (3,), (3,)), order=2)


@pytest.mark.parametrize(
    "call",
    [
        functional("layer_norm", (1000,)),
        functional("group_norm", 2),
        functional("batch_norm", None, None, training=True),
    ],
)
def test_a_large_mean_does_not_swamp_the_variance(call):
    input = torch.randn(4, 4, 1000) + 1000
    assert_same(call(tt, ours(input)), call(torch, input.double()).float(), atol=2e-3, rtol=0)


def test_single_precision_parameters_beside_a_half_input():
    def call(library, input, weight, bias):
        return library.nn.functional.batch_norm(input, None, None, weight, bias, training=True)

    assert_agrees(call, torch.randn(4, 3, 5).bfloat16(), torch.randn(3), torch.randn(3), atol=0.05, rtol=0.02)


@pytest.mark.parametrize(("shape", "dim"), [((3, 4, 2), 0), ((3, 4, 2), 1), ((3, 4), -1), ((3,), 0)])
def test_norm_except_dim(shape, dim):
    assert_agrees(lambda library, v: library.norm_except_dim(v, 2, dim), *doubles(shape))
