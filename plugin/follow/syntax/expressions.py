"""Names, literals, operators, attributes, subscripts and calls."""

from __future__ import annotations

import ast
import builtins
from typing import Any, Final

from typedtensor._backends.devices import META
from typedtensor._rules.unknown import unknown_size
from typedtensor.nn import Sequential

from ..core.findings import fail, lose
from ..core.forgetting import forget
from ..core.natives import NAMES, Native
from ..core.repeating import drained
from ..core.state import MAX_ITEMS, Frame, run
from ..core.values import (
    MISSING,
    OPAQUE,
    UNKNOWN_KEYWORDS,
    Axes,
    Many,
    Method,
    Opaque,
    Rest,
    Routine,
)
from ..library.arguments import Spread
from ..library.containers import Chain
from ..objects.arithmetic import binary, bounded, unary
from ..objects.attributes import find_attribute
from ..objects.calls import call, special
from ..objects.comparing import as_bool, is_definite, negated
from ..objects.iteration import flattened, gathered, items, transposed
from ..objects.mappings import pairs_of
from ..objects.misspelling import missing_attribute
from ..objects.misuse import misused
from ..objects.text import formatted, joined
from .conditions import decide
from .dispatch import evaluate, handles
from .effects import effects_of
from .scopes import home_of, mangled, read_name, write_name
from .windows import subscript

OPERATORS: Final = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}


@handles("Constant")
def _constant(frame: Frame, node: ast.Constant) -> Any:
    value = node.value
    return OPAQUE if isinstance(value, (str, bytes)) and len(value) > MAX_ITEMS else bounded(value)


@handles("Name")
def _name(frame: Frame, node: ast.Name) -> Any:
    name = node.id if frame.owner is None else mangled(frame.owner, node.id)
    value = read_name(frame.scope, name)
    if type(value) is Opaque and value.path == name and run.is_certain and _is_unbound(frame, name):
        frame.node = node
        return fail(NameError(), "name-defined", f'"{name}" has no value yet')
    return value


def _is_unbound(frame: Frame, name: str) -> bool:
    """Only for a function's own variables, since a global may come from anywhere."""
    if frame.function is None or frame.scope.module.stars or hasattr(builtins, name):
        return False
    effects = effects_of(frame.function.node)
    return name in effects.assigned - effects.outer.keys() and home_of(frame.scope, name) is None


@handles("NamedExpr")
def _named(frame: Frame, node: ast.NamedExpr) -> Any:
    value, scope = evaluate(frame, node.value), frame.scope
    while scope.kind == "comprehension" and scope.parent is not None:
        scope = scope.parent
    write_name(scope, node.target.id, value)
    return value


def _spread(frame: Frame, nodes: list[ast.expr]) -> list[Any]:
    """The items of a display, among which a `Rest` stands for those of an unknown number."""
    found: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            found += drained(items(evaluate(frame, node.value)))
        else:
            found.append(evaluate(frame, node))
    return found


@handles("List")
def _list(frame: Frame, node: ast.List) -> Any:
    return gathered(_spread(frame, node.elts))


@handles("Tuple")
def _tuple(frame: Frame, node: ast.Tuple) -> Any:
    return gathered(_spread(frame, node.elts), tuple)


@handles("Set")
def _set(frame: Frame, node: ast.Set) -> Any:
    return new_set(gathered(_spread(frame, node.elts)))


def new_set(found: Any) -> Any:
    return run.journal.born(set(found)) if is_definite(found) and _are_hashable(found) else forget(found)


def _are_hashable(keys: Any) -> bool:
    try:
        hash(tuple(keys))
    except TypeError:
        return False
    return True


def new_dict(pairs: Any) -> Any:
    if isinstance(pairs, Opaque) or not all(type(each) is tuple for each in pairs):
        return forget(pairs)
    keys = [key for key, _ in pairs]
    return run.journal.born(dict(pairs)) if is_definite(keys) and _are_hashable(keys) else forget(pairs)


@handles("Dict")
def _dict(frame: Frame, node: ast.Dict) -> Any:
    pairs: list[Any] = []
    for key, value in zip(node.keys, node.values):
        if key is not None:
            pairs.append((evaluate(frame, key), evaluate(frame, value)))
        else:
            found = pairs_of(evaluate(frame, value))
            pairs += [OPAQUE] if found is None else found
    return new_dict(pairs)


@handles("JoinedStr")
def _text(frame: Frame, node: ast.JoinedStr) -> Any:
    parts = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = evaluate(frame, part.value)
            spec = evaluate(frame, part.format_spec) if part.format_spec else ""
            parts.append(formatted(value, spec, chr(part.conversion) if part.conversion > 0 else ""))
        else:
            parts.append(evaluate(frame, part))
    return joined("", parts)


@handles("BinOp")
def _binary(frame: Frame, node: ast.BinOp) -> Any:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    frame.node = node
    return binary(OPERATORS[type(node.op)], left, right)


@handles("UnaryOp")
def _unary(frame: Frame, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return as_bool(negated(decide(frame, node.operand)))
    operand = evaluate(frame, node.operand)
    frame.node = node
    return unary(OPERATORS[type(node.op)], operand)


def read_attribute(frame: Frame, owner: Any, node: ast.Attribute) -> Any:
    frame.node, name = node, mangled(frame.owner, node.attr)
    found = find_attribute(owner, name)
    return missing_attribute(owner, name) if found is MISSING else found


@handles("Attribute")
def _attribute(frame: Frame, node: ast.Attribute) -> Any:
    return read_attribute(frame, evaluate(frame, node.value), node)


@handles("Slice")
def _slice(frame: Frame, node: ast.Slice) -> slice:
    bounds = [None if each is None else evaluate(frame, each) for each in (node.lower, node.upper, node.step)]
    return slice(*(unknown_size() if isinstance(each, Opaque) else each for each in bounds))


@handles("Subscript")
def _subscript(frame: Frame, node: ast.Subscript) -> Any:
    return subscript(frame, node, evaluate(frame, node.value), evaluate(frame, node.slice))


def _is_operator(function: Any) -> bool:
    function = function.function if isinstance(function, Method) else function
    return isinstance(function, Native) and function.is_operator


def _argument(frame: Frame, node: ast.expr, function: Any) -> Any:
    value = evaluate(frame, node)
    if type(value) is Opaque and isinstance(function, Method) and function.name == "to":
        name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
        return META if name.lower().endswith(("device", "dev", "rank", "gpu")) else value
    return value


@handles("Call")
def _call(frame: Frame, node: ast.Call) -> Any:
    function = evaluate(frame, node.func)
    arguments: list[Any] = []
    for each in node.args:
        if not isinstance(each, ast.Starred):
            arguments.append(_argument(frame, each, function))
        elif isinstance(value := evaluate(frame, each.value), (Many, Axes)) and _is_operator(function):
            arguments.append(Spread(sizes=value))
        else:
            arguments += drained(items(value))
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        pairs = [(keyword.arg, value)] if keyword.arg else pairs_of(value)
        if pairs is None and special(value, "keys") is MISSING:
            misused("arg-type", "{} is not a mapping", value)
        is_known = pairs is not None and all(type(name) is str for name, _ in pairs)
        keywords.update(pairs if pairs is not None and is_known else {UNKNOWN_KEYWORDS: forget(value)})
    frame.node = node
    if len(arguments) > MAX_ITEMS or any(type(each) is Rest for each in arguments):
        if function is Sequential and len(arguments) <= MAX_ITEMS:
            return Chain(parts=arguments, holds=tuple(arguments))
        if function is NAMES["builtins.zip"] and len(arguments) <= MAX_ITEMS:
            return transposed(flattened(arguments))
        forget(function if isinstance(function, Routine) else None, *arguments, *keywords.values())
        forget(function.receiver if isinstance(function, Method) else None)
        return lose("the number of arguments is unknown", *arguments)
    return call(function, arguments, keywords)
