"""What a test says of a tensor: `isinstance`, and conditions on its sizes, rank and dtype."""

from __future__ import annotations

from mypy import nodes
from mypy.checker import TypeChecker, flatten
from mypy.plugin import FunctionContext, MethodContext
from mypy.types import FunctionLike, Type, TypeType, TypeVarType, get_proper_type

from .. import names
from ..abstract.values import Axis, Run, TensorValue
from ..translate.branches import Test
from ..translate.conditions import conditions_of
from ..translate.reading import Forgotten, forgetting, read, read_tensor
from ..translate.signatures import declared_type, normalised
from ..translate.writing import write_declared, write_tensor
from .sites import Site, arguments_of

COMPARISONS = frozenset(("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"))


def _of_rank(shape: tuple[Axis, ...], rank: int | None) -> tuple[Axis, ...] | None:
    runs = [place for place, axis in enumerate(shape) if isinstance(axis, Run)]
    if rank is None or not runs:
        return shape if rank in (None, len(shape)) else None
    missing = rank - len(shape) + 1
    return (*shape[: runs[0]], *[None] * missing, *shape[runs[0] + 1 :]) if missing >= 0 else None


def instance_test(hook: FunctionContext) -> Type:
    """On its own, `isinstance` forgets the sizes that were known."""
    arguments = arguments_of(hook)
    tensor = read_tensor(arguments[0].type) if len(arguments) == 2 else None
    if tensor is None or isinstance(get_proper_type(arguments[0].type), TypeVarType):
        return hook.default_return_type
    tested, checker = arguments[1].expression, Site.of(hook).checker
    assert tested is not None
    for expression in flatten(tested):
        cls = get_proper_type(checker.lookup_type_or_none(expression))
        if (
            isinstance(cls, FunctionLike)
            and cls.is_type_obj()
            and cls.type_object().fullname in names.DECLARED
        ):
            family, rank = names.DECLARED[cls.type_object().fullname]
            held, shape = tensor.dtypes & set(family.dtypes), _of_rank(tensor.shape, rank)
            if held and shape is not None:
                checker.store_type(expression, TypeType(write_declared(TensorValue(held, shape))))
    return hook.default_return_type


def comparison(hook: MethodContext) -> Type:
    """It is here because every hook follows conditions, and the code after one may call no other."""
    return hook.default_return_type


def follow_conditions(checker: TypeChecker, place: nodes.Context) -> Forgotten:
    """Loosens the types that the conditions around `place` bear on, and gives the sizes to forget there."""
    with forgetting(Forgotten()):
        conditions, site = conditions_of(checker), Site(checker, place)
        if conditions is None:
            return Forgotten()
        within = conditions.around(place)
        here, on_return = conditions.forgotten_at(checker, place)
        for test in within:
            _forget_what_is_tested(site, test)
    if any(on_return):
        with forgetting(on_return):
            _loosen_results(site, within)
    return here


def _loosen_results(site: Site, within: list[Test]) -> None:
    """No hook sees a `return`, so the type that mypy checks it against is changed beforehand."""
    site.checker.return_types[-1] = normalised(site.checker.return_types[-1])
    # That comes too late for a condition inside the `return` itself.
    for name in (each for test in within for each in test.returned):
        if held := site.checker.binder.get(name) or declared_type(name.node):
            site.retype(name, normalised(held))


def _whose_rank(expression: nodes.Context) -> nodes.Expression | None:
    match expression:
        case (
            nodes.MemberExpr(name="ndim", expr=tensor)
            | nodes.CallExpr(callee=nodes.MemberExpr(name="dim" | "ndimension", expr=tensor))
            | nodes.CallExpr(
                callee=nodes.NameExpr(fullname="builtins.len"),
                args=[
                    nodes.MemberExpr(name="shape", expr=tensor)
                    | nodes.CallExpr(callee=nodes.MemberExpr(name="size", expr=tensor))
                ],
            )
        ):
            return tensor
    return None


def _whose_dtype(expression: nodes.Context) -> nodes.Expression | None:
    match expression:
        case (
            nodes.MemberExpr(name="dtype", expr=tensor)
            | nodes.CallExpr(callee=nodes.MemberExpr(name="is_floating_point" | "is_complex"), args=[tensor])
            | nodes.CallExpr(callee=nodes.MemberExpr(name="is_floating_point" | "is_complex", expr=tensor))
        ):
            return tensor
    return None


def _forget_what_is_tested(site: Site, test: Test) -> None:
    """Each side of `if x.dim() == 2` is written for another tensor, and mypy checks both with one type."""
    by_rank = _whose_rank(site.context)
    tested = by_rank or _whose_dtype(site.context)
    held = site.checker.lookup_type_or_none(tested) if tested else None
    if held is None or not isinstance(tensor := read(held), TensorValue):
        return
    # A mere check has one side, and takes nothing from a tensor that could not have been otherwise.
    is_branch = len(test.outcomes) > 1
    if by_rank and (is_branch or read_tensor(held) is None):
        site.retype(tested, write_tensor(TensorValue(tensor.dtypes) if is_branch else tensor))
    elif not by_rank and (is_branch or len(tensor.dtypes) > 1):
        site.retype(tested, write_tensor(TensorValue(shape=tensor.shape)))
