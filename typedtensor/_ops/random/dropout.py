"""Dropout of elements and of whole channels."""

from __future__ import annotations

from collections.abc import Callable

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    EVERYDAY,
    FUNCTION,
    INPLACE,
    INPLACE_ARGUMENT,
    INPLACE_FUNCTION,
    composite,
    primitive,
)
from ..._core.dispatch.plan import Plan, Tiling
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, bool_, float64
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING
from ..._rules.shapes import Shape, require_min_rank, require_rank
from .discrete import coin_flips
from .drawing import Rng, draw
from .generator import Generator

# What SELU tends to for very negative inputs, and so what alpha dropout sets a dropped element to.
_SELU_FLOOR = -1.7580993408473766


@primitive()
def _kept(input: Tensor, mask: Tensor, scale: float) -> Plan:
    """A NaN or an infinity that is dropped gives NaN, as it does in PyTorch."""
    return Plan(
        input.shape,
        input.dtype,
        lambda xp, array, kept: array * (kept.astype(array.dtype) * scale),
        {"input": lambda grad, mask: _kept(grad, mask, scale)},
        keep_order=True,
        tiling=Tiling(temporaries=1),
    )


def _dropped(input: Tensor, size: Shape, p: float, generator: Generator | None) -> Tensor:
    flips = _precise_flips if input.dtype is float64 else coin_flips
    return _kept(input, draw(flips, size, bool_, input.device, generator, 1.0 - p), 1 / (1 - p))


def _precise_flips(xp: Backend, rng: Rng, size: Shape, dtype: DType, p: float) -> Array:
    return coin_flips(xp, rng, size, float64, p)


def dropout_from_seed(input: Tensor, p: float, seed: Tensor) -> Tensor:
    """`dropout` that drops the same elements for the same seed."""
    if p == 1:
        return input * input.new_zeros(())
    generator = Generator(input.device).manual_seed(int(seed))
    return _dropped(input, input._spec.shape, p, generator)


def _drop(input: Tensor, p: float, training: bool, *, channel_axes: int | None, alpha: bool) -> Tensor:
    """Drops single elements, or all those that share an index in the first `channel_axes` axes."""
    if not 0 <= p <= 1:
        raise ArgumentError(f"p must be from 0 to 1, not {p}")
    if not training or p == 0 or 0 in [size for size in input.shape if type(size) is int]:
        return input
    if p == 1:
        return input * input.new_zeros(())
    dtype, size = FLOATING.require(input.dtype), input._spec.shape
    if channel_axes is not None:
        require_min_rank(size, channel_axes)
        size = size[:channel_axes] + (1,) * (input.ndim - channel_axes)
    if not alpha:
        return _dropped(input, size, p, None)
    kept = draw(coin_flips, size, dtype, input.device, None, 1 - p)
    scale: float = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return input * (kept * scale) + (1 - p - kept) * (scale * _SELU_FLOOR)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.dropout")
def dropout(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Zeroes each element with the chance `p`, and scales the rest so as to keep the mean.

    The shape is kept. `training` is true by default, so in a module pass `self.training`.

    >>> F.dropout(tt.ones(1000), 0.5).unique()
    FloatTensor1D[2]([0., 2.])
    >>> F.dropout(tt.ones(3), 0.5, training=False)
    FloatTensor1D[3]([1., 1., 1.])
    """
    return _drop(input, p, training, channel_axes=None, alpha=False)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.dropout1d")
def dropout1d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Dropout of whole channels of a [N, C, L] or [C, L] tensor."""
    require_rank(input.shape, 2, 3)
    return _drop(input, p, training, channel_axes=input.ndim - 1, alpha=False)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.dropout2d")
def dropout2d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Dropout of whole channels of a [N, C, H, W] tensor. As in PyTorch, a 3D one is [N, C, L]."""
    return _drop(input, p, training, channel_axes=2, alpha=False)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.dropout3d")
def dropout3d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Dropout of whole channels of a [N, C, D, H, W] or [C, D, H, W] tensor."""
    return _drop(input, p, training, channel_axes=2 if input.ndim == 5 else 1, alpha=False)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.alpha_dropout")
def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False) -> Tensor:
    """Dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""
    return _drop(input, p, training, channel_axes=None, alpha=True)


@composite(FUNCTION | INPLACE_ARGUMENT | EVERYDAY, "nn.functional.feature_alpha_dropout")
def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False) -> Tensor:
    """Alpha dropout of whole channels of a [N, C, ...] tensor."""
    return _drop(input, p, training, channel_axes=2, alpha=True)


def _declare_top_level(name: str, functional: Callable[..., Tensor]) -> None:
    def with_train(input: Tensor, p: float, train: bool) -> Tensor:
        return functional(input, p, train)

    with_train.__doc__ = f"`nn.functional.{functional.__name__}`, with no defaults."
    composite(FUNCTION | INPLACE | INPLACE_FUNCTION | EVERYDAY, name)(with_train)


_declare_top_level("dropout", dropout)
_declare_top_level("feature_dropout", dropout2d)
_declare_top_level("alpha_dropout", alpha_dropout)
_declare_top_level("feature_alpha_dropout", feature_alpha_dropout)
