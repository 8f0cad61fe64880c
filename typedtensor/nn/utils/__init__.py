"""Gradient clipping, flat parameter vectors, packed sequences and reparametrised, pruned or fused weights."""

from typing import TYPE_CHECKING

from . import fusion, parametrizations, parametrize, prune, rnn
from ._building import skip_init
from ._gradients import clip_grad_norm_, clip_grad_value_, clip_grads_with_norm_, get_total_norm
from ._spectral_norm import remove_spectral_norm, spectral_norm
from ._vectors import parameters_to_vector, vector_to_parameters
from ._weight_norm import remove_weight_norm, weight_norm
from .fusion import fuse_conv_bn_eval, fuse_conv_bn_weights, fuse_linear_bn_eval, fuse_linear_bn_weights

if TYPE_CHECKING:
    from ..._porting.added.nn_utils import *  # noqa: F403

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "fuse_linear_bn_weights",
    "fusion",
    "get_total_norm",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "prune",
    "remove_spectral_norm",
    "remove_weight_norm",
    "rnn",
    "skip_init",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]
