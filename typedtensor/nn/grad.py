"""The gradients of a convolution as functions, for the `backward` of a `Function` of your own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import typedtensor as tt

from .._core.tensor.base import Tensor

__all__ = ["conv1d_input", "conv1d_weight", "conv2d_input", "conv2d_weight", "conv3d_input", "conv3d_weight"]


def _pulled_back(linear: Callable[[Tensor], Tensor], size: Sequence[int], grad_output: Tensor) -> Tensor:
    is_recorded = tt.is_grad_enabled()
    with tt.enable_grad():
        # The gradient of a linear function is the same wherever it is taken.
        place = grad_output.new_zeros(size, requires_grad=True)
        result: Tensor = tt.autograd.grad(linear(place), place, grad_output, create_graph=is_recorded)[0]
    return result


def _for_input(
    convolve: Callable[..., Tensor],
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    *settings: Any,
    **named: Any,
) -> Tensor:
    return _pulled_back(lambda x: convolve(x, weight, None, *settings, **named), input_size, grad_output)


def _for_weight(
    convolve: Callable[..., Tensor],
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    *settings: Any,
    **named: Any,
) -> Tensor:
    return _pulled_back(lambda w: convolve(input, w, None, *settings, **named), weight_size, grad_output)


_CONVOLUTIONS: list[Callable[..., Tensor]] = [tt.conv1d, tt.conv2d, tt.conv3d]
conv1d_input, conv2d_input, conv3d_input = (partial(_for_input, each) for each in _CONVOLUTIONS)
conv1d_weight, conv2d_weight, conv3d_weight = (partial(_for_weight, each) for each in _CONVOLUTIONS)
