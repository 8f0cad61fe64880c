"""Writes what was found out about one way of calling an operator as a signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from typing import Any, get_args, get_origin

from typedtensor._core.tensor.base import Tensor

from .annotations import Module
from .declarations import entry_of
from .inference.arguments import Argument, Data, Exactly, Role
from .inference.forms import Form
from .tags import protocol_name, result_class


class Text(str):
    """Source text, which a signature prints as it is."""

    __repr__ = str.__str__


def plain_default(value: Any) -> Any:
    is_plain = type(value) in (bool, int, float, str, type(None)) and repr(value) not in ("inf", "-inf")
    return value if is_plain or value is Parameter.empty else Text("...")


def signature_line(name: str, signature: Signature) -> str:
    return f"def {name}{signature}:"


def type_variables(module: Module) -> list[str]:
    variable = module.refer("typing_extensions", "TypeVar")
    return [f'{name} = {variable}("{name}")' for name in ("_T", "_Other") if name in module.variables]


def _value(module: Module, hint: Any) -> str:
    if isinstance(hint, Exactly):
        values = f"{module.refer('typing', 'Literal')}{list(hint.values)}"
        return f"{module.result(hint.cls)} | {values}" if hint.cls else values
    if isinstance(hint, Data):
        item = module.result(hint.kind) if hint.kind else module.refer("typing", "Never")
        return f"{module.refer('collections.abc', 'Sequence')}[" * hint.depth + item + "]" * hint.depth
    return module.parameter(hint)


def _carriers(module: Module, form: Form, swapped: bool) -> dict[Role, str]:
    """The annotations of the arguments that the result's type is read from."""
    rule, roles = form.result.rule, {each.role for each in form.arguments.values()}
    if not rule.follows_operand:
        return {}
    module.variables |= {"_T", "_Other"} if form.promotes else {"_T"}
    protocol = module.static(protocol_name(rule, promotes=form.promotes))
    if form.promotes:
        return dict(
            zip((Role.SUBJECT, Role.OTHER)[:: -1 if swapped else 1], (f"{protocol}[_Other, _T]", "_Other"))
        )
    if Role.DTYPE not in roles:
        return {Role.SUBJECT: f"{protocol}[_T]"}
    ranked = f"{module.static('KnownTensor')}[{module.result(str)}, {_value(module, Exactly((form.rank,)))}]"
    return {Role.DTYPE: f"{protocol}[_T]"} | ({} if form.rank is None else {Role.SUBJECT: ranked})


def _returns(module: Module, form: Form) -> str:
    kind, rule = form.result
    tensor = "_T" if rule.follows_operand else result_class(module, rule)
    if kind is tuple:
        return f"{module.refer('builtins', 'tuple')}[{tensor}, ...]"
    return tensor if kind is Tensor else module.result(kind or Any)


def _narrow(
    module: Module, parameter: Parameter, argument: Argument, carriers: dict[Role, str]
) -> list[Parameter]:
    if argument.role is Role.SUBJECT:
        return [
            parameter.replace(annotation=Text(carriers[Role.SUBJECT]))
            if Role.SUBJECT in carriers
            else parameter
        ]
    annotation = Text(carriers.get(argument.role) or _value(module, argument.hint))
    if parameter.kind is not Parameter.VAR_POSITIONAL:
        is_excluded = parameter.default is None and not annotation.endswith("None")
        default = Parameter.empty if argument.required else Text("...") if is_excluded else parameter.default
        return [parameter.replace(annotation=annotation, default=default)]
    if get_origin(argument.hint) is not tuple:
        return [parameter.replace(annotation=Text(module.static("Ints")))]
    if not argument.spread:
        return [Parameter("sizes", Parameter.POSITIONAL_ONLY, annotation=annotation)]
    return [
        Parameter(f"size{axis}", Parameter.POSITIONAL_ONLY, annotation=Text(module.result(item)))
        for axis, item in enumerate(get_args(argument.hint))
    ]


def _parameters(
    module: Module, function: Callable[..., Any], general: Signature, form: Form, carriers: dict[Role, str]
) -> list[Parameter]:
    entry = entry_of(function)
    synonyms = {other: name for name, other in entry.synonyms.items()} if entry else {}
    written: list[Parameter] = []
    is_in_order = True
    for name, parameter in zip(inspect.signature(function).parameters, general.parameters.values()):
        argument = form.arguments.get(synonyms.get(name, name))
        if argument is None or (name in synonyms and (argument.required or argument.role is Role.NEUTRAL)):
            is_in_order = False
            continue
        follows_default = bool(written) and written[-1].default is not Parameter.empty
        is_in_order = is_in_order and not (argument.required and follows_default)
        for each in _narrow(module, parameter, argument, carriers):
            if each.kind is Parameter.POSITIONAL_ONLY:
                written = [earlier.replace(kind=each.kind) for earlier in written]
            written.append(each if is_in_order else each.replace(kind=Parameter.KEYWORD_ONLY))
    return written


def narrowed(
    module: Module, function: Callable[..., Any], general: Signature, form: Form
) -> Iterator[Signature]:
    """Where two tensors are promoted together, either may be the one that absorbs the other."""
    for swapped in (False, True) if form.promotes and form.result.rule.follows_operand else (False,):
        parameters = _parameters(module, function, general, form, _carriers(module, form, swapped))
        yield Signature(parameters, return_annotation=Text(_returns(module, form)))
