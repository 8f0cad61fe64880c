"""Routes each name that mypy asks about to its hook."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from mypy.nodes import MypyFile, SymbolNode, TypeAlias, TypeInfo, Var
from mypy.options import Options
from mypy.plugin import (
    AnalyzeTypeContext,
    AttributeContext,
    ClassDefContext,
    FunctionContext,
    FunctionSigContext,
    MethodContext,
    MethodSigContext,
    Plugin,
    ReportConfigContext,
)
from mypy.types import FunctionLike, Instance, Overloaded, Type, get_proper_type

import typedtensor
from typedtensor._core.tensor.base import Tensor

from . import names
from .hooks import (
    calls,
    containers,
    einops_calls,
    findings,
    integers,
    marker,
    modules,
    narrowing,
    operators,
    pytorch,
    type_analysis,
)
from .hooks.guard import Hook, guarded
from .translate import symbols
from .translate.layers import layer_class
from .translate.signatures import as_result, blurred, declared_type, holds_sizes, normalised, walk

_BUILTINS: dict[str, Hook] = {
    "builtins.len": operators.length,
    "builtins.isinstance": narrowing.instance_test,
    **dict.fromkeys(("builtins.min", "builtins.max", "builtins.sum"), integers.choice),
}
_ANNOTATIONS: dict[str, Hook] = {
    marker.OPENING_TYPE: marker.opening,
    names.DIM_ALIAS: type_analysis.dim,
    f"{names.PYTORCH}.Dim": pytorch.dim,
    names.TENSOR_OF: type_analysis.tensor_of,
}
_SHAPE_METHODS = ("__getitem__", "__add__", "__radd__", "numel")
_CONTAINERS = names.SEQUENTIAL.rpartition(".")[0]


def _split(fullname: str) -> tuple[TypeInfo | None, str]:
    """The class and member of a name. mypy says "relu of Methods" where the receiver is a type variable."""
    member, _, cls = fullname.partition(" of ")
    if cls in ("Methods", "Tensor") or f"typedtensor.{cls}" in names.DECLARED:
        fullname = f"{names.TENSOR}.{member}"
    owner, _, member = fullname.rpartition(".")
    info = symbols.find(owner)
    return (info if isinstance(info, TypeInfo) else None), member


def _member(info: TypeInfo | None, name: str) -> SymbolNode | None:
    symbol = info.get(name) if info else None
    return symbol.node if symbol else None


def _is_ours(info: TypeInfo, member: str) -> bool:
    owner = info.get_containing_type_info(member)
    return owner is not None and names.is_library(owner.fullname)


_type_holds_sizes = symbols.ByIdentity[Type, bool](holds_sizes, lambda held: held, False)


def _holds_sizes(node: SymbolNode | None) -> bool:
    if isinstance(node, TypeInfo):
        return any(_holds_sizes(_member(node, name)) for name in ("__init__", "__new__"))
    held = declared_type(node)
    return held is not None and _type_holds_sizes(held)


def _hiding_sizes(node: SymbolNode | None) -> Hook | None:
    constructor = _member(node, "__init__") if isinstance(node, TypeInfo) else node
    is_overloaded = isinstance(get_proper_type(declared_type(constructor)), Overloaded)
    return calls.overload_signature if is_overloaded else calls.hide_sizes


def _is_users_callable(fullname: str) -> bool:
    """Claims as little as it can, since mypy gives a name to the first plugin that answers."""
    # A nested function's name has no module, and cannot be looked up.
    return "." not in fullname or _holds_sizes(symbols.find(fullname))


def _library_function(fullname: str) -> Hook | None:
    node = symbols.find(fullname)
    if isinstance(node, TypeInfo):
        if fullname in names.DECLARED:
            return partial(operators.constructor_call, getattr(typedtensor, node.name))
        if fullname in names.FOR_PYTORCH:
            return pytorch.construction
        if fullname == names.PARAMETER:
            return operators.parameter_call
        if node.module_name == _CONTAINERS and node.type_vars:
            return modules.container_construction
        return partial(modules.layer_construction, node) if layer_class(node) else None
    owner = symbols.module(fullname.rpartition(".")[0])
    function = symbols.library_object(fullname) if owner and owner.is_stub else None
    if not inspect.isfunction(function):
        return None
    # A function that has nothing to do with shapes, such as `manual_seed`, is there for its effect.
    is_operator = _holds_sizes(node) or inspect.signature(function).return_annotation == "Size"
    return partial(operators.function_call, function) if is_operator else None


def _tensor_method(member: str) -> Hook | None:
    if member == "__iter__":
        return operators.iteration
    function = inspect.getattr_static(Tensor, member, None)
    return partial(operators.method_call, member, function) if inspect.isfunction(function) else None


def _is_public_property(member: str) -> bool:
    return not member.startswith("_") and isinstance(inspect.getattr_static(Tensor, member, None), property)


def _calls_forward(info: TypeInfo, member: str) -> bool:
    return member in ("__call__", "forward") and info.has_base(names.MODULE) and _is_ours(info, member)


@cache
def _fingerprint() -> str:
    folders = (Path(typedtensor.__file__).parent, Path(__file__).parent)
    return str(max(path.stat().st_mtime for folder in folders for path in folder.rglob("*.py")))


class TypedTensorPlugin(Plugin):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # A new list, since dmypy restarts if the one that it started with changes.
        options.always_true = sorted({*options.always_true, names.PLUGIN_FLAG})
        options.build_per_module_cache()

    def set_modules(self, modules: dict[str, MypyFile]) -> None:
        super().set_modules(modules)
        symbols.use_modules(modules)

    def report_config_data(self, ctx: ReportConfigContext) -> str | None:
        """Inferred types depend on the library's code, which mypy's cache does not follow."""
        return None if ctx.path.endswith(".pyi") or names.is_library(ctx.id) else _fingerprint()

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        if fullname in _ANNOTATIONS:
            return _ANNOTATIONS[fullname]
        node = symbols.find(fullname)
        if info := pytorch.tensor_class(node):
            return partial(pytorch.annotation, info)
        if isinstance(node, TypeAlias) and type_analysis.has_arithmetic(node):
            return partial(type_analysis.sized_alias, fullname)
        is_sized = fullname in names.DECLARED or fullname in names.ARITHMETIC
        return partial(type_analysis.sized_class, node) if is_sized and isinstance(node, TypeInfo) else None

    def get_base_class_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        return pytorch.without_protocol if fullname.startswith(f"{names.PYTORCH}.") else None

    def get_function_signature_hook(
        self, fullname: str
    ) -> Callable[[FunctionSigContext], FunctionLike] | None:
        if fullname in einops_calls.FUNCTIONS:
            return guarded(einops_calls.signature, "default_signature")
        if names.is_library(fullname) and _library_function(fullname):
            if isinstance(node := symbols.find(fullname), TypeInfo) and layer_class(node):
                return guarded(partial(modules.layer_signature, node), "default_signature")
            return None
        hook = _hiding_sizes(symbols.find(fullname)) if _is_users_callable(fullname) else None
        return guarded(hook, "default_signature")

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        if fullname.endswith(marker.NAME):
            return guarded(findings.report, "default_return_type")
        if fullname in einops_calls.FUNCTIONS:
            return guarded(partial(einops_calls.call, fullname), "default_return_type")
        hook = _BUILTINS.get(fullname) or (
            _library_function(fullname) if names.is_library(fullname) else None
        )
        return guarded(
            hook or (calls.bind_sizes if _is_users_callable(fullname) else None), "default_return_type"
        )

    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], FunctionLike] | None:
        info, member = _split(fullname)
        hook: Hook | None = None
        if fullname in containers.ADDING:
            hook = containers.adding_signature
        elif fullname == "builtins.list.__add__":
            hook = containers.joining_signature
        elif info is None or (info.has_base(names.TENSOR) and _is_ours(info, member)):
            return None
        elif _calls_forward(info, member):
            hook = modules.call_signature
        elif _holds_sizes(_member(info, member)):
            hook = _hiding_sizes(_member(info, member))
        return guarded(hook, "default_signature")

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return guarded(self._method_hook(fullname), "default_return_type")

    def _method_hook(self, fullname: str) -> Hook | None:
        info, member = _split(fullname)
        if info is None:
            # A class that is called as an attribute comes here under its own name.
            return calls.bind_sizes if _is_users_callable(fullname) else None
        if fullname in containers.ADDING:
            return partial(containers.adding, member)
        if info.fullname in (names.DIM, "builtins.int") and member in integers.METHODS:
            # mypy's own plugin has these two for plain ints.
            is_taken = info.fullname != names.DIM and member in ("__neg__", "__pow__")
            return None if is_taken else partial(integers.arithmetic, member)
        if info.fullname in (names.DIM, names.SHAPE) and member in narrowing.COMPARISONS:
            return narrowing.comparison
        if member == "__call__" and info.has_base(names.TORCH_MODULE):
            return pytorch.module_call if symbols.find(names.TENSOR) else None
        if fullname == "builtins.float.__rpow__":
            return integers.float_power
        if fullname == f"{names.SEQUENTIAL}.__getitem__":
            return modules.chain_item
        if info.fullname == names.SHAPE and member in _SHAPE_METHODS:
            return partial(operators.shape_method, member)
        if info.has_base(names.TENSOR) and _is_ours(info, member):
            return _tensor_method(member)
        if _calls_forward(info, member):
            return modules.module_call
        if (
            info.has_base(names.MODULE)
            and member in (*modules.CONVERSIONS, "to", "type")
            and _is_ours(info, member)
        ):
            return partial(modules.conversion, member)
        return calls.bind_sizes if _holds_sizes(_member(info, member)) else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        info, member = _split(fullname)
        hook: Hook | None = None
        if info is None:
            return None
        if info.fullname == names.TORCH_MODULE and info.get(member) is None:
            hook = pytorch.registered_member
        elif info.fullname == names.METHODS or info.fullname in names.TENSOR_CLASSES:
            hook = (
                operators.gradient_access if member == "grad" else partial(operators.property_access, member)
            )
            hook = hook if _is_public_property(member) else None
        elif info.module_name == names.STATIC:
            hook = partial(operators.field_access, member) if info.is_named_tuple else None
        elif _holds_sizes(_member(info, member)):
            is_layer = names.is_library(info.fullname) and info.has_base(names.MODULE)
            hook = (
                partial(modules.layer_attribute, member)
                if is_layer
                else partial(_attribute, _member(info, member))
            )
        return guarded(hook, "default_attr_type")


def _attribute(variable: SymbolNode | None, hook: AttributeContext) -> Type:
    held = hook.default_attr_type
    if not hook.is_lvalue:
        return as_result(held)
    # A model's layers get replaced from outside, as when a classifier is given a new head.
    is_layer = any(isinstance(each, Instance) and each.type.has_base(names.MODULE) for each in walk(held))
    return (
        blurred(held) if is_layer and isinstance(variable, Var) and variable.is_inferred else normalised(held)
    )
