"""Writes the private attributes through which one generic signature gives each class its own result.

Each class has an attribute for each rule, such as `_bool_same_shape: BoolTensor2D[_S0, _S1]`. An operator
that follows the rule takes a protocol that reads the attribute, and returns what it read.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from plugin import names
from typedtensor._core.dispatch.declare import PUBLIC
from typedtensor._core.tensor.hierarchy import CLASSES, FAMILIES, RANKS, Family, class_name
from typedtensor._rules.dtypes import DType
from typedtensor._rules.promotion import promote_types

from .annotations import Module
from .declarations import function_of
from .inference.forms import forms_of
from .inference.rules import ANY_RANK, EXACT_FAMILIES, FIXED_RANKS, SAME_SHAPE, Rule
from .layout import stub_class, summary, unless_plugin

SIZES = [f"_S{axis}" for axis in range(max(RANKS))]
_BY_NAME = {class_name(each.family.name, each.rank): each for each in names.DECLARED.values()}

_PROTOCOLS = '''
_Result = TypeVar("_Result", covariant=True)
_Absorbed = TypeVar("_Absorbed", contravariant=True)
_DTypes = TypeVar("_DTypes", covariant=True)
_Ranks = TypeVar("_Ranks", covariant=True)

@type_check_only
class KnownTensor(Protocol[_DTypes, _Ranks]):
    """A tensor that is known to have one of some dtypes and one of some ranks."""
    @property
    def _dtype_name(self) -> _DTypes: ...
    @property
    def _rank_number(self) -> _Ranks: ...

@type_check_only
class Absorbs(Generic[_Absorbed]):
    """Names the tensors that leave a tensor's dtype and rank as they are, when the two are broadcast."""
'''


@cache
def _rules(*, promoting: bool = False) -> list[Rule]:
    functions = filter(callable, map(function_of, PUBLIC.values()))
    forms = [form for each in functions for form in forms_of(each) if form.promotes or not promoting]
    return sorted({form.result.rule for form in forms if form.result.rule.follows_operand})


@cache
def _properties() -> dict[str, Rule]:
    """A property cannot have overloads, so each class declares it again."""
    getters = {path: value.fget for path, value in PUBLIC.items() if isinstance(value, property)}
    return {
        path.removeprefix("Tensor."): form.result.rule
        for path, each in getters.items()
        for form in forms_of(each)
        if form.result.rule.dtype == "Same"
    }


def _attribute(rule: Rule) -> str:
    return re.sub("(?<![0-9])(?:DType|[A-Z0-9])", lambda word: f"_{word[0]}", rule.name).lower()


def protocol_name(rule: Rule, *, promotes: bool = False) -> str:
    return f"{'AbsorbsAnd' if promotes else ''}Gives{rule.name}"


def dtype_class(dtype: DType) -> str:
    return EXACT_FAMILIES[dtype].name.replace("Tensor", "DType")


def result_class(
    module: Module, rule: Rule, family: Family = names.EVERY_DTYPE, rank: int | None = None
) -> str:
    """The class that a rule gives for an operand of some class."""
    held = rule.result_dtypes(family.dtypes)
    found = min((each for each in FAMILIES if held <= set(each.dtypes)), key=lambda each: len(each.dtypes))
    if family is names.EVERY_DTYPE and len(held) > 1:
        found = family
    rank = rule.result_rank(rank)
    if rank is None or rank not in RANKS:
        return module.qualified(names.any_rank_name(found))
    name = names.any_dtype_name(rank) if found is names.EVERY_DTYPE else names.declared_name(found, rank)
    sizes = SIZES[:rank] if rule.rank == SAME_SHAPE else [module.qualified(names.UNKNOWN)] * rank
    return module.qualified(name) + (f"[{', '.join(sizes)}]" if rank else "")


def _one_of(module: Module, values: Iterable[object]) -> str:
    return f"{module.refer('typing', 'Literal')}[{', '.join(map(repr, values))}]"


def _absorbed_alias(family: Family) -> str:
    return f"Into{family.name.removesuffix('Tensor')}"


def _tags(module: Module, family: Family, rank: int | None) -> dict[str, str]:
    is_any = family is names.EVERY_DTYPE
    text, number = module.refer("builtins", "str"), module.refer("builtins", "int")
    dtypes = text if is_any else module.static(_absorbed_alias(family))
    ranks = number if rank is None else _one_of(module, range(rank + 1))
    return {
        "_dtype_name": text if is_any else _one_of(module, (each.name for each in family.dtypes)),
        "_rank_number": number if rank is None else _one_of(module, [rank]),
        "_absorbs": f"{module.static('Absorbs')}[{module.static('KnownTensor')}[{dtypes}, {ranks}]]",
        **{_attribute(rule): result_class(module, rule, family, rank) for rule in _rules()},
        **{name: result_class(module, rule, family, rank) for name, rule in _properties().items()},
    }


def _property(name: str, held: str) -> list[str]:
    return ["@property", f"def {name}(self) -> {held}:", *summary(PUBLIC[f"Tensor.{name}"].__doc__)]


def declared(tags: dict[str, str]) -> list[str]:
    return [
        line
        for name, held in tags.items()
        for line in (_property(name, held) if name in _properties() else [f"{name}: {held}"])
    ]


def every_tag(module: Module, family: Family, rank: int | None) -> list[str]:
    return declared(_tags(module, family, rank))


def base_tags(module: Module) -> list[str]:
    return [line for line in every_tag(module, names.EVERY_DTYPE, None) if line.startswith("_")]


@cache
def own_tags(module: Module, cls: str) -> dict[str, str]:
    """The tags that a class would not inherit as they should be."""
    inherited: dict[str, str] = {}
    for base in reversed(CLASSES[cls].__mro__[1:]):
        inherited |= own_tags(module, base.__name__) if base.__name__ in _BY_NAME else {}
    return {name: held for name, held in _tags(module, *_BY_NAME[cls]).items() if inherited.get(name) != held}


def _reader(name: str, held: str) -> list[str]:
    return ["@property", f"def {name}(self) -> {held}: ..."]


def tag_protocols(module: Module) -> list[str]:
    lines = [_PROTOCOLS]
    for family in FAMILIES[1:]:
        held = family.dtypes
        absorbed = [
            each.name for each in EXACT_FAMILIES if all(promote_types(each, own) in held for own in held)
        ]
        lines.append(f"{_absorbed_alias(family)}: TypeAlias = {_one_of(module, absorbed)}")
    for rule in _rules():
        tag = _reader(_attribute(rule), "_Result")
        lines += stub_class(protocol_name(rule), ["Protocol[_Result]"], "A tensor, by one result of it.", tag)
        if rule in _rules(promoting=True):
            lines += stub_class(
                protocol_name(rule, promotes=True),
                ["Protocol[_Absorbed, _Result]"],
                "A tensor, by the operands that it absorbs and the result that they then have.",
                [*tag, *_reader("_absorbs", "Absorbs[_Absorbed]")],
            )
    return lines


def dtype_classes(module: Module) -> list[str]:
    """A class for each constant such as `float32`, which knows the tensors of that dtype."""
    base = module.qualified(names.DTYPE)
    rules = [each for each in _rules() if each.dtype == "Same" and each.rank in (*FIXED_RANKS, ANY_RANK)]
    classes = [
        line
        for dtype, family in EXACT_FAMILIES.items()
        for line in stub_class(
            dtype_class(dtype),
            [base],
            f"The dtype {dtype.name}.",
            [f"{_attribute(rule)}: {result_class(module, rule, family)}" for rule in rules],
        )
    ]
    return unless_plugin(module, classes, [f"{dtype_class(each)} = {base}" for each in EXACT_FAMILIES])
