"""Dropout, which acts only in training."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from ..._core.tensor.base import Tensor
from .. import functional as F
from ._layer import (
    Layer,
    require_probability,
)

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_dropout import *  # noqa: F403


class _Dropout(Layer):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p, self.inplace = require_probability(p, "p"), inplace

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.p, self.training, self.inplace)

    def extra_repr(self) -> str:
        return f"p={self.p}, inplace={self.inplace}"


class Dropout(_Dropout):
    """Zeroes each element with probability `p`, and scales up the others."""

    _functional_form = staticmethod(F.dropout)


class Dropout1d(_Dropout):
    """Drops whole channels of an input with one spatial axis."""

    _functional_form = staticmethod(F.dropout1d)


class Dropout2d(_Dropout):
    """Drops whole channels of an input with two spatial axes."""

    _functional_form = staticmethod(F.dropout2d)


class Dropout3d(_Dropout):
    """Drops whole channels of an input with three spatial axes."""

    _functional_form = staticmethod(F.dropout3d)


class AlphaDropout(_Dropout):
    """Dropout that keeps the mean and variance that SELU gives."""

    _functional_form = staticmethod(F.alpha_dropout)


class FeatureAlphaDropout(_Dropout):
    """`AlphaDropout` of whole channels."""

    _functional_form = staticmethod(F.feature_alpha_dropout)
