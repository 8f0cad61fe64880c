"""The helpers of PyTorch's own layers, which other layers are often written with."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from .._core.tensor.base import Tensor
from ..nn import Module, ModuleList, functional
from ..nn.modules._layer import require_choice


def _repeated(count: int, x: Any) -> tuple[Any, ...]:
    return tuple(x) if isinstance(x, Iterable) else (x,) * count


def _ntuple(n: int, name: str = "") -> Callable[[Any], tuple[Any, ...]]:
    return partial(_repeated, n)


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))


class QuantStub(Module):
    """Marks where PyTorch's conversion would quantise. Nothing is converted, so it gives its input."""

    def __init__(self, qconfig: object = None) -> None:
        super().__init__()

    def forward(self, x: Tensor) -> Tensor:
        return x


class DeQuantStub(QuantStub):
    """Marks where it would go back to floating point."""


def _get_clones(module: Module, N: int) -> ModuleList[Any]:
    return ModuleList([copy.deepcopy(module) for _ in range(N)])


def _get_activation_fn(activation: str) -> Callable[[Tensor], Tensor]:
    return (
        functional.relu
        if require_choice(activation, "activation", "relu", "gelu") == "relu"
        else functional.gelu
    )


def _addindent(text: str, count: int, /) -> str:
    return text.replace("\n", "\n" + " " * count)


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Takes a prefix such as "module." off the keys, in place."""
    entries = list(state_dict.items())
    state_dict.clear()
    state_dict.update((key.removeprefix(prefix), value) for key, value in entries)


def get_enum(reduction: str) -> int:
    choices = ("none", "mean", "sum")
    return choices.index(require_choice(reduction, "reduction", *choices))


def legacy_get_string(size_average: bool | None, reduce: bool | None, emit_warning: bool = True) -> str:
    return "none" if reduce is False else "sum" if size_average is False else "mean"
