"""Collectives that return their results. The gradient is that of the sum of all the ranks' losses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core.tensor.base import Tensor
from ..._ops.views.joining import stack
from ..._rules.errors import UnsupportedError
from ...autograd.function import Function
from .. import _collectives
from .._groups import ProcessGroup, get_rank, resolved
from .._transports import ReduceOp

__all__ = ["all_gather", "all_reduce", "broadcast", "reduce_scatter"]


class _AllReduce(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, op: ReduceOp, group: ProcessGroup | None) -> Tensor:
        ctx.op, ctx.group = op, group
        _collectives.all_reduce(result := tensor.clone(), op, group)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        if ctx.op not in (ReduceOp.SUM, ReduceOp.AVG):
            raise UnsupportedError(f"all_reduce has a gradient for SUM and AVG, not for {ctx.op.name}")
        return all_reduce(grad, ctx.op, ctx.group), None, None


class _AllGather(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, group: ProcessGroup) -> Tensor:
        ctx.group = group
        _collectives.all_gather_into_tensor(
            result := tensor.new_empty((group.size(), *tensor.shape)), tensor, group
        )
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return all_reduce(grad, group=ctx.group)[ctx.group.rank()], None


class _Broadcast(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, src: int, group: ProcessGroup | None) -> Tensor:
        ctx.is_source, ctx.group = src == get_rank(), group
        _collectives.broadcast(result := tensor.clone(), src, group)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        total = all_reduce(grad, group=ctx.group)
        return total if ctx.is_source else total.new_zeros(total.shape), None, None


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None) -> Tensor:
    """The ranks' tensors, combined."""
    result: Tensor = _AllReduce.apply(tensor, op, group)
    return result


def all_gather(tensor: Tensor, group: ProcessGroup | None = None) -> tuple[Tensor, ...]:
    """Each rank's tensor."""
    return tuple(_AllGather.apply(tensor, resolved(group)).unbind())


def broadcast(tensor: Tensor, src: int, group: ProcessGroup | None = None) -> Tensor:
    """The tensor of `src`."""
    result: Tensor = _Broadcast.apply(tensor, src, group)
    return result


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
) -> Tensor:
    """This rank's item of the ranks' lists, combined. `output` gets its values."""
    result = all_reduce(stack(list(input_list)), op, group)[get_rank(group)]
    output.detach().copy_(result.detach())
    return result
