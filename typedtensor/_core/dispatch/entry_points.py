"""The forms in which an operator is called."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, Signature
from types import MappingProxyType
from typing import Any

from .arguments import ABSENT, alternatives, is_sequence
from .old_forms import OLD_FACTORS
from .operator import Operator


class Call(enum.Enum):
    PLAIN = enum.auto()
    INPLACE = enum.auto()
    INPLACE_VIEW = enum.auto()


# NumPy's spellings, which PyTorch also takes.
_SYNONYMS = {"dim": "axis", "keepdim": "keepdims"}

# The parameters that take the name of an axis as well as its number.
_AXES = frozenset(
    [
        "dim",
        "dims",
        "dim0",
        "dim1",
        "dim2",
        "start_dim",
        "end_dim",
        "axis0",
        "axis1",
        "dimension",
        "source",
        "destination",
    ]
)
# What only the named form of an operator takes: the name for a new axis, and wider types.
_NEW_AXIS = {"flatten": "out_dim", "diagonal": "outdim"}
_NAMED_TYPES = {
    ("flatten", "start_dim"): "int | Sequence[str]",
    ("unflatten", "sizes"): "Sequence[int] | Sequence[tuple[str | None, int]]",
}
# These count or size axes, under a parameter name that elsewhere picks one.
_NOT_AXES = {"tile", "tensordot"}


class DeferredSignature(Signature):
    """Stands in for an entry point's signature, since building thousands would slow the import."""

    __slots__ = ("_entry",)

    def __init__(self, entry: EntryPoint) -> None:
        self._entry = entry

    @property
    def parameters(self) -> MappingProxyType[str, Parameter]:
        return self._entry.signature.parameters

    @property
    def return_annotation(self) -> Any:
        return self._entry.signature.return_annotation

    def replace(self, **changes: Any) -> Any:
        return self._entry.signature.replace(**changes)

    def __reduce__(self) -> Any:
        return self._entry.signature.__reduce__()


@dataclass(eq=False, repr=False)
class EntryPoint:
    """One way to call an operator."""

    operator: Operator
    # The name in error messages. A private operator has none, and leaves them to its caller.
    name: str | None
    call: Call = Call.PLAIN
    takes_out: bool = False
    takes_inplace: bool = False
    creates: bool = False
    # For Python's binary operators: takes two operands, and returns NotImplemented for a foreign one.
    infix: bool = False
    reflected: bool = False
    # Whether a binary operator's own side goes unchecked, being known to be a dense tensor.
    trusts_own: bool = True
    # The operator's plain entry point, which the other forms are built on.
    plain: Callable[..., Any] | None = None

    def but(self, **changes: Any) -> EntryPoint:
        """`dataclasses.replace`, at a fraction of its cost, for an entry point that is not yet in use."""
        twin = object.__new__(EntryPoint)
        vars(twin).update(vars(self), **changes)
        return twin

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(self.operator.signature.parameters.values())

    @cached_property
    def spread(self) -> str | None:
        """The parameter whose items may be given one by one."""
        return next((each.name for each in self.parameters if each.annotation.startswith("Spread")), None)

    @cached_property
    def takes_names(self) -> set[str]:
        """The parameters in which names may stand for axes."""
        operator = self.operator
        if self.name is None or operator.name in _NOT_AXES or not operator.operand_names:
            return set()
        names = {each.name for each in self.parameters} - (set(operator.operand_names) - {"dim"})
        return {name for name in names if name in _AXES or (operator.name, name) in _NAMED_TYPES}

    @property
    def new_axis(self) -> str | None:
        return _NEW_AXIS.get(self.operator.name)

    def _with_names(self, each: Parameter, declared: str) -> Parameter:
        if declared not in self.takes_names:
            return each
        wider = re.sub(r"\bint\b", "int | str", each.annotation)
        if wider == each.annotation:
            # The annotation is an alias.
            several = any(map(is_sequence, alternatives(self.operator.annotations[declared])))
            wider += " | str | Sequence[int | str]" if several else " | str"
        return each.replace(annotation=_NAMED_TYPES.get((self.operator.name, declared), wider))

    @cached_property
    def synonyms(self) -> dict[str, str]:
        """The parameters that have a second keyword."""
        if self.infix or self.name is None:
            return {}
        found = {
            p.name: _SYNONYMS[p.name]
            for p in self.parameters
            if p.name in _SYNONYMS and p.default is not p.empty
        }
        found |= {each.name: "dtype" for each in self.parameters if each.annotation == "Spread | DType"}
        return {
            name: other for name, other in found.items() if other not in self.operator.signature.parameters
        }

    @cached_property
    def signature(self) -> Signature:
        """The signature that users see. Its annotations are the declaration's own text."""
        if self.infix:
            pair = [
                each.replace(kind=each.POSITIONAL_ONLY, default=each.empty) for each in self.parameters[:2]
            ]
            if self.reflected:
                pair = [pair[1].replace(annotation="Tensor"), pair[0].replace(annotation=pair[1].annotation)]
            return Signature(pair, return_annotation="Tensor")
        keyword = Parameter.KEYWORD_ONLY
        parameters = []
        for each in self.parameters:
            if each.name == self.spread:
                items = each.annotation.replace("Spread", "int | Sequence[int]")
                spread = Parameter("args", each.VAR_POSITIONAL, annotation=items)
                parameters.append(self._with_names(spread, each.name))
                each = each.replace(kind=keyword, default=ABSENT, annotation="Sequence[int]")
            parameters.append(self._with_names(each, each.name))
        if self.new_axis:
            kind = Parameter.POSITIONAL_OR_KEYWORD
            parameters.append(Parameter(self.new_axis, kind, default=None, annotation="str | None"))
        if self.takes_inplace:
            parameters.append(
                Parameter("inplace", Parameter.POSITIONAL_OR_KEYWORD, default=False, annotation="bool")
            )
        for name, synonym in self.synonyms.items():
            annotation = self.operator.signature.parameters[name].annotation.removeprefix("Spread | ")
            other = Parameter(synonym, keyword, default=ABSENT, annotation=annotation)
            parameters.append(self._with_names(other, name))
        if self.creates:
            parameters += [
                Parameter("layout", keyword, default=None, annotation="TensorLayout | None"),
                Parameter("requires_grad", keyword, default=False, annotation="bool"),
                Parameter("pin_memory", keyword, default=False, annotation="bool"),
                Parameter("names", keyword, default=None, annotation="Sequence[str | None] | None"),
            ]
        returns = self.operator.signature.return_annotation
        returns = {"Plan": "Tensor", "Plans": "tuple[Tensor, ...]"}.get(returns, returns)
        if self.takes_out:
            outputs = "Tensor | None" if returns == "Tensor" else "Tensor | Sequence[Tensor] | None"
            parameters.append(Parameter("out", keyword, default=None, annotation=outputs))
        parameters.sort(key=lambda each: each.kind)
        return Signature(parameters, return_annotation=returns if self.call is Call.PLAIN else "Tensor")

    @cached_property
    def old_places(self) -> list[str]:
        """The further positions that a deprecated call fills, which the signature does not show."""
        return [] if self.infix else [f"_old_{name}" for name in OLD_FACTORS.get(self.operator.name, ())]

    @cached_property
    def accepted(self) -> tuple[list[Parameter], dict[str, str]]:
        """The parameters and synonyms that a call may use, which include `axis` for a required `dim`."""
        parameters = list(self.signature.parameters.values())
        extra = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=ABSENT) for name in self.old_places]
        parameters = sorted([*parameters, *extra], key=lambda each: each.kind)
        required = [each for each in parameters if each.default is each.empty]
        if self.infix or not required or required[-1].name != "dim" or "axis" in self.signature.parameters:
            return parameters, self.synonyms
        parameters = [each.replace(default=ABSENT) if each.name == "dim" else each for each in parameters]
        axis = Parameter("axis", Parameter.KEYWORD_ONLY, default=ABSENT)
        return [*parameters, axis], self.synonyms | {"dim": "axis"}
