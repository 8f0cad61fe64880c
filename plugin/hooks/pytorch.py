"""PyTorch's tensors keep the types that PyTorch gives them, so the plugin cannot add an error of mypy's.

The classes of `typedtensor.torch` are read as `torch.Tensor`, and their shapes are left to the follower.
"""

from __future__ import annotations

from typing import cast

from mypy.errorcodes import ARG_TYPE
from mypy.nodes import SymbolNode, TypeAlias, TypeInfo
from mypy.plugin import AnalyzeTypeContext, AttributeContext, ClassDefContext, FunctionContext, MethodContext
from mypy.semanal import SemanticAnalyzer
from mypy.semanal_shared import has_placeholder
from mypy.typeanal import TypeAnalyser
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    LiteralType,
    Type,
    TypeOfAny,
    UnionType,
    get_proper_type,
)

from .. import names
from ..translate import symbols
from ..translate.reading import read_tensor
from ..translate.signatures import declared_type, walk
from . import type_analysis
from .sites import Site, arguments_of

CROSSING = "typedtensor's tensors and PyTorch's do not mix; convert one with from_dlpack()"


def tensor_class(node: SymbolNode | None) -> TypeInfo | None:
    """The class of `typedtensor.torch` that a name stands for, if it does."""
    target = get_proper_type(node.target) if isinstance(node, TypeAlias) and node.no_args else None
    info = target.type if isinstance(target, Instance) else node
    return info if isinstance(info, TypeInfo) and info.fullname in names.FOR_PYTORCH else None


def _plain_tensor(line: int) -> Type:
    """Any, if mypy has been told to skip PyTorch."""
    info = symbols.find(names.TORCH_TENSOR)
    return Instance(info, [], line) if isinstance(info, TypeInfo) else AnyType(TypeOfAny.special_form)


def annotation(info: TypeInfo, hook: AnalyzeTypeContext) -> Type:
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    held = type_analysis.analysed(info, hook)
    # A bare alias takes its sizes later.
    is_renamed = analyser.defining_alias and not written.args and not analyser.nesting_level
    if names.is_library(analyser.cur_mod_node.fullname) or has_placeholder(held) or is_renamed:
        return held
    assert isinstance(held, Instance)
    type_analysis.require_sizes(held, hook)
    if not info.has_type_var_tuple_type and len(written.args) > len(info.type_vars):
        return held
    return _plain_tensor(written.line)


def dim(hook: AnalyzeTypeContext) -> Type:
    """A plain int, except where that would make one overload the same as another."""
    analyser = cast(TypeAnalyser, hook.api)
    sizes = [get_proper_type(analyser.anal_type(each)) for each in hook.type.args]
    is_overload = cast(SemanticAnalyzer, analyser.api).current_overload_item is not None
    if is_overload and len(sizes) == 1 and isinstance(sizes[0], LiteralType):
        return UnionType([sizes[0], AnyType(TypeOfAny.special_form)])
    return hook.api.named_type("builtins.int", [])


def without_protocol(hook: ClassDefContext) -> None:
    """The classes are protocols for other checkers' sake, and mypy would not let one be called."""
    hook.cls.info.is_protocol = False


def construction(hook: FunctionContext) -> Type:
    return _plain_tensor(hook.context.line)


def registered_member(hook: AttributeContext) -> Type:
    """PyTorch says `Tensor | Module` of a buffer, with which mypy lets nothing be done."""
    checker = Site.of(hook).checker
    scope = checker.scope.top_level_function() or checker.tree
    lines = range(scope.line, (scope.end_line or hook.context.line) + 1)
    # An ignore that makes up for that type must not become an unused one.
    is_made_up_for = checker.options.warn_unused_ignores and any(
        map(lines.__contains__, checker.tree.ignored_lines)
    )
    return hook.default_attr_type if hook.is_lvalue or is_made_up_for else AnyType(TypeOfAny.special_form)


def module_call(hook: MethodContext) -> Type:
    """PyTorch declares that a module can be called with anything, which would let one of our tensors in."""
    forward = hook.type.type.get("forward") if isinstance(hook.type, Instance) else None
    signature = get_proper_type(declared_type(forward.node)) if forward else None
    if not isinstance(signature, CallableType) or forward is None:
        return hook.default_return_type
    declared = [part for each in signature.arg_types[1:] for part in walk(each) if isinstance(part, Instance)]
    is_theirs = (forward.fullname or "").startswith("torch.") and signature.arg_types[1:]
    wants_theirs = is_theirs or any(each.type.fullname == names.TORCH_TENSOR for each in declared)
    is_given_ours = any(read_tensor(each.type) for each in arguments_of(hook))
    if is_given_ours and wants_theirs and not any(map(read_tensor, declared)):
        hook.api.fail(CROSSING, hook.context, code=ARG_TYPE)
    return hook.default_return_type
