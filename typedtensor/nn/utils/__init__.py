"""Gradient clipping, flat parameter vectors, packed sequences and reparametrised weights."""

from . import parametrizations, parametrize, rnn
from ._gradients import clip_grad_norm_, clip_grad_value_, clip_grads_with_norm_, get_total_norm
from ._vectors import parameters_to_vector, vector_to_parameters
from ._weight_norm import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "remove_weight_norm",
    "rnn",
    "vector_to_parameters",
    "weight_norm",
]
