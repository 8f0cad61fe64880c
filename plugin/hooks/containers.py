"""Lists and dicts whose item type mypy inferred from their first item."""

from __future__ import annotations

from mypy import nodes
from mypy.join import join_types
from mypy.plugin import MethodContext, MethodSigContext
from mypy.subtypes import is_subtype
from mypy.types import CallableType, Instance, Type, get_proper_type

from .. import names
from ..abstract.values import Items, Many, any_item, join
from ..translate.reading import read
from ..translate.scopes import local_facts
from ..translate.signatures import blurred, holds_sizes, walk
from ..translate.symbols import instance
from ..translate.writing import write
from .integers import is_dim
from .sites import Site

ADDING = frozenset(
    (
        "builtins.list.append",
        "builtins.list.insert",
        "builtins.list.extend",
        "builtins.list.__iadd__",
        "builtins.list.__setitem__",
        "builtins.dict.__setitem__",
    )
)


def _inferred_variable(hook: MethodContext | MethodSigContext) -> nodes.Var | None:
    target: object = hook.context
    if isinstance(target, nodes.CallExpr) and isinstance(target.callee, nodes.MemberExpr):
        target = target.callee.expr
    elif isinstance(target, nodes.OperatorAssignmentStmt):
        target = target.lvalue
    elif isinstance(target, nodes.IndexExpr):
        target = target.base
    variable = target.node if isinstance(target, nodes.NameExpr) else None
    return (
        variable
        if isinstance(variable, nodes.Var) and variable.is_inferred and holds_sizes(hook.type)
        else None
    )


def adding_signature(hook: MethodSigContext) -> CallableType:
    signature = hook.default_signature
    if _inferred_variable(hook) is None:
        return signature
    return signature.copy_modified(
        arg_types=[*signature.arg_types[:-1], _of_any_kind(signature.arg_types[-1])]
    )


def _is_module(held: Type) -> bool:
    held = get_proper_type(held)
    return isinstance(held, Instance) and held.type.has_base(names.MODULE)


def _of_any_kind(item: Type) -> Type:
    """Any tensor in the place of one, and any module in the place of one, also inside an iterable."""
    held = get_proper_type(item)
    if (
        isinstance(held, Instance)
        and len(held.args) == 1
        and not _is_module(held)
        and _is_module(held.args[0])
    ):
        return held.copy_modified(args=[instance(names.MODULE)])
    return instance(names.MODULE) if _is_module(held) else blurred(item)


def adding(method: str, hook: MethodContext) -> Type:
    """Widens the item type to cover the new item, where mypy would refuse it."""
    variable, container = _inferred_variable(hook), hook.type
    if variable is None or not isinstance(container, Instance) or not hook.arg_types[-1]:
        return hook.default_return_type
    held, added = read(container.args[-1]), read(hook.arg_types[-1][0])
    if isinstance(added, (Items, Many)) and method in ("extend", "__iadd__"):
        added = any_item(added)
    checker, item = Site.of(hook).checker, container.args[-1]
    if _is_module(item):
        given = get_proper_type(hook.arg_types[-1][0])
        is_several = method in ("extend", "__iadd__") and isinstance(given, Instance) and len(given.args) == 1
        item = join_types(item, given.args[0] if is_several and isinstance(given, Instance) else given)
    elif join(held, added) != held:
        item = write(join(held, added)) or blurred(item)
    widened = container.copy_modified(args=[*container.args[:-1], item])
    if variable.name in local_facts(checker).returned:
        # Containers are invariant, so one that is returned must have the very type that is declared.
        declared = [each for returned in checker.return_types[-1:] for each in walk(returned)]
        alike = [each for each in declared if isinstance(each, Instance) and each.type is container.type]
        if len(alike) == 1 and is_subtype(item, alike[0].args[-1]) and not is_subtype(widened, alike[0]):
            widened = alike[0]
    if widened != container:
        variable.type = widened
        checker.binder.cleanse(_reference(variable))
    return widened if method == "__iadd__" else hook.default_return_type


def _reference(variable: nodes.Var) -> nodes.NameExpr:
    name = nodes.NameExpr(variable.name)
    name.node = variable
    return name


def joining_signature(hook: MethodSigContext) -> CallableType:
    """`[n] + sizes` is a list of plain ints, although each of them passes for a `Dim`."""
    signature = hook.default_signature
    item = hook.type.args[0] if isinstance(hook.type, Instance) and hook.type.args else None
    return (
        signature.copy_modified(ret_type=blurred(signature.ret_type)) if item and is_dim(item) else signature
    )
