"""Validation, subclasses as flow libraries write them, and shapes without data."""

import copy
import pickle
from contextlib import suppress

import pytest

import typedtensor as tt
from typedtensor import distributions as D
from typedtensor import nn
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.shapes import show
from typedtensor._rules.symbolic import symbol
from typedtensor.distributions import constraints, kl
from typedtensor.distributions.utils import broadcast_all, lazy_property

from .table import DISTRIBUTIONS, Source


class Symbolic(Source):
    def __call__(self, low, high, *event, shared=False):
        return abstract_tensor((*self.batch[shared:], *event), tt.float32)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_shapes_follow_symbolic_sizes(name):
    def shapes(source, count):
        p = DISTRIBUTIONS[name](D, source)
        draws = p.sample((count,))
        found = [draws, p.log_prob(draws), p.expand((count, *p.batch_shape)).sample()]
        for call in (lambda: p.mean, lambda: p.mode, lambda: p.variance, p.entropy, p.rsample):
            with suppress(NotImplementedError):
                found.append(call())
        with suppress(NotImplementedError):
            found.append(p if name.startswith("Wishart") else D.kl_divergence(p, p))
        return " ".join(f"{each.dtype.name}{show(each.shape)}" for each in found if each is not p)

    real = shapes(Source(tt, dtype="float32", batch=(11, 13)), 17)
    source = Symbolic(tt, dtype="float32", batch=(symbol("B"), symbol("T")))
    assert set(evaluate(lambda: shapes(source, symbol("N")))) == {
        real.replace("11", "B").replace("13", "T").replace("17", "N")
    }


def test_an_event_may_have_a_symbolic_size():
    def shapes():
        x, matrix = abstract_tensor((B, K), tt.float32), abstract_tensor((K, K), tt.float32)
        every = [D.MultivariateNormal(x, matrix), D.LowRankMultivariateNormal(x, matrix, x), D.Dirichlet(x)]
        every += [D.Categorical(x), D.OneHotCategorical(x), D.Multinomial(3, x), D.LogisticNormal(x, x)]
        every += [D.RelaxedOneHotCategorical(0.5, x), D.Wishart(x[:, 0], matrix), D.LKJCholesky(K, x[:, 0])]
        assert {show(p.log_prob(p.sample()).shape) for p in every} == {"[B]"}
        return " ".join(show(p.event_shape) for p in every)

    B, K = symbol("B"), symbol("K")
    assert set(evaluate(shapes)) == {"[K] [K] [K] [] [K] [K] [K + 1] [K] [K, K] [K, K]"}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_it_can_be_shown_pickled_and_drawn_from_emptily(name):
    with tt.no_grad():
        p = DISTRIBUTIONS[name](D, Source(tt))
        value = p.sample()
        assert repr(p).startswith(name.split()[0])
        assert pickle.loads(pickle.dumps(p)).log_prob(value).equal(p.log_prob(value))
        assert p.sample((0,)).shape == (0, *value.shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: D.Normal(0, -1), "scale must be in GreaterThan"),
        (lambda: D.Normal(tt.tensor(float("nan")), 1), "loc must be in Real"),
        (lambda: D.Normal([0], 1), "tensor or a number"),
        (lambda: D.Normal(tt.zeros(2), 1).log_prob(tt.zeros(3)), "2"),
        (lambda: D.Normal(0, 1).log_prob(0.5), "must be a tensor"),
        (lambda: D.Uniform(1, 0), "low must be in"),
        (lambda: D.Gamma(1, 1).log_prob(-1.0), "a value must be in"),
        (lambda: D.Bernoulli(), "either probs or logits"),
        (lambda: D.Bernoulli(0.5, 0.5), "either probs or logits"),
        (lambda: D.Geometric(0.0), "probs must be in"),
        (lambda: D.Categorical(tt.tensor([-1.0, 2])), "Simplex"),
        (lambda: D.Categorical(tt.ones(3)).log_prob(tt.tensor(3)), "IntegerInterval"),
        (lambda: D.Dirichlet(tt.tensor(1.0)), "concentration"),
        (lambda: D.Dirichlet(tt.ones(2)).log_prob(tt.ones(2)), "Simplex"),
        (lambda: D.MultivariateNormal(tt.zeros(2), tt.eye(3)), "2 does not match 3"),
        (lambda: D.MultivariateNormal(tt.zeros(5, 2), -tt.eye(2)), "PositiveDefinite"),
        (lambda: D.MultivariateNormal(tt.zeros(2), tt.eye(2)).log_prob(tt.zeros(2, 1)), "an event"),
        (lambda: D.Wishart(1, tt.eye(3)), "df must be in"),
        (lambda: D.Independent(D.Normal(0, 1), 1), "no 1 axes"),
        (lambda: D.MixtureSameFamily(D.Categorical(tt.ones(2)), D.Normal(tt.zeros(3), 1)), "components"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_validation_can_be_turned_off():
    assert D.Exponential(1, validate_args=False).log_prob(tt.tensor(-1.0)) == 1
    D.Distribution.set_default_validate_args(False)
    try:
        assert D.Normal(0, -1).scale == -1
    finally:
        D.Distribution.set_default_validate_args(True)


def test_a_number_beside_integers_is_not_truncated():
    assert broadcast_all(tt.tensor([1, 2]), 0.5)[1].tolist() == [0.5, 0.5]


def test_what_is_first_computed_under_no_grad_keeps_its_history():
    p = D.Categorical(logits=tt.zeros(3, requires_grad=True))
    with tt.no_grad():
        p.sample()
    assert p.entropy().requires_grad and p.probs.requires_grad


def test_members_of_a_batch_that_share_mixing_weights_pick_apart():
    p = D.MixtureSameFamily(D.Categorical(tt.ones(2)), D.Normal(tt.tensor([-9.0, 9]).expand(200, 2), 1))
    assert 50 < (p.sample() > 0).sum() < 150


class Coupling(D.Transform, nn.Module):
    domain = codomain = constraints.real_vector
    bijective = True

    def __init__(self):
        super().__init__(cache_size=1)
        self.log_scale = nn.Linear(1, 1)

    def _stretched(self, x, sign):
        return tt.cat([x[..., :1], x[..., 1:] * (sign * self.log_scale(x[..., :1])).exp()], -1)

    def _call(self, x):
        return self._stretched(x, 1)

    def _inverse(self, y):
        return self._stretched(y, -1)

    def log_abs_det_jacobian(self, x, y):
        return self.log_scale(x[..., :1]).squeeze(-1)


def test_a_flow_of_modules_has_the_density_of_its_jacobian():
    layers = nn.ModuleList([Coupling(), Coupling()])
    base = D.Normal(tt.zeros(2), 1)
    flow = D.TransformedDistribution(base, [layers[0], layers[1].inv])
    assert (flow.batch_shape, flow.event_shape, len(list(layers.parameters()))) == ((), (2,), 4)
    twin, x = copy.deepcopy(layers), tt.randn(2)
    assert twin[1].inv.inv is twin[1]
    whole = D.ComposeTransform(flow.transforms)
    stretch = tt.autograd.functional.jacobian(whole, x).slogdet().logabsdet
    tt.testing.assert_close(flow.log_prob(whole(x).detach()), base.log_prob(x).sum() - stretch)


def test_a_cache_undoes_a_saturated_tanh():
    squashed = D.TransformedDistribution(D.Normal(20, 1), D.TanhTransform(cache_size=1))
    assert squashed.log_prob(squashed.rsample()).isfinite()


class Shifted(D.Normal):
    def __init__(self, shift):
        self.shift = shift
        super().__init__(shift, 1)

    @lazy_property
    def doubled(self):
        return self.loc * 2


class Expandable(Shifted):
    def expand(self, batch_shape, _instance=None):
        new = self._get_checked_instance(Expandable, _instance)
        new.shift = self.shift.expand(batch_shape)
        return super().expand(batch_shape, _instance=new)


def test_a_subclass_with_its_own_state_expands_itself():
    with pytest.raises(NotImplementedError, match="its own expand"):
        Shifted(tt.ones(2)).expand((3, 2))
    p = Expandable(tt.ones(2))
    assert p.doubled.shape == (2,)
    wider = p.expand((3, 2))
    assert wider.shift.shape == wider.doubled.shape == wider.sample().shape == (3, 2)


def test_the_most_specific_divergence_is_used(monkeypatch):
    monkeypatch.setattr(kl, "_KL_REGISTRY", dict(kl._KL_REGISTRY))
    monkeypatch.setattr(kl, "_nearest", {})
    plain, shifted = D.Normal(0, 1), Shifted(tt.tensor(2.0))
    assert D.kl_divergence(shifted, plain) == 2
    D.register_kl(Shifted, D.Normal)(lambda p, q: "first")
    D.register_kl(D.Normal, Shifted)(lambda p, q: "second")
    assert [D.kl_divergence(shifted, plain), D.kl_divergence(plain, shifted)] == ["first", "second"]
    with pytest.warns(RuntimeWarning, match=r"register_kl\(Shifted, Shifted\)"):
        assert D.kl_divergence(shifted, shifted) == "first"
    with pytest.raises(NotImplementedError, match="register_kl"):
        D.kl_divergence(D.Cauchy(0, 1), plain)


@pytest.mark.parametrize(
    "name", ["Normal", "Gamma", "Exponential", "Bernoulli", "ContinuousBernoulli", "Wishart"]
)
def test_an_exponential_family_gets_its_entropy_and_gradient_from_its_normalizer(name):
    source = Source(tt)
    p = DISTRIBUTIONS[name](D, source)
    derived, direct = D.ExponentialFamily.entropy(p), p.entropy()
    tt.testing.assert_close(derived, direct)
    options = {"retain_graph": True, "materialize_grads": True}
    tt.testing.assert_close(
        *(tt.autograd.grad(each.sum(), source.leaves, **options) for each in (derived, direct))
    )


def test_a_distribution_without_constraints_warns():
    with pytest.warns(UserWarning, match="arg_constraints"):
        type("Bare", (D.Distribution,), {})()
