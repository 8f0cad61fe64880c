"""Facts about a function, class or module that its types do not hold, from one pass over its syntax."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.nodes import Expression, MemberExpr, NameExpr, Statement
from mypy.server.subexpr import get_subexpressions

from typedtensor._rules.errors import AxisError, DTypeError

from .symbols import ByIdentity

_RESTRUCTURING = frozenset(
    [
        "add_module",
        "append",
        "clear",
        "extend",
        "insert",
        "pop",
        "register_module",
        "remove",
        "reverse",
        "sort",
        "update",
    ]
)
_EXPECTING = frozenset(["raises", "assertRaises", "assertRaisesRegex"])
# A handler for `Exception` is there for the unforeseen, and excuses nothing.
_CATCHING = {each.__name__ for each in {*AxisError.__mro__, *DTypeError.__mro__} - {*Exception.__mro__}}


@dataclass
class Facts:
    # By name, such as "n" or "self.cache": each target, and the expression assigned where there is just one.
    bindings: dict[str, list[tuple[Expression, Expression | None]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    # How many of those bindings are such as `+=`, which leave a tensor's type as it is.
    augmented: Counter[str | None] = field(default_factory=Counter)
    # The names of containers whose items change.
    restructured: set[str] = field(default_factory=set)
    # The names that a `return` gives back, alone or in a tuple.
    returned: set[str | None] = field(default_factory=set)
    # The name that each expression defines, by the expression's id.
    defines: dict[int, str] = field(default_factory=dict)
    # The ids of the expressions that are sliced, and not merely indexed.
    sliced: set[int] = field(default_factory=set)
    # The lines that run under `autocast`.
    autocast: list[range] = field(default_factory=list)
    # The lines whose errors the program expects, and goes on from.
    handled: list[range] = field(default_factory=list)


def name_of(target: nodes.Node) -> str | None:
    if isinstance(target, MemberExpr) and isinstance(target.expr, NameExpr):
        return f"{target.expr.name}.{target.name}"
    return target.name if isinstance(target, NameExpr) else None


def statements(body: Sequence[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        inner: list[object] = []
        for attribute in ("body", "bodies", "else_body", "handlers", "finally_body", "func", "items", "defs"):
            held = getattr(statement, attribute, None)
            inner += held if isinstance(held, list) else [held]
        yield from statements([each for each in inner if isinstance(each, Statement)])


def _bind(facts: Facts, target: Expression | None, value: Expression | None) -> None:
    if isinstance(target, (nodes.TupleExpr, nodes.ListExpr)):
        values = value.items if isinstance(value, nodes.TupleExpr) else []
        is_paired = len(values) == len(target.items) and not any(
            isinstance(v, nodes.StarExpr) for v in values
        )
        for place, item in enumerate(target.items):
            _bind(facts, item, values[place] if is_paired else None)
    elif isinstance(target, nodes.StarExpr):
        _bind(facts, target.expr, None)
    elif isinstance(target, nodes.IndexExpr):
        facts.restructured.add(name_of(target.base) or "")
    elif target is not None and (name := name_of(target)):
        if value is not None and not facts.bindings[name]:
            facts.defines[id(value)] = name
        facts.bindings[name].append((target, value))


def _last_word(expression: Expression | None) -> str | None:
    """The `autocast` of `torch.amp.autocast("cuda")`."""
    expression = expression.callee if isinstance(expression, nodes.CallExpr) else expression
    return expression.name if isinstance(expression, (NameExpr, MemberExpr)) else None


def _lines(block: nodes.Block) -> range:
    return range(block.line, (block.end_line or block.line) + 1)


def _recovers(caught: Expression | None, handler: nodes.Block) -> bool:
    classes = caught.items if isinstance(caught, nodes.TupleExpr) else [caught]
    raises_again = any(isinstance(each, nodes.RaiseStmt) for each in handler.body)
    return not raises_again and not _CATCHING.isdisjoint(map(_last_word, classes))


def _collect(body: list[Statement]) -> Facts:
    """Nested scopes count too, which is how an assignment through `global` or `nonlocal` is seen."""
    facts = Facts()
    for statement in statements(body):
        if isinstance(statement, nodes.AssignmentStmt):
            for target in statement.lvalues:
                is_declared = statement.unanalyzed_type is not None and not statement.is_final_def
                _bind(facts, target, None if is_declared else statement.rvalue)
        elif isinstance(statement, nodes.OperatorAssignmentStmt):
            _bind(facts, statement.lvalue, None)
            facts.restructured.add(name_of(statement.lvalue) or "")
            facts.augmented[name_of(statement.lvalue)] += 1
        elif isinstance(statement, nodes.ReturnStmt) and statement.expr is not None:
            facts.returned.update(
                map(
                    name_of,
                    statement.expr.items if isinstance(statement.expr, nodes.TupleExpr) else [statement.expr],
                )
            )
        elif isinstance(statement, nodes.ForStmt):
            _bind(facts, statement.index, None)
        elif isinstance(statement, nodes.DelStmt):
            _bind(facts, statement.expr, None)
        elif isinstance(statement, nodes.WithStmt):
            for each in statement.target:
                _bind(facts, each, None)
            managers = set(map(_last_word, statement.expr))
            facts.autocast += [_lines(statement.body)] * ("autocast" in managers)
            facts.handled += [_lines(statement.body)] * (not managers.isdisjoint(_EXPECTING))
        elif isinstance(statement, nodes.TryStmt):
            recovers = any(map(_recovers, statement.types, statement.handlers))
            facts.handled += [_lines(statement.body)] * recovers
        elif isinstance(statement, nodes.Decorator):
            decorators = map(_last_word, statement.original_decorators)
            facts.autocast += [_lines(statement.func.body)] * ("autocast" in decorators)
    for expression in get_subexpressions(nodes.Block(body)):
        if isinstance(expression, nodes.AssignmentExpr):
            _bind(facts, expression.target, None)
        elif isinstance(expression, MemberExpr) and expression.name in _RESTRUCTURING:
            facts.restructured.add(name_of(expression.expr) or "")
        elif isinstance(expression, nodes.IndexExpr) and isinstance(expression.index, nodes.SliceExpr):
            facts.sliced.add(id(expression.base))
    return facts


_facts = ByIdentity[list[Statement], Facts](_collect, lambda body: body, Facts())


def local_facts(checker: TypeChecker) -> Facts:
    function = checker.scope.top_level_function()
    return _facts(checker.tree.defs if function is None else function.body.body)


def is_under_autocast(checker: TypeChecker, place: nodes.Context) -> bool:
    return any(place.line in lines for lines in _facts(checker.tree.defs).autocast)


def is_handled(checker: TypeChecker, place: nodes.Context) -> bool:
    return any(place.line in lines for lines in _facts(checker.tree.defs).handled)


def class_facts(checker: TypeChecker) -> Facts:
    owners = [each for each in checker.scope.stack if isinstance(each, nodes.TypeInfo)]
    return _facts(owners[-1].defn.defs.body) if owners else Facts()


def only_value(checker: TypeChecker, name: NameExpr) -> Expression | None:
    """The expression that a variable was assigned, if it is assigned once and its items never change."""
    if not isinstance(name.node, nodes.Var) or name.node.is_argument:
        return None
    facts = _facts(checker.tree.defs) if name.kind == nodes.GDEF else local_facts(checker)
    held = [pair for pair in facts.bindings.get(name.name, ()) if getattr(pair[0], "node", None) is name.node]
    if len(held) != 1 or not getattr(held[0][0], "is_new_def", False):
        return None
    value = held[0][1]
    return None if isinstance(value, nodes.ListExpr) and name.name in facts.restructured else value


def is_reassigned_attribute(checker: TypeChecker, value: nodes.Context, *, is_mutable: bool) -> bool:
    """Whether `value` gives an attribute its inferred type, which later values would then have to fit."""
    facts = class_facts(checker)
    name = facts.defines.get(id(value), "")
    return "." in name and len(facts.bindings[name]) - is_mutable * facts.augmented[name] > 1


def is_restructured(checker: TypeChecker, value: nodes.Context) -> bool:
    """Whether `value` is a container that is given a name, and later gains or loses items under it."""
    return any(
        f.defines.get(id(value), "?") in f.restructured for f in (local_facts(checker), class_facts(checker))
    )
