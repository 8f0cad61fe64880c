"""Every distribution, made from either library's module and a source of parameters."""

import importlib

import numpy as np

BATCH, SIZE = (2, 3), 4


class Source:
    """Gives either library the same parameters, and keeps them for their gradients."""

    def __init__(self, library, seed=0, dtype="float64", batch=BATCH):
        self.library, self.rng, self.batch, self.leaves = library, np.random.default_rng(seed), batch, []
        self.dtype = getattr(library, dtype)

    def __call__(self, low, high, *event, shared=False):
        """Even draws for each member of the batch or, if `shared`, for each along its last axis."""
        values = self.rng.uniform(low, high, (*self.batch[shared:], *event))
        self.leaves.append(self.library.tensor(values, dtype=self.dtype).requires_grad_())
        return self.leaves[-1]

    def triangle(self, shared=False):
        values = self(-0.5, 0.5, SIZE, SIZE, shared=shared)
        return values.tril(-1) + values.diagonal(0, -2, -1).exp().diag_embed()

    def covariance(self, shared=False):
        triangle = self.triangle(shared)
        return triangle @ triangle.mT


def _module(module, name):
    return importlib.import_module(f"{module.__name__}.{name}")


def _location_and_scale(name):
    return lambda D, x: getattr(D, name)(x(-1, 1), x(0.5, 1.5, shared=True))


def _two_positive(name, low, high):
    return lambda D, x: getattr(D, name)(x(low, high), x(low, high, shared=True))


def _chances(name, *first, event=()):
    def find(D):
        homes = {"LogitRelaxedBernoulli": "relaxed_bernoulli", "ExpRelaxedCategorical": "relaxed_categorical"}
        return getattr(_module(D, homes[name]) if name in homes else D, name)

    def leading(x):
        return [x.library.tensor(each, dtype=x.dtype) if type(each) is float else each for each in first]

    return {
        name: lambda D, x: find(D)(*leading(x), probs=x(0.15, 0.85, *event)),
        f"{name} from logits": lambda D, x: find(D)(*leading(x), logits=x(-1.5, 1.5, *event)),
    }


def _covariances(name, first):
    return {
        name: lambda D, x: getattr(D, name)(first(x), x.covariance(shared=True)),
        f"{name} from precision": lambda D, x: getattr(D, name)(first(x), precision_matrix=x.covariance()),
        f"{name} from factor": lambda D, x: getattr(D, name)(first(x), scale_tril=x.triangle(shared=True)),
    }


DISTRIBUTIONS = {
    **{name: _location_and_scale(name) for name in ("Normal", "Laplace", "Cauchy", "Gumbel", "VonMises")},
    **{name: _two_positive(name, 1.2, 4) for name in ("Gamma", "Beta", "Kumaraswamy", "Weibull")},
    **{name: _two_positive(name, 10, 20) for name in ("InverseGamma", "Pareto", "FisherSnedecor")},
    **{
        name: lambda D, x, name=name: getattr(D, name)(x(0.5, 4))
        for name in ("Exponential", "Chi2", "Poisson")
    },
    "HalfNormal": lambda D, x: D.HalfNormal(x(0.5, 2)),
    "HalfCauchy": lambda D, x: D.HalfCauchy(x(0.5, 2)),
    "LogNormal": lambda D, x: D.LogNormal(x(-1, 1), x(0.2, 0.5)),
    "StudentT": lambda D, x: D.StudentT(x(8, 12), x(-1, 1), x(0.5, 2, shared=True)),
    "Uniform": lambda D, x: D.Uniform(x(0.05, 0.4), x(0.6, 0.95, shared=True)),
    "GeneralizedPareto": lambda D, x: D.GeneralizedPareto(x(-1, 1), x(0.5, 2), x(-0.4, 0.1)),
    "Dirichlet": lambda D, x: D.Dirichlet(x(1.2, 4, SIZE)),
    "LogisticNormal": lambda D, x: D.LogisticNormal(x(-1, 1, SIZE), x(0.5, 1, SIZE)),
    **_chances("Bernoulli"),
    **_chances("ContinuousBernoulli"),
    **_chances("Geometric"),
    **_chances("Binomial", 7),
    **_chances("NegativeBinomial", 3.5),
    **_chances("RelaxedBernoulli", 0.8),
    **_chances("LogitRelaxedBernoulli", 0.8),
    **_chances("Categorical", event=[SIZE]),
    **_chances("OneHotCategorical", event=[SIZE]),
    **_chances("OneHotCategoricalStraightThrough", event=[SIZE]),
    **_chances("Multinomial", 5, event=[SIZE]),
    **_chances("RelaxedOneHotCategorical", 0.8, event=[SIZE]),
    **_chances("ExpRelaxedCategorical", 0.8, event=[SIZE]),
    **_covariances("MultivariateNormal", lambda x: x(-1, 1, SIZE)),
    **_covariances("Wishart", lambda x: x(6, 9)),
    "LowRankMultivariateNormal": lambda D, x: D.LowRankMultivariateNormal(
        x(-1, 1, SIZE), x(-1, 1, SIZE, 2, shared=True), x(0.5, 2, SIZE, shared=True)
    ),
    "LKJCholesky": lambda D, x: D.LKJCholesky(SIZE, x(0.8, 3)),
    "Independent": lambda D, x: D.Independent(D.Normal(x(-1, 1, SIZE), x(0.5, 2, SIZE)), 1),
    "MixtureSameFamily": lambda D, x: D.MixtureSameFamily(
        D.Categorical(x(0.2, 1, 5)), D.Normal(x(-2, 2, 5), x(0.5, 1, 5))
    ),
    "MixtureSameFamily of vectors": lambda D, x: D.MixtureSameFamily(
        D.Categorical(logits=x(-1, 1, 5)), D.Dirichlet(x(1, 4, 5, SIZE))
    ),
    "TransformedDistribution": lambda D, x: D.TransformedDistribution(
        D.Normal(x(-1, 1, shared=True), 0.5), [D.TanhTransform(), D.AffineTransform(x(-1, 1), -2)]
    ),
    "TransformedDistribution of vectors": lambda D, x: D.TransformedDistribution(
        D.Laplace(x(-1, 1, SIZE), 0.5), [D.ReshapeTransform((SIZE,), (1, SIZE)), D.StickBreakingTransform()]
    ),
}

_WITHOUT_PARAMETERS = "Abs Exp Sigmoid Softplus Tanh Softmax StickBreaking LowerCholesky PositiveDefinite"
# Each takes a batch of 6 x 6 matrices.
TRANSFORMS = {
    **{
        name: lambda D, x, name=name: getattr(D, f"{name}Transform")() for name in _WITHOUT_PARAMETERS.split()
    },
    "CorrCholesky": lambda D, x: D.CorrCholeskyTransform(),
    "Power": lambda D, x: D.PowerTransform(x(-2, -1, 1, 1)),
    "Affine": lambda D, x: D.AffineTransform(x(-1, 1, 1, 6), x(-2, -1, 1, 6), event_dim=1),
    "Affine of numbers": lambda D, x: D.AffineTransform(1, -2.5, event_dim=2),
    "Reshape": lambda D, x: D.ReshapeTransform((6, 6), (4, 3, 3)),
    "Independent": lambda D, x: D.IndependentTransform(D.ExpTransform(), 2),
    "Compose": lambda D, x: D.ComposeTransform(
        [D.ExpTransform().inv, D.StickBreakingTransform(), D.TanhTransform()]
    ),
    "Cat": lambda D, x: D.CatTransform([D.ExpTransform(), D.TanhTransform()], -1, [2, 4]),
    "Cat within events": lambda D, x: D.CatTransform(
        [D.AffineTransform(0, 2, 1), D.AffineTransform(1, 3, 1)], -1, [2, 4]
    ),
    "Stack": lambda D, x: D.StackTransform([D.ExpTransform(), D.SigmoidTransform()] * 3, -2),
    "CumulativeDistribution": lambda D, x: D.CumulativeDistributionTransform(D.Normal(x(-1, 1, 1, 1), 2)),
    "identity": lambda D, x: D.identity_transform,
}
