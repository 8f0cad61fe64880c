"""The divergences with a closed form. Most are minus the entropy of `p`, less its mean of `q.log_prob`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._rules.shapes import broadcast, match_shapes
from ..nn import functional as F
from ._base import Distribution, ExponentialFamily
from ._bounded import Beta, Dirichlet, Uniform
from ._categories import Categorical, OneHotCategorical
from ._chances import WithChances
from ._compound import Independent, TransformedDistribution
from ._counts import Bernoulli, Binomial, Geometric, Poisson
from ._gamma import Exponential, Gamma
from ._gaussians import Gaussian, LowRankMultivariateNormal, MultivariateNormal
from ._numerics import (
    LOG_TAU,
    log_beta,
    weighted,
)
from ._real_line import Cauchy, Gumbel, Laplace, Normal
from ._relaxed import ContinuousBernoulli
from ._tails import HalfNormal, Pareto
from .kl import Rule, kl_divergence, register_kl
from .utils import (
    _sum_rightmost,
    euler_constant,
)

_UNIT = (Beta, ContinuousBernoulli)


def _register(firsts: Iterable[type[Distribution]], *seconds: type[Distribution]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for pair in itertools.product(firsts, seconds):
            register_kl(*pair)(rule)
        return rule

    return register


def _ends(p: Distribution) -> tuple[Tensor | float, Tensor | float]:
    if isinstance(p, Uniform):
        return p.low, p.high
    return p.scale if isinstance(p, Pareto) else 0, 1 if isinstance(p, _UNIT) else math.inf


def _from_mean_log_prob(p: Distribution, q: Distribution, mean_log_prob: Tensor) -> Tensor:
    """The divergence within a bounded support of `q`. It is infinite where `p` reaches outside."""
    (low, high), (lowest, highest) = _ends(p), _ends(q)
    result, escapes = -p.entropy() - mean_log_prob, (low < lowest) | (high > highest)
    return result.masked_fill(escapes, math.inf) if isinstance(escapes, Tensor) else result


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _mean_log(p: Distribution) -> Tensor:
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + p.alpha.reciprocal()
    if isinstance(p, Gamma):
        return p.concentration.digamma() - p.rate.log()
    return p.mean.log() - euler_constant


def _log_mean_decay(p: Distribution, length: Tensor) -> Tensor:
    """The logarithm of the mean of `exp(-x / length)`."""
    if isinstance(p, Normal):
        return (p.scale / length).square() / 2 - p.loc / length
    if isinstance(p, Gumbel):
        return (1 + p.scale / length).lgamma() - p.loc / length
    if isinstance(p, Uniform):
        width = (p.high - p.low) / length
        return (-(-width).expm1() / width).log() - p.low / length
    assert isinstance(p, (Gamma, Exponential))
    return -(p.concentration if isinstance(p, Gamma) else 1) * (p.rate * length).reciprocal().log1p()


@_register([Normal, Laplace, Gumbel, Exponential, Gamma, Pareto], Uniform, *_UNIT)
@_register([Normal, Laplace, Gumbel], Exponential, Gamma)
@_register([Normal, Laplace, Gumbel, Exponential, Gamma, *_UNIT], Pareto)
@_register([Poisson], Bernoulli, Binomial)
def _outside_the_support(p: Distribution, q: Distribution) -> Tensor:
    return p.mean.new_full(broadcast(p.batch_shape, q.batch_shape), math.inf)


@_register([Laplace, Gumbel, Exponential, Gamma, Pareto, Uniform, *_UNIT], Normal)
def _from_normal(p: Distribution, q: Normal) -> Tensor:
    squares = (p.variance + (p.mean - q.loc).square()) / q.variance
    return (squares + LOG_TAU) / 2 + q.scale.log() - p.entropy()


@register_kl(Normal, Normal)
def _between_normals(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return (ratio.square() - 1 + ((p.loc - q.loc) / q.scale).square()) / 2 - ratio.log()


@register_kl(HalfNormal, HalfNormal)
def _between_half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return kl_divergence(p.base_dist, q.base_dist)


@_register([Normal, Laplace], Laplace)
def _from_laplace(p: Normal | Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc) / p.scale
    if isinstance(p, Laplace):
        distance = gap.abs() + (-gap.abs()).exp()
    else:
        distance = gap * (gap * math.sqrt(0.5)).erf() + math.sqrt(2 / math.pi) * (gap.square() / -2).exp()
    return distance * p.scale / q.scale + (2 * q.scale).log() - p.entropy()


@register_kl(Cauchy, Cauchy)
def _between_cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale - q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log1p()


@_register([Normal, Gumbel, Exponential, Gamma, Uniform], Gumbel)
def _from_gumbel(p: Distribution, q: Gumbel) -> Tensor:
    decay = (_log_mean_decay(p, q.scale) + q.loc / q.scale).exp()
    return (p.mean - q.loc) / q.scale + decay + q.scale.log() - p.entropy()


@_register([Exponential, Gamma, Pareto, Uniform, *_UNIT], Exponential)
def _from_exponential(p: Distribution, q: Exponential) -> Tensor:
    return _from_mean_log_prob(p, q, q.rate.log() - q.rate * p.mean)


@_register([Exponential, Gamma, Pareto, Uniform, Beta], Gamma)
def _from_gamma(p: Distribution, q: Gamma) -> Tensor:
    power, slope = q._natural_params
    return _from_mean_log_prob(p, q, power * _mean_log(p) + slope * p.mean - q._log_normalizer(power, slope))


@_register([Pareto, Uniform], Pareto)
def _from_pareto(p: Distribution, q: Pareto) -> Tensor:
    return _from_mean_log_prob(p, q, q.alpha.log() + q.alpha * q.scale.log() - (q.alpha + 1) * _mean_log(p))


@_register([Uniform, *_UNIT], Uniform)
def _from_uniform(p: Distribution, q: Uniform) -> Tensor:
    return _from_mean_log_prob(p, q, -q.entropy())


@_register([Uniform, *_UNIT], ContinuousBernoulli)
def _from_continuous_bernoulli(p: Distribution, q: ContinuousBernoulli) -> Tensor:
    return _from_mean_log_prob(p, q, p.mean * q.logits - q._log_normalizer(q.logits))


@register_kl(Uniform, Beta)
def _uniform_from_beta(p: Uniform, q: Beta) -> Tensor:
    first, second = q._natural_params
    powers = (first - 1) * _mean_log(p) + (second - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return _from_mean_log_prob(p, q, powers - log_beta(first, second))


@register_kl(Beta, Beta)
def _between_betas(p: Beta, q: Beta) -> Tensor:
    return _between_dirichlets(p._dirichlet, q._dirichlet)


@register_kl(Dirichlet, Dirichlet)
def _between_dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    normalizers = q._log_normalizer(q.concentration) - p._log_normalizer(p.concentration)
    return normalizers + ((p.concentration - q.concentration) * p._mean_log()).sum(-1)


def _outcome(chance: Tensor, log_ratio: Tensor, is_impossible: Tensor) -> Tensor:
    """What one outcome adds to a divergence."""
    return (chance * log_ratio.masked_fill(chance == 0, 0)).masked_fill(
        is_impossible & (chance > 0), math.inf
    )


@register_kl(Bernoulli, Bernoulli)
def _between_trials(p: Bernoulli | Binomial, q: Bernoulli | Binomial) -> Tensor:
    success = _outcome(p.probs, F.logsigmoid(p.logits) - F.logsigmoid(q.logits), _is_ruled_out(q, 0))
    return success + _outcome(
        1 - p.probs, F.logsigmoid(-p.logits) - F.logsigmoid(-q.logits), _is_ruled_out(q, 1)
    )


def _is_ruled_out(q: WithChances, certain: int) -> Tensor:
    """Where `probs` was given as 0 or 1, which its finite `logits` hide. Given logits are exact."""
    return q._param == (certain if q._given == "probs" else math.inf * (2 * certain - 1))


@register_kl(Binomial, Binomial)
def _between_binomials(p: Binomial, q: Binomial) -> Tensor:
    if p.total_count._data is not None and (p.total_count < q.total_count).any():
        raise NotImplementedError("the divergence from a Binomial of more trials has no closed form")
    return weighted(p.total_count, _between_trials(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _between_choices(p: WithChances, q: WithChances) -> Tensor:
    return _outcome(p.probs, p.logits - q.logits, _is_ruled_out(q, 0)).sum(-1)


@register_kl(Geometric, Geometric)
def _between_geometrics(p: Geometric, q: Geometric) -> Tensor:
    return -p.entropy() - tt.special.xlog1py(p.mean, -q.probs) - q.probs.log()


@register_kl(Bernoulli, Poisson)
def _trial_from_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs.xlogy(q.rate) - p.entropy()


@register_kl(Poisson, Poisson)
def _between_poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + q.rate - p.rate


@_register([MultivariateNormal, LowRankMultivariateNormal], MultivariateNormal, LowRankMultivariateNormal)
def _between_gaussians(p: Gaussian, q: Gaussian) -> Tensor:
    (size,), (factor, diagonal) = match_shapes(p.event_shape, q.event_shape, "an event"), p._parts()
    gaps = p.loc - q.loc
    columns = factor[(None,) * (gaps.ndim + 1 - factor.ndim)].movedim(-1, 0)
    squares = q._squared_lengths(gaps) + q._squared_lengths(columns).sum(0)
    if diagonal is not None:
        squares = squares + (diagonal * q._precision_diagonal()).sum(-1)
    return (squares - size) / 2 + q._half_log_det() - p._half_log_det()


@register_kl(ExponentialFamily, ExponentialFamily)
def _within_a_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    """How far the log-normalizer at `q` lies above its tangent at `p`."""
    if type(p) is not type(q):
        raise NotImplementedError(f"{type(p).__name__} and {type(q).__name__} are different families")
    there = q._natural_params
    return q._log_normalizer(*there) - p._tangent(far - near for far, near in zip(there, p._natural_params))


@register_kl(Independent, Independent)
def _between_products(p: Independent[Any], q: Independent[Any]) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the distributions reinterpret different numbers of axes")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _under_one_transform(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or len(p.event_shape) != len(q.event_shape):
        raise NotImplementedError("the distributions have different transforms or events")
    return kl_divergence(p.base_dist, q.base_dist)
