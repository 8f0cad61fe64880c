"""Values and gradients in double precision, from the tables."""

import itertools
from functools import partial

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

from .table import DISTRIBUTIONS, TRANSFORMS, Source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NOT_COMPARED = {
    ("Kumaraswamy", "mode"): "PyTorch's is NaN everywhere",
    ("LogitRelaxedBernoulli", "has_rsample"): "PyTorch denies it, but has it",
    ("expanded Multinomial", "entropy"): "PyTorch's fails",
}
# PyTorch's Bessel functions have 7 digits.
TOLERANCES = {"VonMises": 2e-6}


@pytest.fixture
def doubles_by_default():
    """PyTorch's `GeneralizedPareto` takes only the default dtype."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def both(make, seed=0, dtype="float64"):
    sources = [Source(library, seed, dtype) for library in (tt, torch)]
    return [make(each.library.distributions, each) for each in sources], [each.leaves for each in sources]


def assert_agree(calls, leaves, tolerance=1e-7):
    """Ours may give what PyTorch has no formula for."""
    try:
        expected = calls[1]()
    except NotImplementedError:
        return
    actual = calls[0]()
    assert_same(actual, expected, rtol=tolerance, atol=tolerance)
    if not (isinstance(expected, torch.Tensor) and expected.requires_grad and expected.isfinite().all()):
        return
    seed = torch.rand(expected.shape, dtype=expected.dtype)
    options = {"retain_graph": True, "allow_unused": True, "materialize_grads": True}
    wanted = torch.autograd.grad(expected, leaves[1], seed, **options)
    if actual.requires_grad:
        assert_same(
            tt.autograd.grad(actual, leaves[0], ours(seed), **options), wanted, rtol=tolerance, atol=tolerance
        )
    else:
        assert not any(each.any() for each in wanted)


def member(owner, name, *arguments):
    return lambda: found(*arguments) if callable(found := getattr(owner, name)) else found


def test_the_table_has_every_distribution_and_transform():
    tested = {name.split()[0] for name in DISTRIBUTIONS} | {f"{name}Transform" for name in TRANSFORMS}
    classes = {name for name in torch.distributions.__all__ if name[0].isupper()}
    assert classes - tested == {"Distribution", "ExponentialFamily", "Transform"}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("is_expanded", [False, True])
@pytest.mark.usefixtures("doubles_by_default")
def test_distribution(name, is_expanded):
    pair, leaves = both(DISTRIBUTIONS[name])
    family = name.split()[0]
    if is_expanded:
        pair = [each.expand((2, 2, 3)) for each in pair]
    tolerance, (mine, theirs) = TOLERANCES.get(name, 1e-7), pair
    facts = "batch_shape event_shape has_rsample has_enumerate_support mean mode variance stddev entropy"
    parameters = [each for each in theirs.arg_constraints if hasattr(theirs, each)]
    for fact in [*facts.split(), "enumerate_support", *parameters]:
        if not NOT_COMPARED.keys() & {(family, fact), ("expanded " * is_expanded + family, fact)}:
            assert_agree([member(each, fact) for each in pair], leaves, tolerance)
    assert set(mine.arg_constraints) == set(theirs.arg_constraints)
    assert (mine.support.event_dim, mine.support.is_discrete) == (
        theirs.support.event_dim,
        theirs.support.is_discrete,
    )
    value = theirs.sample((5,))
    assert_same(mine.sample((5,)), value, values=False)
    chance = torch.rand(value.shape, dtype=torch.float64) * 0.9 + 0.05
    for method, argument in (("log_prob", value), ("log_prob", value[0]), ("cdf", value), ("icdf", chance)):
        if method == "cdf" and name in ("Gamma", "Chi2", "InverseGamma"):
            # Neither library has the gradient in the concentration.
            assert_same(mine.cdf(ours(value)), theirs.cdf(value))
            continue
        argument = argument.clone().requires_grad_(not theirs.support.is_discrete)
        arguments = ours(argument), argument
        tracked = [own + [each] * each.requires_grad for own, each in zip(leaves, arguments)]
        assert_agree([member(own, method, each) for own, each in zip(pair, arguments)], tracked, tolerance)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_single_precision(name):
    (mine, theirs), _ = both(DISTRIBUTIONS[name], dtype="float32")
    value = theirs.sample((5,))
    assert_same(mine.sample((5,)), value, values=False)
    assert_same(mine.log_prob(ours(value)), theirs.log_prob(value), rtol=2e-4, atol=2e-4)


def assert_divergences_agree(first, second):
    (ps, p_leaves), (qs, q_leaves) = first, second
    calls = [partial(each.distributions.kl_divergence, p, q) for each, p, q in zip((tt, torch), ps, qs)]
    assert_agree(calls, [a + b for a, b in zip(p_leaves, q_leaves)])


@pytest.fixture(scope="module")
def seconds():
    return [both(make, seed=1) for make in DISTRIBUTIONS.values()]


# PyTorch's divergence between Wisharts can be negative. Ours is compared with draws.
@pytest.mark.parametrize("name", [name for name in DISTRIBUTIONS if not name.startswith("Wishart")])
def test_divergences(name, seconds):
    first = both(DISTRIBUTIONS[name])
    for second in seconds:
        assert_divergences_agree(first, second)


def test_divergences_where_one_support_holds_the_other():
    def wide(D, x):
        return D.Uniform(x(-1, -0.1), x(1.1, 2))

    def early(D, x):
        return D.Pareto(x(0.01, 0.04), x(1, 2))

    firsts = [DISTRIBUTIONS[name] for name in ("Uniform", "Beta", "ContinuousBernoulli", "Pareto")]
    for first, second in itertools.product([*firsts, wide], [wide, early, DISTRIBUTIONS["Gamma"]]):
        assert_divergences_agree(both(first), both(second, seed=1))


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform(name):
    (pair, leaves), (xs, inputs) = both(TRANSFORMS[name]), both(lambda D, x: x(0.1, 0.9, 6, 6), seed=1)
    leaves, ys = [a + b for a, b in zip(leaves, inputs)], [each(x) for each, x in zip(pair, xs)]
    for call in (
        lambda t, x, y: y,
        lambda t, x, y: t.inv(y),
        lambda t, x, y: t.log_abs_det_jacobian(x, y),
        lambda t, x, y: t.inv.log_abs_det_jacobian(y, x),
        lambda t, x, y: t.with_cache()(x),
        lambda t, x, y: (
            t.bijective,
            t.domain.event_dim,
            t.codomain.event_dim,
            t.inv.inv is t,
            t.inv == t.inv,
        ),
        lambda t, x, y: (tuple(t.forward_shape(x.shape)), tuple(t.inverse_shape(y.shape))),
        lambda t, x, y: t.sign * y.new_ones(()),
    ):
        assert_agree([lambda each=each, call=call: call(*each) for each in zip(pair, xs, ys)], leaves)


def constraint_table(library):
    C, bound = library.distributions.constraints, library.tensor([0.25, 0.5, 1.0], dtype=library.float64)
    plain = [getattr(C, name) for name in torch.distributions.constraints.__all__]
    made = [
        C.greater_than(bound),
        C.greater_than_eq(1),
        C.less_than(bound),
        C.interval(-1, bound),
        C.multinomial(2),
    ]
    made += [C.half_open_interval(0, 1), C.integer_interval(0, 1), C.independent(C.positive, 2)]
    made += [
        C.cat([C.positive, C.unit_interval], -1, [1, 2]),
        C.stack([C.real, C.positive, C.less_than(1)], -2),
    ]
    return [each for each in plain if isinstance(each, C.Constraint) and not C.is_dependent(each)] + made


def test_constraints_and_the_transforms_onto_them():
    eye, noise = torch.eye(3, dtype=torch.float64), torch.randn(3, 3, dtype=torch.float64)
    values = torch.stack(
        [eye, -eye, noise, noise @ noise.T, noise.softmax(-1), noise.exp().tril(), noise.round()]
    )
    for mine, theirs in zip(constraint_table(tt), constraint_table(torch), strict=True):
        assert (mine.is_discrete, mine.event_dim) == (theirs.is_discrete, theirs.event_dim)
        assert_same(mine.check(ours(values)), torch.stack([theirs.check(each).bool() for each in values]))
        for registry in ("biject_to", "transform_to"):
            onto = [getattr(each.distributions, registry) for each in (tt, torch)]
            assert_agree([lambda: onto[0](mine)(ours(noise)), lambda: onto[1](theirs)(noise)], None)  # noqa: B023


@pytest.mark.parametrize(
    "make",
    [
        lambda D, t: D.StudentT(t([0.5, 1, 1.5, 2, 3])),
        lambda D, t: D.InverseGamma(t([0.5, 1, 1.5, 2, 3]), 2),
        lambda D, t: D.Pareto(2, t([0.5, 1, 1.5, 2, 3])),
        lambda D, t: D.FisherSnedecor(t([1, 2, 3, 4, 5]), t([1, 2, 3, 4, 5])),
        lambda D, t: D.GeneralizedPareto(0, 1, t([-0.5, 0, 0.5, 0.75, 1, 2])),
        lambda D, t: D.Gamma(t([0.5, 1]), 1),
        lambda D, t: D.Bernoulli(t([0, 0.5, 1])),
        lambda D, t: D.Binomial(t([3, 3, 3]), t([0, 0.5, 1])),
        lambda D, t: D.Geometric(t([0.5, 1])),
        lambda D, t: D.Poisson(t([0, 1])),
        lambda D, t: D.NegativeBinomial(t([0, 2]), t([0.5, 0])),
        lambda D, t: D.Categorical(t([[0, 1, 3], [1, 0, 0]])),
        lambda D, t: D.Categorical(logits=t([0, -float("inf"), 2])),
        lambda D, t: D.Multinomial(3, logits=t([0, -float("inf"), 2])),
        lambda D, t: D.ContinuousBernoulli(t([0, 0.45, 0.4995, 0.5, 0.502, 1])),
    ],
)
@pytest.mark.usefixtures("doubles_by_default")
def test_edges_of_the_parameters(make):
    pair = [
        make(each.distributions, lambda v, each=each: each.tensor(v, dtype=each.float64))
        for each in (tt, torch)
    ]
    for fact in ("mean", "mode", "variance", "entropy"):
        assert_agree([member(each, fact) for each in pair], None, 1e-6)
    value = pair[0].sample((20,))
    assert_same(
        pair[0].log_prob(value), pair[1].log_prob(torch.from_numpy(value.numpy())), rtol=1e-6, atol=1e-6
    )


@pytest.mark.parametrize("diag", [-2, -1, 0, 1])
def test_triangles(diag):
    matrix = torch.rand(2, 4, 4)
    vector = torch.distributions.utils.tril_matrix_to_vec(matrix, diag)
    assert_same(tt.distributions.utils.tril_matrix_to_vec(ours(matrix), diag), vector)
    assert_same(tt.distributions.utils.vec_to_tril_matrix(ours(vector), diag), matrix.tril(diag))
