"""Derivatives of a function at a point. Inputs and outputs are each a tensor or a tuple of tensors.

With `strict`, an output that does not depend on an input is an error, where otherwise it gives zeros.
`vectorize` and `strategy` choose among ways to the same result; here every way is a loop of backward passes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from .._core import modes
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError, AutogradError, ShapeError
from ._derivatives import (
    jacobian_blocks,
    or_zeros,
    pulled_back,
    pushed_forward,
    require_tensors,
    variable,
    whole_jacobian,
)

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Point: TypeAlias = Tensor | tuple[Tensor, ...]
Strategy: TypeAlias = Literal["reverse-mode", "forward-mode"]


def _tensors(value: Any, what: str) -> list[Tensor]:
    return require_tensors(value if isinstance(value, tuple) else (value,), what)


def _like(model: Any, values: Sequence[Any]) -> Any:
    return tuple(values) if isinstance(model, tuple) else values[0]


class _Evaluation:
    """One recorded call of a function."""

    def __init__(self, func: Callable[..., Any], point: Point, create_graph: bool, strict: bool) -> None:
        self.create_graph, self.strict = create_graph, strict
        with modes.using(grad=True):
            self.inputs = [variable(each, linked=create_graph) for each in _tensors(point, "the inputs")]
            self.returned = func(*self.inputs)
        self.outputs = _tensors(self.returned, "the function's outputs")

    @property
    def value(self) -> Any:
        return _like(self.returned, [each if self.create_graph else each.detach() for each in self.outputs])

    def checked(self, found: list[Tensor | None]) -> list[Tensor | None]:
        if self.strict and any(each is None for each in found):
            raise AutogradError("an output does not depend on an input, which strict=True forbids")
        return found


def _vectors(v: Point | None, likes: Sequence[Tensor], what: str) -> list[Tensor]:
    if v is None:
        if len(likes) != 1 or likes[0].numel() != 1:
            raise ArgumentError(f"v can be left out only if the {what} are one tensor of one element")
        return [likes[0].new_ones(likes[0].shape)]
    vectors = _tensors(v, "the items of v")
    if len(vectors) != len(likes):
        raise ArgumentError(f"v has {len(vectors)} tensors for {len(likes)} {what}")
    return vectors


def _require_strategy(strategy: str) -> None:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise ArgumentError(f"the strategy must be 'reverse-mode' or 'forward-mode', not {strategy!r}")


def vjp(
    func: Callable[..., Any],
    inputs: Point,
    v: Point | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The function's value, and the product of `v` with its Jacobian."""
    call = _Evaluation(func, inputs, create_graph, strict)
    vectors = _vectors(v, call.outputs, "outputs")
    found = pulled_back(call.outputs, call.inputs, vectors, create_graph=create_graph)
    return call.value, _like(inputs, or_zeros(call.checked(found), call.inputs))


def jvp(
    func: Callable[..., Any],
    inputs: Point,
    v: Point | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The function's value, and the product of its Jacobian with `v`."""
    call = _Evaluation(func, inputs, create_graph, strict)
    vectors = _vectors(v, call.inputs, "inputs")
    found = pushed_forward(call.outputs, call.inputs, vectors, create_graph=create_graph)
    return call.value, _like(call.returned, or_zeros(call.checked(found), call.outputs))


def jacobian(
    func: Callable[..., Any],
    inputs: Point,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: Strategy = "reverse-mode",
) -> Any:
    """For each output and each input, the derivatives, with the output's axes first."""
    _require_strategy(strategy)
    call = _Evaluation(func, inputs, create_graph, strict)
    rows = []
    with modes.using(grad=create_graph):
        for output in call.outputs:
            blocks = call.checked(jacobian_blocks(output, call.inputs, create_graph=create_graph))
            rows.append(_like(inputs, whole_jacobian(output, call.inputs, blocks)))
    return _like(call.returned, rows)


class _Gradient:
    """The gradient of a scalar function, as a function. It keeps the function's last value."""

    def __init__(self, func: Callable[..., Any], model: Point, strict: bool) -> None:
        self.func, self.model, self.strict = func, model, strict

    def __call__(self, *point: Tensor) -> Any:
        self.value, gradient = vjp(self._scalar, _like(self.model, point), None, True, self.strict)
        return gradient

    def _scalar(self, *point: Tensor) -> Tensor:
        value = self.func(*point)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise ShapeError("the function must return one tensor of one element")
        return value


def hessian(
    func: Callable[..., Any],
    inputs: Point,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: Strategy = "reverse-mode",
) -> Any:
    """The second derivatives of a scalar function, for each pair of inputs."""
    gradient = _Gradient(func, inputs, strict)
    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


def _hessian_product(
    product: Callable[..., Any],
    func: Callable[..., Any],
    inputs: Point,
    v: Any,
    create_graph: bool,
    strict: bool,
) -> tuple[Any, Any]:
    gradient = _Gradient(func, inputs, strict)
    result = product(gradient, inputs, v, create_graph, strict)[1]
    return gradient.value if create_graph else gradient.value.detach(), result


def vhp(
    func: Callable[..., Any],
    inputs: Point,
    v: Point | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """A scalar function's value, and the product of `v` with its Hessian."""
    return _hessian_product(vjp, func, inputs, v, create_graph, strict)


def hvp(
    func: Callable[..., Any],
    inputs: Point,
    v: Point | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """A scalar function's value, and the product of its Hessian with `v`."""
    return _hessian_product(jvp, func, inputs, v, create_graph, strict)
