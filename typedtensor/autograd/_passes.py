"""The two ways to start a backward pass from several tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, overload

from .._api.autograd.gradients import accumulate_gradients
from .._core import modes
from .._core.autograd.engine import run_backward
from .._core.tensor.base import Tensor
from .._ops.views.joining import stack
from .._rules.errors import ArgumentError, ArgumentTypeError, AutogradError, ShapeError, type_name
from .._rules.shapes import match

Tensors: TypeAlias = Tensor | Iterable[Tensor]
Grads: TypeAlias = Tensor | Sequence[Tensor | None] | None


def as_tuple(value: Any, name: str) -> tuple[Any, ...]:
    if isinstance(value, Tensor):
        return (value,)
    if not isinstance(value, Iterable):
        raise ArgumentTypeError(f"{name} must be a tensor or a sequence of them, not {type_name(value)}")
    return tuple(value)


def _one_each(grads: Grads, outputs: Sequence[Tensor], name: str) -> tuple[Tensor | None, ...]:
    given = (None,) * len(outputs) if grads is None else as_tuple(grads, name)
    if len(given) != len(outputs):
        raise ArgumentError(f"{name} has {len(given)} items for {len(outputs)} outputs")
    return given


def backward(
    tensors: Tensors,
    grad_tensors: Grads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `grad` of `inputs`, or of each leaf behind them."""
    outputs = as_tuple(tensors, "tensors")
    grads = _one_each(grad_tensors, outputs, "grad_tensors")
    accumulate_gradients(outputs, grads, retain_graph, create_graph, inputs)


@overload
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Grads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: Literal[False] | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]: ...
@overload
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Grads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]: ...
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Grads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    """The gradient of `outputs` for each of `inputs`, leaving the `grad` of leaves alone.

    An input that the outputs do not depend on is an error, or None with `allow_unused`, or zeros with
    `materialize_grads`. With `is_grads_batched`, it loops over the first axis of `grad_outputs`.

    Each gradient has the shape of its input.

    >>> x = tt.tensor([1.0, 2.0], requires_grad=True)
    >>> (slope,) = tt.autograd.grad((x**3).sum(), x)
    >>> slope
    FloatTensor1D[2]([ 3., 12.])
    """
    if not only_inputs:
        raise ArgumentError("only_inputs must be True; use backward() to fill in the other leaves")
    if materialize_grads and allow_unused is False:
        raise ArgumentError("materialize_grads contradicts allow_unused=False")
    results, sources = as_tuple(outputs, "outputs"), as_tuple(inputs, "inputs")
    if not sources:
        raise ArgumentError("inputs is empty")
    grads = _one_each(grad_outputs, results, "grad_outputs")
    keep = create_graph if retain_graph is None else retain_graph
    found = (_batched if is_grads_batched else _single)(results, sources, grads, keep, create_graph)
    for position, source in enumerate(sources):
        if found[position] is None and materialize_grads:
            batch = (_batch_size(grads),) if is_grads_batched else ()
            found[position] = source.new_zeros((*batch, *source.shape), requires_grad=create_graph)
        elif found[position] is None and not allow_unused:
            raise AutogradError(
                f"input {position} was not used to compute the outputs; pass allow_unused=True to get None"
            )
    return tuple(found)


def _single(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    grads: Sequence[Tensor | None],
    keep: bool,
    create: bool,
) -> list[Tensor | None]:
    return run_backward(
        outputs, grads, retain_graph=keep, create_graph=create, inputs=inputs, accumulate=False
    )


def _batch_size(grads: Sequence[Tensor | None]) -> int:
    sizes = [each.shape[0] for each in grads if isinstance(each, Tensor) and each.ndim]
    if not sizes or len(sizes) < len(grads):
        raise ShapeError("is_grads_batched needs a tensor with a batch axis for each of grad_outputs")
    for size in sizes:
        match(size, sizes[0], "in the batch axes of grad_outputs")
    return sizes[0]


def _batched(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], grads: Sequence[Any], keep: bool, create: bool
) -> list[Tensor | None]:
    count = _batch_size(grads)
    if not count:
        return [each.new_zeros((0, *each.shape)) for each in inputs]
    with modes.using(grad=create):
        rows = [
            _single(outputs, inputs, [each[row] for each in grads], keep or row + 1 < count, create)
            for row in range(count)
        ]
        columns: list[Any] = list(zip(*rows))
        return [None if column[0] is None else stack(column) for column in columns]
