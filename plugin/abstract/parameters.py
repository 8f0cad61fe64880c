"""What an argument could be when its type says nothing, going by the parameter that takes it."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

from typedtensor._backends.devices import META, Device
from typedtensor._core.dispatch.arguments import alternatives, is_sequence
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import DType
from typedtensor._rules.size_types import Dim

from .values import NONE, OPAQUE, Constant, Either, Number, SomeDType, TensorValue, Value

_BY_CLASS: dict[Any, Value] = {
    **{kind: Number(kind) for kind in (bool, int, float, complex)},
    type(None): NONE,
    DType: SomeDType(),
    Device: Constant(META),
}


def size_variable(annotation: Any) -> str | None:
    """The name of the `N` in `Dim[N]`."""
    return annotation.arguments[0].__name__ if getattr(annotation, "origin", None) is Dim else None


def unknown_for(annotation: Any, *, is_setting: bool = False, is_text: bool = False) -> Value:
    """`is_text` says that the argument is some string. For a setting, one number stands for one per axis."""
    options = [int if size_variable(each) else each for each in alternatives(annotation)]
    if Tensor in options and not is_text:
        # A number behaves like a 0-dim tensor.
        return Either((TensorValue(), NONE)) if type(None) in options else TensorValue()
    if Device in options and (is_text or DType not in options):
        return Constant(META)
    values: list[Value] = []
    for option in options:
        if typing.get_origin(option) is Literal:
            values += map(Constant, typing.get_args(option))
        elif option in _BY_CLASS:
            values += [_BY_CLASS[option]] if not is_text or option is DType else []
        elif not is_setting and not (is_text and option is not str):
            return OPAQUE
    if not values or values == [NONE]:
        return OPAQUE
    return values[0] if len(values) == 1 else Either(tuple(values))


@cache
def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
    """By the names in the function's stub."""
    entry = getattr(function, "_entry_point", None)
    if entry is None:
        return typing.get_type_hints(function.__init__ if inspect.isclass(function) else function)
    hints: dict[str, Any] = entry.operator.annotations
    synonyms = {"axis": "dim", "keepdims": "keepdim"}
    return (
        {"args": int | Sequence[int]} | {alias: hints.get(name) for alias, name in synonyms.items()} | hints
    )


def unknown_item(annotation: Any) -> Value:
    """What an item of a sequence argument could be."""
    sequences = [each for each in alternatives(annotation) if is_sequence(each)]
    return unknown_for(typing.get_args(sequences[0])[0]) if len(sequences) == 1 else OPAQUE
