"""Losses against PyTorch, on larger and odder inputs than its own samples."""

from math import inf

import pytest

import typedtensor as tt

from ..oracle import ours, torch
from .comparing import assert_same_gradients, assert_same_values, named, randn

every_reduction = pytest.mark.parametrize("reduction", ["none", "mean", "sum"])


def randint(low, high, *shape):
    return torch.randint(low, high, shape, generator=torch.Generator().manual_seed(0))


def loss(name, **options):
    return named(f"nn.functional.{name}", **options)


@every_reduction
@pytest.mark.parametrize("shape", [(3000, 10), (6, 5000), (4, 7, 30, 30), (0, 4)])
@pytest.mark.parametrize(
    ("name", "options"),
    [("nll_loss", {}), ("cross_entropy", {}), ("cross_entropy", {"label_smoothing": 0.2})],
)
def test_class_indices(name, options, shape, reduction):
    classes, weight = randint(0, shape[1], shape[0], *shape[2:]), randn(shape[1]).abs()

    def expression(library, scores, target):
        weights = ours(weight) if library is tt else weight
        return loss(name, ignore_index=2, reduction=reduction, **options)(library, scores, target, weights)

    assert_same_gradients(expression, 3 * randn(*shape), classes)


@every_reduction
def test_cross_entropy_extremes(reduction):
    logits = torch.tensor([[1e4, 1e4 - 1, -1e4], [-inf, 0, 1], [0, -inf, 1]])
    for target in ([1, 2, -100], [-100, -100, -100]):
        assert_same_gradients(loss("cross_entropy", reduction=reduction), logits, torch.tensor(target))


def test_binary_cross_entropy_at_certainty():
    input, target = torch.tensor([0.0, 0, 1, 1]), torch.tensor([0.0, 1, 0, 1])
    assert_same_gradients(
        lambda library, x, y: loss("binary_cross_entropy")(library, x, y.float()), input, target.long()
    )
    assert_same_gradients(loss("binary_cross_entropy_with_logits"), 400 * input - 200, target)


@every_reduction
@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "huber_loss"])
def test_weighted_regression(name, reduction):
    def expression(library, input, target, weight):
        return loss(name, weight=weight, reduction=reduction)(library, input, target)

    assert_same_gradients(expression, randn(4, 3), randn(4, 3, seed=1), randn(4, 3, seed=2).abs())


@pytest.mark.parametrize("flags", [{"reduce": False}, {"size_average": False}, {"size_average": True}])
def test_legacy_flags_override_reduction(flags):
    with pytest.warns(UserWarning):
        assert_same_values(loss("mse_loss", reduction="none", **flags), randn(3), randn(3, seed=1))


def test_multilabel_margin_with_ties_and_repeats():
    scores = randint(-2, 3, 40, 9).double()
    assert_same_gradients(
        loss("multilabel_margin_loss", reduction="none"), scores, randint(-1, 9, 40, 9).flip(0)
    )


@every_reduction
@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("concatenated", [False, True])
def test_ctc_with_uneven_empty_and_impossible_samples(reduction, zero_infinity, concatenated):
    frames, counts = [9, 6, 4, 3, 1, 0], [4, 3, 0, 3, 1, 0]
    targets = torch.tensor(
        [[0, 0, 1, 3], [3, 1, 3, 0], [0, 0, 0, 0], [1, 1, 1, 0], [3, 0, 0, 0], [0, 0, 0, 0]]
    )
    if concatenated:
        targets = torch.cat([row[:count] for row, count in zip(targets, counts)])
    expression = named("nn.functional.ctc_loss", frames, counts, 2, reduction, zero_infinity)
    assert_same_gradients(expression, randn(9, 6, 4).log_softmax(2), targets)


def test_ctc_of_one_sample():
    lengths = torch.tensor(6), torch.tensor(2)
    assert_same_gradients(
        loss("ctc_loss", reduction="none"), randn(7, 4).log_softmax(1), torch.tensor([1, 3]), *lengths
    )
