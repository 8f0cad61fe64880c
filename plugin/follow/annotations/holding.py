"""The one place where values are held to their annotations, and where unknown ones get their shapes back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import FLOATING
from typedtensor._rules.errors import DTypeError, ShapeError
from typedtensor._rules.runs import ANY_RUN, Axis, Run, has_run, show_sizes
from typedtensor._rules.solver import Conflict, Fact, Place, evaluate, shape_facts, size_facts, solve
from typedtensor._rules.symbolic import Symbol, symbols_in, unequal_sizes
from typedtensor._rules.unknown import is_unknown, unknown_size

from ...abstract.values import TensorValue
from ..core.findings import note_success, report
from ..core.sizes import Verdict, mentions, weigh
from ..core.state import run
from ..core.values import Many, Opaque, Vague, current, is_tensor, many, tensor_from, tensor_value
from ..report import VARIABLE
from .forms import Form, TensorHint, members_of, origin_of, size_of, tensor_hint

DTYPE: Final = "dtype"
SEQUENCES: Final = (list, "Sequence", "Iterable", "Iterator", "Collection")
_MAX_HELD_ITEMS: Final = 16

Sizes = dict[Symbol, Any]


def _applicable(value: Any, annotation: Any) -> Any:
    """The one member of a union that `value` has to meet, or None."""
    members = members_of(annotation)
    if len(members) > 1:
        if is_tensor(value):
            members = [each for each in members if tensor_hint(each) or origin_of(each) in (Tensor, "Any")]
        elif isinstance(value, (tuple, list)):
            members = [each for each in members if origin_of(each) in (tuple, *SEQUENCES)]
    return members[0] if len(members) == 1 else None


def _item_annotations(annotation: Any, count: int) -> list[Any] | None:
    origin, parts = origin_of(annotation), annotation.arguments if isinstance(annotation, Form) else ()
    if (origin in SEQUENCES and len(parts) == 1) or (origin is tuple and len(parts) == 2 and parts[1] is ...):
        return [parts[0]] * count
    return list(parts) if origin is tuple and len(parts) == count and ... not in parts else None


def _leaves(name: str, value: Any, annotation: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each tensor or size in `value`, with its part of the annotation."""
    value = current(value)
    if isinstance(value, (tuple, list)) and len(value) <= _MAX_HELD_ITEMS:
        for place, part in enumerate(_item_annotations(_applicable(value, annotation), len(value)) or ()):
            yield from _leaves(f"{name}[{place}]", value[place], part)
    elif is_tensor(value) or isinstance(value, int):
        yield name, value, annotation


def _dtype_fault(name: str, value: Any, hint: TensorHint, sizes: Sizes, is_strict: bool) -> str | None:
    held, wanted = tensor_value(value).dtypes, hint.dtypes
    if hint.dtype_variable is not None and len(held) == 1 and held <= wanted:
        bound = sizes.setdefault(Symbol(hint.dtype_variable, DTYPE), next(iter(held)))
        is_sure = is_strict or not run.doubts_precision
        text = f"{name} must have the dtype {hint.dtype_variable}, which is {bound.name}"
        return f"{text}, not {next(iter(held)).name}" if bound not in held and is_sure else None
    # A model that is converted to another precision keeps its annotations.
    is_precision = not (held.isdisjoint(FLOATING) or wanted.isdisjoint(FLOATING))
    if not held.isdisjoint(wanted) or (is_precision and (run.doubts_precision or not is_strict)):
        return None
    names = [" or ".join(sorted(each.name for each in group)) for group in (wanted, held)]
    return f"{name} must be {names[0]}, not {names[1]}"


def _facts(name: str, value: Any, hint: TensorHint) -> Iterator[Fact]:
    shape = tensor_value(value).shape
    return shape_facts(hint.axes, shape, Place(name, show_sizes(hint.axes), show_sizes(shape, "?")))


def _is_fixed(size: Axis) -> bool:
    return isinstance(size, int) and all(each.identity != VARIABLE for each in symbols_in(size))


def _meets(value: Any, hint: TensorHint, sizes: Sizes) -> bool:
    held = tensor_value(value)
    if run.attempt.function is not None:
        # A variable may become a size that a constructor fixed, but not another variable.
        shape = tuple(None if _is_fixed(each) else each for each in held.shape)
        value = Vague(value=TensorValue(held.dtypes, shape))
    try:
        solve(_facts("", value, hint), sizes)
    except Conflict:
        return False
    return _dtype_fault("", value, hint, dict(sizes), False) is None


def hold(given: Mapping[str, tuple[Any, Any]], sizes: Sizes, code: str, *, is_strict: bool = False) -> None:
    """Reports a value that does not meet its annotation, and adds the variables that they bind to `sizes`."""
    facts: list[Fact] = []
    for name, value, annotation in [leaf for key, pair in given.items() for leaf in _leaves(key, *pair)]:
        chosen = _applicable(value, annotation)
        if not is_tensor(value):
            if origin_of(chosen) == "Dim" and chosen.arguments and not isinstance(value, bool):
                size = size_of(chosen.arguments[0])
                facts += size_facts(size, value, Place(name, f"Dim[{size}]", str(value)))
        elif (hint := tensor_hint(chosen)) is not None:
            if fault := _dtype_fault(name, value, hint, sizes, is_strict):
                return report("tensor-dtype" if code == "arg-type" else code, fault)
            facts += _facts(name, value, hint)
        elif chosen is None and not run.attempt.learnt:
            hints = [tensor_hint(each) for each in members_of(annotation) if each is not None]
            if hints and all(each is not None and not _meets(value, each, sizes) for each in hints):
                shown = " or ".join(show_sizes(each.axes) for each in hints if each is not None)
                return report(
                    code, f"{name} must be {shown}, not {show_sizes(tensor_value(value).shape, '?')}"
                )
    return _solve(facts, sizes, code)


def _solve(facts: list[Fact], sizes: Sizes, code: str) -> None:
    with unequal_sizes() as unequal:
        try:
            sizes.update(solve(facts, sizes))
            return note_success(code)
        except Conflict as conflict:
            error = ShapeError(conflict.fault.rpartition(": ")[2])
            message = conflict.fault
        except (Undecidable, DTypeError):
            return None
    verdict, pair = weigh(error, unequal, may_be_one=False)
    # A size that a condition has tested may be 1, and so have been squeezed out.
    may_be_squeezed = pair is None and any(mentions(message, name) for name in run.attempt.doubted)
    if verdict is not Verdict.REQUIREMENT and not may_be_squeezed:
        report(
            "tensor-shape" if code == "arg-type" else code, message, is_tentative=verdict is Verdict.SUSPECT
        )
    return None


def bound_size(size: Axis, sizes: Sizes) -> Any:
    if not isinstance(size, int) or not symbols_in(size) <= sizes.keys():
        return None
    try:
        value = evaluate(size, sizes)
    except (ZeroDivisionError, Undecidable):
        return None
    return None if is_unknown(value) else value


def promised(hint: TensorHint, sizes: Sizes) -> TensorValue:
    """What `hint` says, given the variables bound so far."""
    axes: list[Axis] = []
    for each in hint.axes:
        axes += sizes.get(each.symbol, (ANY_RUN,)) if isinstance(each, Run) else [bound_size(each, sizes)]
    dtype = sizes.get(Symbol(hint.dtype_variable or "", DTYPE))
    dtypes = hint.dtypes if dtype is None else frozenset([dtype])
    return TensorValue(dtypes, tuple(axes) if sum(isinstance(each, Run) for each in axes) < 2 else (ANY_RUN,))


def refined(value: Any, annotation: Any, sizes: Sizes) -> Any:
    """`value`, with what is unknown of it taken from its annotation."""
    members = members_of(annotation)
    chosen = _applicable(value, annotation) if len(members) > 1 else members[0]
    if type(value) is Opaque and origin_of(chosen) is tuple and isinstance(chosen, Form):
        parts = _item_annotations(chosen, len(chosen.arguments))
        value = (
            (value,) * len(parts)
            if parts and ... not in chosen.arguments and "Unpack" not in map(origin_of, parts)
            else value
        )
    if type(value) is tuple and (parts := _item_annotations(chosen, len(value))):
        return tuple(refined(current(each), part, sizes) for each, part in zip(value, parts))
    if origin_of(chosen) == "Dim" and chosen.arguments and (type(value) is Opaque or is_unknown(value)):
        size = bound_size(size_of(chosen.arguments[0]), sizes)
        return unknown_size() if size is None else size
    if (type(value) is Opaque or isinstance(value, Many)) and origin_of(chosen) in SEQUENCES[:2]:
        parts = _item_annotations(chosen, 1)
        if parts and type(value) is Opaque and is_tensor(item := refined(value, parts[0], sizes)):
            return many(list, item, unknown_size())
    hint = tensor_hint(chosen) if type(value) is Opaque or is_tensor(value) else None
    if hint is None or (isinstance(value, Tensor) and not any(map(is_unknown, value.shape))):
        return value
    said = promised(hint, sizes)
    if not isinstance(value, (Tensor, Vague)):
        return tensor_from(said)
    held = tensor_value(value)
    # More axes than the annotation has are reported once, and must not lead to further errors.
    is_wrong = not has_run(said.shape) and sum(not isinstance(n, Run) for n in held.shape) > len(said.shape)
    return value if is_wrong else tensor_from(_narrowed(held, said))


def _narrowed(held: TensorValue, said: TensorValue) -> TensorValue:
    shape = said.shape if has_run(held.shape) and not has_run(said.shape) else held.shape
    if not has_run((*held.shape, *said.shape)) and len(held.shape) == len(said.shape):
        shape = tuple(new if old is None else old for old, new in zip(held.shape, said.shape))
    return TensorValue(held.dtypes & said.dtypes or held.dtypes, shape)
