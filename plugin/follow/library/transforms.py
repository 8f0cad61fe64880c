"""`torch.func`, and the functions of `autograd` that give gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show
from typedtensor._rules.unknown import unknown_size
from typedtensor.nn import Module

from ..core.findings import fail
from ..core.forgetting import forget
from ..core.natives import Native, method, models
from ..core.state import run
from ..core.values import OPAQUE, Many, Opaque, current, is_tensor
from ..objects.calls import call
from ..objects.iteration import collect
from ..objects.mappings import pairs_of
from .invoking import invoke
from .layers import members
from .tensors import are_apart

_MAX_NESTING = 8


class Transformed(Native):
    """What a transform makes of a function of the program's."""

    def __init__(self, name: str, inner: Any, carry_out: Callable[..., Any]) -> None:
        super().__init__(carry_out, name)
        self.inner, self.takes_unknown_keywords = inner, True

    def abandon(self, receiver: Any = None) -> None:
        forget(self.inner)


def _each(change: Callable[[Tensor, Any], Any], value: Any, axes: Any = 0, depth: int = 0) -> Any:
    """Changes the tensors in nested containers. `axes` is one for all of them, or is nested as they are."""
    value = current(value)
    run.spend(1)
    if axes is None:
        return value
    if isinstance(value, Tensor) and type(axes) is int:
        return change(value, axes)
    if type(value) is dict and type(axes) is int and depth < _MAX_NESTING:
        return run.journal.born({key: _each(change, each, axes, depth + 1) for key, each in value.items()})
    if type(value) in (tuple, list) and depth < _MAX_NESTING:
        spread = [axes] * len(value) if type(axes) is int else current(axes)
        if type(spread) in (tuple, list) and len(spread) == len(value):
            parts = [_each(change, each, axis, depth + 1) for each, axis in zip(value, spread)]
            return tuple(parts) if type(value) is tuple else run.journal.born(parts)
    return forget(value)


@models("torch.vmap torch.func.vmap")
def _vmap(func: Any, in_dims: Any = 0, out_dims: Any = 0, randomness: Any = None, **options: Any) -> Any:
    def mapped(*arguments: Any, **keywords: Any) -> Any:
        sizes: list[int] = []

        def one(x: Tensor, axis: int) -> Any:
            if -x.ndim <= axis < x.ndim:
                sizes.append(x.shape[axis])
            return invoke(tt.select, "vmap", (x, axis, 0), {})

        def stacked(x: Tensor, axis: int) -> Any:
            count = (*known, *sizes, unknown_size())[0]
            return invoke(tt.movedim, "vmap", (abstract_tensor([count, *x.shape], x.dtype), 0, axis), {})

        given = _each(one, arguments, in_dims)
        known = list(dict.fromkeys(size for size in sizes if type(size) is int))
        if len(known) > 1:
            error = ShapeError(f"vmap: the mapped axes have the sizes {known[0]} and {known[1]}")
            return fail(error, "tensor-shape")
        if isinstance(given, Opaque):
            return forget(func, *keywords.values())
        return _each(stacked, call(func, given, keywords), out_dims)

    return Transformed("vmap", func, mapped)


def _like(x: Tensor, axis: int = 0) -> Any:
    return invoke(tt.empty_like, "grad", (x,), {})


def _chosen(arguments: tuple[Any, ...], argnums: Any) -> Any:
    if type(argnums) is tuple:
        return tuple(_chosen(arguments, each) for each in argnums)
    return arguments[argnums] if type(argnums) is int and 0 <= argnums < len(arguments) else OPAQUE


def _jacobian(outputs: Any, inputs: Any) -> Any:
    return _each(
        lambda y, _: _each(lambda x, _: abstract_tensor([*y.shape, *x.shape], x.dtype), inputs), outputs
    )


def _require_one_number(name: str, x: Any) -> None:
    if isinstance(x, Tensor) and any(type(n) is int and n > 1 for n in x.shape):
        error = ShapeError(f"{name}: {show(x.shape)}: a gradient can be left out only for one number")
        fail(error, "tensor-shape")


def _derivative(name: str, func: Any, argnums: Any = 0, has_aux: Any = False, **options: Any) -> Any:
    if type(has_aux) is not bool:
        raise TypeError

    def differentiated(*arguments: Any, **keywords: Any) -> Any:
        inputs, result = _chosen(arguments, argnums), call(func, arguments, keywords)
        if has_aux and not (type(result) is tuple and len(result) == 2):
            return forget(result)
        output = current(result[0]) if has_aux else result
        if name.startswith("grad"):
            _require_one_number(name, output)
            found = _each(_like, inputs)
        else:
            found = _jacobian(output, inputs)
        if name == "grad_and_value":
            return found, result
        return (found, result[1]) if has_aux else found

    return Transformed(name, func, differentiated)


for _name in ("grad", "grad_and_value", "jacrev", "jacfwd"):
    models(f"torch.func.{_name}")(partial(_derivative, _name))


@models("torch.func.hessian")
def _hessian(func: Any, argnums: Any = 0) -> Any:
    return _derivative("jacfwd", _derivative("jacrev", func, argnums), argnums)


def _jacobian_at(order: int, func: Any, inputs: Any, *flags: Any, **options: Any) -> Any:
    if type(inputs) is not tuple and not is_tensor(inputs):
        raise TypeError
    found = call(func, inputs if type(inputs) is tuple else (inputs,))
    # A Hessian is the Jacobian of the gradient, which has the shapes of the inputs.
    return _jacobian(found if order == 1 else inputs, inputs)


models("torch.autograd.functional.jacobian")(partial(_jacobian_at, 1))
models("torch.autograd.functional.hessian")(partial(_jacobian_at, 2))


@models("torch.func.functional_call")
def _call_with(
    module: Any, parameter_and_buffer_dicts: Any, args: Any = (), kwargs: Any = None, **flags: Any
) -> Any:
    """Tensors that cannot be seen are taken to have the shapes of those that they stand in for."""
    keywords = [] if kwargs is None else pairs_of(kwargs)
    if isinstance(module, Opaque) or not isinstance(module, Module) or keywords is None:
        raise TypeError
    if type(args) is not tuple and not is_tensor(args):
        raise TypeError
    own = dict(members("_parameters", module) + members("_buffers", module))
    parts = parameter_and_buffer_dicts
    for part in parts if type(parts) in (tuple, list) else (parts,):
        for name, given in pairs_of(part) or ():
            held = own.get(name) if type(name) is str else None
            if isinstance(given, Tensor) and isinstance(held, Tensor) and are_apart(given.shape, held.shape):
                raise ValueError
    run.doubts_precision = True
    return call(module, args if type(args) is tuple else (args,), dict(keywords))


def _require_seeds(name: str, outputs: Any, seeds: Any) -> None:
    """The gradients that come in have the shapes of the outputs."""
    if type(outputs) in (tuple, list) and type(seeds) in (tuple, list, type(None)):
        pairs = list(zip(outputs, seeds or [None] * len(outputs)))
    else:
        pairs = [(outputs, seeds[0] if type(seeds) in (tuple, list) and len(seeds) == 1 else seeds)]
    for output, seed in ((current(output), current(seed)) for output, seed in pairs):
        if seed is None:
            _require_one_number(name, output)
        elif isinstance(output, Tensor) and isinstance(seed, Tensor) and are_apart(output.shape, seed.shape):
            text = f"{name}: the gradient is {show(seed.shape)}, and the output is {show(output.shape)}"
            fail(ShapeError(text), "tensor-shape")


@method(Tensor, "backward")
def _backward(x: Any, gradient: Any = None, *arguments: Any, **keywords: Any) -> None:
    _require_seeds("backward", x, gradient)


@models("torch.autograd.grad")
def _gradients(outputs: Any, inputs: Any, grad_outputs: Any = None, *flags: Any, **keywords: Any) -> Any:
    if "is_grads_batched" in keywords or len(flags) > 3:
        return OPAQUE
    _require_seeds("grad", outputs, grad_outputs)
    given = [inputs] if is_tensor(inputs) else collect(inputs)
    return OPAQUE if isinstance(given, Many) or "allow_unused" in keywords else tuple(map(_like, given))
