"""Chooses the ways of calling an operator that get an overload, going by its signature alone."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from typedtensor._backends.devices import Device
from typedtensor._core.dispatch.arguments import alternatives
from typedtensor._core.dispatch.entry_points import Call
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.hierarchy import RANKS
from typedtensor._rules.dtypes import DType

from ..declarations import annotations_of, definition_of, entry_of
from .arguments import Argument, Data, Exactly, Role, as_option
from .probing import Arguments, Probe, Result
from .rules import ANY_DTYPE, ANY_RANK, FIXED_RANKS

_KINDS = (bool, int, float)
_DATA_DEPTH = 3


@dataclass(frozen=True)
class Form:
    arguments: Arguments
    result: Result
    # The only rank that the subject may have.
    rank: int | None = None
    # Whether the result follows from two tensors promoted together.
    promotes: bool = False


_probed: dict[Any, tuple[Result, Result] | None] = {}


class _Operator:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.entry = function, entry_of(function)
        synonyms = self.entry.synonyms.values() if self.entry else ()
        spread = self.entry.spread if self.entry else None
        self.parameters = {
            name: each
            for name, each in inspect.signature(function).parameters.items()
            if name not in ("out", spread, *synonyms)
        }
        self.hints = annotations_of(function, widened=False)
        self.spread = "args" if spread else None
        first = next(iter(self.parameters), "")
        is_factory = self.entry is not None and self.entry.creates and self.hints.get(first) is not Tensor
        self.subject = first if first and self.takes(first, Tensor) and not is_factory else None
        self.rest = [name for name in self.parameters if name != self.subject]

    def takes(self, name: str, *kinds: Any) -> bool:
        return any(kind in alternatives(self.hints[name]) for kind in kinds)

    def is_required(self, name: str) -> bool:
        return self.parameters[name].default is inspect.Parameter.empty

    def is_positional(self, name: str) -> bool:
        return self.parameters[name].kind is not inspect.Parameter.KEYWORD_ONLY

    def probe(self, arguments: Arguments, rank: int | None = None) -> tuple[Result, Result] | None:
        """An operator's function and method have the same results."""
        probe = Probe(self.function, arguments, rank)
        is_reflected = self.entry is not None and self.entry.reflected
        key = (definition_of(self.function), is_reflected, frozenset(probe.given.items()), rank)
        if key not in _probed:
            _probed[key] = probe.results()
        return _probed[key]

    def completed(self, case: Arguments) -> Arguments | None:
        """`case` with the subject, and whatever else must be given."""
        found = {self.subject: Argument(Tensor, Role.SUBJECT)} if self.subject else {}
        for name in self.rest:
            if name not in case and self.is_required(name):
                hint = Sequence[int] if name == self.spread else self.hints[name]
                if (argument := as_option(name, hint, required=True)) is None:
                    return None
                found[name] = replace(argument, spread=name == self.spread)
        return found | dict(case)

    def options(self, arguments: Arguments) -> dict[str, Argument]:
        found = {name: as_option(name, self.hints[name]) for name in self.rest if name not in arguments}
        return {name: each for name, each in found.items() if each is not None}

    def form(self, case: Arguments, rank: int | None = None, *, promotes: bool = False) -> Form | None:
        """The overload for a case, with each option that leaves the result as it is."""
        arguments = self.completed(case)
        results = None if arguments is None else self.probe(arguments, rank)
        if arguments is None or results is None:
            return None

        def is_harmless(options: Arguments) -> bool:
            changed = self.probe({**arguments, **options}, rank)
            return changed is not None and changed[promotes] == results[promotes]

        options = self.options(arguments)
        if results[promotes].rule.dtype != ANY_DTYPE:
            options = {name: each for name, each in options.items() if not self.takes(name, DType)}
        if not is_harmless(options):
            kept = {name: each for name, each in options.items() if is_harmless({name: each})}
            if not is_harmless(kept):
                kept = {name: each for name, each in kept.items() if each.role is Role.NEUTRAL}
            for name in options.keys() - kept.keys():
                if isinstance(default := self.parameters[name].default, bool):
                    kept[name] = Argument(Exactly((default,)), Role.NEUTRAL, required=False)
            options = kept
        return Form({**arguments, **options}, results[promotes], rank, promotes)

    def number_cases(self) -> list[Arguments]:
        """Python's numbers promote by their kind, so each kind may give another dtype."""
        kinds = (complex,) if self.subject else (complex, float)
        numbers = [name for name in self.rest if self.is_positional(name) and self.takes(name, *kinds)]
        if not numbers:
            return []
        return [
            {name: Argument(kind, required=self.is_required(name)) for name in numbers} for kind in _KINDS
        ]

    def data_cases(self) -> list[Arguments]:
        """For a parameter that takes anything: a subscript, or the data of a new tensor."""
        name = next((each for each in self.rest[:1] if self.hints[each] in (Any, object)), None)
        if name is None:
            return []
        if self.subject:
            return [{name: Argument(kind)} for kind in (bool, int, slice)] if self.entry is None else []
        nested = [Data(kind, depth) for depth in range(_DATA_DEPTH) for kind in (None, *_KINDS)]
        return [{name: Argument(each)} for each in nested[1:]]

    def size_cases(self) -> list[Arguments]:
        """One for each length of a shape, if that sets the rank."""
        shapes = [name for name in self.rest if name in (self.spread, "size", "shape")]
        if not shapes or not (shapes[0] == self.spread or self.takes(shapes[0], Sequence[int])):
            return []
        name = shapes[0]
        before = {each: Argument(int) for each in self.rest[: self.rest.index(name)] if self.takes(each, int)}
        tuples = [tuple[(int,) * rank] for rank in RANKS]  # type: ignore[misc]
        spread = [Argument(each, spread=True) for each in tuples[1:] if name == self.spread]
        return [{**before, name: each} for each in (*spread, *map(Argument, tuples))]

    def by_number(self, case: Arguments) -> list[Form]:
        """A wider kind of number takes the narrower too, which needs an overload only if it differs."""
        found = [self.form({**case, **numbers}) for numbers in self.number_cases() or [{}]]
        kept = [each for each in found if each is not None]
        return [a for a, b in zip(kept, [*kept[1:], None]) if b is None or a.result != b.result]

    def with_dtype(self, forms: list[Form]) -> list[Form]:
        """For a new tensor: the same calls with a `dtype`, which then decides."""
        found: dict[Any, Form] = {}
        if "dtype" in self.rest:
            for each in forms:
                case = {name: argument for name, argument in each.arguments.items() if name != "dtype"}
                typed = self.form({**case, "dtype": Argument(DType, Role.DTYPE)})
                if typed is not None and typed.result.rule.dtype == "Same":
                    spreads = any(argument.spread for argument in case.values())
                    found[typed.result, spreads] = typed
        return list(found.values())

    def shaped(self) -> Iterator[Form]:
        found = [form for case in self.size_cases() for form in self.by_number(case)]
        if all(each.result.rule.rank in FIXED_RANKS for each in found):
            yield from found

    def casts(self) -> Iterator[Form]:
        """Where a dtype is the first thing to give: the result has that, and the subject's rank."""
        if not (self.rest and self.takes(self.rest[0], DType)) or self.spread:
            return
        if self.takes(self.rest[0], Device):
            placed = self.form({self.rest[0]: Argument(Exactly(("cpu", "cuda"), Device))})
            yield from filter(None, [placed])
        for name in (each for each in self.rest if self.takes(each, DType)):
            for rank in RANKS:
                typed = self.form({name: Argument(DType, Role.DTYPE)}, rank)
                if typed is not None and typed.result.rule.dtype == "Same":
                    yield typed

    def along_axes(self, plain: Form | None) -> Iterator[Form | None]:
        """Where naming an axis, or keeping it, changes the result."""
        if plain is not None and "dim" in self.rest and "dim" not in plain.arguments:
            # A bool passes for an int with checkers, and some operators read it as another argument.
            yield from (self.form({"dim": Argument(kind)}) for kind in (bool, int))
        if plain is not None and "keepdim" in self.rest:
            axes = as_option("dim", self.hints["dim"], required=self.is_required("dim"))
            kept = {"keepdim": Argument(Exactly((True,)))}
            yield self.form(kept | {"dim": axes}) if axes and plain.result.kind is Tensor else None

    def with_tensors(self) -> Iterator[Form | None]:
        others = [name for name in self.rest if self.takes(name, Tensor) and self.is_positional(name)]
        others.sort(key=lambda name: self.takes(name, int))
        if not others or (self.entry is not None and self.entry.reflected):
            return
        case = {others[0]: Argument(Tensor, Role.OTHER)}
        alone, promoted = self.form(case), self.form(case, promotes=True)
        if alone is None and len(others) > 1 and self.hints["return"] is not Tensor:
            # Nothing is claimed of three tensors but that a tensor comes of them.
            every = {name: Argument(self.hints[name], Role.OTHER) for name in others}
            several = self.form(every)
            yield several and replace(several, result=Result(several.result.kind))
        elif alone is not None and promoted is not None:
            is_better = promoted.result.knowledge > alone.result.knowledge and others[0] == self.rest[0]
            yield from (promoted, alone) if is_better else (alone,)

    def with_every_option(self, plain: Form) -> Iterator[Form | None]:
        """What is left to say once any option may be given: at first any but a dtype, and then that too."""
        options = self.options(self.completed({}) or {})
        typed = {name for name in options if self.takes(name, DType)}
        if any(plain.arguments.get(name) != each for name, each in options.items() if name not in typed):
            yield self.form({name: each for name, each in options.items() if name not in typed})
        if typed:
            yield self.form(options)

    def forms(self) -> Iterator[Form | None]:
        has_numbers = any(self.is_required(name) for case in self.number_cases() for name in case)
        plain = None if has_numbers else self.form({})
        listed = [form for form in map(self.form, self.data_cases()) if form is not None]
        if plain is None or plain.result.rule.rank == ANY_RANK:
            listed += self.shaped()
        listed += [plain] if plain else []
        is_covered = plain is not None and all(
            name in plain.arguments for c in self.number_cases() for name in c
        )
        listed += [] if is_covered or not self.number_cases() else self.by_number({})
        yield from listed
        if self.subject is None:
            yield from self.with_dtype(listed)
            return
        yield from self.along_axes(plain)
        yield from self.casts()
        yield from self.with_tensors()
        if plain is not None:
            yield from self.with_every_option(plain)


def _changes_subject(function: Callable[..., Any]) -> bool:
    return function.__name__.endswith("_") and not function.__name__.endswith("__")


@cache
def returns_subject(function: Callable[..., Any]) -> bool:
    """Whether an in-place operator gives back its first argument, with the same dtype and shape."""
    entry = entry_of(function)
    if entry is None or entry.call is not Call.PLAIN or not _changes_subject(function):
        return entry is not None and entry.call is Call.INPLACE
    operator = _Operator(function)
    arguments = operator.completed({})
    return (
        arguments is not None
        and Probe(function, {**arguments, **operator.options(arguments)}).returns_subject()
    )


@cache
def forms_of(function: Callable[..., Any]) -> list[Form]:
    """The overloads that say more than the declaration does, the narrowest first."""
    entry = entry_of(function)
    is_plain = (
        function.__name__ == "__getitem__"
        if entry is None
        else entry.call is Call.PLAIN and entry.operator.everyday
    )
    if not is_plain or _changes_subject(function):
        return []
    declared = alternatives(annotations_of(function)["return"])
    is_union = len(declared) > 1
    if not is_union and declared[0] not in (Tensor, tuple[Tensor, ...]):
        return []
    operator = _Operator(function)
    if any(each.kind is each.VAR_POSITIONAL for each in operator.parameters.values()) and not operator.spread:
        return []
    found = [each for each in operator.forms() if each is not None]
    while found and found[-1].result.knowledge <= (not is_union):
        found.pop()
    return found
