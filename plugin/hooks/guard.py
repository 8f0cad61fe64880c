"""What every hook goes through: its result is fitted to where it is used, and its faults are contained."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from mypy.checker import TypeChecker
from mypy.erasetype import erase_typevars
from mypy.nodes import Context
from mypy.types import Instance, ProperType, Type, TypeVarType, get_proper_type

from .. import names
from ..abstract.evaluation import is_debugging
from ..translate.reading import forgetting, read_tensor
from ..translate.scopes import is_reassigned_attribute
from ..translate.signatures import blurred, walk
from ..translate.symbols import instance
from . import findings, marker, narrowing
from .sites import note_fault

Hook = Callable[[Any], Any]


def _is_narrower_than_any_class(held: ProperType) -> bool:
    is_built_in = isinstance(held, Instance) and held.type.fullname in names.TENSOR_CLASSES
    return isinstance(held, (Instance, TypeVarType)) and not is_built_in and read_tensor(held) is not None


def _fitted(checker: TypeChecker, context: Context, result: Type) -> Type:
    if is_reassigned_attribute(checker, context, is_mutable=read_tensor(result) is not None):
        return blurred(result)
    proper = get_proper_type(result)
    is_unknown = isinstance(proper, Instance) and proper.type.fullname == names.ANY_TENSOR
    returned = walk(checker.return_types[-1]) if is_unknown and checker.return_types else ()
    return instance(names.ANY_SUBCLASS) if any(map(_is_narrower_than_any_class, returned)) else result


def guarded(
    hook: Hook | None, default: Literal["default_signature", "default_return_type", "default_attr_type"]
) -> Hook | None:
    if hook is None:
        return None
    is_signature = default == "default_signature"

    def run(context: Any) -> Any:
        fallback = getattr(context, default)
        # The library's own source works on any tensor, and is checked against the stubs alone.
        if names.is_library(context.api.tree.fullname):
            return fallback
        try:
            if context.api.options.fine_grained_incremental and hook is not findings.report:
                # The daemon may check one function alone, whose errors the follower must see again.
                marker.check_again(context.api)
            with forgetting(narrowing.follow_conditions(context.api, context.context)):
                result = hook(context)
            return (
                result
                if is_signature or result is fallback
                else _fitted(context.api, context.context, result)
            )
        except Exception as fault:
            if is_debugging():
                raise
            note_fault(context.api, context.context, repr(fault))
            return fallback if is_signature else erase_typevars(blurred(fallback))

    return run
