"""A model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentTypeError
from ..._rules.shapes import match_shapes


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The elements of all the parameters, in order."""
    return tt.cat([each.reshape(-1) for each in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Makes each parameter share the memory of its part of `vec`."""
    if not isinstance(vec, Tensor):
        raise ArgumentTypeError(f"vec must be a tensor, not {type(vec).__name__}")
    targets = list(parameters)
    sizes = [each.numel() for each in targets]
    match_shapes(vec.shape, (sum(sizes),), "the vector")
    for target, part in zip(targets, vec.detach().split(sizes)):
        target.data = part.view(target.shape)
