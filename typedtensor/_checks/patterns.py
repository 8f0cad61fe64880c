"""Compiled annotations.

A pattern checks a value in two steps. `observe` runs on every call, and boils the value down to a hashable
summary that holds no data. `facts` turns a summary into equations, and runs only for a new summary.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from types import FunctionType
from typing import Any, NoReturn, TypeAlias

from .._rules.errors import is_pytorch_tensor
from .._rules.runs import Sizes, show_sizes
from .._rules.size_types import is_integer
from .._rules.solver import Choice, Equation, Fact, Place, shape_facts
from .._rules.symbolic import Symbol
from .libraries import OURS, Library, library_of


class Mismatch(Exception):
    """A value that no sizes could make fit."""

    def __init__(self, expected: str, value: object, reason: str = "") -> None:
        self.expected, self.value, self.reason = expected, value, reason
        self.path = ""

    def place(self, where: str) -> Place:
        return Place(where + self.path, self.expected, describe(self.value))


def describe(value: object) -> str:
    if library := library_of(type(value)):
        return library.describe(library.summary(value))
    if value is None:
        return "None"
    if isinstance(value, (str, int, float)):
        return f"{type(value).__name__} {reprlib.repr(value)}"
    kind = type(value)
    name = f"{kind.__module__}.{kind.__name__}".removeprefix("builtins.").removeprefix("__main__.")
    return f"{name} of length {len(value)}" if isinstance(value, (tuple, list)) else name


def _refuse_tensor(expected: str, cls: type, value: object) -> NoReturn:
    reason = ""
    if library_of(cls) is OURS and is_pytorch_tensor(value):
        reason = "it is PyTorch's tensor; import the annotation from typedtensor.torch, or use tt.as_tensor"
    elif library_of(cls) is not OURS and isinstance(value, OURS.tensor):
        reason = "it is typedtensor's tensor, not PyTorch's; convert it with torch.from_dlpack"
    raise Mismatch(expected, value, reason)


class Pattern:
    """Accepts everything."""

    text = "Any"
    # Whether there is a tensor or a size inside. What has neither is left to beartype.
    is_ours = False
    # Source that reads from the value `$` all that the check depends on, if that is quicker than `observe`.
    fingerprint = ""

    def observe(self, value: Any) -> Any:
        """What `facts` needs to know of `value`, or None if there are no facts. May raise `Mismatch`."""

    def accepts(self, value: Any) -> bool:
        """Whether `observe` would return."""
        try:
            self.observe(value)
        except Mismatch:
            return False
        return True

    def facts(self, seen: Any, where: str) -> Iterable[Fact]:
        return ()


ANYTHING = Pattern()


def facts_of(pattern: Pattern, seen: Any, where: str) -> Iterable[Fact]:
    return () if seen is None else pattern.facts(seen, where)


class OfClass(Pattern):
    fingerprint = "$.__class__"

    def __init__(self, *classes: type, is_ours: bool = False) -> None:
        # As in a type checker, an int passes for a float, and either for a complex number.
        narrower = (int, float) if complex in classes else (int,) if float in classes else ()
        self.classes, self.is_ours = classes + narrower, is_ours
        self.text = " | ".join("None" if cls is type(None) else cls.__name__ for cls in classes)

    def observe(self, value: Any) -> None:
        if not isinstance(value, self.classes):
            raise Mismatch(self.text, value)

    def accepts(self, value: Any) -> bool:
        return isinstance(value, self.classes)


class Shaped(Pattern):
    """`FloatTensor2D[B, D]`, or a tensor class alone."""

    is_ours = True

    def __init__(self, cls: type, sizes: Sizes | None = None, text: str = "") -> None:
        self.cls, self.sizes = cls, sizes
        self.text = text or cls.__name__ + ("" if sizes is None else show_sizes(sizes))
        self.library = library_of(cls) or OURS
        self.fingerprint = self.library.fingerprints[sizes is None]
        observe = self.library.observer(cls, partial(_refuse_tensor, self.text, cls))
        # Without sizes, a summary would only tell apart calls that have the same verdict.
        vars(self)["observe"] = partial(_forgetting, observe) if sizes is None else observe

    def __reduce__(self) -> tuple[Any, ...]:
        return Shaped, (self.cls, self.sizes, self.text)

    def facts(self, seen: Any, where: str) -> Iterable[Fact]:
        place = Place(where, self.text, self.library.describe(seen))
        return shape_facts(self.sizes or (), self.library.read(seen)[1], place)


def _forgetting(observe: Callable[[Any], Any], value: object) -> None:
    observe(value)


class SizeValue(Pattern):
    """`Dim[D]`."""

    is_ours = True

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.text = "Dim" + show_sizes(sizes)

    def observe(self, value: Any) -> int | None:
        if type(value) is int:
            return value
        if not is_integer(value):
            raise Mismatch(self.text, value)
        return None if getattr(value, "is_meta", False) else int(value)

    def facts(self, seen: int, where: str) -> Iterable[Fact]:
        return shape_facts(self.sizes, (seen,), Place(where, self.text, str(seen)), axes=False)


class SameTensor(Pattern):
    """A type variable bounded by a tensor class. It stands for one dtype and one shape."""

    is_ours = True

    def __init__(self, name: Symbol, bound: Pattern) -> None:
        self.name, self.bound = name, bound
        self.text = str(name)

    def observe(self, value: Any) -> tuple[Any, Library | None, Any]:
        seen, library = self.bound.observe(value), library_of(type(value))
        return seen, library, library and library.summary(value)

    def facts(self, seen: tuple[Any, Library | None, Any], where: str) -> Iterator[Fact]:
        inner, library, summary = seen
        yield from facts_of(self.bound, inner, where)
        if library is not None:
            actual = library.describe(summary)
            yield Equation(self.name, actual, Place(where, self.text, actual))


# The path from a container to something in it, the pattern for that, and the thing itself.
Part: TypeAlias = tuple[str, Pattern, Any]


class Container(Pattern):
    """An object with parts, all of which are checked. `parts` gives None if they are not the right ones."""

    is_ours = True

    def __init__(self, cls: type, text: str, parts: Callable[[Any], Iterable[Part] | None]) -> None:
        self.cls, self.text, self.parts = cls, text, parts

    def observe(self, value: Any) -> tuple[Part, ...] | None:
        parts = self.parts(value) if isinstance(value, self.cls) else None
        if parts is None:
            raise Mismatch(self.text, value)
        found = []
        for path, pattern, part in parts:
            try:
                seen = pattern.observe(part)
            except Mismatch as mismatch:
                mismatch.path = path + mismatch.path
                raise
            if seen is not None:
                found.append((path, pattern, seen))
        return tuple(found) or None

    def facts(self, seen: tuple[Part, ...], where: str) -> Iterator[Fact]:
        for path, pattern, part in seen:
            yield from pattern.facts(part, where + path)


class Structural(Container):
    """A protocol, whether or not it is `runtime_checkable`."""

    def __init__(self, protocol: type, members: list[str], patterns: dict[str, Pattern]) -> None:
        def parts(value: object) -> list[Part]:
            for name in members:
                # Asking the class first leaves a property unread.
                if not (any(name in vars(each) for each in type(value).__mro__) or hasattr(value, name)):
                    raise Mismatch(self.text, value, f"it has no {name}")
                if name in methods and not callable(getattr(value, name)):
                    raise Mismatch(self.text, value, f"its {name} cannot be called")
            return [(f".{name}", pattern, getattr(value, name)) for name, pattern in patterns.items()]

        methods = {name for name in members if isinstance(getattr(protocol, name, None), FunctionType)}
        super().__init__(object, protocol.__name__, parts)


class AnyOf(Pattern):
    is_ours = True

    def __init__(self, members: Sequence[Pattern]) -> None:
        self.text = " | ".join(member.text for member in members)
        self.ours = [member for member in members if member.is_ours]
        self.others = [member for member in members if not member.is_ours]

    def observe(self, value: Any) -> tuple[tuple[Pattern, Any], ...] | None:
        for member in self.others:
            if member.accepts(value):
                return None
        options, inner = [], None
        for member in self.ours:
            try:
                seen = member.observe(value)
            except Mismatch as mismatch:
                inner = mismatch if mismatch.path else inner
                continue
            if seen is None:
                return None
            options.append((member, seen))
        if not options:
            raise inner or Mismatch(self.text, value)
        return tuple(options)

    def facts(self, seen: tuple[tuple[Pattern, Any], ...], where: str) -> Iterable[Fact]:
        options = tuple(tuple(member.facts(each, where)) for member, each in seen)
        return options[0] if len(options) == 1 else (Choice(options),)


class Recursive(Pattern):
    """An alias inside itself, compiled one level at a time as values need it."""

    is_ours = True

    def __init__(self, text: str, build: Callable[[], Pattern]) -> None:
        self.text, self.build = text, build

    @cached_property
    def pattern(self) -> Pattern:
        return self.build()

    def observe(self, value: Any) -> Any:
        return self.pattern.observe(value)

    def facts(self, seen: Any, where: str) -> Iterable[Fact]:
        return self.pattern.facts(seen, where)
