"""Each GPU has a seeded stream of its own, and draws without the host."""

import math

import pytest

import typedtensor as tt
from typedtensor._ops.random.gamma import standard_gamma

from .devices import GPU

COUNT = 20_000


def blank():
    return tt.empty(COUNT, device=GPU)


# A draw, and the mean and variance of its distribution.
DRAWS = {
    "rand": (lambda: tt.rand(COUNT, device=GPU), 0.5, 1 / 12),
    "half rand": (lambda: tt.rand(COUNT, dtype=tt.bfloat16, device=GPU), 0.5, 1 / 12),
    "randn": (lambda: tt.randn(COUNT, device=GPU), 0, 1),
    "complex randn": (lambda: tt.randn(COUNT, dtype=tt.complex64, device=GPU).imag, 0, 0.5),
    "normal": (lambda: tt.normal(blank().fill_(3), 2.0), 3, 4),
    "uniform": (lambda: blank().uniform_(-1, 3), 1, 4 / 3),
    "randint": (lambda: tt.randint(-2, 3, (COUNT,), device=GPU), 0, 2),
    "randperm": (lambda: tt.randperm(2 * COUNT, device=GPU)[:COUNT] / (2 * COUNT), 0.5, 1 / 12),
    "bernoulli": (lambda: blank().fill_(0.2).bernoulli(), 0.2, 0.16),
    "dropout": (lambda: tt.dropout(blank().fill_(1), 0.5, True), 1, 1),
    "exponential": (lambda: blank().exponential_(2), 0.5, 0.25),
    "log_normal": (lambda: blank().log_normal_(1, 2).log(), 1, 4),
    "cauchy": (lambda: blank().cauchy_().atan() / math.pi, 0, 1 / 12),
    "geometric": (lambda: blank().geometric_(0.5), 2, 2),
    "poisson": (lambda: blank().fill_(4).poisson(), 4, 4),
    "binomial": (lambda: tt.binomial(blank().fill_(10), blank().fill_(0.3)), 3, 2.1),
    "multinomial": (lambda: tt.tensor([[1.0, 0, 3]], device=GPU).multinomial(COUNT, True), 1.5, 0.75),
    "no replacement": (lambda: tt.tensor([1.0, 3], device=GPU).repeat(COUNT, 1).multinomial(1), 0.75, 3 / 16),
    "gamma": (lambda: standard_gamma(blank().fill_(3)), 3, 3),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws(name, machine):
    draw, mean, variance = DRAWS[name]
    tt.manual_seed(0)
    values = draw()
    assert values.device is GPU
    assert machine is None or max(machine.uploads + machine.downloads, default=0) <= 3
    assert float(values.double().mean()) == pytest.approx(mean, abs=5 * math.sqrt(variance / COUNT))
    assert float(values.double().var()) == pytest.approx(variance, rel=0.1)
    assert not tt.equal(draw(), values)
    tt.manual_seed(0)
    assert tt.equal(draw(), values)


def test_a_binomial_with_more_trials_than_32_bits_hold():
    count = tt.full((4,), 2.0**40, dtype=tt.float64, device=GPU)
    shares = tt.binomial(count, count.new_full((4,), 0.25)) / count
    assert shares.tolist() == pytest.approx([0.25] * 4, abs=1e-4)


def test_the_state_is_saved_and_restored():
    state, on_host = tt.cuda.get_rng_state(GPU), tt.get_rng_state()
    first = tt.rand(5, device=GPU)
    tt.cuda.set_rng_state(state, GPU)
    with tt.random.fork_rng():
        assert tt.equal(tt.rand(5, device=GPU), first)
    assert tt.equal(tt.rand(5, device=GPU), first)
    assert tt.equal(tt.get_rng_state(), on_host)


def test_generators_do_not_disturb_each_other():
    first, second = (tt.Generator(GPU).manual_seed(7) for _ in range(2))
    expected = [tt.randn(3, generator=first, device=GPU) for _ in range(2)]
    for each in expected:
        tt.randn(3, device=GPU), tt.randn(3, device="cuda:0")
        assert tt.equal(tt.randn(3, generator=second, device=GPU), each)
    with pytest.raises(tt.DeviceError, match="a generator on cpu cannot draw"):
        tt.rand(1, generator=tt.Generator(), device=GPU)
