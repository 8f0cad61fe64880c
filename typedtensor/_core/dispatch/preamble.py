"""The first part of an entry point's source, which checks and converts the arguments."""

from __future__ import annotations

from inspect import Parameter
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from ..._backends.devices import Device
from ..tensor.base import Tensor
from .arguments import alternatives, is_sequence, ready_types
from .entry_points import EntryPoint
from .old_forms import OLD_FACTORS, in_present_order

DIVERT = "return _divert(_entry, _plain, _locals())"


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class Preamble:
    def __init__(self, entry: EntryPoint) -> None:
        self.entry = entry
        self.operator = operator = entry.operator
        self.constants: dict[str, Any] = {}
        self.options = {each.name: alternatives(operator.annotations[each.name]) for each in entry.parameters}
        # A binary operator always has the defaults for its further parameters.
        self.given = entry.parameters[:2] if entry.infix else entry.parameters
        # Its first parameter is known to be a tensor.
        self.own = next(iter(entry.signature.parameters)) if entry.infix else None
        self.values = {each.name: each.name for each in entry.parameters}
        for each in entry.parameters[len(self.given) :]:
            self.values[each.name] = self.constant(f"default_{each.name}", each.default)
        forms: dict[object, str] = {Parameter.VAR_POSITIONAL: "*{1}", Parameter.KEYWORD_ONLY: "{0}={1}"}
        # The declaration's parameters, as the arguments of a call.
        self.forwarded = ", ".join(
            forms.get(each.kind, "{1}").format(each.name, self.values[each.name]) for each in entry.parameters
        )
        self.operands = [self.values[name] for name in operator.operand_names]
        self.lists = {name for name in operator.operand_names if any(map(is_sequence, self.options[name]))}

    def constant(self, name: str, value: Any) -> str:
        self.constants[f"_{name}"] = value
        return f"_{name}"

    def respelled(self) -> list[str]:
        """Brings the arguments that users give to the parameters of the declaration."""
        entry, lines = self.entry, []
        parameters, synonyms = entry.accepted
        defaults = {each.name: each.default for each in parameters}
        for name, synonym in synonyms.items():
            default = self.constant(f"default_{name}", defaults[name])
            message = f"{name} and {synonym} are one argument; give only one of them"
            lines += [
                f"if {synonym} is not _ABSENT:",
                f"    if {name} is not {default}: raise _ArgumentTypeError({message!r})",
                f"    {name} = {synonym}",
            ]
        if entry.old_places:
            factors = ", ".join(OLD_FACTORS[self.operator.name])
            operands = ", ".join(each.name for each in entry.parameters if each.kind is not each.KEYWORD_ONLY)
            given, reorder = (
                ", ".join([operands, *entry.old_places]),
                self.constant("reorder", in_present_order),
            )
            lines += [
                f"if {entry.old_places[0]} is not _ABSENT:",
                f"    {operands}, {factors} = {reorder}(({given}), ({factors},))",
            ]
        if name := entry.spread:
            lines += [
                f"if {name} is _ABSENT and args and _type(args[0]) is _int: {name} = args",
                f"elif {name} is _ABSENT and _len(args) == 1 and _type(args[0]) in _SEQUENCES:",
                f"    {name} = args[0]",
                f"else: {name} = _gathered({name!r}, args, {name})",
            ]
        return lines

    def _unready(self, value: str, annotation: Any, label: str) -> list[str]:
        """Conditions that all hold if `value` needs converting."""
        options = alternatives(annotation)
        tests = [f"_type({value}) not in _DENSE"] if Tensor in options else []
        ready = ready_types(annotation)
        if NoneType in ready:
            tests.append(f"{value} is not None")
            ready.remove(NoneType)
        if len(ready) > 2:
            tests.append(f"_type({value}) not in {self.constant(f'ready_{label}', frozenset(ready))}")
        else:
            tests += [f"_type({value}) is not {self.constant(each.__name__, each)}" for each in ready]
        if Device in options:
            tests.append(f"{value} is not _local.mode.device")
        words = {word for each in options if get_origin(each) is Literal for word in get_args(each)}
        if words:
            choices = self.constant(f"choices_{label}", frozenset(words))
            tests.append(f"(_type({value}) is not {self.constant('str', str)} or {value} not in {choices})")
        return tests or ["True"]

    def _conversion(self, name: str) -> list[str]:
        """The slow path, which is also where a special tensor or the name of an axis is noticed."""
        lines = [f"{name} = {self.constant(f'convert_{name}', self.operator.converters[name])}({name})"]
        if name in self.entry.takes_names:
            lines.insert(0, f"if _holds_name({name}): {DIVERT}")
        if name in self.operator.operand_names:
            test = f"_holds_special({name})" if name in self.lists else f"_isinstance({name}, _Special)"
            lines.append(f"if {test}: {DIVERT}")
        return lines

    def converted(self) -> list[str]:
        """Checks each argument in line, and calls its converter only if it is not as annotated already."""
        lines = [f"if {self.entry.new_axis} is not None: {DIVERT}"] if self.entry.new_axis else []
        for each in self.given:
            name, annotation = each.name, self.operator.annotations[each.name]
            if name == self.own or Any in self.options[name] or object in self.options[name]:
                continue
            convert = self._conversion(name)
            check = [f"if {' and '.join(self._unready(name, annotation, name))}:", *indented(convert)]
            if self.own:
                check[1:] = [
                    f"    if _isinstance({name}, _ndarray): {name} = {self.own}._from_array({name})",
                    f"    elif not _isinstance({name}, _OPERANDS): return _foreign_operand({name})",
                    *indented(convert),
                ]
            items = [get_args(option)[0] for option in self.options[name] if is_sequence(option)]
            if each.kind is each.VAR_POSITIONAL:
                items = [annotation]
            if items:
                check = [
                    f"if _type({name}) in _SEQUENCES:",
                    f"    {name} = _tuple({name})",
                    f"    for _item in {name}:",
                    f"        if {' and '.join(self._unready('_item', items[0], f'{name}_item'))}:",
                    *(f"            {line}" for line in convert),
                    "            break",
                    f"el{check[0]}",
                    *check[1:],
                ]
            if each.default is not each.empty and not self.entry.infix and name != self.entry.spread:
                default = self.constant(f"default_{name}", each.default)
                check = [f"if {name} is not {default}:", *indented(check)]
            lines += check
        return lines if self.entry.trusts_own else [*lines, DIVERT]
