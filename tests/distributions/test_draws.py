"""Seeded draws follow the distribution's own formulas, which are compared with PyTorch's elsewhere."""

import math
from contextlib import suppress

import pytest
from scipy import stats

import typedtensor as tt
from typedtensor import distributions as D

from .table import DISTRIBUTIONS, Source

COUNT = 3000
# One of each class, which draws alike however its parameters were given.
CLASSES = [name for name in DISTRIBUTIONS if " from " not in name]


def made(name, seed=0):
    source = Source(tt, seed, batch=(2, 2))
    return DISTRIBUTIONS[name](D, source), source.leaves


def assert_mean(draws, expected):
    error = draws.std(0) / math.sqrt(len(draws))
    assert ((draws.mean(0) - expected).abs() <= 5 * error + 1e-9).all()


@pytest.mark.parametrize("name", CLASSES)
def test_draws_have_the_moments_and_the_cdf(name):
    p, _ = made(name)
    draws = p.sample((COUNT,))
    assert not draws.requires_grad and p.support.check(draws).all()
    with tt.no_grad():
        with suppress(NotImplementedError):
            assert_mean(-p.log_prob(draws), p.entropy())
        with suppress(NotImplementedError):
            if name != "VonMises" and p.variance.isfinite().all():
                assert_mean(draws, p.mean)
                assert_mean((draws - p.mean).square(), p.variance)
        with suppress(NotImplementedError):
            if not p.event_shape:
                assert stats.kstest(p.cdf(draws).flatten().numpy(), "uniform").pvalue > 1e-4
    first, second = (draws[:, i, 0].reshape(COUNT, -1)[:, -1].numpy() for i in (0, 1))
    assert abs(stats.spearmanr(first, second).statistic) < 5 / math.sqrt(COUNT)


# Their supports move with their parameters.
@pytest.mark.parametrize(
    "name", sorted(set(CLASSES) - {"Uniform", "Pareto", "GeneralizedPareto", "TransformedDistribution"})
)
def test_the_mean_score_of_the_draws_is_zero(name):
    """That holds only for draws from the very density, so it tests those without moments too."""
    p, leaves = made(name)
    runs = [
        tt.autograd.grad(p.log_prob(p.sample((COUNT // 10,))).sum(), leaves, retain_graph=True)
        for _ in range(10)
    ]
    scores = tt.stack([tt.cat([each.flatten() for each in run]) for run in runs])
    standardized = scores.mean(0) / (scores.std(0) + 1e-6) * math.sqrt(10)
    assert standardized.square().mean() < 8


@pytest.mark.parametrize("name", CLASSES)
def test_reparameterised_draws_give_the_gradient_of_the_mean(name):
    p, leaves = made(name)
    if not p.has_rsample:
        with pytest.raises(NotImplementedError):
            p.rsample()
        return
    weights = tt.rand(p.batch_shape + p.event_shape, dtype=tt.float64)
    found = tt.autograd.grad((p.rsample((COUNT,)).mean(0) * weights).sum(), leaves, retain_graph=True)
    assert all(each.isfinite().all() and each.any() for each in found)
    with suppress(NotImplementedError):
        if p.mean.isfinite().all():
            exact = tt.autograd.grad((p.mean * weights).sum(), leaves, materialize_grads=True)
            room = 0.05 * max(each.abs().max().item() for each in exact) + 0.01
            tt.testing.assert_close(found, exact, rtol=0, atol=2 * room)


@pytest.mark.parametrize("name", ["Wishart", "LowRankMultivariateNormal", "Gumbel", "Binomial"])
def test_a_divergence_is_the_mean_log_ratio(name):
    (p, _), (q, _) = made(name), made(name, seed=1)
    draws = p.sample((COUNT,))
    assert_mean(p.log_prob(draws) - q.log_prob(draws), D.kl_divergence(p, q))


@pytest.mark.parametrize("concentration", [1e-8, 0.5, 30, 1e6])
def test_angles(concentration):
    draws = D.VonMises(0.0, concentration).sample((COUNT,)).double().numpy()
    assert stats.kstest(draws, stats.vonmises(concentration).cdf).pvalue > 1e-4


def test_correlations_have_their_beta_marginals():
    factors = D.LKJCholesky(4, 1.5).sample((COUNT,))
    for row, column in ((1, 0), (3, 0), (3, 2)):
        correlations = (factors @ factors.mT)[:, row, column]
        assert stats.kstest((correlations.numpy() + 1) / 2, stats.beta(2.5, 2.5).cdf).pvalue > 1e-4
