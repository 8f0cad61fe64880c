"""Where a tensor's elements lie in memory, which decides whether `view` works.

Tensors without data have no strides. So a tensor that is sure to be contiguous is noted, and so are the views
taken of it. A `view` then repeats those on a real tensor, whose memory is never touched.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import typedtensor as tt
from typedtensor._backends.devices import CPU
from typedtensor._core import modes
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import numel

from ..core.forgetting import forget_layout
from ..core.state import run

_MAX_ELEMENTS: Final = 1 << 28
_MAX_VIEWS: Final = 8


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These give contiguous tensors in both libraries, on any device.
_CONTIGUOUS: Final = _names(
    """rand randn randint zeros ones empty full arange contiguous linear Linear embedding Embedding layer_norm
    LayerNorm mm bmm matmul __matmul__ softmax log_softmax"""
)
# So do these and the pointwise operators, if all of their operands are.
_KEEPING: Final = _names(
    "reshape flatten clone roll dropout Dropout ReLU GELU SiLU Tanh Sigmoid float long masked_fill"
)
_VIEWS: Final = _names(
    """view transpose permute t T mT swapaxes movedim unflatten squeeze unsqueeze expand narrow select chunk
    split unbind detach __getitem__"""
)


class View(NamedTuple):
    function: Callable[..., Any]
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]
    # Which of several results it is.
    place: int | None = None

    def of(self, tensor: Tensor) -> Any:
        result = self.function(tensor, *self.arguments, **self.keywords)
        return result if self.place is None else result[self.place]


class Layout(NamedTuple):
    # Keeps the tensor's id from being used again.
    tensor: Tensor
    # The shape of a contiguous tensor, and the views that lead from it to this one.
    origin: tuple[int, ...]
    views: tuple[View, ...] = ()


def is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def _is_plain(value: Any) -> bool:
    """Whether an argument is exact, and as an index takes a view."""
    if type(value) is slice:
        value = value.start, value.stop, value.step
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return type(value) is int or value is None or value is ...


def _as_view(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> View | None:
    return (
        View(function, arguments[1:], keywords) if _is_plain((*arguments[1:], *keywords.values())) else None
    )


def _is_contiguous(tensor: Tensor) -> bool:
    return not tensor.ndim or (id(tensor) in run.layouts and not run.layouts[id(tensor)].views)


def note_possible_copy(tensor: Any, keywords: Mapping[str, Any]) -> None:
    """A call gave its argument back, where with data it might have made a copy."""
    if "memory_format" in keywords or not (isinstance(tensor, Tensor) and _is_contiguous(tensor)):
        forget_layout(tensor)


def note_layout(
    function: Any, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], result: Any
) -> None:
    layouts = run.layouts
    if name in _VIEWS:
        held = layouts.get(id(arguments[0])) if arguments else None
        if held and len(held.views) < _MAX_VIEWS and (view := _as_view(function, arguments, keywords)):
            for place, each in enumerate(result) if type(result) is tuple else [(None, result)]:
                if isinstance(each, Tensor) and each is not held.tensor:
                    is_whole = name == "view" and not held.views
                    views = () if is_whole else (*held.views, view._replace(place=place))
                    layouts[id(each)] = Layout(each, tuple(each.shape) if is_whole else held.origin, views)
        return
    given = [each for each in (*arguments, *keywords.values()) if isinstance(each, Tensor)]
    if name in ("is_contiguous", "stride") or is_in_place(name):
        forget_layout(*given[:1])
    elif any(result is each for each in given):
        note_possible_copy(result, keywords)
    elif isinstance(result, Tensor) and not (run.muted or "memory_format" in keywords or "out" in keywords):
        entry = getattr(function, "_entry_point", None)
        keeps = name in _KEEPING or (entry is not None and entry.operator.elementwise)
        if name in _CONTIGUOUS or (keeps and given and all(map(_is_contiguous, given))):
            shape = result._spec.shape
            if all(type(size) is int for size in shape):
                layouts[id(result)] = Layout(result, shape)


def refusal_to_view(
    function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> ShapeError | None:
    held = run.layouts.get(id(arguments[0])) if arguments else None
    if held is None or not held.views or not 0 < numel(held.origin) <= _MAX_ELEMENTS:
        return None
    if (view := _as_view(function, arguments, keywords)) is None:
        return None
    run.spend(4 * len(held.views))
    with modes.using(symbolic=False, device=CPU):
        try:
            tensor = tt.empty(held.origin, dtype=tt.uint8)
            for each in (*held.views, view):
                tensor = each.of(tensor)
        except (RuntimeError, MemoryError) as error:
            return error if isinstance(error, ShapeError) else None
    return None
