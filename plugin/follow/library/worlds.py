"""Calls with operands of an open dtype or rank, whose possibilities `abstract` tries one by one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from typedtensor._core import modes
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.errors import DTypeError
from typedtensor._rules.runs import Run
from typedtensor._rules.symbolic import unequal_sizes
from typedtensor._rules.unknown import Unknown, unknown_size

from ...abstract import values as described
from ...abstract.evaluation import Call, outcome_of
from ..core.findings import lose, note_success
from ..core.forgetting import replace
from ..core.natives import ADMITTERS
from ..core.sizes import Verdict, weigh
from ..core.state import LIBRARY_STEPS, run
from ..core.values import OPAQUE, Axes, Many, Opaque, Routine, Vague, many, tensor_from, tensor_value
from .arguments import SomeDType, Spread, Survey
from .failures import failed
from .suspicions import suspect


def _describe(value: Any, held: list[Any]) -> Any:
    """A prepared argument in the terms of `abstract`. Each layer or function in it is added to `held`."""
    if isinstance(value, (Tensor, Vague)):
        return tensor_value(value)
    if type(value) is Unknown:
        return described.Number(value.kind)
    if isinstance(value, (list, tuple, slice)):
        parts = (value.start, value.stop, value.step) if isinstance(value, slice) else value
        return described.Items(type(value), tuple(_describe(each, held) for each in parts))
    if isinstance(value, Spread):
        return described.Starred(_describe(value.sizes, held))
    if isinstance(value, SomeDType):
        return described.SomeDType(value.dtypes)
    if isinstance(value, Many):
        item = _describe(Survey().prepare(value.item), held)
        return described.Many(list if value.kind is list else tuple, item)
    if isinstance(value, Axes):
        sizes = [each if isinstance(each, Run) else described.size_value(each) for each in value.axes]
        return described.Items(Size, tuple(sizes))
    if isinstance(value, Opaque):
        return described.OPAQUE
    if isinstance(value, Routine) or any(base in ADMITTERS for base in type(value).__mro__):
        held.append(value)
    return described.Constant(value)


def from_described(value: Any) -> Any:
    match value:
        case described.TensorValue():
            return tensor_from(value)
        case described.Constant():
            return value.value
        case described.Number():
            return Unknown(value.kind)
        case described.Items(kind, parts) if any(isinstance(each, Run) for each in parts):
            return Axes(
                axes=tuple(each if isinstance(each, Run) else described.as_size(each) for each in parts)
            )
        case described.Items(kind, parts):
            made = map(from_described, parts)
            return run.journal.born(list(made)) if kind is list else tuple.__new__(kind, made)
        case described.Many(kind, item):
            return many(list if kind is list else tuple, from_described(item), unknown_size())
    return OPAQUE


def call_in_worlds(
    function: Callable[..., Any], name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], role: str
) -> Any:
    held: list[Any] = []
    positional = tuple(_describe(each, held) for each in arguments)
    call = Call(
        function, positional, tuple((key, _describe(each, held)) for key, each in keywords.items()), True
    )
    given: dict[Any, Any] = dict([*enumerate(arguments), *keywords.items()])
    run.spend(LIBRARY_STEPS * (10 if held else 3))
    # The worlds know nothing of autocast.
    run.doubts_precision |= modes.local.mode.autocast is not None
    # The cache outlives the run, so it gets no call that holds a layer.
    outcome = (outcome_of.__wrapped__ if held else outcome_of)(call)
    if (error := outcome.error) is not None:
        with unequal_sizes() as unequal:
            if run.attempt.made:
                outcome_of.__wrapped__(call)
        verdict, _ = weigh(error, unequal, may_be_one=role == "layer")
        if verdict is Verdict.REQUIREMENT or (isinstance(error, DTypeError) and run.doubts_precision):
            return lose(f"this holds only for some sizes or dtypes: {error}", *given.values())
        return failed(error, name, list(given.values()), is_tentative=verdict is Verdict.SUSPECT)
    note_success(given=given.values())
    suspect(name, outcome.suspicions, ())
    for key, value in given.items():
        if key in outcome.changed:
            replace(value, OPAQUE)
    result = arguments[0] if outcome.is_receiver else from_described(outcome.value)
    if result is OPAQUE:
        return lose(f"the result of {name} depends on a rank or dtype that is unknown", *given.values())
    return result
