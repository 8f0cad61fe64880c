"""The Kullback-Leibler divergence, by a table of pairs of classes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentTypeError, warn
from ._base import Distribution

__all__ = ["kl_divergence", "register_kl"]

Rule = TypeVar("Rule", bound=Callable[[Any, Any], Tensor])

_KL_REGISTRY: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}
# The pair in the registry for each pair of classes that was asked for.
_nearest: dict[tuple[type, type], tuple[type, type] | None] = {}
_MOST_REMEMBERED = 1024


def register_kl(type_p: type[Distribution], type_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """Declares a function of two distributions as their divergence. It also serves their subclasses."""
    for each in (type_p, type_q):
        if not (isinstance(each, type) and issubclass(each, Distribution)):
            raise ArgumentTypeError(f"register_kl takes subclasses of Distribution, not {each!r}")

    def register(rule: Rule) -> Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        _nearest.clear()
        return rule

    return register


def _most_specific(first: type, second: type) -> tuple[type, type] | None:
    pairs = [(p, q) for p in first.__mro__ for q in second.__mro__ if (p, q) in _KL_REGISTRY]
    if not pairs:
        return None
    (p, q), (_, nearest_q) = pairs[0], min(pairs, key=lambda pair: second.__mro__.index(pair[1]))
    rival = next(pair for pair in pairs if pair[1] is nearest_q)
    if _KL_REGISTRY[rival] is not _KL_REGISTRY[p, q]:
        warn(
            f"two rules fit kl_divergence({first.__name__}, {second.__name__}); "
            f"settle it with register_kl({p.__name__}, {nearest_q.__name__})",
            RuntimeWarning,
        )
    return p, q


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `p.log_prob(x) - q.log_prob(x)` over draws from `p`, for each member of their batch."""
    classes = type(p), type(q)
    pair = _nearest.get(classes) or _most_specific(*classes)
    if pair is None:
        raise NotImplementedError(
            f"no divergence of {type(p).__name__} from {type(q).__name__} is known; add one with register_kl"
        )
    if len(_nearest) >= _MOST_REMEMBERED:
        _nearest.clear()
    _nearest[classes] = pair
    return _KL_REGISTRY[pair](p, q)
