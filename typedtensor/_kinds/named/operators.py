"""How names stand for axes in an operator's arguments, and which names its result gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, TypeAlias

from ..._backends.devices import META
from ..._core.dispatch.entry_points import EntryPoint
from ..._core.dispatch.kinds import Function, Request, as_declared, holds_name
from ..._core.dispatch.operator import Operator
from ..._core.tensor.base import Tensor
from ..._ops.creation.filled import zeros
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.shapes import reduction_axes, wrap_axis
from .tensors import NAMED, Named, Names, axis_named, names_of, renamed, set_names, unify, unnamed

# The names of a result, from the call and the result's rank. None leaves it without.
Rule: TypeAlias = Callable[[Request, int], Sequence[str | None] | None]
RULES: dict[str, Rule] = {}

# These are about the tensor object or its memory, which a view would not stand in for.
NAMED.handles("share_memory_")(as_declared)


@NAMED.handles("resize_ resize_as_ set_")
def _refuse(request: Request) -> Any:
    if isinstance(request.first, Named):
        raise NAMED.refusal()
    return request.replacing(unnamed).run()


@NAMED.handles("shallow_copy_data")
def _assign_data(request: Request) -> None:
    input, new_data = request.operands
    names = names_of(new_data if new_data.has_names() or new_data.ndim != input.ndim else input)
    as_declared(request)
    set_names(input, names)


def _rule(operators: str) -> Callable[[Function], Function]:
    def register(rule: Function) -> Function:
        RULES.update(dict.fromkeys(operators.split(), rule))
        return rule

    return register


def _numbered(value: Any, names: Names) -> Any:
    if isinstance(value, str):
        return axis_named(value, names)
    return tuple(_numbered(each, names) for each in value) if isinstance(value, (tuple, list)) else value


@cache
def _plain_entry(operator: Operator) -> EntryPoint:
    return EntryPoint(operator, operator.name)


def _resolved(request: Request) -> Request:
    """The call with numbers for names, and the names for any new axes among its options."""
    operator, arguments, options = request.operator, dict(request.arguments), request.options
    tensors, entry = request.operands, _plain_entry(operator)
    if not tensors:
        return request.converted()
    names = names_of(tensors[0])
    if operator.name == "unflatten" and holds_name(arguments["sizes"]):
        if not all(isinstance(each, (tuple, list)) and len(each) == 2 for each in arguments["sizes"]):
            raise ArgumentTypeError("sizes must be ints, or pairs of a name and an int")
        options["new"], arguments["sizes"] = zip(*arguments["sizes"])
    elif operator.name == "flatten" and isinstance(run := arguments["start_dim"], (tuple, list)):
        axes = _numbered(run, names)
        if not axes or axes != tuple(range(axes[0], axes[0] + len(axes))):
            raise ArgumentError(f"the axes {tuple(run)} are not neighbours, in that order, in {names}")
        options["out_dim"] = arguments["end_dim"] if options["out_dim"] is None else options["out_dim"]
        arguments |= {"start_dim": axes[0], "end_dim": axes[-1]}
    for name in entry.takes_names:
        value = arguments[name]
        arguments[name] = _numbered(
            (value,) if name == entry.spread and isinstance(value, str) else value, names
        )
    return request.but(**arguments).converted()


def _answer(request: Request) -> Any:
    request, operator = _resolved(request), request.operator
    if handler := NAMED.find(operator):
        return handler(request)
    rule = RULES.get(operator.name) or (_broadcast if operator.elementwise else None)
    views = {id(each): unnamed(each) for each in request.operands}
    originals = {id(views[id(each)]): each for each in request.operands}
    is_in_place = operator.name.endswith("_") and not operator.name.endswith("__")
    # A clash must come to light before anything is written.
    written = rule(request, request.first.ndim) if rule and is_in_place else None
    result = request.replacing(lambda each: views[id(each)]).run()

    def named(value: Any) -> Any:
        if isinstance(value, (tuple, list)) and any(isinstance(each, Tensor) for each in value):
            items = map(named, value)
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        if not isinstance(value, Tensor):
            return value
        original = originals.get(id(value))
        if is_in_place and original is not None:
            return original if written is None else set_names(original, written)
        names = rule(request, value.ndim) if rule else None
        names = tuple(names) if names is not None and len(names) == value.ndim else (None,) * value.ndim
        if original is None:
            return set_names(value, names) if any(names) else value
        return original if names == names_of(original) else renamed(original, names)

    return named(result)


NAMED.answer = _answer


@_rule("masked_fill masked_fill_ copy_ cat complex polar")
def _broadcast(request: Request, rank: int) -> Names:
    return reduce(unify, map(names_of, request.operands))


@_rule(
    """clone detach contiguous to cpu cuda type type_as pin_memory as_subclass bool byte char short int long
    half bfloat16 float double chalf cfloat cdouble zeros_like ones_like full_like rand_like randn_like
    randint_like fill bernoulli dropout softmax log_softmax softmin glu normalize layer_norm rms_norm cumsum
    cumprod logcumsumexp cummax cummin sort argsort topk flip roll tril triu narrow narrow_copy split
    split_with_sizes chunk tensor_split index_select gather scatter scatter_add index_add index_copy
    index_fill pad diff"""
)
def _unchanged(request: Request, rank: int) -> Names:
    return names_of(request.operands[0])


@_rule(
    """sum nansum mean nanmean prod logsumexp any all count_nonzero amax amin aminmax max min argmax argmin
    var std var_mean std_mean median nanmedian mode kthvalue norm linalg.vector_norm select unbind"""
)
def _reduced(request: Request, rank: int) -> Sequence[str | None]:
    if len(request.operands) > 1:
        return _broadcast(request, rank)
    names, dim = names_of(request.first), request.arguments["dim"]
    axes = () if rank == len(names) else reduction_axes(None if isinstance(dim, bool) else dim, len(names))
    return [name for axis, name in enumerate(names) if axis not in axes]


@_rule("squeeze")
def _squeezed(request: Request, rank: int) -> Sequence[str | None]:
    input = request.first
    axes = reduction_axes(request.arguments["dim"], input.ndim) if rank < input.ndim else ()
    return [name for axis, name in enumerate(names_of(input)) if axis not in axes or input.shape[axis] != 1]


@_rule("permute transpose swapaxes movedim t T mT H mH adjoint unsqueeze")
def _moved(request: Request, rank: int) -> Sequence[str | None]:
    # Each axis of the stand-in has a size of its own, by which it is found in the result.
    by_size = dict(enumerate(names_of(request.first), 2))
    return [by_size.get(size) for size in request.but(input=zeros(tuple(by_size), device=META)).run().shape]


@_rule("expand expand_as broadcast_to")
def _expanded(request: Request, rank: int) -> Names:
    return unify(names_of(request.first), (None,) * rank)


@_rule("stack")
def _stacked(request: Request, rank: int) -> Names:
    names, axis = _broadcast(request, rank), wrap_axis(request.arguments["dim"], rank)
    return (*names[:axis], None, *names[axis:])


@_rule("flatten")
def _flattened(request: Request, rank: int) -> Names:
    names, new = names_of(request.first), request.options.get("out_dim")
    start = wrap_axis(request.arguments["start_dim"], len(names))
    if rank == len(names) and new is None:
        return names
    return (*names[:start], new, *names[start + 1 + len(names) - rank :])


@_rule("unflatten")
def _unflattened(request: Request, rank: int) -> Names:
    names = names_of(request.first)
    axis, new = wrap_axis(request.arguments["dim"], len(names)), request.options.get("new")
    return (*names[:axis], *(new or [None] * (rank - len(names) + 1)), *names[axis + 1 :])


@_rule("diagonal")
def _diagonal(request: Request, rank: int) -> Names:
    names = names_of(request.first)
    axes = reduction_axes([request.arguments["dim1"], request.arguments["dim2"]], len(names))
    return (*(name for axis, name in enumerate(names) if axis not in axes), request.options.get("outdim"))


def _product(left: Names, right: Names) -> Names:
    """The axes that are summed over may have any names."""
    names = (*unify(left[:-2], right[:-2]), *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))
    if any(name and names.count(name) > 1 for name in names):
        raise ShapeError(f"the product of {left} and {right} would have a name twice; use rename()")
    return names


@_rule("matmul mm bmm mv dot addmm addmv baddbmm")
def _multiplied(request: Request, rank: int) -> Names:
    *added, left, right = map(names_of, request.operands)
    return reduce(unify, added, _product(left, right))


@_rule("linear")
def _linear(request: Request, rank: int) -> Names:
    input, weight, *bias = map(names_of, request.operands)
    return reduce(unify, bias, _product(input, weight[::-1]))


@_rule("__getitem__")
def _subscripted(request: Request, rank: int) -> Sequence[str | None] | None:
    names, index = list(names_of(request.first)), request.arguments["index"]
    items = index if isinstance(index, tuple) else (index,)
    spare, result = len(names) - sum(item is not None and item is not ... for item in items), []
    for item in items:
        if item is None:
            result.append(None)
        elif item is ... or isinstance(item, slice):
            count, spare = (spare, 0) if item is ... else (1, spare)
            result, names = result + names[:count], names[count:]
        elif isinstance(item, (bool, Sequence)) or getattr(item, "ndim", 0) > 0:
            return None
        else:
            names = names[1:]
    return result + names
