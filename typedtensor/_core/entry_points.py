"""Writes the function behind each form of an operator.

A generic wrapper would cost more than a small kernel does, so each form gets source of its own, made from
the declaration's signature and compiled when it is first called.
"""

from __future__ import annotations

import enum
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, Signature
from types import FunctionType
from typing import Any

import numpy as np

from .._backends.cpu import quiet
from .._rules.errors import ArgumentTypeError, TensorError
from .arguments import alternatives, is_sequence, ready_types
from .execution import execute, run_view
from .formats import finish_creation
from .modes import local
from .mutation import count_write, update, update_view, write_out
from .operator import Operator
from .tensor import Tensor


class Call(enum.Enum):
    PLAIN = enum.auto()
    INPLACE = enum.auto()
    INPLACE_VIEW = enum.auto()


class _Absent:
    def __repr__(self) -> str:
        return "..."


ABSENT: Any = _Absent()

# NumPy's spellings, which PyTorch also takes.
_SYNONYMS = {"dim": "axis", "keepdim": "keepdims"}


def _gathered(name: str, spread: tuple[Any, ...], keyword: Any) -> Any:
    if keyword is ABSENT:
        return spread[0] if len(spread) == 1 and not _is_scalar(spread[0]) else spread
    if spread:
        raise ArgumentTypeError(f"{name} was given both by position and by keyword")
    return keyword


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int) or getattr(value, "ndim", None) == 0


def _synonym(name: str, value: Any, default: Any, synonym: Any) -> Any:
    if value is not default:
        raise ArgumentTypeError(f"{name} and {_SYNONYMS[name]} are one argument; give only one of them")
    return synonym


_RUNTIME: dict[str, Any] = {
    "_ABSENT": ABSENT,
    "_Tensor": Tensor,
    "_NUMBERS": (int, float, complex, np.number, np.bool_),
    "_ndarray": np.ndarray,
    "_FAILURES": (TensorError, MemoryError, OverflowError),
    "_MISSES": (AttributeError, TypeError),
    "_count_write": count_write,
    "_execute": execute,
    "_finish_creation": finish_creation,
    "_gathered": _gathered,
    "_isinstance": isinstance,
    "_local": local,
    "_new": object.__new__,
    "_quiet": quiet,
    "_run_view": run_view,
    "_synonym": _synonym,
    "_tuple": tuple,
    "_type": type,
    "_update": update,
    "_update_view": update_view,
    "_write_out": write_out,
}


def _first_call(*arguments: Any, **options: Any) -> Any:
    return globals()["_compile"]()(*arguments, **options)


@dataclass(eq=False)
class EntryPoint:
    """One way to call an operator."""

    operator: Operator
    # The name in error messages. A private operator has none, and leaves them to its caller.
    name: str | None
    call: Call = Call.PLAIN
    takes_out: bool = False
    takes_inplace: bool = False
    creates: bool = False
    # For Python's binary operators: takes two operands, and returns NotImplemented for a foreign one.
    infix: bool = False
    reflected: bool = False
    # The operator's plain entry point, which the other forms are built on.
    plain: Callable[..., Any] | None = None

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return list(self.operator.signature.parameters.values())

    @cached_property
    def _spread(self) -> str | None:
        return next((each.name for each in self._parameters if each.annotation == "Spread"), None)

    @cached_property
    def _synonyms(self) -> list[Parameter]:
        names = self.operator.signature.parameters
        if self.infix or self.name is None:
            return []
        optional = [each for each in self._parameters if each.default is not each.empty]
        return [each for each in optional if each.name in _SYNONYMS and _SYNONYMS[each.name] not in names]

    @cached_property
    def signature(self) -> Signature:
        """The signature that users see. Its annotations are the declaration's own text."""
        if self.infix:
            pair = [
                each.replace(kind=each.POSITIONAL_ONLY, default=each.empty) for each in self._parameters[:2]
            ]
            if self.reflected:
                pair = [pair[1].replace(annotation="Tensor"), pair[0].replace(annotation=pair[1].annotation)]
            return Signature(pair, return_annotation="Tensor")
        keyword = Parameter.KEYWORD_ONLY
        parameters = []
        for each in self._parameters:
            if each.name == self._spread:
                parameters.append(Parameter("args", each.VAR_POSITIONAL, annotation="int | Sequence[int]"))
                each = each.replace(kind=keyword, default=ABSENT, annotation="Sequence[int]")
            parameters.append(each)
        if self.takes_inplace:
            parameters.append(
                Parameter("inplace", Parameter.POSITIONAL_OR_KEYWORD, default=False, annotation="bool")
            )
        parameters += [
            p.replace(name=_SYNONYMS[p.name], kind=keyword, default=ABSENT) for p in self._synonyms
        ]
        if self.creates:
            parameters += [
                Parameter("layout", keyword, default=None, annotation="TensorLayout | None"),
                Parameter("requires_grad", keyword, default=False, annotation="bool"),
                Parameter("pin_memory", keyword, default=False, annotation="bool"),
            ]
        returns = self.operator.signature.return_annotation
        returns = {"Plan": "Tensor", "Plans": "tuple[Tensor, ...]"}.get(returns, returns)
        if self.takes_out:
            outputs = "Tensor | None" if returns == "Tensor" else "Tensor | Sequence[Tensor] | None"
            parameters.append(Parameter("out", keyword, default=None, annotation=outputs))
        parameters.sort(key=lambda each: each.kind)
        return Signature(parameters, return_annotation=returns if self.call is Call.PLAIN else "Tensor")

    def function(self, name: str, doc: str | None) -> Callable[..., Any]:
        namespace: dict[str, Any] = {"__name__": "typedtensor"}
        function = FunctionType(_first_call.__code__, namespace, name)
        function.__qualname__, function.__doc__ = name, doc
        vars(function).update(__signature__=self.signature, _entry_point=self)
        namespace["_compile"] = lambda: self._compile(function)
        return function

    def _compile(self, function: FunctionType) -> FunctionType:
        operator, namespace = self.operator, function.__globals__
        namespace.update(
            _RUNTIME, _operator=operator, _find=operator.steps.get, _definition=operator.definition
        )
        namespace.update(_plain=self.plain or function, _itself=function)
        for each in self._parameters:
            namespace[f"_default_{each.name}"] = each.default
            namespace[f"_convert_{each.name}"] = operator.converters[each.name]
            namespace[f"_ready_{each.name}"] = ready_types(operator.annotations[each.name])
        shown = self.signature.parameters.values()
        bare = Signature([each.replace(annotation=each.empty, default=each.empty) for each in shown])
        lines = [f"def {function.__name__}{bare}:", *_indented(self._body())]
        filename = f"<typedtensor {function.__name__} {id(self):x}>"
        linecache.cache[filename] = (0, None, [f"{line}\n" for line in lines], filename)
        defined: dict[str, FunctionType] = {}
        exec(compile("\n".join(lines), filename, "exec"), namespace, defined)
        defaults = [each for each in shown if each.default is not each.empty]
        function.__defaults__ = tuple(each.default for each in defaults if each.kind is not each.KEYWORD_ONLY)
        function.__kwdefaults__ = {
            each.name: each.default for each in defaults if each.kind is each.KEYWORD_ONLY
        }
        function.__code__ = defined[function.__name__].__code__
        return function

    def _body(self) -> list[str]:
        operator = self.operator
        lines = self._preamble()
        if self.call is Call.PLAIN:
            if operator.autocast:
                lines += [
                    "if _local.mode.autocast:",
                    f"    return _operator.call_autocast(_plain, {self._forwarded})",
                ]
            lines += self._primitive() if operator.is_primitive else self._composite()
        else:
            first = self._parameters[0].name
            if operator.is_primitive and self.call is Call.INPLACE:
                lines += self._primitive_in_place()
            update = "_update" if self.call is Call.INPLACE else "_update_view"
            lines += [f"{first} = _convert_{first}({first})", f"return {update}(_plain, {self._forwarded})"]
        if self.name is None:
            return lines
        operands = "".join(f"{name}, " for name in operator.operand_names)
        return [
            "try:",
            *_indented(lines),
            "except _FAILURES as _error:",
            f"    raise _operator.explain(_error, {self.name!r}, ({operands})) from None",
        ]

    @property
    def _forwarded(self) -> str:
        """The declaration's parameters, as the arguments of a call."""
        forms = {Parameter.VAR_POSITIONAL: "*{0}", Parameter.KEYWORD_ONLY: "{0}={0}"}
        return ", ".join(forms.get(each.kind, "{0}").format(each.name) for each in self._parameters)

    def _preamble(self) -> list[str]:
        """Brings the arguments that users give to the parameters of the declaration."""
        lines = []
        if self.infix:
            other = list(self.signature.parameters)[1]
            lines += [
                f"if not _isinstance({other}, _Tensor) and not _isinstance({other}, _NUMBERS):",
                f"    if not _isinstance({other}, _ndarray):",
                "        return NotImplemented",
                f"    {other} = {next(iter(self.signature.parameters))}._from_array({other})",
                *(f"{each.name} = _default_{each.name}" for each in self._parameters[2:]),
            ]
        if name := self._spread:
            lines.append(
                f"{name} = args if {name} is _ABSENT and args and _type(args[0]) is int "
                f"else _gathered({name!r}, args, {name})"
            )
        for each in self._synonyms:
            name, synonym = each.name, _SYNONYMS[each.name]
            lines += [
                f"if {synonym} is not _ABSENT:",
                f"    {name} = _synonym({name!r}, {name}, _default_{name}, {synonym})",
            ]
        if self.creates:
            function, out = ("_itself", ", out=out") if self.takes_out else ("_plain", "")
            lines += [
                "if requires_grad or pin_memory or layout is not None:",
                f"    _result = {function}({self._forwarded}{out})",
                "    return _finish_creation(_result, layout, requires_grad, pin_memory)",
            ]
        if self.takes_out:
            lines.append("if out is not None:")
            for name in ("dtype", "device"):
                if name in self.operator.signature.parameters:
                    lines.append(f"    if {name} is None and _isinstance(out, _Tensor): {name} = out.{name}")
            lines.append(f"    return _write_out(_plain({self._forwarded}), out)")
        if self.takes_inplace:
            first = self._parameters[0].name
            lines += [
                "if inplace:",
                f"    _convert_{first}({first})",
                f"    return _update(_plain, {self._forwarded})",
            ]
        return lines

    def _composite(self) -> list[str]:
        lines = []
        for each in self._parameters:
            name, tests = each.name, []
            if each.kind is not each.VAR_POSITIONAL:
                if Tensor in alternatives(self.operator.annotations[name]):
                    tests.append(f"not _isinstance({name}, _Tensor)")
                tests.append(f"_type({name}) not in _ready_{name}")
            lines.append(f"if {' and '.join(tests) or True}: {name} = _convert_{name}({name})")
        return [*lines, f"return _definition({self._forwarded})"]

    def _operand_code(self, name: str) -> tuple[str, str, str]:
        """Expressions for an operand's part of the key, its array, and whether it may have a history."""
        options = alternatives(self.operator.annotations[name])
        tracked = "{0}._node is not None or ({0}._base is not None and {0}._base._node is not None)"
        if any(map(is_sequence, options)):
            key = f"_tuple([_each._spec for _each in {name}]) if _type({name}) in (list, _tuple) else None"
            return (
                key,
                f"[_each._data for _each in {name}]",
                f"True in [{tracked.format('_each')} for _each in {name}]",
            )
        if options == (Tensor,):
            return f"{name}._spec", f"{name}._data", tracked.format(name)
        test = f"_isinstance({name}, _Tensor)"
        return (
            f"{name}._spec if {test} else _type({name})",
            f"{name}._data if {test} else {name}",
            f"({test} and ({tracked.format(name)}))",
        )

    def _lookup(self) -> tuple[list[str], str, str]:
        """Lines that find the cached step, and expressions for the arrays and for any history."""
        code = {name: self._operand_code(name) for name in self.operator.operand_names}
        key = ["_local.mode"]
        for each in self._parameters:
            key.append(f"({code[each.name][0]})" if each.name in code else each.name)
            if each.name in self.operator.typed_names:
                key.append(f"_type({each.name})")
        lines = ["try:", f"    _step = _find(({', '.join(key)},))", "except _MISSES:", "    _step = None"]
        arrays = "".join(f"{parts[1]}, " for parts in code.values())
        return lines, arrays, " or ".join(parts[2] for parts in code.values()) or "False"

    def _primitive(self) -> list[str]:
        lines, arrays, tracked = self._lookup()
        operands = "".join(f"{name}, " for name in self.operator.operand_names)
        return [
            *lines,
            "if _step is None:",
            f"    return _operator.call_primitive({', '.join(each.name for each in self._parameters)})",
            f"if not (({tracked}) and _step.records):",
            "    if _step.plain:",
            "        _result = _new(_step.cls)",
            f"        _result._data = _quiet().run(_step.run, {arrays})",
            "        _result._spec = _step.spec",
            "        _result._node = _result._base = None",
            "        return _result",
            "    if _step.view:",
            f"        return _run_view(_step, {operands.partition(',')[0]})",
            f"return _execute(_step, ({operands}))",
        ]

    def _primitive_in_place(self) -> list[str]:
        lines, arrays, tracked = self._lookup()
        first = self._parameters[0].name
        return [
            *lines,
            f"if _step is not None and _step.ufunc and not (({tracked}) and _local.mode.grad):",
            f"    if {first}._data.flags.carray:",
            f"        _quiet().run(_step.ufunc, {arrays}out={first}._data)",
            f"        if {first}._storage is not None or {first}._base is not None: _count_write({first})",
            f"        return {first}",
        ]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
