"""One declared operator, and what its entry points have in common."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_type_hints

from ..._rules import dtypes
from ..._rules.branching import Undecidable
from ..._rules.errors import DTypeError, OutOfMemoryError, RangeError, TensorError
from ..._rules.promotion import require_64_bits
from ..._rules.shapes import show
from ..._rules.unknown import Unknown, unknown_size
from .. import modes
from ..tensor.base import Tensor, wrap
from ..tensor.spec import forget_plans
from .arguments import Converter, converter, holds_tensors
from .step import Step, tensors_in

# The memory that all steps may take; about what one takes, and each listed item in it.
MAX_STEP_BYTES = 1 << 25
_STEP_BYTES = 4000
_ITEM_BYTES = 250
_kept_bytes = 0

# Under autocast, floating operands are cast to the lower precision, to float32, or to the widest of them.
Autocast: TypeAlias = Literal["lower", "float32", "widest", "float32 on a GPU"]


@dataclass(eq=False)
class Operator:
    name: str
    definition: Callable[..., Any]
    is_primitive: bool
    symbol: str | None = None
    autocast: Autocast | None = None
    # Whether a tensor that it writes to may share no memory at all with its other operands.
    disjoint: bool = False
    # Whether `out` must have the result's own dtype.
    exact_out: bool = False
    elementwise: bool = False
    everyday: bool = False
    opaque: bool = False
    # The other kind of tensor whose operands the definition deals with itself, such as "sparse".
    kind: str | None = None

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

    def plan(self, steps: dict[Any, Step], key: Any, *values: Any) -> Step:
        """Runs a primitive's rule on converted arguments, and keeps the step in an entry point's cache."""
        arguments = dict(zip(self.converters, values))
        for name, value in arguments.items():
            require_64_bits(value, name)
        stand_ins = {name: _stand_in(arguments[name]) for name in self.operand_names}
        step = Step(self.name, self.definition(**arguments | stand_ins), stand_ins)
        if not modes.local.mode.symbolic:
            _make_room(len(step.specs) + sum(len(each) for each in values if type(each) is tuple))
            steps[key] = step
        return step

    def unknown_result(self) -> Any:
        """What the checker has for the result of an opaque operator, going by its annotation."""
        returned = self.annotations["return"]
        if returned is bool:
            # The checker then tries both answers.
            return unknown_size() == 0
        if returned in (int, float):
            return Unknown(returned)
        raise Undecidable

    def call_autocast(self, function: Callable[..., Any], /, *values: Any, **options: Any) -> Any:
        lower = dict(modes.local.mode.autocast or ())
        if self.autocast == "float32 on a GPU":
            lower.pop("cpu", None)

        def is_eligible(tensor: Tensor) -> bool:
            floating = tensor.dtype.is_floating_point and tensor.dtype is not dtypes.float64
            return floating and tensor.device.type in lower

        eligible = filter(is_eligible, tensors_in([*values, *options.values()]))
        all_lower = all(each.dtype is lower[each.device.type] for each in eligible)
        use_lower = self.autocast == "lower" or (self.autocast == "widest" and all_lower)

        def cast(value: Any) -> Any:
            if isinstance(value, Tensor) and is_eligible(value):
                return value.to(lower[value.device.type] if use_lower else dtypes.float32)
            return tuple(map(cast, value)) if type(value) in (tuple, list) else value

        with modes.using(autocast=None):
            return function(*map(cast, values), **{name: cast(value) for name, value in options.items()})

    def explain(self, error: Exception, name: str, values: Sequence[Any]) -> TensorError:
        """`error` with the operator and its operands in front. The outermost operator has the last word."""
        if not isinstance(error, TensorError):
            kind = OutOfMemoryError if isinstance(error, MemoryError) else RangeError
            error = kind(str(error) or "out of memory")
        operands: dict[str, list[str]] = {}
        for operand, value in zip(self.operand_names, values):
            for tensor in tensors_in([value]):
                dtype = tensor.dtype.name if isinstance(error, DTypeError) else ""
                operands.setdefault(operand, []).append(f"{dtype}{show(tensor._spec.shape)}")
        lists = [
            ", ".join([*each[:7], "...", each[-1]] if len(each) > 8 else each) for each in operands.values()
        ]
        if len(operands) < 2 or (self.symbol and len(operands) == 2):
            shown = f" {self.symbol} ".join(lists)
        else:
            shown = ", ".join(f"{operand} {each}" for operand, each in zip(operands, lists))
        error.context = f"{name}: {shown}" if shown else name
        return error


def _make_room(items: int) -> None:
    """Counts one more step. If there would be too many, they all go."""
    global _kept_bytes
    size = _STEP_BYTES + _ITEM_BYTES * items
    if _kept_bytes + size > MAX_STEP_BYTES:
        forget_plans()
        _kept_bytes = 0
    _kept_bytes += size


def _stand_in(value: Any) -> Any:
    """What a rule sees of an operand: a tensor without its data, or 1 of a number's type."""
    if isinstance(value, Tensor):
        return wrap(None, value._spec)
    if isinstance(value, (tuple, list)):
        return tuple(map(_stand_in, value))
    return next((kind(1) for kind in (bool, int, float, complex) if isinstance(value, kind)), None)
