"""Compares gradients with finite differences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core import modes
from .._core.tensor.base import Tensor
from .._ops.views.joining import stack
from .._rules import dtypes
from .._rules.errors import ArgumentError, AutogradError, warn
from .._rules.promotion import is_inexact
from ._derivatives import jacobian_blocks, or_zeros, pulled_back, whole_jacobian


class GradcheckError(AutogradError):
    """A gradient disagrees with finite differences.

    >>> x = tt.tensor([1.0], dtype=tt.float64, requires_grad=True)
    >>> try:
    ...     tt.autograd.gradcheck(lambda x: x * x.detach(), x)
    ... except tt.autograd.GradcheckError:
    ...     print("half of the gradient is missing")
    half of the gradient is missing
    """


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value]


def _is_tracked(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _real_outputs(returned: Any) -> list[Tensor]:
    """The results that could have a gradient, with a complex one as its two parts."""
    inexact = [each for each in _listed(returned) if isinstance(each, Tensor) and is_inexact(each.dtype)]
    return [stack([each.real, each.imag], -1) if each.dtype.is_complex else each for each in inexact]


def _finite_differences(evaluate: Callable[[], list[Tensor]], input: Tensor, eps: float) -> list[Tensor]:
    """Each output's Jacobian. The input itself is nudged, since the function may reach it by other ways."""
    data = input.data

    def slopes(index: tuple[int, ...], direction: complex) -> list[Tensor]:
        original = data[index].clone()
        try:
            data[index] = original + eps * direction
            above = [each.detach().clone() for each in evaluate()]
            data[index] = original - eps * direction
            return [(high - low.detach()) / (2 * eps) for high, low in zip(above, evaluate())]
        finally:
            data[index] = original

    columns = []
    for index in np.ndindex(*input.shape):
        column = slopes(index, 1)
        if input.dtype.is_complex:
            column = [real + 1j * imaginary for real, imaginary in zip(column, slopes(index, 1j))]
        columns.append(column)
    return [stack(each, -1).reshape((*each[0].shape, *input.shape)) for each in zip(*columns)]


def _faults(
    func: Callable[..., Any], inputs: Sequence[Any], eps: float, atol: float, rtol: float, nondet_tol: float
) -> Iterator[str]:
    positions = [position for position, each in enumerate(inputs) if _is_tracked(each)]
    if not positions:
        raise ArgumentError("no input requires grad, so there is nothing to check")
    variables = [inputs[position] for position in positions]
    if any(each.dtype.to_real() is not dtypes.float64 for each in variables):
        warn("finite differences need double precision inputs to be accurate")
    outputs = _real_outputs(func(*inputs))
    # Where some results require grad, the others were declared to have none.
    checked = [i for i, each in enumerate(outputs) if each.requires_grad] or range(len(outputs))

    def jacobians() -> list[list[Tensor]]:
        return [
            whole_jacobian(y, variables, jacobian_blocks(y, variables, create_graph=False)) for y in outputs
        ]

    computed, repeated = jacobians(), jacobians()
    for column, (position, input) in enumerate(zip(positions, variables)):
        estimates = _finite_differences(lambda: _real_outputs(func(*inputs)), input, eps)
        if not estimates:
            continue
        for row in checked:
            found, estimate, pair = computed[row][column], estimates[row], f"output {row} by input {position}"
            if not ((found - estimate).abs() <= atol + rtol * estimate.abs()).all():
                yield f"the Jacobian of {pair} is\n{found}\nbut finite differences give\n{estimate}"
            if not ((found - repeated[row][column]).abs() <= nondet_tol).all():
                yield f"the Jacobian of {pair} differs between two backward passes by more than {nondet_tol}"


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    fast_mode: bool = False,
) -> bool:
    """Whether the gradients of `func`, for the inputs that require grad, agree with finite differences.

    Each whole Jacobian is compared, even where `fast_mode` would allow one projection of it.
    """
    with modes.using(grad=True):
        fault = next(_faults(func, _listed(inputs), eps, atol, rtol, nondet_tol), None)
    if fault and raise_exception:
        raise GradcheckError(fault)
    return fault is None


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    fast_mode: bool = False,
) -> bool:
    """`gradcheck` of the gradients of `func`, as a function of `inputs` and `grad_outputs`."""
    arguments = _listed(inputs)
    if grad_outputs is None:
        random = np.random.default_rng(0)
        grad_outputs = [
            each.new_tensor(random.uniform(-1, 1, each.shape)).requires_grad_()
            for each in _listed(func(*arguments))
            if _is_tracked(each)
        ]

    def gradients(*values: Any) -> list[Tensor]:
        point, cotangents = values[: len(arguments)], values[len(arguments) :]
        variables = [each for each in point if _is_tracked(each)]
        outputs = [each for each in _listed(func(*point)) if _is_tracked(each)]
        return or_zeros(pulled_back(outputs, variables, cotangents, create_graph=True), variables)

    return gradcheck(
        gradients,
        [*arguments, *_listed(grad_outputs)],
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
    )
