"""A call as the hooks see it: its arguments, and how to report on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from mypy import nodes, operators
from mypy.checker import TypeChecker
from mypy.errorcodes import ErrorCode
from mypy.literals import literal_hash
from mypy.nodes import ArgKind, Context, Expression
from mypy.plugin import AttributeContext, FunctionContext, MethodContext
from mypy.typeops import make_simplified_union
from mypy.types import AnyType, Instance, Type, UnionType, flatten_nested_unions, get_proper_type
from mypy.types_utils import remove_optional

from typedtensor._rules import dtypes
from typedtensor._rules.errors import DTypeError, TensorError
from typedtensor._rules.shapes import show

from ..abstract.evaluation import Call, Outcome, outcome_of
from ..abstract.parameters import annotations_of, unknown_for, unknown_item
from ..abstract.values import OPAQUE, Items, Layer, Number, Starred, TensorValue, Value
from ..translate.expressions import value_of
from ..translate.layers import in_any_dtype
from ..translate.reading import read_tensor
from ..translate.scopes import is_handled, is_under_autocast

CODES = {
    name: ErrorCode(f"tensor-{name}", description, "typedtensor")
    for name, description in {
        "shape": "Check that ranks and sizes fit",
        "dtype": "Check that dtypes fit",
        "broadcast": "Check for broadcasting that is probably not meant",
        "reshape": "Check for a reshape that reorders axes",
        "squeeze": "Check for a squeeze whose rank depends on a symbolic size",
    }.items()
} | {
    "unknown": ErrorCode(
        "tensor-unknown", "Show where a known shape is lost", "typedtensor", default_enabled=False
    )
}

AnyCall = FunctionContext | MethodContext


def note_fault(checker: TypeChecker, place: Context, fault: str) -> None:
    """Says, once for each file, that a bug of ours has left something unchecked."""
    errors, opening = checker.errors, "typedtensor's plugin failed here"
    if any(each.message.startswith(opening) for each in errors.error_info_map.get(errors.file, ())):
        return
    message = (
        f"{opening} with {fault}, so this file is not fully checked. "
        "Please report it, with the traceback that TYPEDTENSOR_DEBUG=1 mypy --show-traceback prints"
    )
    with checker.msg.filter_errors(save_filtered_errors=True) as held:
        errors.report(max(place.line, 1), place.column, message, severity="note")
    # Added past mypy's filters, since neither the trial of an overload nor an ignore may swallow it.
    if errors.file not in errors.ignored_files:
        errors.error_info_map.setdefault(errors.file, []).extend(held.filtered_errors())


class Argument(NamedTuple):
    type: Type
    expression: Expression | None = None
    kind: ArgKind = nodes.ARG_POS
    keyword: str | None = None
    # The parameter that it goes to.
    parameter: str | None = None


@dataclass
class Site:
    checker: TypeChecker
    context: Context
    # Said before each error, such as which layer of a `Sequential` it is about.
    prefix: str = ""
    # Whether the call is one side of a binary operator.
    is_operation: bool = False

    @classmethod
    def of(cls, hook: AnyCall | AttributeContext) -> Site:
        is_operation = isinstance(hook, MethodContext) and _sides(hook.context) is not None
        return cls(cast(TypeChecker, hook.api), hook.context, is_operation=is_operation)

    def fail(self, error: TensorError, subject: str = "") -> None:
        # A `type: ignore` on a line whose error is handled still counts as used.
        if not is_handled(self.checker, self.context) or self.context.line in self.checker.tree.ignored_lines:
            self._say(f"{subject}{error}", CODES["dtype" if isinstance(error, DTypeError) else "shape"])

    def _say(self, message: str, code: ErrorCode) -> None:
        # mypy tries `a + b` under a watcher. An error there would make the result Any.
        watchers = self.checker.errors._watchers
        trial = [watchers.pop()] if self.is_operation and watchers else []
        try:
            self.checker.fail(f"{self.prefix}{message}", self.context, code=code)
        finally:
            watchers += trial

    def outcome(self, call: Call) -> Outcome:
        is_cast = is_under_autocast(self.checker, self.context)
        outcome = outcome_of(_in_any_precision(call) if is_cast else call)
        if outcome.fault is not None:
            note_fault(self.checker, self.context, repr(outcome.fault))
        return outcome

    def report(self, outcome: Outcome, name: str) -> None:
        if outcome.error is not None:
            self.fail(outcome.error, "" if outcome.error.context else f"{name}: ")
        for suspicion in outcome.suspicions[:1]:
            shapes = ", ".join(map(show, suspicion.shapes))
            self._say(f"{name}: {shapes}: {suspicion.message}", CODES[suspicion.kind])

    def value(self, argument: Argument, function: Callable[..., Any] | None = None) -> Value:
        value = value_of(self.checker, argument.expression, argument.type)
        annotation = annotations_of(function).get(argument.parameter or "") if function else None
        if annotation is None or argument.kind.is_star():
            return value
        held = get_proper_type(argument.type)
        if value == OPAQUE and (isinstance(held, AnyType) or _is_text(held)):
            if (
                argument.parameter == "args"
                and isinstance(self.context, nodes.CallExpr)
                and len(self.context.args) > 1
            ):
                return Number(int)
            return unknown_for(annotation, is_text=_is_text(held))
        if isinstance(value, Items) and OPAQUE in value.items:
            item = unknown_item(annotation)
            return Items(value.kind, tuple(item if each == OPAQUE else each for each in value.items))
        return value

    def call(self, function: Callable[..., Any], arguments: list[Argument], *first: Value) -> Call | None:
        if any(each.kind is nodes.ARG_STAR2 for each in arguments):
            return None
        values = [(each, self.value(each, function)) for each in arguments]
        positional = [Starred(v) if a.kind is nodes.ARG_STAR else v for a, v in values if a.keyword is None]
        return Call(function, (*first, *positional), tuple((a.keyword, v) for a, v in values if a.keyword))

    def retype(self, expression: Expression | None, changed: Type) -> None:
        """Gives a variable a new type from here on, because a call changed its value in place."""
        variable = expression.node if isinstance(expression, nodes.NameExpr) else None
        if expression is not None and isinstance(variable, nodes.Var) and variable.type is not None:
            is_local = variable.fullname == variable.name or self.checker.scope.top_level_function() is None
            if is_local:
                variable.type = make_simplified_union([variable.type, changed])
                self.checker.binder.put(expression, changed)
                self.checker.binder.declarations[literal_hash(expression) or ()] = variable.type


def _in_any_precision(call: Call) -> Call:
    """Whether autocast is on, and with which dtype, is for the follower to find out."""

    def loosened(value: Any) -> Any:
        match value:
            case TensorValue() if value.dtypes <= set(dtypes.FLOATING):
                return TensorValue(shape=value.shape)
            case Items():
                return Items(value.kind, tuple(map(loosened, value.items)))
            case Layer():
                return in_any_dtype(value)
        return value

    keywords = tuple((name, loosened(value)) for name, value in call.keywords)
    return Call(call.function, tuple(map(loosened, call.positional)), keywords)


def _is_text(held: Type) -> bool:
    options = [get_proper_type(each) for each in flatten_nested_unions([remove_optional(held)])]
    return any(isinstance(each, Instance) and each.type.fullname == "builtins.str" for each in options)


def arguments_of(hook: AnyCall) -> list[Argument]:
    """Each argument once, with the positional ones in order."""
    found: dict[int, Argument] = {}
    rows = zip(hook.arg_types, hook.args, hook.arg_kinds, hook.arg_names, hook.callee_arg_names)
    for *columns, parameter in rows:
        for held, expression, kind, keyword in zip(*columns):
            found.setdefault(id(expression), Argument(held, expression, kind, keyword, parameter))
    return list(found.values())


def operands_of(hook: MethodContext, method: str) -> list[Argument]:
    """The receiver and the arguments of a method call.

    mypy calls a hook once for each member of a union. Reading the whole union instead keeps branches that
    go together from being checked against each other.
    """
    checker, context, arguments = cast(TypeChecker, hook.api), hook.context, arguments_of(hook)
    receiver: Expression | None = None
    other: Expression | None = None
    if isinstance(context, nodes.CallExpr) and isinstance(context.callee, nodes.MemberExpr):
        receiver = context.callee.expr if context.callee.name == method else None
    elif isinstance(context, nodes.IndexExpr) and method in ("__getitem__", "__setitem__"):
        receiver = context.base
    elif isinstance(context, nodes.UnaryExpr) and method == operators.unary_op_methods.get(context.op):
        receiver = context.expr
    elif isinstance(context, nodes.OperatorAssignmentStmt) and method.startswith("__i"):
        receiver = context.lvalue
    elif (sides := _sides(context)) and (forward := operators.op_methods.get(sides[0])):
        if method == forward:
            receiver, other = sides[1:]
        elif method == operators.reverse_op_methods.get(forward):
            other, receiver = sides[1:]
    if other is not None and len(arguments) == 1:
        arguments = [
            arguments[0]._replace(
                type=checker.lookup_type_or_none(other) or arguments[0].type, expression=other
            )
        ]
    whole = checker.lookup_type_or_none(receiver) if receiver else None
    # `==` is its own reflection, so there the sides are taken as written.
    is_needed = other is not None or isinstance(get_proper_type(whole), UnionType)
    if whole is None or not is_needed:
        return [Argument(hook.type, receiver), *arguments]
    is_tensor = read_tensor(hook.type) is not None
    members = flatten_nested_unions([remove_optional(whole)])
    alike = [each for each in members if (read_tensor(each) is not None) == is_tensor]
    return [Argument(UnionType.make_union(alike or [hook.type]), receiver), *arguments]


def _sides(context: Context) -> tuple[str, Expression, Expression] | None:
    if isinstance(context, nodes.ComparisonExpr) and len(context.operators) == 1:
        is_reflectable = context.operators[0] not in ("in", "not in")
        return (context.operators[0], context.operands[0], context.operands[1]) if is_reflectable else None
    return (context.op, context.left, context.right) if isinstance(context, nodes.OpExpr) else None
