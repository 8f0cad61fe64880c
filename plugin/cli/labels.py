"""Writes a type as a dtype and a shape, such as `float32[B, T, 4 * D]`."""

from __future__ import annotations

from mypy.types import Type

from typedtensor._core.tensor.spec import Size
from typedtensor._rules.shapes import show
from typedtensor._rules.symbolic import is_symbolic

from ..abstract.values import NONE, Axis, Constant, Either, Items, Many, Run, Starred, TensorValue, Value
from ..names import family_of
from ..translate.reading import read
from ..translate.writing import shape_axes


def _axis(axis: Axis) -> str:
    if isinstance(axis, Run):
        return "..." if axis.origin is None else f"*{axis.name}"
    return "?" if axis is None else str(axis)


def _dtype(tensor: TensorValue) -> str:
    if len(tensor.dtypes) == 1:
        return next(iter(tensor.dtypes)).name
    return (family_of(tensor.dtypes).name.removesuffix("Tensor") or "tensor").lower()


def together(labels: list[str | None]) -> str | None:
    if not any(labels):
        return None
    if len(labels) > 1 and len(set(labels)) == 1:
        return f"{len(labels)} x {labels[0]}"
    return ", ".join(each or "_" for each in labels)


def _label(value: Value | Run | Starred) -> str | None:
    match value:
        case TensorValue():
            return _dtype(value) + show([_axis(each) for each in value.shape])
        case Constant() if is_symbolic(value.value):
            return str(value.value)
        case Items() if value.kind is Size:
            return ", ".join(map(_axis, shape_axes(value))) or "()"
        case Items():
            return together([_label(each) for each in value.items])
        case Many() if item := _label(value.item):
            return f"{value.kind.__name__} of {item}"
        case Either() if any(map(_label, value.options)):
            return " or ".join("None" if each == NONE else _label(each) or "_" for each in value.options)
    return None


def label(held: Type | None) -> str | None:
    """None for a type that holds no tensor and no symbolic size."""
    return None if held is None else _label(read(held))
