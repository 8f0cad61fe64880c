"""What the families share that take either `probs` or `logits`."""

from __future__ import annotations

from typing import ClassVar

from .._core.tensor.base import Tensor
from .._core.tensor.spec import Size
from .._rules.errors import ArgumentError
from .._rules.shapes import require_min_rank
from . import constraints
from ._base import Distribution
from .utils import (
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


class WithChances(Distribution):
    """Holds whichever of `probs` and `logits` was given, and computes the other when it is needed."""

    # Whether there is one chance for each distribution, or a vector of them along the last axis.
    _is_binary: ClassVar[bool] = True
    _given: str

    def _set_chances(
        self, probs: Tensor | float | None, logits: Tensor | float | None, *others: Tensor | float
    ) -> tuple[Tensor, ...]:
        """Returns the one that was given and the other parameters, broadcast together."""
        given = logits if probs is None else probs
        if given is None or not (probs is None or logits is None):
            raise ArgumentError(f"{type(self).__name__} takes either probs or logits")
        self._given = "logits" if probs is None else "probs"
        value, *rest = broadcast_all(given, *others)
        if not self._is_binary:
            require_min_rank(value.shape, 1, self._given)
            if probs is not None:
                value = value / value.sum(-1, keepdim=True)
            else:
                value = (value if value.is_floating_point() else value * 1.0).log_softmax(-1)
        setattr(self, self._given, value)
        return value, *rest

    @lazy_property
    def probs(self) -> Tensor:
        """The probabilities."""
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a single chance, or the logarithms of a vector of them."""
        return probs_to_logits(self.probs, self._is_binary)

    @property
    def _param(self) -> Tensor:
        value: Tensor = getattr(self, self._given)
        return value

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self._param.shape


ONE_CHANCE = {"probs": constraints.unit_interval, "logits": constraints.real}
SEVERAL_CHANCES = {"probs": constraints.simplex, "logits": constraints.real_vector}
