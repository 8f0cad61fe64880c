"""Building, calling and converting modules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.expandtype import expand_type
from mypy.plugin import AttributeContext, FunctionContext, FunctionSigContext, MethodContext, MethodSigContext
from mypy.subtypes import find_member, is_same_type
from mypy.types import (
    AnyType,
    CallableType,
    FunctionLike,
    Instance,
    Type,
    TypeVarType,
    UnpackType,
    get_proper_type,
)
from mypy.typevars import fill_typevars_with_any

from typedtensor._rules import dtypes
from typedtensor._rules.errors import DTypeError

from .. import names
from ..abstract.evaluation import Call
from ..abstract.values import NONE, Constant, Either, Items, SomeDType, TensorValue, Value, as_size
from ..translate.layers import in_any_dtype, layer_class, library_base
from ..translate.reading import read_layer, read_tensor
from ..translate.scopes import is_reassigned_attribute, is_restructured
from ..translate.signatures import as_result, blurred, walk
from ..translate.symbols import instance
from ..translate.writing import ANY, with_dtype, write, write_layer, write_parameter
from . import calls
from .operators import getter
from .sites import Argument, Site, arguments_of, operands_of

_FLOATING = frozenset(dtypes.FLOATING)
CONVERSIONS = {
    "float": dtypes.float32,
    "double": dtypes.float64,
    "half": dtypes.float16,
    "bfloat16": dtypes.bfloat16,
}


def layer_construction(info: nodes.TypeInfo, hook: FunctionContext) -> Type:
    site, cls, arguments = Site.of(hook), layer_class(info), arguments_of(hook)
    assert cls is not None
    if any(each.kind.is_star() or each.parameter is None for each in arguments):
        return fill_typevars_with_any(info)
    layer = write_layer(
        info, cls, {each.parameter or "": (site.value(each, cls), each.type) for each in arguments}
    )
    call = site.call(cls, [each for each in arguments if each.parameter != "device"])
    if call is not None:
        site.report(site.outcome(call), info.name)
    is_applied = isinstance(hook.context, nodes.CallExpr) and isinstance(hook.context.callee, nodes.IndexExpr)
    return hook.default_return_type if is_applied else layer


def layer_signature(info: nodes.TypeInfo, hook: FunctionSigContext) -> CallableType:
    """`Module` takes any arguments for the sake of `type[Module]`, but a layer with its constructor none."""
    owner = info.get_containing_type_info("__init__")
    if owner and owner.fullname == names.MODULE:
        return hook.default_signature.copy_modified(arg_types=[], arg_kinds=[], arg_names=[])
    return calls.hide_sizes(hook)


def container_construction(hook: FunctionContext) -> Type:
    """A container that later gains or loses items says nothing about them."""
    held, checker = get_proper_type(hook.default_return_type), Site.of(hook).checker
    is_replaced = is_reassigned_attribute(checker, hook.context, is_mutable=False)
    if isinstance(held, Instance) and (is_replaced or is_restructured(checker, hook.context)):
        return fill_typevars_with_any(held.type)
    return hook.default_return_type


def chain_item(hook: MethodContext) -> Type:
    """`sequential[i]` for a constant index, or a constant slice."""
    site, chain = Site.of(hook), hook.type
    if not isinstance(chain, Instance) or any(isinstance(each, UnpackType) for each in chain.args):
        return hook.default_return_type
    for argument in arguments_of(hook):
        match site.value(argument):
            case Constant(value=index) if type(index) is int and -len(chain.args) <= index < len(chain.args):
                return chain.args[index]
            case Items(items=(Constant(value=start), Constant(value=stop), Constant(value=None))):
                if all(each is None or type(each) is int for each in (start, stop)):
                    return chain.copy_modified(args=list(chain.args[start:stop]))
    return hook.default_return_type


def _forward(module: Instance) -> Type | None:
    return find_member("forward", module, module)


def call_signature(hook: MethodSigContext) -> FunctionLike:
    """`module(x)` takes what that class's `forward` takes."""
    forward = get_proper_type(_forward(hook.type)) if isinstance(hook.type, Instance) else None
    return calls.hide_sizes(hook, forward) if isinstance(forward, CallableType) else hook.default_signature


def module_call(hook: MethodContext) -> Type:
    if isinstance(hook.type, Instance):
        site = Site.of(hook)
        callee = hook.context.callee if isinstance(hook.context, nodes.CallExpr) else None
        # A layer that is part of a model may have been converted along with it.
        is_own = isinstance(callee, nodes.CallExpr) or (
            isinstance(callee, nodes.NameExpr)
            and isinstance(callee.node, nodes.Var)
            and callee.node.is_inferred
        )
        result = _apply_library(site, hook.type, arguments_of(hook), is_own, hook.default_return_type)
        if result is not None:
            return result
    return calls.bind_sizes(hook)


def _apply_library(
    site: Site, module: Instance, arguments: list[Argument], is_own: bool, declared: Type
) -> Type | None:
    module = library_base(module)
    if module.type.fullname == names.SEQUENTIAL and len(arguments) == 1:
        return _apply_chain(site, module, arguments[0], is_own)
    layer = read_layer(module)
    if layer is None:
        return None
    if not is_own and _works_in_other_precision(site):
        layer = in_any_dtype(layer)
    call = site.call(_caller(layer.cls), arguments, layer)
    if call is None:
        return as_result(declared)
    outcome = site.outcome(call)
    if outcome.error is not None and not is_own:
        converted = site.outcome(replace(call, positional=(in_any_dtype(layer), *call.positional[1:])))
        hid_a_shape = isinstance(outcome.error, DTypeError) and not isinstance(converted.error, DTypeError)
        outcome = converted if converted.error is None or hid_a_shape else outcome
    site.report(outcome, layer.cls.__name__)
    return write(outcome.value) or as_result(declared)


@cache
def _caller(cls: type) -> Callable[..., Any]:
    forward: Callable[..., Any] = vars(next(base for base in cls.__mro__ if "forward" in vars(base)))[
        "forward"
    ]
    return forward


def _works_in_other_precision(site: Site) -> bool:
    """Whether the function at hand is declared for a floating dtype other than the layers' default."""
    function = site.checker.scope.current_function()
    tensors = map(read_tensor, walk(function.type)) if function and function.type else ()
    return any(each and each.dtypes <= _FLOATING - {dtypes.float32} for each in tensors)


def _apply_chain(site: Site, chain: Instance, argument: Argument, is_own: bool) -> Type:
    # An empty chain is one that is filled in later.
    held = argument.type if chain.args else instance(names.ANY_TENSOR)
    for place, link in enumerate(chain.args):
        if isinstance(link, UnpackType):
            repeated = get_proper_type(link.type)
            once = _apply(site, repeated.args[0], held, is_own) if isinstance(repeated, Instance) else ANY
            held = held if is_same_type(once, held) else instance(names.ANY_TENSOR)
        else:
            held = _apply(replace(site, prefix=f"{site.prefix}layer {place}: "), link, held, is_own)
    return held


def _apply(site: Site, link: Type, held: Type, is_own: bool) -> Type:
    module, unknown = get_proper_type(link), instance(names.ANY_TENSOR)
    if not (isinstance(module, Instance) and module.type.has_base(names.MODULE)):
        return unknown
    if (result := _apply_library(site, module, [Argument(held)], is_own, unknown)) is not None:
        return result
    forward = get_proper_type(_forward(module))
    if (
        not isinstance(forward, CallableType)
        or not forward.arg_types
        or isinstance(get_proper_type(forward.ret_type), AnyType)
    ):
        return unknown
    signature = calls.Signature.of(forward)
    returned, first = signature.declared.ret_type, get_proper_type(signature.declared.arg_types[0])
    if isinstance(first, TypeVarType):
        returned = expand_type(returned, {first.id: held})
    others = {variable.id for variable in signature.declared.variables}
    return erase_typevars(signature.result(site, [[Argument(held)]], returned), others)


def conversion(method: str, hook: MethodContext) -> Type:
    site, (receiver, *arguments) = Site.of(hook), operands_of(hook, method)
    given = [site.value(each) for each in arguments]
    chosen: list[Value] = [Constant(CONVERSIONS[method])] if method in CONVERSIONS else []
    for value in given:
        if isinstance(value, (TensorValue, SomeDType)):
            chosen.append(SomeDType(value.dtypes))
        elif isinstance(value, Constant) and isinstance(value.value, dtypes.DType):
            chosen.append(value)
    if not chosen or not isinstance(hook.type, Instance):
        return hook.default_return_type
    converted = with_dtype(hook.type, chosen[0])
    if converted != hook.type:
        site.retype(receiver.expression, converted)
    return converted


def layer_attribute(name: str, hook: AttributeContext) -> Type:
    """A parameter, buffer or size of one of the library's layers."""
    layer = read_layer(hook.type) if isinstance(hook.type, Instance) else None
    if layer is None or hook.is_lvalue:
        return blurred(hook.default_attr_type) if hook.is_lvalue else as_result(hook.default_attr_type)
    if _works_in_other_precision(Site.of(hook)):
        layer = in_any_dtype(layer)
    value = Site.of(hook).outcome(Call(getter(name, None), (layer,))).value
    if isinstance(value, Either):
        value = next((each for each in value.options if each != NONE), NONE)
    is_parameter = any(
        isinstance(t, Instance) and t.type.fullname == names.PARAMETER for t in walk(hook.default_attr_type)
    )
    if isinstance(value, TensorValue):
        return (write_parameter(value) if is_parameter else write(value)) or hook.default_attr_type
    return (as_size(value) is not None and write(value)) or as_result(hook.default_attr_type)
