"""Probability distributions, with PyTorch's names. They also work on tensors without data."""

from . import _divergences as _divergences
from . import constraint_registry, constraints, kl, transforms, utils
from ._base import Distribution, ExponentialFamily
from ._bounded import Beta, Dirichlet, Kumaraswamy, LogisticNormal, Uniform
from ._categories import Categorical, Multinomial, OneHotCategorical, OneHotCategoricalStraightThrough
from ._compound import Independent, MixtureSameFamily, TransformedDistribution
from ._counts import Bernoulli, Binomial, Geometric, NegativeBinomial, Poisson
from ._gamma import Chi2, Exponential, FisherSnedecor, Gamma, InverseGamma
from ._gaussians import LowRankMultivariateNormal, MultivariateNormal
from ._matrices import LKJCholesky, Wishart
from ._real_line import Cauchy, Gumbel, Laplace, Normal, StudentT, VonMises
from ._relaxed import ContinuousBernoulli, RelaxedBernoulli, RelaxedOneHotCategorical
from ._tails import GeneralizedPareto, HalfCauchy, HalfNormal, LogNormal, Pareto, Weibull
from .constraint_registry import biject_to, transform_to
from .kl import kl_divergence, register_kl
from .transforms import (
    AbsTransform,
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
    identity_transform,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "CatTransform",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "ContinuousBernoulli",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "IndependentTransform",
    "InverseGamma",
    "Kumaraswamy",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "LogisticNormal",
    "LowRankMultivariateNormal",
    "LowerCholeskyTransform",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Pareto",
    "Poisson",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "VonMises",
    "Weibull",
    "Wishart",
    "biject_to",
    "constraint_registry",
    "constraints",
    "identity_transform",
    "kl",
    "kl_divergence",
    "register_kl",
    "transform_to",
    "transforms",
    "utils",
]
