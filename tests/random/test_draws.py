import copy
import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from typedtensor.nn import functional as F

N = 20_000
LEVEL = 1e-3


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda: tt.rand(N), stats.uniform()),
        (lambda: tt.rand(N, dtype=tt.cdouble).imag, stats.uniform()),
        (lambda: tt.randn(N, dtype=tt.half), stats.norm()),
        (lambda: tt.randn(N, dtype=tt.cfloat).real, stats.norm(0, math.sqrt(0.5))),
        (lambda: tt.empty(N).uniform_(-2, 3), stats.uniform(-2, 5)),
        (lambda: tt.empty(N).normal_(1, 2), stats.norm(1, 2)),
        (lambda: tt.normal(1, 2, (N,)), stats.norm(1, 2)),
        (lambda: tt.normal(tt.tensor([0.0, 5]), tt.full((N, 1), 3.0))[:, 1], stats.norm(5, 3)),
        (lambda: tt.empty(N).log_normal_(1, 0.5), stats.lognorm(0.5, scale=math.e)),
        (lambda: tt.empty(N).cauchy_(1, 2), stats.cauchy(1, 2)),
        (lambda: tt.empty(N).exponential_(4), stats.expon(scale=0.25)),
        (lambda: tt.distributions.Gamma(0.5, 2.0).sample((N,)), stats.gamma(0.5, scale=0.5)),
        (lambda: tt.distributions.Dirichlet(tt.tensor([0.3, 1, 2])).sample((N,))[:, 0], stats.beta(0.3, 3)),
    ],
)
def test_continuous_laws(draw, law):
    assert stats.kstest(draw().double().numpy(), law.cdf).pvalue > LEVEL


WEIGHTED = stats.rv_discrete(values=([0, 1, 2, 3], [0.1, 0, 0.2, 0.7]))


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda: tt.randint(-3, 4, (N,)), stats.randint(-3, 4)),
        (lambda: tt.randint_like(tt.empty(N), 5), stats.randint(0, 5)),
        (lambda: tt.empty(N, dtype=tt.int8).random_(), stats.randint(0, 128)),
        (lambda: tt.empty(N, dtype=tt.bool).random_(), stats.randint(0, 2)),
        (lambda: tt.empty(N, dtype=tt.uint8).random_(250, None), stats.randint(250, 256)),
        (lambda: tt.empty(N).random_(to=3), stats.randint(0, 3)),
        (lambda: tt.bernoulli(tt.full((N,), 0.2)), stats.bernoulli(0.2)),
        (lambda: tt.empty(N).long().bernoulli_(tt.tensor([0.7])), stats.bernoulli(0.7)),
        (lambda: tt.empty(N).geometric_(0.3), stats.geom(0.3)),
        (lambda: tt.poisson(tt.full((N,), 4.0)), stats.poisson(4)),
        (lambda: tt.binomial(tt.full((N,), 9.0), tt.tensor(0.4)), stats.binom(9, 0.4)),
        (lambda: tt.multinomial(tt.tensor([1.0, 0, 2, 7]), N, True), WEIGHTED),
        (lambda: tt.multinomial(tt.tensor([[1.0, 1, 1, 1], [1, 0, 2, 7]]), N, True)[1], WEIGHTED),
        (lambda: tt.multinomial(tt.tensor([1.0, 0, 2, 7]).expand(N, 4), 2)[:, 0], WEIGHTED),
    ],
)
def test_discrete_laws(draw, law):
    values = np.sort(draw().long().numpy())
    points = np.arange(values[0] - 1, values[-1] + 2)
    distance = np.abs(values.searchsorted(points, "right") / N - law.cdf(points)).max()
    assert stats.kstwo.sf(distance, N) > LEVEL and (law.pmf(values) > 0).all()


def test_permutations_are_even():
    for draw in (lambda: tt.randperm(3), lambda: tt.ones(3).multinomial(3)):
        counts = Counter(tuple(draw().tolist()) for _ in range(600))
        assert set(counts) == set(itertools.permutations(range(3)))
        assert stats.chisquare(list(counts.values())).pvalue > LEVEL


@pytest.mark.parametrize("dtype", [tt.bfloat16, tt.float16, tt.float32], ids=str)
def test_the_open_end_is_never_drawn(dtype):
    assert tt.rand(N, dtype=dtype).max() < 1
    assert (tt.empty(N, dtype=dtype).uniform_(1, 1 + tt.finfo(dtype).eps) == 1).all()


def test_edges():
    assert tt.rand(()).shape == tt.randint(2, ()).shape == tt.bernoulli(tt.tensor(1.0)).shape == ()
    assert tt.randperm(0).shape == tt.poisson(tt.ones(0)).shape == (0,)
    assert tt.multinomial(tt.ones(0, 2), 3, True).shape == (0, 3)
    assert tt.multinomial(tt.tensor([3e38, 3e38, 0]), 3)[2] == 2
    assert tt.empty(1, dtype=tt.long).random_(-(2**63), None).shape == (1,)
    assert tt.poisson(tt.tensor(1e30)) == 1e30


@pytest.mark.parametrize(
    "fill",
    [
        lambda x: x.uniform_(1, 0),
        lambda x: x.uniform_(0, tt.inf),
        lambda x: x.normal_(0, -1),
        lambda x: x.normal_(0, tt.nan),
        lambda x: x.bernoulli_(1.5),
        lambda x: x.bernoulli_(tt.ones(3)),
        lambda x: x.random_(2, 2),
        lambda x: x.exponential_(0),
        lambda x: x.long().normal_(),
        lambda x: x.expand(2, 2).normal_(),
        lambda x: tt.randint(300, (1,), dtype=tt.uint8),
        lambda x: tt.randperm(300, dtype=tt.int8),
        lambda x: tt.poisson(-x),
        lambda x: tt.multinomial(x * 0, 1),
        lambda x: tt.multinomial(x, 3),
        lambda x: F.dropout(x, 1.5, inplace=True),
    ],
)
def test_a_refusal_changes_nothing(fill):
    x, state = tt.ones(2), tt.get_rng_state()
    with pytest.raises(tt.TensorError):
        fill(x)
    assert x.tolist() == [1, 1] and tt.equal(state, tt.get_rng_state())


def test_generators():
    generator = tt.Generator().manual_seed(-1)
    assert generator.initial_seed() == 2**64 - 1 and generator.device == tt.device("cpu")
    tt.rand(1, generator=generator)
    state, default_state = generator.get_state(), tt.get_rng_state()
    twins = [tt.Generator().set_state(state), copy.copy(generator), pickle.loads(pickle.dumps(generator))]
    assert isinstance(state, tt.ByteTensor1D)
    assert len({tuple(tt.rand(3, generator=each).tolist()) for each in (generator, *twins)}) == 1
    assert tt.equal(default_state, tt.get_rng_state())
    assert generator.seed() == generator.initial_seed()
    for bad in (state[1:], state * 0, state.long()):
        with pytest.raises(tt.TensorError):
            generator.set_state(bad)


def test_multinomial_takes_as_many_categories_as_in_pytorch():
    assert tt.ones(2**24, device="meta").multinomial(3).shape == (3,)
    with pytest.raises(tt.ShapeError, match="16777217 categories are more than the limit"):
        tt.ones(1).expand(2**24 + 1).multinomial(3)


def test_the_default_stream():
    tt.manual_seed(0)
    state = tt.get_rng_state()
    with tt.random.fork_rng():
        first = tt.randn(3)
    assert tt.equal(first, tt.randn(3)) and not tt.equal(first, tt.randn(3))
    tt.set_rng_state(state)
    assert tt.equal(first, tt.randn(3))
    assert tt.manual_seed(0) is tt.default_generator and tt.equal(first, tt.randn(3))


def test_draws_are_flat_in_their_parameters():
    x = tt.full((2,), 0.5, requires_grad=True)
    (tt.normal(x, x) + tt.bernoulli(x) + tt.poisson(x)).sum().backward()
    assert x.grad.tolist() == [0, 0]


def test_dropout():
    x = tt.ones(N, requires_grad=True)
    y = F.dropout(x, 0.75)
    y.sum().backward()
    assert set(y.tolist()) == {0, 4} and abs(y.mean() - 1) < 0.05 and tt.equal(x.grad, y)
    assert F.dropout(x, training=False) is x and not F.dropout(x, 1).any()
    z = tt.ones(100)
    assert tt.dropout_(z, 0.5, True) is z and set(z.tolist()) == {0, 2}


@pytest.mark.parametrize(
    ("drop", "rank", "channel_axes"),
    [(F.dropout1d, 2, 1), (F.dropout1d, 3, 2), (F.dropout2d, 4, 2), (F.dropout3d, 4, 1), (F.dropout3d, 5, 2)],
)
def test_channels_drop_together(drop, rank, channel_axes):
    channels = drop(tt.ones((6,) * rank)).flatten(channel_axes)
    assert (channels == channels[..., :1]).all() and (channels != channels.roll(1, channel_axes - 1)).any()


def test_alpha_dropout_keeps_mean_and_variance():
    for drop in (F.alpha_dropout, F.feature_alpha_dropout):
        y = drop(tt.randn(200, 200, 2), 0.3, training=True)
        assert abs(y.mean()) < 0.02 and abs(y.std() - 1) < 0.02
