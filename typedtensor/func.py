"""Transforms that take a function and return one. They nest, and take tuples, lists and dicts of tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

from ._api.autograd.vmap import vmap
from ._core import modes
from ._core.tensor.base import Tensor
from ._core.trees import leaves_of, tree_map, with_leaves
from ._ops.views.joining import stack
from ._rules.errors import ArgumentError, ShapeError
from ._rules.promotion import FLOATING
from .autograd._derivatives import (
    depends_beyond,
    jacobian_blocks,
    or_zeros,
    pulled_back,
    pushed_forward,
    require_tensors,
    variable,
    whole_jacobian,
)

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
    "vmap",
]

Argnums: TypeAlias = int | tuple[int, ...]


class _Trace:
    """One recorded call. Results keep a history only if something outside the call requires grad."""

    def __init__(self, func: Callable[[Any], Any], point: Any, has_aux: bool) -> None:
        recording = modes.local.mode.grad
        with modes.using(grad=True, inference=False):
            given = require_tensors(leaves_of(point), "the arguments to differentiate by")
            self.inputs = [variable(each, linked=recording) for each in given]
            self.point = with_leaves(point, self.inputs)
            returned = func(self.point)
        if has_aux and not (isinstance(returned, tuple) and len(returned) == 2):
            raise ArgumentError("with has_aux, the function must return a pair (output, aux)")
        self.returned = returned[0] if has_aux else returned
        self._aux: tuple[Any, ...] = returned[1:] if has_aux else ()
        self.outputs = require_tensors(leaves_of(self.returned), "the function's outputs")
        tensors = [each for each in leaves_of(returned) if isinstance(each, Tensor)]
        self.nested = recording and depends_beyond(tensors, self.inputs)

    def released(self, tree: Any) -> Any:
        if self.nested:
            return tree
        return tree_map(lambda leaf: leaf.detach() if isinstance(leaf, Tensor) else leaf, tree)

    @property
    def aux(self) -> tuple[Any, ...]:
        """The auxiliary result, as a tuple of one or none."""
        return tuple(self.released(self._aux))

    def _vectors(self, model: Any, tree: Any, what: str) -> tuple[list[Tensor], bool]:
        vectors = require_tensors(leaves_of(tree_map(lambda _, leaf: leaf, model, tree)), what)
        if len(leaves_of(tree)) != len(vectors) or len(vectors) != len(leaves_of(model)):
            raise ArgumentError(f"{what} must be {len(leaves_of(model))} tensors, nested like their values")
        return vectors, modes.local.mode.grad and (self.nested or any(each.requires_grad for each in vectors))

    def pull_back(self, cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        vectors, is_tracked = self._vectors(self.returned, cotangents, "the cotangents")
        create = is_tracked if create_graph is None else create_graph
        found = pulled_back(
            self.outputs, self.inputs, vectors, create_graph=create, retain_graph=retain_graph
        )
        return with_leaves(self.point, or_zeros(found, self.inputs))

    def push_forward(self, tangents: Any) -> Any:
        vectors, create = self._vectors(self.point, tangents, "the tangents")
        found = pushed_forward(self.outputs, self.inputs, vectors, create_graph=create)
        return with_leaves(self.returned, or_zeros(found, self.outputs))


def _traced(
    func: Callable[..., Any],
    argnums: Argnums,
    has_aux: bool,
    arguments: Sequence[Any],
    options: dict[str, Any],
) -> _Trace:
    numbers = (argnums,) if isinstance(argnums, int) else argnums
    if not numbers or not all(-len(arguments) <= each < len(arguments) for each in numbers):
        raise ArgumentError(f"argnums={argnums} does not name some of {len(arguments)} positional arguments")
    positions = [each % len(arguments) for each in numbers]
    if len(set(positions)) < len(positions):
        raise ArgumentError(f"argnums={argnums} names an argument twice")

    def at(point: Any) -> Any:
        varied = dict(zip(positions, (point,) if isinstance(argnums, int) else point))
        return func(*(varied.get(position, each) for position, each in enumerate(arguments)), **options)

    chosen = tuple(arguments[position] for position in positions)
    return _Trace(at, chosen[0] if isinstance(argnums, int) else chosen, has_aux)


def grad_and_value(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that returns the gradient of the scalar `func`, and what `func` returns."""

    def transformed(*arguments: Any, **options: Any) -> tuple[Any, Any]:
        trace = _traced(func, argnums, has_aux, arguments, options)
        if not isinstance(trace.returned, Tensor) or trace.returned.ndim:
            raise ShapeError("grad needs a function that returns a 0D tensor; use vjp or jacrev for others")
        FLOATING.require(trace.returned.dtype, "the function's output")
        gradient = trace.pull_back(trace.returned.new_ones(()), retain_graph=trace.nested)
        value = trace.released(trace.returned)
        return gradient, (value, *trace.aux) if has_aux else value

    return transformed


def grad(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that returns the gradient of the scalar `func`, and its `aux` result if it has one."""

    def transformed(*arguments: Any, **options: Any) -> Any:
        gradient, value = grad_and_value(func, argnums, has_aux)(*arguments, **options)
        return (gradient, value[1]) if has_aux else gradient

    return transformed


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The value of `func`, and a function from cotangents to the gradients of `primals`."""
    trace = _Trace(lambda point: func(*point), primals, has_aux)
    return (trace.released(trace.returned), trace.pull_back, *trace.aux)


def jvp(
    func: Callable[..., Any], primals: tuple[Any, ...], tangents: tuple[Any, ...], *, has_aux: bool = False
) -> tuple[Any, ...]:
    """The value of `func`, and its derivative along `tangents`. It takes two backward passes."""
    if not (isinstance(primals, tuple) and isinstance(tangents, tuple)):
        raise ArgumentError("primals and tangents must be tuples, with an item for each argument")
    trace = _Trace(lambda point: func(*point), primals, has_aux)
    return (trace.released(trace.returned), trace.push_forward(tangents), *trace.aux)


def jacrev(
    func: Callable[..., Any], argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Callable[..., Any]:
    """A function that returns the Jacobian of `func`. It takes one row at a time, within any `chunk_size`."""
    if chunk_size is not None and chunk_size < 1:
        raise ArgumentError(f"chunk_size must be positive, not {chunk_size}")

    def transformed(*arguments: Any, **options: Any) -> Any:
        trace = _traced(func, argnums, has_aux, arguments, options)
        for each in (*trace.inputs, *trace.outputs):
            FLOATING.require(each.dtype, "each input and output of a Jacobian")

        def row(output: Tensor) -> Any:
            blocks = jacobian_blocks(output, trace.inputs, create_graph=trace.nested)
            return with_leaves(trace.point, whole_jacobian(output, trace.inputs, blocks))

        jacobian = tree_map(row, trace.returned)
        return (jacobian, *trace.aux) if has_aux else jacobian

    return transformed


def jacfwd(func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The same as `jacrev`, since there is no forward mode."""
    return jacrev(func, argnums, has_aux=has_aux)


def hessian(func: Callable[..., Any], argnums: Argnums = 0) -> Callable[..., Any]:
    """A function that returns the second derivatives of `func`."""
    return jacrev(jacrev(func, argnums), argnums)


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls a module with the tensors given in place of its parameters and buffers of those names."""
    with _substituted(module, parameter_and_buffer_dicts, tie_weights, strict):
        return module(*(args if isinstance(args, tuple) else (args,)), **kwargs or {})


@contextmanager
def _substituted(
    module: Any,
    given: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    tie_weights: bool = False,
    strict: bool = False,
) -> Iterator[None]:
    pairs = [pair for each in ([given] if isinstance(given, Mapping) else given) for pair in each.items()]
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ArgumentError("a name is in more than one of the dicts")
    slots = {
        f"{prefix}.{name}".lstrip("."): (table, name)
        for prefix, each in module.named_modules(remove_duplicate=False)
        for table in (each._parameters, each._buffers)
        for name, tensor in table.items()
        if tensor is not None
    }
    if tie_weights:
        held = {path: id(table[name]) for path, (table, name) in slots.items()}
        stand_ins: dict[int, Tensor] = {}
        for path in held.keys() & values.keys():
            if stand_ins.setdefault(held[path], values[path]) is not values[path]:
                raise ArgumentError(f"{path} is tied to a tensor that was given another value")
        values |= {path: stand_ins[each] for path, each in held.items() if each in stand_ins}
    if strict and (odd := sorted(slots.keys() ^ values.keys())):
        raise ArgumentError(f"these names are missing or unexpected: {', '.join(odd)}")
    with ExitStack() as restore:
        for path in slots.keys() & values.keys():
            table, name = slots[path]
            restore.callback(table.__setitem__, name, table[name])
            table[name] = values[path]
        yield


def stack_module_state(models: Sequence[Any]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of models of one kind, each stacked along a new first axis."""
    if len({(type(each), each.training) for each in models}) != 1:
        raise ArgumentError("expected one or more models of one class, all in training or all in evaluation")

    def stacked(*tensors: Tensor) -> Tensor:
        return stack([each.detach() for each in tensors]).requires_grad_(tensors[0].requires_grad)

    parameters = tree_map(stacked, *(dict(each.named_parameters()) for each in models))
    return parameters, tree_map(stacked, *(dict(each.named_buffers()) for each in models))
