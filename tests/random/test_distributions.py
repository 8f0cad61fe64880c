import pytest
from scipy import special

import typedtensor as tt
from tests.oracle import assert_same, ours, torch
from typedtensor.distributions import Dirichlet, Gamma
from typedtensor.quasirandom import SobolEngine


def test_statistics():
    alpha, value = torch.tensor([[0.3, 2, 7], [1, 1, 4]]), torch.tensor([0.2, 0.3, 0.5])
    pairs = [
        (Gamma(ours(alpha), 2), torch.distributions.Gamma(alpha, 2)),
        (Dirichlet(ours(alpha)), torch.distributions.Dirichlet(alpha)),
    ]
    for mine, theirs in pairs:
        for name in ("mean", "variance", "stddev", "batch_shape", "event_shape"):
            assert_same(getattr(mine, name), getattr(theirs, name))
        assert_same(mine.log_prob(ours(value)), theirs.log_prob(value))
        assert_same(mine.entropy(), theirs.entropy())
        larger = (4, *mine.batch_shape)
        assert_same(mine.expand(larger).sample((5,)), theirs.expand(larger).sample((5,)), values=False)


@pytest.mark.parametrize("concentration", [0.05, 1.0, 7.5, 1e4])
def test_a_gamma_draw_moves_with_its_quantile(concentration):
    alpha = tt.full((200,), concentration, dtype=tt.float64, requires_grad=True)
    x = Gamma(alpha, 1).rsample()
    x.sum().backward()
    quantile, step = special.gammainc(concentration, x.detach().numpy()), 1e-6 * concentration
    above, below = (special.gammaincinv(concentration + each, quantile) for each in (step, -step))
    tt.testing.assert_close(alpha.grad.numpy(), (above - below) / (2 * step), rtol=1e-5, atol=0)


def test_dirichlet_gradients_are_unbiased():
    alpha = tt.tensor([0.4, 1.0, 2.6], requires_grad=True)
    Dirichlet(alpha).rsample((20_000,))[:, 0].mean().backward()
    tt.testing.assert_close(alpha.grad, tt.tensor([3.6, -0.4, -0.4]) / 16, rtol=0.05, atol=0)


def test_a_sparse_dirichlet_draws_corners():
    assert (Dirichlet(tt.full((3,), 1e-6)).sample((50,)).amax(-1) > 0.99).all()


def test_refusals():
    for call in (
        lambda: Gamma(0, 1),
        lambda: Gamma(1, 1).log_prob(tt.tensor(-1.0)),
        lambda: Dirichlet(tt.tensor(1.0)),
        lambda: Dirichlet(tt.ones(2)).log_prob(tt.ones(2)),
        lambda: SobolEngine(0),
        lambda: SobolEngine(1).draw(-1),
        lambda: SobolEngine(1).fast_forward(1).draw_base2(2),
    ):
        with pytest.raises(tt.TensorError):
            call()


def test_the_plain_sobol_sequence_is_pytorchs():
    mine, theirs = SobolEngine(40), torch.quasirandom.SobolEngine(40)
    assert_same(mine.draw(5), theirs.draw(5))
    assert_same(mine.fast_forward(70).draw(9), theirs.fast_forward(70).draw(9))
    assert_same(mine.reset().draw_base2(3, dtype=tt.double), theirs.reset().draw_base2(3, dtype=torch.double))


def test_a_scrambled_sobol_sequence_is_seeded_and_even():
    first, again, other = (SobolEngine(2, scramble=True, seed=seed).draw(64) for seed in (1, 1, 2))
    assert tt.equal(first, again) and not tt.equal(first, other)
    assert len({tuple(cell) for cell in (first * 8).long().tolist()}) == 64
