"""Reading, changing and lining up names."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, TypeAlias

from ..._core.dispatch.declare import FUNCTION, METHOD, OPAQUE, PROPERTY, composite, public
from ..._core.dispatch.kinds import Special
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..mirrored import Mirrored
from .tensors import Named, Names, axis_named, checked_names, names_of, renamed, set_names, unnamed

Name: TypeAlias = str | EllipsisType | None


@composite(PROPERTY | OPAQUE, kind="named")
def names(input: Tensor) -> tuple[str | None, ...]:
    """The name of each axis, or None where it has none."""
    return names_of(input)


@composite(METHOD | OPAQUE, kind="named")
def has_names(input: Tensor) -> bool:
    """Whether any axis has a name."""
    return isinstance(input, Named)


def _gathered(given: Sequence[Any]) -> list[Any]:
    """Names that came one by one or as one sequence, with one spelling of the ellipsis."""
    items = given[0] if len(given) == 1 and isinstance(given[0], (tuple, list)) else given
    found = [... if isinstance(each, str) and each == "..." else each for each in items]
    if sum(each is ... for each in found) > 1:
        raise ArgumentError("the names can have only one ellipsis")
    return found


def _expanded(given: Sequence[Any], own: Names) -> Names:
    """An ellipsis stands for the present names of the axes that the others leave."""
    found = _gathered(given)
    for place, each in enumerate(found):
        if each is ...:
            found[place : place + 1] = own[place : max(len(own) - (len(found) - place - 1), 0)]
            break
    return checked_names(found, len(own))


def _new_names(input: Tensor, given: Sequence[Any], changes: dict[str, str | None]) -> Names:
    own = names_of(input)
    if given and changes:
        raise ArgumentTypeError("give all the names by position, or changes by keyword, not both")
    if len(given) == 1 and given[0] is None:
        return (None,) * input.ndim
    if isinstance(input, Special) and not isinstance(input, (Named, Mirrored)):
        raise input._table.refusal(f"a {input._table.adjective} tensor cannot have names")
    if not changes:
        return _expanded(given, own)
    if not local.mode.symbolic:
        for name in changes:
            axis_named(name, own)
    return tuple(changes.get(name, name) if name else None for name in own)


@public("Tensor.rename")
def rename(input: Tensor, /, *names: Name | Sequence[Name], **rename_map: str | None) -> Tensor:
    """A view with these names, or with `old="new"` changes. `rename(None)` drops them all."""
    new = _new_names(input, names, rename_map)
    return renamed(input, new) if any(new) or isinstance(input, Named) else input


@public("Tensor.rename_")
def rename_(input: Tensor, /, *names: Name | Sequence[Name], **rename_map: str | None) -> Tensor:
    """`rename`, in place."""
    new = _new_names(input, names, rename_map)
    return set_names(input, new) if any(new) or isinstance(input, Named) else input


@composite(METHOD, kind="named")
def refine_names(input: Tensor, *names: Name | Sequence[Name]) -> Tensor:
    """A view with names for the axes that had none. The others must be given their present names."""
    own = names_of(input)
    new = _expanded(names, own)
    for before, after in zip(own, new):
        if before and before != after:
            raise ShapeError(f"the name {before!r} cannot be refined to {after!r}; use rename()")
    return renamed(input, new)


def _aligned(input: Tensor, order: list[Any]) -> Tensor:
    own, wanted = names_of(input), [each for each in order if each is not ...]
    if None in checked_names(wanted, len(wanted)):
        raise ArgumentError("every axis to align to must have a name")
    rest = [axis for axis, name in enumerate(own) if name not in wanted]
    if rest and ... not in order:
        what = f"{own[rest[0]]!r}" if own[rest[0]] else f"axis {rest[0]}, which has no name,"
        raise ShapeError(f"{what} has no place among {tuple(wanted)}")
    # Each axis of the result: the input's axis, or a new one's name.
    places = [
        place
        for each in order
        for place in (rest if each is ... else [own.index(each) if each in own else each])
    ]
    view = unnamed(input).permute([each for each in places if isinstance(each, int)])
    view = view[tuple(slice(None) if isinstance(each, int) else None for each in places)]
    return set_names(view, [own[each] if isinstance(each, int) else each for each in places])


@composite(METHOD | OPAQUE, kind="named")
def align_to(input: Tensor, *names: Name | Sequence[Name]) -> Tensor:
    """A view with its axes in this order. A new name adds an axis of size 1, and `...` is all the others."""
    return _aligned(input, _gathered(names))


@composite(METHOD | OPAQUE, kind="named")
def align_as(input: Tensor, other: Tensor) -> Tensor:
    """`align_to` the names of another tensor."""
    return _aligned(input, list(names_of(other)))


@composite(FUNCTION, kind="named")
def align_tensors(*tensors: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Each tensor aligned to the names of the one that has the most axes."""
    given = [each for group in tensors for each in ([group] if isinstance(group, Tensor) else group)]
    if not given:
        raise ArgumentError("there are no tensors")
    longest = max(given, key=Tensor.dim)
    return tuple(align_as(each, longest) for each in given)
