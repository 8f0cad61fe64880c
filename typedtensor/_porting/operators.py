"""Operators under the names, and with the arguments, that PyTorch's core gives them."""

from __future__ import annotations

import typedtensor as tt

from .._core.tensor.base import Tensor
from .._ops.random.gamma import standard_gamma


def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """`mm`, whose first matrix may be sparse."""
    return input.mm(mat2)


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """`nn.functional.batch_norm`, with the arguments in another order."""
    return tt.nn.functional.batch_norm(
        input, running_mean, running_var, weight, bias, training, momentum, eps
    )


def _softmax(input: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return input.softmax(dim, dtype=tt.float32 if half_to_float else None)


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: tt.dtype) -> Tensor:
    return (output * (grad_output - (grad_output * output).sum(dim, keepdim=True))).to(input_dtype)


def _sample_dirichlet(input: Tensor) -> Tensor:
    draws = standard_gamma(input.detach())
    return draws / draws.sum(-1, keepdim=True)


def _convert_indices_from_coo_to_csr(input: Tensor, size: int, *, out_int32: bool = False) -> Tensor:
    """Where each of `size` rows starts among sorted row numbers, and where the last one ends."""
    rows = tt.arange(size + 1, dtype=input.dtype, device=input.device)
    return tt.searchsorted(input, rows, out_int32=out_int32)
