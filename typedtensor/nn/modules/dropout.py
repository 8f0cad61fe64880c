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
    """Zeroes each element with probability `p`, and scales up the others.

    The shape is kept, and so is the mean. After `eval()` it does nothing.

    >>> dropout = nn.Dropout(0.5)
    >>> dropout(tt.ones(1000)).unique()
    FloatTensor1D[2]([0., 2.])
    >>> dropout.eval()(tt.ones(3))
    FloatTensor1D[3]([1., 1., 1.])
    """

    _functional_form = staticmethod(F.dropout)


class Dropout1d(_Dropout):
    """Drops whole channels of an input with one spatial axis.

    [B, C, L] keeps its shape. In training, each channel of each sample is zeroed with probability `p`, and
    the others are scaled by `1 / (1 - p)`.

    >>> channels = nn.Dropout1d(0.5)(tt.ones(2, 50, 2)).flatten(2)
    >>> channels.mean(2).unique()
    FloatTensor1D[2]([0., 2.])
    """

    _functional_form = staticmethod(F.dropout1d)


class Dropout2d(_Dropout):
    """Drops whole channels of an input with two spatial axes.

    [B, C, H, W] keeps its shape. In training, each channel of each sample is zeroed with probability `p`, and
    the others are scaled by `1 / (1 - p)`.

    >>> channels = nn.Dropout2d(0.5)(tt.ones(2, 50, 2, 2)).flatten(2)
    >>> channels.mean(2).unique()
    FloatTensor1D[2]([0., 2.])
    """

    _functional_form = staticmethod(F.dropout2d)


class Dropout3d(_Dropout):
    """Drops whole channels of an input with three spatial axes.

    [B, C, D, H, W] keeps its shape. In training, each channel of each sample is zeroed with probability `p`,
    and the others are scaled by `1 / (1 - p)`.

    >>> channels = nn.Dropout3d(0.5)(tt.ones(2, 50, 2, 2, 2)).flatten(2)
    >>> channels.mean(2).unique()
    FloatTensor1D[2]([0., 2.])
    """

    _functional_form = staticmethod(F.dropout3d)


class AlphaDropout(_Dropout):
    """Dropout that keeps the mean and variance that SELU gives.

    The shape is kept. A dropped element takes SELU's lowest value, and all are then scaled and shifted. After
    `eval()` it does nothing.

    >>> nn.AlphaDropout(0.5)(tt.zeros(1000)).unique()
    FloatTensor1D[2]([-0.7792,  0.7792])
    """

    _functional_form = staticmethod(F.alpha_dropout)


class FeatureAlphaDropout(_Dropout):
    """`AlphaDropout` of whole channels.

    [B, C, ...] keeps its shape.

    >>> nn.FeatureAlphaDropout(0.5)(tt.zeros(2, 50, 4)).mean(2).unique()
    FloatTensor1D[2]([-0.7792,  0.7792])
    """

    _functional_form = staticmethod(F.feature_alpha_dropout)
