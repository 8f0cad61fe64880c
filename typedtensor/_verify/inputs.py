"""Reads the inputs, which are annotations and real values, into the tensors to make for a call."""

from __future__ import annotations

import dataclasses
import inspect
import operator
from collections import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, NewType, TypeAlias, TypeVar, TypeVarTuple, Union, get_args, get_origin

from typing_extensions import is_typeddict

from .._checks.annotations import field_annotations, is_record, pattern_of
from .._checks.dtype_variables import OfDType
from .._checks.hints import Hint
from .._checks.libraries import library_of
from .._checks.patterns import Pattern, SameTensor, Shaped, SizeValue
from .._checks.scopes import Scope
from .._checks.sizes import is_alias, symbol_for
from .._rules.errors import ArgumentError, ArgumentTypeError
from .._rules.runs import ANY_RUN, Run, Sizes
from .._rules.size_types import is_integer
from .._rules.solver import Conflict, Known, Place, evaluate, lone_symbol, shape_facts, solve
from .._rules.symbolic import Symbol, is_symbolic, symbol, symbols_in
from .framework import Framework
from .signatures import EMPTY, Signature

# Makes an argument from the tensors and the sizes of one call.
Builder: TypeAlias = Callable[[list[Any], Known], Any]

# The identity of a size that has no name. All such sizes on one axis are equal.
ANONYMOUS = "anonymous"


class Unmakeable(ArgumentTypeError):
    """An annotation that does not say enough to make a value from."""


@dataclass
class Slot:
    """One tensor among the inputs."""

    name: str
    sizes: tuple[int, ...]
    # The classes that it may be an instance of, or else the tensor that was given.
    classes: tuple[Any, ...] = ()
    real: Any = None

    def axes_of(self, name: Symbol | None) -> list[int]:
        return [axis for axis, size in enumerate(self.sizes) if name and lone_symbol(size) == name]

    def shape(self, sizes: Known) -> tuple[int, ...]:
        return tuple(evaluate(size, sizes) for size in self.sizes)


class Inputs:
    def __init__(
        self,
        framework: Framework,
        signature: Signature,
        given: Sequence[Any],
        named: Mapping[str, Any],
        sizes: Mapping[Any, Any],
    ) -> None:
        self.framework, self.signature = framework, signature
        self.slots: list[Slot] = []
        # Real values that are no tensors. They may hold some, as a cache does.
        self.objects: list[Any] = []
        self.bound = signature.bound_sizes()
        self.fixed = self.bound | {
            _variable(name, "sizes"): _size(name, value) for name, value in sizes.items()
        }
        self.variables: list[Symbol] = []
        self._runs: dict[Symbol, Symbol] = {}
        self._args: list[Builder] = []
        self._kwargs: dict[str, Builder] = {}
        # The keywords that the model has defaults for.
        self.optional: set[str] = set()
        if given or named:
            self._read_given(given, named)
        else:
            self._read_signature()
        self._unplaced = [symbol_for(name) for name in sizes]

    def build(
        self, tensors: list[Any], sizes: Known, *, omits: bool
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        wanted = {name: each for name, each in self._kwargs.items() if not (omits and name in self.optional)}
        return tuple(each(tensors, sizes) for each in self._args), {
            k: v(tensors, sizes) for k, v in wanted.items()
        }

    def variable(self, value: Any, role: str) -> Symbol | None:
        """The size that `batch` or `causal` names, or that is on that axis of the first input."""
        if value is None:
            return None
        if type(value) is int:
            if not self.slots or not -len(self.slots[0].sizes) <= value < len(self.slots[0].sizes):
                raise ArgumentError(f"{role} is the axis {value}, which the first input does not have")
            size, axis = self.slots[0].sizes[value], value % len(self.slots[0].sizes)
            if name := lone_symbol(size):
                return name
            name = Symbol("B" if role == "batch" else "T", role)
            self.fixed[name] = size
            self._name_axis(self.slots[0], axis, name)
        else:
            name = _variable(value, role)
            name = self._runs.get(name, name)
        self._find_in_real_tensors(name)
        if not any(slot.axes_of(name) for slot in self.slots):
            advice = f"annotate an input with it, or give the axis of the first input, as in {role}=0"
            raise ArgumentError(f"{role} is {name}, which is no axis of an input; {advice}")
        return name

    def place_given_sizes(self) -> None:
        for name in self._unplaced:
            self._find_in_real_tensors(name)
            if (
                name not in self.variables
                and name not in self._runs
                and name not in self.signature.own_variables()
            ):
                raise ArgumentError(f"sizes gives {name}, which no input has")

    def _find_in_real_tensors(self, name: Symbol) -> None:
        for slot in self.slots:
            if slot.real is not None and not slot.axes_of(name) and self.fixed.get(name) in slot.sizes:
                self._name_axis(slot, slot.sizes.index(self.fixed[name]), name)

    def _name_axis(self, slot: Slot, axis: int, name: Symbol) -> None:
        slot.sizes = self._noted(
            (*slot.sizes[:axis], symbol(name.name, name.identity), *slot.sizes[axis + 1 :])
        )

    def _read_signature(self) -> None:
        for each in self.signature.parameters:
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                continue
            if each.default is EMPTY:
                builder = self._made(each.annotation, self.signature.scope, each.name)
                if each.kind is each.KEYWORD_ONLY:
                    self._kwargs[each.name] = builder
                else:
                    self._args.append(builder)
            elif each.default is None and each.kind is not each.POSITIONAL_ONLY:
                self._read_optional(each)
            elif is_integer(each.default):
                self._declared_sizes(each.annotation, each.default)
        if not (self._args or self._kwargs) and any(
            each.default is EMPTY for each in self.signature.parameters
        ):
            raise Unmakeable(
                "the model has no annotations; give its inputs, such as FloatTensor2D[B, Literal[8]]"
            )

    def _read_optional(self, parameter: inspect.Parameter) -> None:
        slots, variables = list(self.slots), list(self.variables)
        try:
            self._kwargs[parameter.name] = self._made(
                parameter.annotation, self.signature.scope, parameter.name
            )
            self.optional.add(parameter.name)
        except Unmakeable:
            self.slots, self.variables = slots, variables

    def _read_given(self, given: Sequence[Any], named: Mapping[str, Any]) -> None:
        positional = [each for each in self.signature.parameters if each.kind < each.VAR_POSITIONAL]
        annotations = {each.name: each.annotation for each in self.signature.parameters}
        for index, value in enumerate(given):
            name = positional[index].name if index < len(positional) else f"input {index + 1}"
            self._args.append(self._given(value, annotations.get(name, EMPTY), name))
        self._kwargs = {
            name: self._given(each, annotations.get(name, EMPTY), name) for name, each in named.items()
        }

    def _given(self, value: Any, annotation: Any, name: str) -> Builder:
        if _is_annotation(value):
            return self._made(value, Scope(), name)
        if type(value) in (tuple, list, dict) or (isinstance(value, tuple) and is_record(type(value))):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            parts = {key: self._given(item, EMPTY, f"{name}[{key!r}]") for key, item in items}
            return _container(getattr(type(value), "_make", type(value)), parts, isinstance(value, dict))
        sizes = self._declared_sizes(annotation, value)
        if isinstance(value, self.framework.Tensor):
            return self._add(Slot(name, sizes or tuple(value.shape), real=value))
        if sizes is not None:
            return lambda _, known: evaluate(sizes[0], known)
        self.objects.append(value)
        return lambda *_: value

    def _declared_sizes(self, annotation: Any, value: Any) -> tuple[int, ...] | None:
        """The sizes that an annotation gives a real tensor or `Dim`, if it has any and the value fits."""
        is_tensor = isinstance(value, self.framework.Tensor)
        members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
        for member in members if is_tensor or is_integer(value) else []:
            hint, scope = self.signature.scope.expanded(member)
            pattern = _innermost(pattern_of(hint, scope)) if isinstance(hint, Hint) else None
            if isinstance(pattern, Shaped if is_tensor else SizeValue):
                shape, declared = tuple(value.shape) if is_tensor else (int(value),), vars(pattern)["sizes"]
                try:
                    self.fixed = solve(shape_facts(declared, shape, Place("", "", "")), self.fixed)
                except Conflict:
                    continue
                if len(sizes := self._spelt_out(declared)) == len(shape):
                    pairs = zip(sizes, shape)
                    return self._noted(tuple(s if evaluate(s, self.fixed) == n else n for s, n in pairs))
        return None

    def _made(self, annotation: Any, scope: Scope, name: str) -> Builder:
        annotation, scope = scope.expanded(annotation)
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin in (Union, UnionType):
            return self._made(next(each for each in arguments if each is not type(None)), scope, name)
        if origin is Literal:
            return lambda *_: arguments[0]
        if origin in (tuple, list, abc.Sequence, abc.Iterable) and arguments:
            items = arguments if origin is tuple and ... not in arguments else [arguments[0]] * 2
            parts = {index: self._made(each, scope, f"{name}[{index}]") for index, each in enumerate(items)}
            return _container(tuple if origin is tuple else list, parts, is_named=False)
        if isinstance(origin, type) and (is_record(origin) or is_typeddict(origin)):
            fields = field_annotations(origin, scope.within(origin, arguments or None))
            defaulted = getattr(origin, "_field_defaults", {}).keys() | _defaulted_fields(origin)
            made = {
                k: self._made(s.resolved(a), s, f"{name}.{k}")
                for k, (a, s) in fields.items()
                if k not in defaulted
            }
            return _container(lambda values: origin(**values), made, is_named=True)
        whole = pattern_of(annotation, scope)
        pattern = _innermost(whole)
        if isinstance(pattern, SizeValue):
            (size,) = self._noted(self._spelt_out(pattern.sizes))
            return lambda _, known: evaluate(size, known)
        rank = getattr(pattern.cls, "_rank", None) if isinstance(pattern, Shaped) else None
        if not isinstance(pattern, Shaped) or (pattern.sizes is None and rank is None):
            said = "has no annotation" if annotation is EMPTY else f"is annotated {whole.text}"
            raise Unmakeable(
                f"{name} {said}; give a value for it, or a hint such as FloatTensor2D[B, Literal[8]]"
            )
        sizes = self._noted(
            self._spelt_out((None,) * (rank or 0) if pattern.sizes is None else pattern.sizes)
        )
        if not issubclass(pattern.cls, self.framework.Tensor):
            raise ArgumentTypeError(
                f"{name} is annotated for the tensors of {pattern.library.home}, unlike the model"
            )
        return self._add(Slot(name, sizes, whole.families if isinstance(whole, OfDType) else (pattern.cls,)))

    def _spelt_out(self, sizes: Sizes) -> tuple[int, ...]:
        """A variable for each unknown size, and for each axis of a run. A free run has two."""
        spelt: list[int] = []
        for size in sizes:
            if isinstance(size, Run) and size != ANY_RUN:
                values = self.fixed.get(size.symbol)
                names = [
                    Symbol(f"{size.name}[{i}]", size.origin)
                    for i in range(2 if values is None else len(values))
                ]
                self.fixed |= dict(zip(names, values or ()))
                self._runs[size.symbol] = names[0] if names else size.symbol
                spelt += [symbol(each.name, each.identity) for each in names]
            else:
                spelt.append(size if isinstance(size, int) else symbol(f"axis {len(spelt)}", ANONYMOUS))
        return tuple(spelt)

    def _noted(self, sizes: tuple[int, ...]) -> tuple[int, ...]:
        found = [name for size in sizes if is_symbolic(size) for name in sorted(symbols_in(size), key=str)]
        self.variables = list(dict.fromkeys([*self.variables, *found]))
        return sizes

    def _add(self, slot: Slot) -> Builder:
        index = len(self.slots)
        self.slots.append(slot)
        return lambda tensors, _: tensors[index]


def _is_annotation(value: object) -> bool:
    is_class = isinstance(value, type) and (library_of(value) or is_record(value) or is_typeddict(value))
    return bool(is_class or isinstance(value, (Hint, TypeVar)) or is_alias(value) or get_origin(value))


def _innermost(pattern: Pattern) -> Pattern:
    if isinstance(pattern, SameTensor):
        return _innermost(pattern.bound)
    return pattern.tensor if isinstance(pattern, OfDType) else pattern


def _defaulted_fields(cls: type) -> set[str]:
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    missing = dataclasses.MISSING
    return {
        f.name for f in fields if not f.init or f.default is not missing or f.default_factory is not missing
    }


def _container(make: Callable[[Any], Any], parts: Mapping[Any, Builder], is_named: bool) -> Builder:
    def build(tensors: list[Any], sizes: Known) -> Any:
        values = {key: each(tensors, sizes) for key, each in parts.items()}
        return make(values if is_named else values.values())

    return build


def _variable(value: Any, role: str) -> Symbol:
    if not isinstance(value, (TypeVar, TypeVarTuple, NewType)):
        raise ArgumentTypeError(f"{role} takes size variables, such as B, not {value!r}")
    return symbol_for(value)


def _size(name: Any, value: Any) -> Any:
    values = value if isinstance(name, TypeVarTuple) else (value,)
    if not isinstance(values, (tuple, list)) or not all(is_integer(each) and each >= 0 for each in values):
        wanted = "a tuple of sizes" if isinstance(name, TypeVarTuple) else "a size"
        raise ArgumentError(f"sizes gives {symbol_for(name)} the value {value!r}, which is not {wanted}")
    return tuple(map(operator.index, values)) if isinstance(name, TypeVarTuple) else operator.index(value)
