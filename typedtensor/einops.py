"""All of einops, with its layers as modules of this library. It needs einops to be installed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from einops import EinopsError, asnumpy, einsum, pack, parse_shape, rearrange, reduce, repeat, unpack
from einops.layers import RearrangeMixin, ReduceMixin
from einops.layers._einmix import _EinmixMixin

import typedtensor as tt

from ._core.tensor.base import Tensor
from ._rules.errors import ShapeError
from ._rules.shapes import show
from .nn import Module, Parameter

__all__ = [
    "EinMix",
    "EinopsError",
    "Rearrange",
    "Reduce",
    "asnumpy",
    "einsum",
    "pack",
    "parse_shape",
    "rearrange",
    "reduce",
    "repeat",
    "unpack",
]


class _Misfit(ShapeError, EinopsError):
    """einops' error, as one that the checker reports too."""


def _applied(layer: Any, input: Tensor, function: Callable[..., Tensor], *others: str) -> Tensor:
    try:
        return function(input, layer.pattern, *others, **layer.axes_lengths)
    except EinopsError as error:
        fault = _Misfit(str(error).rpartition("\n")[2].strip())
        fault.context = f"{layer!r}: {show(input.shape)}"
        raise fault from None


class Rearrange(RearrangeMixin, Module):
    """`rearrange` as a layer.

    >>> from typedtensor.einops import Rearrange
    >>> Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=4, q=4)(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 4, 48])
    """

    # einops' own pickling keeps only the pattern, and would lose the module's mode and hooks.
    __getstate__, __setstate__ = Module.__getstate__, Module.__setstate__

    def forward(self, input: Tensor) -> Tensor:
        return _applied(self, input, rearrange)


class Reduce(ReduceMixin, Module):
    """`reduce` as a layer.

    >>> from typedtensor.einops import Reduce
    >>> Reduce("b c h w -> b c", "mean")(tt.randn(2, 3, 8, 8)).shape
    typedtensor.Size([2, 3])
    """

    __getstate__, __setstate__ = Module.__getstate__, Module.__setstate__

    def forward(self, input: Tensor) -> Tensor:
        return _applied(self, input, reduce, self.reduction)


def _drawn(shape: list[int], bound: float) -> Parameter:
    return Parameter(tt.nn.init.uniform_(tt.empty(shape), -bound, bound))


class EinMix(_EinmixMixin, Module):
    """A linear layer whose input, result, weight and bias are described by named axes.

    >>> from typedtensor.einops import EinMix
    >>> EinMix("b t c -> b t d", weight_shape="c d", c=3, d=8)(tt.randn(2, 5, 3)).shape
    typedtensor.Size([2, 5, 8])
    """

    def _create_parameters(
        self, weight_shape: list[int], weight_bound: float, bias_shape: list[int] | None, bias_bound: float
    ) -> None:
        self.weight = _drawn(weight_shape, weight_bound)
        self.bias = None if bias_shape is None else _drawn(bias_shape, bias_bound)

    def _create_rearrange_layers(
        self,
        pre_reshape_pattern: str | None,
        pre_reshape_lengths: dict[str, int] | None,
        post_reshape_pattern: str | None,
        post_reshape_lengths: dict[str, int] | None,
    ) -> None:
        self.pre_rearrange = _layer(pre_reshape_pattern, pre_reshape_lengths)
        self.post_rearrange = _layer(post_reshape_pattern, post_reshape_lengths)

    def forward(self, input: Tensor) -> Tensor:
        split = self.pre_rearrange(input) if self.pre_rearrange else input
        mixed = tt.einsum(self.einsum_pattern, split, self.weight)
        if self.bias is not None:
            mixed = mixed + self.bias
        return self.post_rearrange(mixed) if self.post_rearrange else mixed


def _layer(pattern: str | None, lengths: dict[str, int] | None) -> Rearrange | None:
    return None if pattern is None else Rearrange(pattern, **lengths or {})
