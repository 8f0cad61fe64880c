"""The values that stand for what is not known exactly. All others are real: ints, lists, tensors, layers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple, NoReturn

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable, outside_exploration
from typedtensor._rules.runs import ANY_RUN, Axis, has_run
from typedtensor._rules.symbolic import Polynomial
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size
from typedtensor.nn import Module

from ...abstract.values import TensorValue
from .state import run

NUMBERS: Final = frozenset({bool, int, float, complex})
ANY_NUMBER: Final = NUMBERS | {Polynomial, Unknown}
ATOMS: Final = NUMBERS | {str, bytes, type(None), type(...)}
# In the namespace of each class that a class statement made.
FOLLOWED: Final = "followed class"
# The keyword that stands for `**` of something unknown.
UNKNOWN_KEYWORDS: Final = "**"
MISSING: Final[Any] = object()

_BLANK = vars(Module())


class Opaque(Module):
    """Anything at all. It is a Module only so that the library's containers will hold it."""

    # The dotted name under which it was imported or reached.
    path = ""
    is_imported = False
    # The user's function that an unknown decorator turned into this.
    wraps: Any = None
    # What a call of it, or handing it to unknown code, may change.
    holds: tuple[Any, ...] = ()
    __setattr__ = object.__setattr__  # type: ignore[assignment]

    def __init__(self, **fields: Any) -> None:
        vars(self).update(_BLANK, **fields)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return OPAQUE

    def __bool__(self) -> NoReturn:
        raise Undecidable

    def __repr__(self) -> str:
        return "?"


OPAQUE: Final = Opaque()


class OneOf(Opaque):
    """One of a few layers, functions, objects or strings."""

    options: tuple[Any, ...]


class Vague(Opaque):
    """A tensor whose dtype or rank is open."""

    value: TensorValue


class Array(Opaque):
    """A NumPy array, as a tensor of its dtype and shape."""

    tensor: Any


class Axes(Opaque):
    """Sizes among which is a run of any length."""

    axes: tuple[Axis, ...]


class Many(Opaque):
    """A list or tuple of which only what its items share is known, and perhaps its length."""

    kind: type
    item: Any
    count: int


class Row(Opaque):
    """Stands for several dicts, lists or dataclasses that have the same fields, such as a replay buffer's."""

    kind: type
    fields: dict[Any, Any]


class Rest(NamedTuple):
    """Ends an iteration, and stands for `count` more items, each like `item`."""

    item: Any
    count: int  # type: ignore[assignment]
    # Whether there is at least one, although `count` is unknown.
    is_some: bool = False
    # Where only the last item differs: what each of the others is, and that one.
    parts: tuple[Any, Any] | None = None


def unknown_rest() -> Rest:
    return Rest(OPAQUE, unknown_size())


class Stream:
    """An iterator of the program's."""

    def __init__(self, source: Iterator[Any], routine: Any = None) -> None:
        self.source, self.routine, self.branch = source, routine, run.branch
        run.journal.born(self)


class Routine:
    """A function that the follower itself carries out, whoever calls it."""

    name: str
    # Whether it takes the instance when it is read through one.
    binds = False

    def run(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def abandon(self, receiver: Any = None) -> None:
        """Forgets whatever it could change, since it may be called out of sight."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """How the library calls it."""
        with outside_exploration():
            return self.run(arguments, keywords)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return Method(self, instance) if self.binds and instance is not None else self


class Method(Routine):
    def __init__(self, function: Routine, receiver: Any) -> None:
        self.function, self.receiver, self.name = function, receiver, function.name

    def run(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        return self.function.run((current(self.receiver), *arguments), keywords)

    def abandon(self, receiver: Any = None) -> None:
        self.function.abandon(self.receiver)


def current(value: Any) -> Any:
    """What stands for `value` now."""
    while (found := run.replaced.get(id(value))) is not None:
        value = found[1]
    return value


def is_followed(cls: type) -> bool:
    return FOLLOWED in vars(cls)


def names_of(cls: type) -> dict[str, Any]:
    """A followed class's attributes. The real class has only those that the library may need."""
    names: dict[str, Any] = vars(cls)[FOLLOWED].names
    return names


def names_to_change(cls: type) -> dict[str, Any]:
    info = vars(cls)[FOLLOWED]
    info.is_changed = True
    run.memory.clear()
    run.journal.touch(info.names, info)
    return names_of(cls)


def unknown_bool() -> Any:
    return Unknown(bool)


def many(kind: type, item: Any, count: int) -> Many:
    made = Many(kind=kind, item=item, count=count)
    run.journal.born(vars(made))
    return made


def tensor_value(tensor: Tensor | Vague) -> TensorValue:
    if isinstance(tensor, Vague):
        return tensor.value
    spec = tensor._spec
    return TensorValue(frozenset([spec.dtype]), tuple([None if is_unknown(n) else n for n in spec.shape]))


def tensor_from(value: TensorValue) -> Any:
    """A tensor without data, as exact as `value` is."""
    if len(value.dtypes) == 1 and not has_run(value.shape):
        sizes: Any = [unknown_size() if each is None else each for each in value.shape]
        return abstract_tensor(sizes, next(iter(value.dtypes)))
    return OPAQUE if value.shape == (ANY_RUN,) and len(value.dtypes) > 4 else Vague(value=value)


def is_tensor(value: Any) -> bool:
    return isinstance(value, (Tensor, Vague))
