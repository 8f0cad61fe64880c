"""The library's functions, methods and constructors: each is run on what is known of its arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from mypy.nodes import CallExpr, IndexExpr
from mypy.plugin import AttributeContext, FunctionContext, MethodContext
from mypy.typeanal import make_optional_type
from mypy.types import TupleType, Type
from mypy.types_utils import remove_optional

from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show
from typedtensor._rules.unknown import unknown_size

from ..abstract.evaluation import Call, Outcome
from ..abstract.values import ANY_RUN, Items, Many, TensorValue, Value, as_size, shape_axes
from ..translate.reading import read, read_tensor
from ..translate.scopes import local_facts
from ..translate.symbols import instance
from ..translate.writing import write, write_parameter, write_shape, write_tensor
from .sites import Argument, Site, arguments_of, operands_of

_TYPED_BY_CLASS = ("item", "tolist")


def _written(site: Site, value: Value) -> Type | None:
    if (
        isinstance(value, Items)
        and value.kind is Size
        and id(site.context) in local_facts(site.checker).sliced
    ):
        return write_shape(shape_axes(value), as_tuple=False)
    return write(value)


def _shown_name(function: Callable[..., Any]) -> str:
    entry = getattr(function, "_entry_point", None)
    return str(entry.name) if entry else function.__name__


def run(site: Site, function: Callable[..., Any], arguments: list[Argument]) -> Outcome:
    call = site.call(function, arguments)
    outcome = Outcome() if call is None else site.outcome(call)
    site.report(outcome, _shown_name(function))
    for place, argument in enumerate(arguments):
        if (argument.keyword or place) in outcome.changed:
            # A hook may fire again on the new type, so only an unknown one is safe.
            site.retype(argument.expression, write_tensor(TensorValue()))
    return outcome


def function_call(function: Callable[..., Any], hook: FunctionContext) -> Type:
    site = Site.of(hook)
    return _written(site, run(site, function, arguments_of(hook)).value) or hook.default_return_type


def constructor_call(cls: type[Tensor], hook: FunctionContext) -> Type:
    site, default = Site.of(hook), read_tensor(hook.default_return_type)
    value = run(site, cls, arguments_of(hook)).value
    if isinstance(hook.context, CallExpr) and isinstance(hook.context.callee, IndexExpr):
        return hook.default_return_type
    if isinstance(value, TensorValue) or default is None:
        return write(value) or hook.default_return_type
    # The sizes that mypy has for it come from the context, which may be wrong.
    return write_tensor(TensorValue(default.dtypes, (ANY_RUN,) if cls._rank is None else (None,) * cls._rank))


def parameter_call(hook: FunctionContext) -> Type:
    data = [read(each.type) for each in arguments_of(hook) if each.parameter == "data"]
    return (
        data and isinstance(data[0], TensorValue) and write_parameter(data[0])
    ) or hook.default_return_type


def method_call(name: str, function: Callable[..., Any], hook: MethodContext) -> Type:
    site = Site.of(hook)
    outcome = run(site, function, operands_of(hook, name))
    if name in _TYPED_BY_CLASS:
        return hook.default_return_type
    return hook.type if outcome.is_receiver else _written(site, outcome.value) or hook.default_return_type


def property_access(name: str, hook: AttributeContext) -> Type:
    tensor = read(remove_optional(hook.type))
    if hook.is_lvalue or not isinstance(tensor, TensorValue):
        return hook.default_attr_type
    site = Site.of(hook)
    outcome = site.outcome(Call(getter(name), (tensor,)))
    site.report(outcome, name)
    # What a tensor without data answers to any other question, such as `is_leaf`, says nothing of a real one.
    is_informative = (
        isinstance(outcome.value, (TensorValue, Items, Many)) or as_size(outcome.value) is not None
    )
    return (is_informative and _written(site, outcome.value)) or hook.default_attr_type


def gradient_access(hook: AttributeContext) -> Type:
    tensor = read_tensor(hook.type)
    return (
        hook.default_attr_type
        if tensor is None or hook.is_lvalue
        else make_optional_type(write_tensor(tensor))
    )


@cache
def getter(name: str, *default: object) -> Callable[[Any], Any]:
    """One function for each name, since outcomes are remembered by their function."""
    return lambda owner: getattr(owner, name, *default)


def iteration(hook: MethodContext) -> Type:
    site = Site.of(hook)
    outcome = site.outcome(Call(_some_row, (read(hook.type),)))
    site.report(outcome, "iter")
    row = write(outcome.value)
    return hook.default_return_type if row is None else instance("typing.Iterator", [row])


def _some_row(tensor: Tensor) -> Tensor:
    return tensor.select(0, unknown_size())


def length(hook: FunctionContext) -> Type:
    values = [read(each.type) for each in arguments_of(hook)]
    if len(values) != 1 or not isinstance(values[0], TensorValue):
        return hook.default_return_type
    # `len` itself would insist on a real int.
    site = Site.of(hook)
    outcome = site.outcome(Call(Tensor.__len__, (values[0],)))
    site.report(outcome, "len")
    return write(outcome.value) or hook.default_return_type


def _size_at(shape: Size, index: Any) -> Any:
    """A shape of an unknown rank is tried at each, and some have no such axis."""
    try:
        return shape[index]
    except IndexError:
        raise ShapeError(f"the shape {show(shape)} has no axis {index}") from None


def shape_method(name: str, hook: MethodContext) -> Type:
    """Indexing, joining and multiplying out a shape."""
    site = Site.of(hook)
    call = site.call(_size_at if name == "__getitem__" else getattr(Size, name), operands_of(hook, name))
    return (call and _written(site, site.outcome(call).value)) or hook.default_return_type


def field_access(name: str, hook: AttributeContext) -> Type:
    """A field of an operator's named tuple, whose class declares only that it is some tensor."""
    if isinstance(hook.type, TupleType):
        fields = list(hook.type.partial_fallback.type.metadata["namedtuple"]["fields"])
        if name in fields:
            return hook.type.items[fields.index(name)]
    return hook.default_attr_type
