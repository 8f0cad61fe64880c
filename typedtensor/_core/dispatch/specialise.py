"""Writes the source of an entry point.

A generic wrapper would cost more than a small kernel does, so each form of each operator gets code of its
own, made from the declaration's signature. `inspect.getsource(function.__code__)` shows it after a call.
"""

from __future__ import annotations

import linecache
from collections.abc import Callable, Sequence
from inspect import Signature
from types import FunctionType
from typing import Any, get_args

import numpy as np

from ..._backends.cpu import quiet
from ..._rules.errors import ArgumentTypeError, TensorError
from ..autograd.graph import node_of
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.formats import SPECIAL_LAYOUTS, finish_creation
from ..tensor.hierarchy import DENSE
from ..tensor.spec import Size, dependent_caches
from .arguments import ABSENT, alternatives, foreign_operand, gathered, is_sequence
from .entry_points import Call, DeferredSignature, EntryPoint
from .execution import run_general, unpacked
from .kinds import Special, divert, holds_name, holds_special
from .mutation import begin_write, call_into, update_in_place, update_view
from .preamble import DIVERT, Preamble, indented

# The globals of the generated code. They start with an underscore, so that no parameter hides one.
_RUNTIME: dict[str, Any] = {
    "_ABSENT": ABSENT,
    "_ArgumentTypeError": ArgumentTypeError,
    "_DENSE": DENSE,
    "_FAILURES": (TensorError, MemoryError, OverflowError),
    "_OPERANDS": (Tensor, int, float, complex, np.number, np.bool_),
    "_SEQUENCES": frozenset((tuple, list, Size)),
    "_SPECIAL_LAYOUTS": SPECIAL_LAYOUTS,
    "_Special": Special,
    "_Tensor": Tensor,
    "_foreign_operand": foreign_operand,
    "_new": object.__new__,
    "_local": local,
    "_ndarray": np.ndarray,
    "_quiet": quiet,
    **{
        f"_{each.__name__}": each
        for each in (any, float, id, int, isinstance, len, list, locals, map, repr, tuple, type)
    },
    **{
        f"_{each.__name__}": each
        for each in (begin_write, finish_creation, gathered, node_of, run_general, unpacked)
    },
    **{
        f"_{each.__name__}": each
        for each in (update_in_place, update_view, call_into, divert, holds_name, holds_special)
    },
}


def _first_call(*arguments: Any, **options: Any) -> Any:
    return globals()["_compile"]()(*arguments, **options)


def function_for(entry: EntryPoint, name: str, doc: str | None) -> Callable[..., Any]:
    """The function that users call. Its code is written on first use, and its source is the declaration."""
    definition = entry.operator.definition
    namespace: dict[str, Any] = {"__name__": "typedtensor"}
    function = FunctionType(_first_call.__code__, namespace, name)
    namespace["_compile"] = lambda: _specialise(entry, function)
    function.__doc__ = doc
    function.__module__, function.__qualname__ = definition.__module__, definition.__qualname__
    vars(function).update(__signature__=DeferredSignature(entry), __wrapped__=definition, _entry_point=entry)
    return function


def _specialise(entry: EntryPoint, function: FunctionType) -> FunctionType:
    """Replaces the code of `function`, which callers already hold."""
    writer = _Writer(entry)
    shown = entry.accepted[0]
    bare = Signature([each.replace(annotation=each.empty, default=each.empty) for each in shown])
    lines = [f"def {function.__name__}{bare}:", *indented(writer.body())]
    filename = f"<typedtensor {function.__name__} {id(entry):x}>"
    linecache.cache[filename] = (0, None, [f"{line}\n" for line in lines], filename)
    namespace, defined = function.__globals__, dict[str, FunctionType]()
    # Two threads may get here at once, and must then agree on one cache.
    steps = namespace.setdefault("_steps", {})
    dependent_caches.append(steps)
    namespace.update(_RUNTIME, **writer.constants, _find=steps.get, _itself=function, _entry=entry)
    namespace.update(
        _operator=entry.operator, _definition=entry.operator.definition, _plain=entry.plain or function
    )
    exec(compile("\n".join(lines), filename, "exec"), namespace, defined)
    defaults = [each for each in shown if each.default is not each.empty]
    function.__defaults__ = tuple(each.default for each in defaults if each.kind is not each.KEYWORD_ONLY)
    function.__kwdefaults__ = {each.name: each.default for each in defaults if each.kind is each.KEYWORD_ONLY}
    function.__code__ = defined[function.__name__].__code__
    return function


class _Writer(Preamble):
    def body(self) -> list[str]:
        lines = [*self.respelled(), *self.converted(), *self._creating(), *self._dispatch()]
        if self.entry.name is None:
            return lines
        return [
            "try:",
            *indented(lines),
            "except _FAILURES as _error:",
            f"    raise _operator.explain(_error, {self.entry.name!r}, {_tuple_of(self.operands)}) from None",
        ]

    def _creating(self) -> list[str]:
        entry, lines = self.entry, []
        if entry.creates:
            function, out = ("_itself", ", out=out") if entry.takes_out else ("_plain", "")
            lines += [
                "if requires_grad or pin_memory or layout is not None or names is not None:",
                f"    if layout in _SPECIAL_LAYOUTS: {DIVERT}",
                f"    _result = {function}({self.forwarded}{out})",
                "    return _finish_creation(_result, layout, requires_grad, pin_memory, names)",
            ]
        return lines

    def _dispatch(self) -> list[str]:
        entry = self.entry
        if entry.call is Call.INPLACE_VIEW:
            return [f"return _update_view(_plain, {self.forwarded})"]
        if entry.call is Call.INPLACE:
            return self._in_place()
        lines = []
        if entry.takes_inplace:
            lines += ["if inplace:", *indented(self._in_place())]
        if entry.takes_out:
            lines += ["if out is not None:", *indented(self._into_out())]
        if self.operator.is_primitive:
            return [*lines, *self._lookup(self._autocasting()), *self._running()]
        if self.operator.opaque:
            lines.append("if _local.mode.symbolic: return _operator.unknown_result()")
        return [*lines, *self._autocasting(), f"return _definition({self.forwarded})"]

    def _autocasting(self) -> list[str]:
        call = f"if _local.mode.autocast: return _operator.call_autocast(_plain, {self.forwarded})"
        return [call] if self.operator.autocast else []

    def _in_place(self) -> list[str]:
        target = self.entry.parameters[0].name
        # A step cached here would be found by the plain call too, which must go through autocast.
        if not self.operator.is_primitive or (self.entry.takes_inplace and self.operator.autocast):
            return [f"return _update_in_place(_operator, _plain, None, {self.forwarded})"]
        return [
            *self._lookup([]),
            *self._straight_into(target),
            f"return _update_in_place(_operator, _plain, _step, {self.forwarded})",
        ]

    def _into_out(self) -> list[str]:
        lines = [
            f"if {name} is None and _isinstance(out, _Tensor): {name} = out.{name}"
            for name in ("dtype", "device")
            if name in self.values
        ]
        lines.append(f"if _type(out) not in _DENSE and _holds_special(out): {DIVERT}")
        if self.operator.is_primitive:
            straight = [*self._lookup([]), *self._straight_into("out")]
            lines += (
                ["if not _local.mode.autocast:", *indented(straight)] if self.operator.autocast else straight
            )
        return [*lines, f"return _call_into(_operator, _plain, out, {self.forwarded})"]

    def _straight_into(self, target: str) -> list[str]:
        """Has a ufunc write to `target` itself, where nothing has to be recorded, cast or resized."""
        if self.lists or self.operator.disjoint:
            return []
        others = [each for each in self.operands if each != target]
        shared = [f"{target}._storage is not None", f"{target}._base is not None"]
        shared += [f"(_isinstance({each}, _Tensor) and {each}._base is {target})" for each in others]
        flags = f"{target}._data.flags"
        writable = f"({flags}.carray if _type({target}._data) is _ndarray else {flags}.c_contiguous)"
        tracked = f"{self._any_node()} or {target}._node is not None or {_base_node(target)}"
        return [
            f"if _step.ufunc and _isinstance({target}, _Tensor) and {target}._spec is _step.spec:",
            f"    if {writable} and not (_step.tracking and ({tracked})):",
            f"        if {' or '.join(shared)}: _begin_write({target}, {_tuple_of(others)})",
            f"        else: {target}._written = True",
            f"        _quiet().run(_step.ufunc, {', '.join([*self._arrays(), f'out={target}._data'])})",
            f"        return {target}",
        ]

    def _arrays(self) -> list[str]:
        return [f"_array_{name}" for name in self.operator.operand_names]

    def _any_node(self) -> str:
        tests = [
            f"_any(_node_{name})" if name in self.lists else f"_node_{name} is not None"
            for name in self.operator.operand_names
        ]
        return " or ".join(tests) or "False"

    def _unpacking(self, name: str) -> list[str]:
        """Sets an operand's part of the key, its array and its node."""
        value, targets = self.values[name], f"_key_{name}, _array_{name}, _node_{name}"
        if self.options[name] == (Sequence[Tensor],):
            return [
                f"{targets} = [], [], []",
                f"for _item in {value}:",
                f"    _key_{name}.append(_item._spec)",
                f"    _array_{name}.append(_item._data)",
                f"    _node_{name}.append({_current_node('_item')})",
                f"_key_{name} = _tuple(_key_{name})",
            ]
        if name in self.lists:
            return [f"{targets} = _unpacked({value})"]
        tensor = f"{targets} = {value}._spec, {value}._data, {_current_node(value)}"
        if name == self.own or self.options[name] == (Tensor,):
            return [tensor]
        return [
            f"if _isinstance({value}, _Tensor): {tensor}",
            f"else: {targets} = _type({value}), {value}, None",
        ]

    def _key_parts(self, name: str) -> list[str]:
        """Equal numbers can call for different plans: 1, 1.0 and True, or 0.0 and -0.0."""
        if name in self.operator.operand_names:
            return [f"_key_{name}"]
        options = self.options[name]
        if any(is_sequence(each) and float in alternatives(get_args(each)[0]) for each in options):
            return [f"_repr({name})"]
        if float in options or complex in options:
            return [f"{name} if _type({name}) is not _float or {name} else _repr({name})", f"_type({name})"]
        return [name, f"_type({name})"] if bool in options and int in options else [name]

    def _lookup(self, before_planning: list[str]) -> list[str]:
        """Finds the step for these arguments, or plans it."""
        key = ["_local.mode", *(part for each in self.given for part in self._key_parts(each.name))]
        return [
            *(line for name in self.operator.operand_names for line in self._unpacking(name)),
            f"_key = {_tuple_of(key)}",
            "_step = _find(_key)",
            "if _step is None:",
            *indented(before_planning),
            f"    _step = _operator.plan(_steps, _key, {', '.join(self.values.values())})",
        ]

    def _is_not_returned(self, name: str) -> str:
        """Whether the kernel's result is not an operand's own array."""
        if name not in self.lists:
            return f"_data is not _array_{name}"
        return f"_type(_array_{name}) is _list and _id(_data) not in _map(_id, _array_{name})"

    def _running(self) -> list[str]:
        arrays = self._arrays()
        as_planned = [
            "_type(_data) is _ndarray and _data.base is None and _data.dtype is _step.dtype",
            *map(self._is_not_returned, self.operator.operand_names),
            "(_step.keep_order or _data.flags.c_contiguous)",
        ]
        lines = [
            "if _step.plain:",
            f"    _data = _quiet().run({', '.join(['_step.run', *arrays])})",
            f"    if _step.finish is not None and not ({' and '.join(as_planned)}):",
            f"        _data = _step.finish(_data, {_tuple_of(arrays)})",
            *indented(_WRAPPING),
            "    _result._node = _result._base = None",
        ]
        if not arrays:
            return [*lines, "    return _result", "return _run_general(_step, ())"]
        source, array = self.operands[0], arrays[0]
        is_view = f"_data.base is {array} or _data.base is {array}.base is not None"
        nodes = [f"{'*' * (name in self.lists)}_node_{name}" for name in self.operator.operand_names]
        return [
            *lines,
            "elif _step.view:",
            "    _run = _step.run",
            f"    _data = _run({array})",
            *indented(_WRAPPING),
            "    _result._node = None",
            f"    if _step.view is True or _data is None or {is_view}:",
            f"        if {source}._base is None:",
            f"            _result._base, _result._base_node = {source}, {source}._node",
            f"        else: _result._base, _result._base_node = {source}._base, {source}._base_node",
            "    else: _result._base = None",
            "else:",
            f"    _result = _run_general(_step, {_tuple_of(arrays)}, {source})",
            f"if ({self._any_node()}) and _step.records:",
            f"    _step.derivative.record({_tuple_of(nodes)}, {', '.join(self.operands)}, _result)",
            "return _result",
        ]


_WRAPPING = ["_result = _new(_step.cls)", "_result._data = _data", "_result._spec = _step.spec"]


def _current_node(tensor: str) -> str:
    is_current = f"{tensor}._base is None or {tensor}._base._node is {tensor}._base_node"
    return f"{tensor}._node if {is_current} else _node_of({tensor})"


def _base_node(tensor: str) -> str:
    return f"({tensor}._base is not None and {tensor}._base._node is not None)"


def _tuple_of(items: list[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
