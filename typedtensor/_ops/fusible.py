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
from .._core.dispatch.plan import Plan, Plans
from .._core.tensor.base import Tensor, wrap

Function = TypeVar("Function", bound=Callable[..., Any])


def pulled_back(
    function: Callable[..., Any], needs: Sequence[bool], *tensors: Tensor
) -> tuple[Tensor | None, ...]:
    """The gradients of a function's operands, from those operands and then the gradients of its results.

    It computes the function again, so that nothing else has to be saved.
    """
    is_recorded = records(tensors)
    with modes.using(grad=True, inference=False):
        # An operand that is given twice needs a node for each place.
        inputs = [
            each.view_as(each)
            if need and is_recorded
            else wrap(each._data, each._spec).requires_grad_()
            if need
            else each
            for each, need in zip(tensors, needs)
        ]
        found = function(*inputs)
    results = zip(found if isinstance(found, tuple) else (found,), tensors[len(needs) :], strict=True)
    pairs = [(result, grad) for result, grad in results if result._node is not None]
    wanted = [each for each, need in zip(inputs, needs) if need]
    outputs, grads = [result for result, _ in pairs], [grad for _, grad in pairs]
    gradients = iter(
        run_backward(
            outputs, grads, retain_graph=None, create_graph=is_recorded, inputs=wanted, accumulate=False
        )
    )
    return tuple(next(gradients) if need else None for need in needs)


@primitive()  # type: ignore[arg-type]
def _fused(operands: Sequence[Tensor], fusion: Fusion, tracked: Sequence[bool]) -> Plan | Plans:
    def gradient(grad: Any, operands: Sequence[Tensor]) -> tuple[Any]:
        arguments: Sequence[Any] = (fusion.unfused, tracked, *operands, *((grad,) if fusion.is_one else grad))
        return (pulled_back(*arguments) if records(arguments) else call_fused(pulled_back, arguments),)

    results = [(spec.shape, spec.dtype) for spec in fusion.specs if spec]
    if fusion.is_one:
        return Plan(
            *results[0], lambda xp, arrays: fusion.run(arrays)[0], gradient, widen=False, keep_order=True
        )
    return Plans(results, lambda xp, arrays: fusion.run(arrays), gradient, widen=False)


def fusible(function: Function) -> Function:
    """Marks a function of pointwise operators and reductions, which gives one floating tensor or a tuple."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        fusion = fusion_of(function, arguments)
        if fusion is None:
            return function(*arguments)
        operands = tuple([each for each in arguments if isinstance(each, Tensor)])
        return _fused(operands, fusion, tuple([records(each) for each in operands]))

    return cast(Function, call)
