"""One declared operator, and the general way to call it. `entry_points` adds the fast ways."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_type_hints

from .._rules import dtypes
from .._rules.errors import DTypeError, OutOfMemoryError, RangeError, TensorError
from .._rules.shapes import show
from . import modes
from .arguments import Converter, converter, holds_tensors
from .execution import execute
from .spec import dependent_caches
from .step import Step, tensors_in
from .tensor import Tensor, wrap

MAX_STEPS = 2048

# Under autocast, floating operands are cast to the lower precision, to float32, or to the widest of them.
Autocast: TypeAlias = Literal["lower", "float32", "widest"]


@dataclass(eq=False)
class Operator:
    name: str
    definition: Callable[..., Any]
    is_primitive: bool
    symbol: str | None = None
    autocast: Autocast | None = None
    steps: dict[tuple[Any, ...], Step] = field(default_factory=dict)

    def __post_init__(self) -> None:
        dependent_caches.append(self.steps)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.definition)

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return get_type_hints(self.definition, include_extras=True)

    @cached_property
    def converters(self) -> dict[str, Converter]:
        return {
            name: converter(name, Sequence[hint] if each.kind is each.VAR_POSITIONAL else hint)  # type: ignore[valid-type]
            for name, each in self.signature.parameters.items()
            for hint in [self.annotations[name]]
        }

    @cached_property
    def operand_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.signature.parameters if holds_tensors(self.annotations[name]))

    @cached_property
    def typed_names(self) -> frozenset[str]:
        """The parameters for which 1, 1.0 and True, equal as they are, may give different plans."""
        plain = (int, bool, float, int | None, bool | None, float | None)
        hints = self.annotations
        return frozenset(
            name
            for name in self.signature.parameters
            if name not in self.operand_names and hints[name] not in plain and "float" in str(hints[name])
        )

    def call_primitive(self, *values: Any) -> Any:
        """Checks the arguments, finds or makes their step, and runs it."""
        mode = modes.local.mode
        arguments = {name: convert(value) for (name, convert), value in zip(self.converters.items(), values)}
        operands = {name: arguments[name] for name in self.operand_names}
        parts: list[Any] = [mode]
        for name, value in arguments.items():
            parts.append(_operand_key(value) if name in operands else value)
            if name in self.typed_names:
                parts.append(type(value))
        key = tuple(parts)
        step = None if mode.symbolic else self.steps.get(key)
        if step is None:
            stand_ins = {name: _stand_in(value) for name, value in operands.items()}
            step = Step(self.name, self.definition(**arguments | stand_ins), stand_ins)
            if not mode.symbolic:
                if len(self.steps) >= MAX_STEPS:
                    self.steps.clear()
                self.steps[key] = step
        return execute(step, tuple(operands.values()))

    def call_autocast(self, function: Callable[..., Any], /, *values: Any, **options: Any) -> Any:
        device_type, lower = modes.local.mode.autocast or ("", dtypes.float32)

        def is_eligible(tensor: Tensor) -> bool:
            floating = tensor.dtype.is_floating_point and tensor.dtype is not dtypes.float64
            return floating and tensor.device.type == device_type

        present = {t.dtype for t in tensors_in([*values, *options.values()]) if is_eligible(t)}
        use_lower = self.autocast == "lower" or (self.autocast == "widest" and present == {lower})

        def cast(value: Any) -> Any:
            if isinstance(value, Tensor) and is_eligible(value):
                return value.to(lower if use_lower else dtypes.float32)
            return [cast(item) for item in value] if isinstance(value, (tuple, list)) else value

        with modes.using(autocast=None):
            return function(*map(cast, values), **{name: cast(value) for name, value in options.items()})

    def explain(self, error: Exception, name: str, values: Sequence[Any]) -> TensorError:
        """`error` with the operator and its operands in front. The outermost operator has the last word."""
        if not isinstance(error, TensorError):
            kind = OutOfMemoryError if isinstance(error, MemoryError) else RangeError
            error = kind(str(error) or "out of memory")
        shown = [
            f"{tensor.dtype.name if isinstance(error, DTypeError) else ''}{show(tensor.shape)}"
            for tensor in tensors_in(values)
        ]
        if len(shown) > 8:
            shown[7:-1] = ["..."]
        separator = f" {self.symbol} " if self.symbol and len(shown) == 2 else ", "
        error.context = f"{name}: {separator.join(shown)}" if shown else name
        return error


def _operand_key(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value._spec
    return tuple(map(_operand_key, value)) if isinstance(value, tuple) else type(value)


def _stand_in(value: Any) -> Any:
    """What a rule sees of an operand: a tensor without its data, or 1 of a number's type."""
    if isinstance(value, Tensor):
        return wrap(None, value._spec)
    if isinstance(value, tuple):
        return tuple(map(_stand_in, value))
    return next((kind(1) for kind in (bool, int, float, complex) if isinstance(value, kind)), None)
