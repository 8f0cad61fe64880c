"""The allow-list. Followed code can reach no function or attribute of the real world but through these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable

from .findings import lose
from .forgetting import forget
from .state import run
from .values import MISSING, UNKNOWN_KEYWORDS, Routine, Vague

Model = TypeVar("Model", bound=Callable[..., Any])

# What an imported dotted name stands for, with `torch` for the library's name.
NAMES: dict[str, Any] = {}
# Those that are made anew in each run, when first used.
DEFERRED: dict[str, Callable[[], Any]] = {}
# For the names under a top-level one, a function that gives the value of a dotted name or `MISSING`.
CATALOGUES: dict[str, Callable[[str], Any]] = {}
# What stands for an attribute of a real class: a native function, or a property of one.
MEMBERS: dict[tuple[type, str], Any] = {}
# For the subclasses of a real class, a function that gives what stands for any other of their attributes.
ADMITTERS: dict[type, Callable[[type, str], Any]] = {}
# For each built-in class, the function that followed code holds in its place.
BUILTIN_CLASSES: dict[type, Native] = {}


class Native(Routine):
    """A function of the follower's own. Arguments that it cannot deal with give an unknown result."""

    def __init__(self, function: Callable[..., Any], name: str, holder: type | None = None) -> None:
        self.function, self.name, self.holder, self.binds = function, name, holder, holder is not None
        # The built-in class that this stands for.
        self.cls: Any = None
        self.is_operator = self.takes_unknown_keywords = False

    def run(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        run.spend(1)
        has_keywords = self.takes_unknown_keywords or UNKNOWN_KEYWORDS not in keywords
        if has_keywords and (self.holder is None or self._fits(arguments)):
            try:
                return self.function(*arguments, **keywords)
            except (Undecidable, TypeError, ValueError, OverflowError):
                pass
        forget(*arguments, *keywords.values())
        return lose(f"this call of {self.name} is not followed", *arguments)

    def _fits(self, arguments: Sequence[Any]) -> bool:
        if not arguments or self.holder is None:
            return False
        kind = Tensor if isinstance(arguments[0], Vague) else type(arguments[0])
        return self.holder in kind.__mro__ or isinstance(arguments[0], self.holder)


def named(path: str) -> Any:
    """What stands for a dotted name, or `MISSING`."""
    return DEFERRED[path]() if path in DEFERRED else NAMES.get(path, MISSING)


def models(paths: str) -> Callable[[Model], Model]:
    """Declares what stands for the functions with these dotted names."""

    def register(function: Model) -> Model:
        for path in paths.split():
            NAMES[path] = Native(function, path.removeprefix("builtins."))
        return function

    return register


def models_class(cls: type, path: str = "") -> Callable[[Model], Model]:
    """Declares what stands for a call of a built-in class."""

    def register(function: Model) -> Model:
        native = BUILTIN_CLASSES[cls] = Native(function, cls.__name__)
        native.cls, NAMES[path or f"builtins.{cls.__name__}"] = cls, native
        return function

    return register


def method(holders: type | tuple[type, ...], names: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        for holder in holders if isinstance(holders, tuple) else (holders,):
            MEMBERS.update({(holder, name): Native(function, name, holder) for name in names.split()})
        return function

    return register


def attribute(holders: type | tuple[type, ...], names: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        for holder in holders if isinstance(holders, tuple) else (holders,):
            MEMBERS.update({(holder, name): property(Native(function, name)) for name in names.split()})
        return function

    return register
