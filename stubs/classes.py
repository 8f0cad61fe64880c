"""Writes the tensor classes, and the types that exist only for checkers."""

from __future__ import annotations

import typing

from plugin import names
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.hierarchy import CLASSES, FAMILIES, RANKS, Family, base_names, class_name

from .annotations import ALIASES, Module
from .inference.rules import Rule
from .layout import docstring, indented, stub_class, summary, unless_plugin
from .tags import SIZES, declared, dtype_classes, every_tag, own_tags, result_class, tag_protocols

_ANY_SHAPE = "*tuple[Any, ...]"
_SHARED_DUNDERS = "add radd sub rsub mul rmul truediv pow neg abs lt le gt ge bool int float index hash"
_INT_DUNDERS = f"{_SHARED_DUNDERS} floordiv mod divmod rdivmod pos round trunc ceil floor"
TENSOR_DUNDERS = f"{_SHARED_DUNDERS} len iter reversed contains getitem complex array dlpack"


def type_variables(module: Module) -> list[str]:
    variable, run = (module.refer("typing_extensions", name) for name in ("TypeVar", "TypeVarTuple"))
    unpack, anything = module.refer("typing_extensions", "Unpack"), module.refer("typing", "Any")
    return [
        *(f'{size} = {variable}("{size}", covariant=True, default={anything})' for size in SIZES),
        f'_Sizes = {run}("_Sizes", default={unpack}[tuple[{anything}, ...]])',
    ]


def dtype_alias(module: Module, tensor: str) -> list[str]:
    """Without the plugin, a `TensorOf` is a tensor of which nothing is known."""
    variable, alias = (module.refer("typing_extensions", name) for name in ("TypeVar", "TypeAliasType"))
    return [
        f'_Family = {variable}("_Family")',
        f'_Axes = {module.refer("typing_extensions", "TypeVarTuple")}("_Axes")',
        f'TensorOf = {alias}("TensorOf", {tensor}, type_params=(_Family, _Axes))',
    ]


def applied(name: str, rank: int | None) -> str:
    """A class of the given rank, or a class of any rank used at that rank."""
    if rank is None:
        return f"{name}[*_Sizes]"
    return name if not rank and name.endswith("0D") else f"{name}[{', '.join(SIZES[:rank]) or '()'}]"


def _element(module: Module, family: Family) -> str:
    kind = max(dtype._kind for dtype in family.dtypes)
    if family is names.EVERY_DTYPE:
        return module.refer("typing", "Any")
    return module.refer("builtins", ("bool", "int", "float", "complex")[kind])


def _item(module: Module, family: Family) -> list[str]:
    return [f"def item(self) -> {_element(module, family)}:", *summary(Tensor.item.__doc__)]


def _tolist(returns: str) -> list[str]:
    return [f"def tolist(self) -> {returns}:", *summary(Tensor.tolist.__doc__)]


def _rows(module: Module, family: Family, rank: int | None) -> list[str]:
    """The plugin has no say in `zip(x)` or `enumerate(x)`, so this keeps the sizes itself."""
    row = result_class(module, Rule("Same", "SameShape"), family, rank and rank - 1)
    for axis in reversed(range(1, rank or 0)):
        row = row.replace(SIZES[axis - 1], SIZES[axis])
    return (
        [f"def __iter__(self) -> {module.refer('collections.abc', 'Iterator')}[{row}]: ..."]
        if rank != 0
        else []
    )


def _rank_tag(rank: int) -> list[str]:
    return ["@property", f"def _sizes_{rank}d(self) -> tuple[{', '.join(SIZES[:rank]) or '()'}]: ..."]


def _members(module: Module, family: Family, rank: int | None) -> list[str]:
    if rank is None:
        return [f"_is_{family.name}: None", *_item(module, family), *_rows(module, family, rank)]
    lines = [*_tolist("list[" * rank + _element(module, family) + "]" * rank), *_rows(module, family, rank)]
    return lines + _rank_tag(rank) if family is names.EVERY_DTYPE else lines


def tensor_classes(module: Module) -> list[str]:
    lines = [*type_variables(module), *dtype_alias(module, module.qualified(names.ANY_TENSOR))]
    for family, rank in list(names.DECLARED.values())[1:]:
        name = class_name(family.name, rank)
        bases = ", ".join(applied(base, rank) for base in base_names(family, rank))
        tags = declared(own_tags(module, name))
        body = [*_members(module, family, rank), *unless_plugin(module, tags)]
        lines += [f"class {name}({bases}):", *docstring(CLASSES[name].__doc__), *indented(body)]
    return lines


_SIZE_CLASSES = '''
@type_check_only
class Unknown(Any, Protocol):
    """A size that is not known. It is assignable to and from every size, and absorbs them in a union."""

@type_check_only
class Dim(int, _IntProtocols, Protocol[_S0]):
    """An int whose value is a size. As a protocol it also takes a plain int."""
    # Any keeps a plain int from being a proper subtype, so that `int | Dim[N]` simplifies to `int`.
    def bit_length(self) -> Any: ...
    # Keeps `Dim[B]` from matching `Dim[T]` structurally, which would make their join `Dim[T]`.
    def conjugate(self) -> Dim[_S0]: ...
    def __eq__(self, other: object, /) -> bool: ...

@type_check_only
class Shape(Size, Generic[*_Sizes]):
    """A tensor's shape."""
    def __eq__(self, other: object, /) -> bool: ...
'''


def protocol_members(name: str, words: str, *attributes: str) -> list[str]:
    members = [*(f"__{word}__" for word in words.split()), *attributes]
    doc = "mypy passes a protocol class to another protocol only if it lists that one's members."
    return stub_class(name, ["Protocol"], doc, [f"{member}: Any" for member in members])


def _exact(family: Family) -> list[Family]:
    return [each for each in FAMILIES if len(each.dtypes) == 1 and each.dtypes[0] in family.dtypes]


def _every(module: Module, family: Family, rank: int | None, bases: list[str]) -> list[str]:
    """Derives from every class that a tensor could be, and takes back what those claim beyond that."""
    members = [
        *_item(module, family),
        *_tolist("Any"),
        *(_rows(module, family, rank) or ["def __iter__(self) -> Any: ..."]),
        *unless_plugin(module, every_tag(module, family, rank)),
    ]
    return stub_class(
        f"_Every{class_name(family.name, rank)}", bases, "Each class that it could be.", members
    )


def _unknown_classes(module: Module) -> list[str]:
    """Each is assignable to every class that it could be, and as a protocol takes each of those in turn."""
    lines, anything = [], names.EVERY_DTYPE
    for rank in RANKS:
        exact = [applied(names.declared_name(each, rank), rank) for each in _exact(anything)]
        every = applied(f"_Every{class_name(anything.name, rank)}", rank)
        lines += _every(module, anything, rank, exact)
        lines += stub_class(
            names.any_dtype_name(rank),
            [every, "_TensorProtocols", applied("Protocol", rank) if rank else "Protocol"],
            f"A tensor of rank {rank} whose dtype is not known.",
            ["_spec: Any", *_rank_tag(rank)],
        )
    for family in reversed(FAMILIES):
        bases = [f"_Every{each.name}" for each in _exact(family)]
        if len(bases) == 1:
            shapeless, any_rank = f"_Shapeless{family.name}", names.declared_name(family, None)
            doc = "Checkers read the sizes from the first base, so that one has any shape."
            lines += stub_class(shapeless, [f"{any_rank}[{_ANY_SHAPE}]"], doc, [])
            bases = [shapeless, *(names.declared_name(family, rank) for rank in RANKS)]
        lineage = [each for each in FAMILIES[1:] if set(family.dtypes) <= set(each.dtypes)]
        lines += _every(module, family, None, bases)
        lines += stub_class(
            names.any_rank_name(family),
            [f"_Every{family.name}", "_TensorProtocols", "Protocol"],
            f"A {family.name} whose rank is not known." if lineage else "A tensor of which nothing is known.",
            ["_spec: Any", *(f"_is_{each.name}: None" for each in lineage)],
        )
    doc = "The last resort: it fits a type variable, but hides misspelt methods and makes `2 * x` an int."
    return lines + stub_class(names.ANY_SUBCLASS, [module.qualified(names.ANY_TENSOR), "Any"], doc, [])


def _parameter_classes(module: Module) -> list[str]:
    """Without the plugin a parameter may be any tensor. With it, each has a class of its dtype and rank."""
    anything = stub_class("SomeTensor", ["_EveryTensor"], "The base of `Parameter`.", [])
    nothing = stub_class("_Parameter", [], "Without the plugin, the classes below are not used.", [])
    aliases = [
        f"SomeTensor = {module.qualified(names.TENSOR)}",
        f"_Parameter = {module.qualified(names.PARAMETER)}",
    ]
    return unless_plugin(module, [*anything, *nothing], aliases) + [
        line
        for family in names.PARAMETER_FAMILIES
        for rank in RANKS
        for line in stub_class(
            names.parameter_name(family, rank),
            [applied(names.declared_name(family, rank), rank), "_Parameter"],
            f"A parameter that is a {class_name(family.name, rank)}.",
            [],
        )
    ]


def static_types(module: Module) -> list[str]:
    module.imports |= {
        "import typedtensor",
        "from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, type_check_only",
        "from typedtensor._core.tensor.spec import Size",
    }
    lines = [
        "# The plugin has mypy take this for true.",
        f"{names.PLUGIN_FLAG}: bool",
        *(f"{name}: TypeAlias = {module.parameter(members)}" for name, members in ALIASES.items()),
        *type_variables(module),
        *protocol_members("_IntProtocols", _INT_DUNDERS),
        *protocol_members("_TensorProtocols", TENSOR_DUNDERS, "shape", "dtype", "ndim"),
        _SIZE_CLASSES,
        *_unknown_classes(module),
        *tag_protocols(module),
        *dtype_classes(module),
        *_parameter_classes(module),
    ]
    for name, result in sorted(module.results.items()):
        fields = [f"{field}: {module.result(hint)}" for field, hint in typing.get_type_hints(result).items()]
        lines += stub_class(name, ["NamedTuple"], result.__doc__ or name, fields)
    return lines
