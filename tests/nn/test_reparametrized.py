"""Weights that are computed from others: normalised, orthogonal, pruned or fused."""

import copy
import importlib
import pickle

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch
from typedtensor import nn
from typedtensor.nn.utils import parametrizations, parametrize, prune

from .table import classes, layer, real
from .test_against_pytorch import assert_same_state, assert_same_step, pair

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
their_prune = importlib.import_module("torch.nn.utils.prune")


@pytest.mark.parametrize("name", ["Conv1d", "ConvTranspose1d"])
@pytest.mark.parametrize("options", [{}, {"n_power_iterations": 3, "dim": 2}])
@pytest.mark.parametrize("find", [lambda nn: nn.utils, lambda nn: nn.utils.parametrizations])
def test_spectral_norm(find, options, name):
    mine, theirs = pair(layer(name, 4, 3, 2))
    find(nn).spectral_norm(mine, **options)
    find(torch.nn).spectral_norm(theirs, **options)
    mine.load_state_dict(ours(theirs.state_dict()))
    for training in (True, True, False):
        assert_same_step(mine.train(training), theirs.train(training), (real(2, 4, 5),))
    theirs.zero_grad()
    mine = pickle.loads(pickle.dumps(copy.deepcopy(mine)))
    mine.zero_grad()
    assert_same_step(mine.train(), theirs.train(), (real(2, 4, 5),))


def test_spectral_norm_lets_a_model_be_initialised_called_twice_and_unwrapped():
    module = nn.utils.spectral_norm(nn.Linear(3, 3), n_power_iterations=30)
    module.weight.data.copy_(tt.tensor([4.0, 2, 1]).diag())
    (module(tt.ones(3)) - 2 * module(tt.ones(3))).sum().backward()
    nn.utils.remove_spectral_norm(module)
    assert module.weight.diagonal().tolist() == pytest.approx([1, 0.5, 0.25])
    assert sorted(module.state_dict()) == ["bias", "weight"] and not module._forward_pre_hooks


@pytest.mark.parametrize("sizes", [(3, 3), (2, 4), (4, 2)])
@pytest.mark.parametrize("use_trivialization", [True, False])
@pytest.mark.parametrize("kind", [None, "matrix_exp", "cayley", "householder"])
def test_orthogonal(kind, use_trivialization, sizes):
    mine, theirs = pair(layer("Linear", *sizes))
    for library, module in ((nn, mine), (torch.nn, theirs)):
        library.utils.parametrizations.orthogonal(
            module, "weight", kind, use_trivialization=use_trivialization
        )
    assert_same(mine.weight, theirs.weight)
    theirs.parametrizations.weight.original.data += real(*sizes).T.tril(-1)
    mine.load_state_dict(ours(theirs.state_dict()))
    assert_same_step(mine, theirs, (real(5, sizes[0]),))
    if use_trivialization:
        mine.weight = wanted = nn.init.orthogonal_(tt.empty_like(mine.weight))
        assert mine.weight.allclose(wanted)


def test_a_cached_tensor_is_computed_once():
    module = parametrizations.weight_norm(nn.Linear(2, 2))
    with parametrize.cached():
        assert module.weight is module.weight
    assert module.weight is not module.weight


def prune_in_turn(prune, module, convert):
    prune.identity(module, "bias")
    prune.ln_structured(module, "weight", 1, n=1, dim=-2)
    prune.l1_unstructured(module, "weight", 0.3)
    prune.ln_structured(module, "weight", 0.4, 2, 0, convert(SCORES))
    prune.custom_from_mask(module, "weight", convert(SCORES > -1))
    prune.global_unstructured([(module, "weight"), (module, "bias")], prune.L1Unstructured, amount=5)


SCORES = real(6, 4, 3)


def test_pruning():
    mine, theirs = pair(layer("Conv1d", 4, 6, 3))
    weight = mine.weight
    prune_in_turn(prune, mine, ours)
    prune_in_turn(their_prune, theirs, lambda each: each)
    assert_same_step(mine, theirs, (real(2, 4, 5),))
    assert [len(hook) for hook in mine._forward_pre_hooks.values()] == [5, 2]
    assert_same(copy.deepcopy(mine).weight, theirs.weight)
    for name in ("weight", "bias"):
        assert prune.is_pruned(mine)
        prune.remove(mine, name)
        their_prune.remove(theirs, name)
    assert_same_state(mine, theirs)
    assert mine.weight is weight and not prune.is_pruned(mine) and not mine._forward_pre_hooks


def test_random_pruning_takes_its_amount_from_what_is_left():
    module = prune.random_structured(nn.Linear(10, 8), "weight", 0.25, dim=0)
    assert sorted(module.weight_mask.sum(1).tolist()) == [0] * 2 + [10] * 6
    assert prune.random_unstructured(module, "weight", 0.5).weight.count_nonzero() == 30


@pytest.mark.parametrize("amount", [-1, 1.5, 7])
def test_a_refused_pruning_changes_nothing(amount):
    module = nn.Linear(2, 3)
    with pytest.raises(tt.ArgumentError, match="amount"):
        prune.l1_unstructured(module, "weight", amount)
    assert list(module.state_dict()) == ["weight", "bias"]


@pytest.mark.parametrize(
    ("first", "shape", "fuse"),
    [
        (nn.Conv1d(3, 4, 2, bias=False), (5, 3, 6), nn.utils.fuse_conv_bn_eval),
        (nn.ConvTranspose1d(3, 4, 2), (5, 3, 6), lambda *both: nn.utils.fuse_conv_bn_eval(*both, True)),
        (nn.Linear(3, 4), (5, 3), nn.utils.fuse_linear_bn_eval),
    ],
)
def test_a_fused_layer_does_the_work_of_both(first, shape, fuse):
    both, x = nn.Sequential(first, nn.BatchNorm1d(4, momentum=0.9)), tt.randn(shape)
    for parameter in both[1].parameters():
        nn.init.normal_(parameter)
    both(x)
    tt.testing.assert_close(fuse(*both.eval())(x), both(x))


def test_the_adaptive_softmax_scores_and_predicts_every_class():
    mine, theirs = pair(layer("AdaptiveLogSoftmaxWithLoss", 8, 10, (2, 4), 2.0))
    x = real(40, 8)
    assert_same([mine.log_prob(ours(x)), mine.predict(ours(x))], [theirs.log_prob(x), theirs.predict(x)])
    with pytest.raises(tt.AxisError, match="from 0 to 9"):
        mine(ours(x), ours(classes(10, 40)) + 10)
