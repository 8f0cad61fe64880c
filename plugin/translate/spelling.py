"""Writes a value as the text of its type, for a build that may not hold our stubs."""

from __future__ import annotations

from typedtensor._core.tensor.hierarchy import RANKS, class_name
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.runs import ANY_RUN, Axis, has_run

from .. import names
from ..abstract.values import NONE, Constant, Items, Many, Number, TensorValue


def _size(size: Axis) -> str:
    return "Unknown" if size is None else f"Literal[{size}]" if type(size) is int else str(size)


def _tensor(tensor: TensorValue) -> str:
    family = names.family_of(tensor.dtypes)
    if ANY_RUN in tensor.shape:
        return names.any_rank_name(family).rpartition(".")[2]
    rank = len(tensor.shape) if len(tensor.shape) in RANKS and not has_run(tensor.shape) else None
    sizes = f"[{', '.join(map(_size, tensor.shape))}]" if tensor.shape else ""
    return "Any" * (family is names.EVERY_DTYPE) + class_name(family.name, rank) + sizes


def _spelled(value: object) -> str:
    match value:
        case TensorValue():
            return _tensor(value)
        case Constant() | Number():
            return "None" if value == NONE else value.kind.__name__
        case Items() if value.kind is not Size:
            items = [_spelled(each) for each in value.items]
            if value.kind is not list:
                return f"tuple[{', '.join(items)}]"
            return f"list[{' | '.join(dict.fromkeys(items))}]"
        case Many():
            return (
                f"list[{_spelled(value.item)}]"
                if value.kind is list
                else f"tuple[{_spelled(value.item)}, ...]"
            )
    return "Any"


def spelled(value: object) -> str | None:
    """None for a value that holds no tensor."""
    text = _spelled(value)
    return text if "Tensor" in text else None
