"""Lets a composite run as one compiled loop on large operands, and its gradient as another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

from .._core import modes
from .._core.autograd.engine import run_backward
from .._core.dispatch.declare import primitive
from .._core.dispatch.fusing import Fusion, call_fused, fusion_of
from .._core.dispatch.mutation import records
from .._core.dispatch.plan import Plan
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.spec import Spec

Function = TypeVar("Function", bound=Callable[..., Tensor])


def _leaf(tensor: Tensor) -> Tensor:
    return wrap(tensor._data, tensor._spec).requires_grad_()


def _gradients(
    fusion: Fusion, needs: Sequence[bool], grad: Tensor, *operands: Tensor
) -> tuple[Tensor | None, ...]:
    """Computes the function again, so that only its operands have to be saved."""
    is_recorded = records(grad, *operands)
    with modes.using(grad=True, inference=False):
        # An operand that is given twice needs a node for each place.
        inputs = [
            each if not need else each.view_as(each) if is_recorded else _leaf(each)
            for each, need in zip(operands, needs)
        ]
        given = iter(inputs)
        result = fusion.function(*[next(given) if type(each) is Spec else each for each in fusion.template])
    wanted = [each for each, need in zip(inputs, needs) if need]
    if result._node is None:
        return (None,) * len(operands)
    found = iter(
        run_backward(
            [result], [grad], retain_graph=None, create_graph=is_recorded, inputs=wanted, accumulate=False
        )
    )
    return tuple(next(found) if need else None for need in needs)


@primitive()
def _fused(operands: Sequence[Tensor], fusion: Fusion, tracked: Sequence[bool]) -> Plan:
    def gradient(grad: Tensor, operands: Sequence[Tensor]) -> tuple[Any]:
        arguments = (fusion, tracked, grad, *operands)
        return (_gradients(*arguments) if records(grad, *operands) else call_fused(_gradients, arguments),)

    (spec,) = fusion.specs
    assert spec is not None
    return Plan(
        spec.shape,
        spec.dtype,
        lambda xp, arrays: fusion.run(arrays)[0],
        gradient,
        widen=False,
        keep_order=True,
    )


def fusible(function: Function) -> Function:
    """Marks a function of pointwise operators and reductions, which takes its arguments by position."""

    @wraps(function)
    def call(*arguments: Any) -> Tensor:
        fusion = fusion_of(function, arguments)
        if fusion is None:
            return function(*arguments)
        operands = tuple([each for each in arguments if isinstance(each, Tensor)])
        return _fused(operands, fusion, tuple([records(each) for each in operands]))

    return cast(Function, call)
