"""Folds a batch normalisation into the layer before it, for inference."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ..modules._layer import Weighted
from ..modules.normalization import _BatchNorm
from ..parameter import Parameter

__all__ = ["fuse_conv_bn_eval", "fuse_conv_bn_weights", "fuse_linear_bn_eval", "fuse_linear_bn_weights"]

L = TypeVar("L", bound=Weighted)


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and the bias of the one layer that does the work of both."""
    with tt.no_grad():
        scale = (bn_rv + bn_eps).rsqrt() * (1 if bn_w is None else bn_w)
        weight = conv_w * scale.reshape(-1, *[1] * (conv_w.ndim - 1 - transpose))
        bias = ((0 if conv_b is None else conv_b) - bn_rm) * scale + (0 if bn_b is None else bn_b)
    dtype, is_trained = (conv_w.dtype, False) if conv_b is None else (conv_b.dtype, conv_b.requires_grad)
    return Parameter(weight.to(conv_w.dtype), conv_w.requires_grad), Parameter(bias.to(dtype), is_trained)


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
) -> tuple[Parameter, Parameter]:
    """`fuse_conv_bn_weights` for a linear layer."""
    return fuse_conv_bn_weights(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b)


def fuse_conv_bn_eval(conv: L, bn: _BatchNorm[Any, Any], transpose: bool = False) -> L:
    """A copy of `conv` that gives `bn(conv(x))`."""
    if conv.training or bn.training or bn.running_mean is None or bn.running_var is None:
        raise ArgumentError("fusing needs both layers in evaluation mode, and running statistics")
    fused = copy.deepcopy(conv)
    fused.weight, fused.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias, transpose
    )
    return fused


def fuse_linear_bn_eval(linear: L, bn: _BatchNorm[Any, Any]) -> L:
    """A copy of `linear` that gives `bn(linear(x))`."""
    return fuse_conv_bn_eval(linear, bn)
