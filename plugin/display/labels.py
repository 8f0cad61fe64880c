"""Writes a value as a dtype and a shape, such as `float32[B, T, 4 * D]`."""

from __future__ import annotations

from typedtensor._core.tensor.spec import Size
from typedtensor._rules.runs import show_sizes
from typedtensor._rules.symbolic import is_symbolic

from ..abstract.values import NONE, Constant, Either, Items, Many, TensorValue, shape_axes
from ..names import family_of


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


def label(value: object) -> str | None:
    """None for a value that holds no tensor and no symbolic size."""
    match value:
        case TensorValue():
            return _dtype(value) + show_sizes(value.shape, "?")
        case Constant() if is_symbolic(value.value):
            return str(value.value)
        case Items() if value.kind is Size:
            return show_sizes(shape_axes(value), "?")[1:-1] or "()"
        case Items():
            return together([label(each) for each in value.items])
        case Many() if item := label(value.item):
            return f"{value.kind.__name__} of {item}"
        case Either() if any(map(label, value.options)):
            return " or ".join("None" if each == NONE else label(each) or "_" for each in value.options)
    return None
