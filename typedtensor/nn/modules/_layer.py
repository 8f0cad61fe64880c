"""What the library's layers share: their type variables, their printing and their first weights."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from typing_extensions import TypeVar

import typedtensor as tt

from ..._backends.devices import DeviceLike
from ..._core.dispatch.arguments import converter
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._ops.spatial.sliding import per_axis
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.shapes import at_most, numel
from ..._rules.unknown import is_unknown
from .. import init
from ..parameter import Parameter
from .module import Module

In = TypeVar("In", covariant=True, default=Any)
OtherIn = TypeVar("OtherIn", covariant=True, default=Any)
Out = TypeVar("Out", covariant=True, default=Any)
Hidden = TypeVar("Hidden", covariant=True, default=Any)
Features = TypeVar("Features", covariant=True, default=Any)
Vocabulary = TypeVar("Vocabulary", covariant=True, default=Any)
Width = TypeVar("Width", covariant=True, default=Any)
Heads = TypeVar("Heads", covariant=True, default=Any)
# The plugin keeps a layer's other arguments here.
Settings = TypeVar("Settings", covariant=True, default=Any)


class Layer(Module):
    """Prints the arguments that it was built with, less those that have their default."""

    def extra_repr(self) -> str:
        cls = next(each for each in type(self).__mro__ if each.__module__.startswith("typedtensor."))
        shown = []
        for name, parameter in inspect.signature(cls).parameters.items():
            value, default = vars(self).get(name), parameter.default
            if isinstance(default, bool) and name in self._parameters:
                value = value is not None
            is_default = (
                set(value) == {default} if isinstance(value, tuple) else value is None or value == default
            )
            if not (isinstance(value, (Tensor, Module)) or callable(value) or is_default):
                shown.append(f"{name}={value!r}")
        return ", ".join(shown)


def new_parameter(shape: Sequence[int], device: DeviceLike | None, dtype: DTypeLike | None) -> Parameter:
    return Parameter(tt.empty(shape, device=device, dtype=dtype))


def add_parameter(
    module: Module,
    name: str,
    shape: Sequence[int],
    device: DeviceLike | None,
    dtype: DTypeLike | None,
    wanted: bool,
) -> None:
    module.register_parameter(name, new_parameter(shape, device, dtype) if wanted else None)


class Weighted(Layer):
    """A layer with a weight of [outputs, inputs, ...] and perhaps a bias."""

    weight: Parameter
    bias: Parameter | None

    def _create_own_tensors(
        self,
        shape: Sequence[int],
        outputs: int,
        bias: bool,
        device: DeviceLike | None,
        dtype: DTypeLike | None,
    ) -> None:
        self.weight = new_parameter(shape, device, dtype)
        add_parameter(self, "bias", (outputs,), device, dtype, bias)
        self.reset_parameters()

    def _fan_in(self) -> int:
        return numel(self.weight.shape[1:])

    def reset_parameters(self) -> None:
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                init._uniform_for_fan(parameter, self._fan_in())


def sizes_per_axis(value: object, rank: int, name: str, least: int = 1) -> tuple[int, ...]:
    return per_axis(as_integers(value, name), rank, name, least)


def as_integers(value: object, name: str) -> int | Sequence[int]:
    integers: int | Sequence[int] = converter(name, int | Sequence[int])(value)
    return integers


def require_split(size: int, what: str, parts: int, kind: str) -> None:
    """Symbols are given the benefit of the doubt."""
    if not at_most(1, parts) or not at_most(size % parts, 0):
        raise ShapeError(f"{size} {what} do not split into {parts} {kind}")


def require_choice(value: str, name: str, *choices: str) -> str:
    if value not in choices:
        raise ArgumentError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def require_probability(value: float, name: str) -> float:
    if is_unknown(value):
        # No type depends on the value, so the checker need not follow each comparison with it both ways.
        return 0.0
    if not 0 <= value <= 1:
        raise ArgumentError(f"{name} must be from 0 to 1, not {value}")
    return value


def layers_to_build(count: int) -> int:
    """The checker may not know how deep a stack is, and one layer shows it what all of them do."""
    return 1 if local.mode.symbolic else count
