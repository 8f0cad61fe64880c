"""Writes the tensor classes, and the types that exist only for checkers."""

from __future__ import annotations

import importlib.util
import typing

from plugin import names
from typedtensor._core.hierarchy import CLASSES, FAMILIES, RANKS, Family, base_names, class_name

from .annotations import Module
from .functions import docstring

_SIZES = [f"_S{axis}" for axis in range(max(RANKS))]
_ANY_SHAPE = "*tuple[Any, ...]"
_SHARED_DUNDERS = "add radd sub rsub mul rmul truediv pow neg abs lt le gt ge bool int float index hash"
_INT_DUNDERS = f"{_SHARED_DUNDERS} floordiv mod divmod rdivmod pos round trunc ceil floor"
_TENSOR_DUNDERS = f"{_SHARED_DUNDERS} len iter reversed contains getitem complex array dlpack"


def type_variables(module: Module) -> list[str]:
    variable, run = (module.refer("typing_extensions", name) for name in ("TypeVar", "TypeVarTuple"))
    unpack, anything = module.refer("typing_extensions", "Unpack"), module.refer("typing", "Any")
    return [
        *(f'{size} = {variable}("{size}", covariant=True, default={anything})' for size in _SIZES),
        f'_Sizes = {run}("_Sizes", default={unpack}[tuple[{anything}, ...]])',
    ]


def _applied(name: str, rank: int | None) -> str:
    """A class of the given rank, or a class of any rank used at that rank."""
    if rank is None:
        return f"{name}[*_Sizes]"
    return name if not rank and name.endswith("0D") else f"{name}[{', '.join(_SIZES[:rank]) or '()'}]"


def _element(module: Module, family: Family) -> str:
    kind = max(dtype._kind for dtype in family.dtypes)
    if family is names.EVERY_DTYPE:
        return module.refer("typing", "Any")
    return module.refer("builtins", ("bool", "int", "float", "complex")[kind])


def _members(module: Module, family: Family, rank: int | None) -> list[str]:
    element = _element(module, family)
    if rank is None:
        return [f"    _is_{family.name}: None", f"    def item(self) -> {element}: ..."]
    lines = [f"    def tolist(self) -> {'list[' * rank}{element}{']' * rank}: ..."]
    return lines + _rank_tag(rank) if family is names.EVERY_DTYPE else lines


def _rank_tag(rank: int) -> list[str]:
    return [
        "    @property",
        f"    def _sizes_{rank}d(self) -> tuple[{', '.join(_SIZES[:rank]) or '()'}]: ...",
    ]


def tensor_classes(module: Module) -> list[str]:
    lines = type_variables(module)
    for family, rank in list(names.DECLARED.values())[1:]:
        name = class_name(family.name, rank)
        bases = ", ".join(_applied(base, rank) for base in base_names(family, rank))
        lines += [
            f"class {name}({bases}):",
            *docstring(CLASSES[name].__doc__),
            *_members(module, family, rank),
        ]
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


def _short(fullname: str) -> str:
    return fullname.rpartition(".")[2]


def _class(fullname: str, bases: list[str], members: list[str]) -> list[str]:
    return ["@type_check_only", f"class {_short(fullname)}({', '.join(bases)}):", *(members or ["    ..."])]


def _protocol_members(name: str, members: list[str]) -> list[str]:
    """mypy passes a protocol class to another protocol only if it has that one's members as its own."""
    return _class(name, ["Protocol"], [f"    {member}: Any" for member in members])


def _exact(family: Family) -> list[Family]:
    return [each for each in FAMILIES if len(each.dtypes) == 1 and each.dtypes[0] in family.dtypes]


def _unknown_classes(module: Module) -> list[str]:
    """Each derives from every class that it could be, and as a protocol takes each of those in turn."""
    lines = []
    untyped = ["    def item(self) -> Any: ...", "    def tolist(self) -> Any: ..."]
    for rank in RANKS:
        bases = [_applied(names.declared_name(each, rank), rank) for each in _exact(names.EVERY_DTYPE)]
        protocol = _applied("Protocol", rank) if rank else "Protocol"
        lines += _class(
            names.any_dtype_name(rank),
            [*bases, "_TensorProtocols", protocol],
            ["    _spec: Any", *untyped, *_rank_tag(rank)],
        )
    for family in reversed(FAMILIES):
        name, members = names.any_rank_name(family), _exact(family)
        if members == [family]:
            # Checkers read the sizes from the first base, so that one has any shape.
            shapeless = f"_Shapeless{family.name}"
            lines += _class(shapeless, [f"{names.declared_name(family, None)}[{_ANY_SHAPE}]"], [])
            ranks = [names.declared_name(family, rank) for rank in RANKS]
            lines += _class(f"_Every{family.name}", [shapeless, *ranks], untyped[1:])
        bases = [f"_Every{each.name}" for each in members]
        lineage = [each for each in FAMILIES[1:] if set(family.dtypes) <= set(each.dtypes)]
        tags = ["    _spec: Any", *(f"    _is_{each.name}: None" for each in lineage)]
        lines += _class(
            name,
            [*bases, "_TensorProtocols", "Protocol"],
            [*tags, f"    def item(self) -> {_element(module, family)}: ..."],
        )
    # Deriving from Any is the last resort: it hides misspelt methods, and makes `2 * x` an int.
    return lines + _class(names.ANY_SUBCLASS, [_short(names.ANY_TENSOR), "Any"], [])


def _parameter_classes(module: Module) -> list[str]:
    parameter = module.qualified(names.PARAMETER)
    return [
        line
        for family in names.PARAMETER_FAMILIES
        for rank in RANKS
        for line in _class(
            names.parameter_name(family, rank),
            [_applied(names.declared_name(family, rank), rank), parameter],
            [],
        )
    ]


def static_types(module: Module) -> list[str]:
    module.imports |= {
        "import typedtensor",
        "from typing import Any, Generic, NamedTuple, Protocol, type_check_only",
        "from typedtensor._core.spec import Size",
        "from typedtensor._core.tensor import Tensor",
    }
    lines = [
        *type_variables(module),
        *_protocol_members("_IntProtocols", [f"__{word}__" for word in _INT_DUNDERS.split()]),
        *_protocol_members(
            "_TensorProtocols",
            [*(f"__{word}__" for word in _TENSOR_DUNDERS.split()), "shape", "dtype", "ndim"],
        ),
        _SIZE_CLASSES,
        *_unknown_classes(module),
    ]
    if importlib.util.find_spec(names.PARAMETER.rpartition(".")[0]):
        lines += _parameter_classes(module)
    for name, result in sorted(module.results.items()):
        fields = [
            f"    {field}: {module.result(hint)}" for field, hint in typing.get_type_hints(result).items()
        ]
        lines += _class(name, ["NamedTuple"], fields)
    return lines
