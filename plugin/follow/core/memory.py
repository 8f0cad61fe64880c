"""Remembers the results of calls by what is known of their arguments. Most layers of a model are alike."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from typedtensor._core import modes
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size

from .findings import note_success
from .likeness import likeness
from .state import Scope, run
from .values import ANY_NUMBER, ATOMS, MISSING, OPAQUE, Opaque, Vague, current

_MAX_ITEMS = 64


class Memory(NamedTuple):
    result: Any
    # The variables from outside that the call read, and the likeness of their values.
    reads: dict[tuple[Scope, str], None]
    read: Hashable
    has_unknowns: bool


def _fresh(value: Any, depth: int = 0) -> Any:
    """A result like `value` that shares nothing with it, or `MISSING`."""
    value = current(value)
    kind = type(value)
    if kind is Unknown:
        return Unknown(value.kind)
    if kind in ATOMS or kind in ANY_NUMBER or value is OPAQUE:
        return value
    if isinstance(value, Tensor) and kind is value._spec.cls and id(value) not in run.recipes:
        made = abstract_tensor(
            [unknown_size() if is_unknown(n) else n for n in value._spec.shape], value.dtype
        )
        if id(value) in run.columns:
            run.columns[id(made)] = made
        return made
    if isinstance(value, Opaque):
        return Vague(value=value.value) if isinstance(value, Vague) else MISSING
    if not isinstance(value, tuple) or depth > 2 or len(value) > _MAX_ITEMS:
        return MISSING
    parts = [_fresh(each, depth + 1) for each in value]
    return MISSING if any(each is MISSING for each in parts) else tuple.__new__(kind, parts)


def _values_of(reads: dict[tuple[Scope, str], None]) -> Hashable | None:
    return likeness([scope.names.get(name) for scope, name in reads]) if reads else ()


def remembered(given: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
    """The result of `compute`, which is the same for all that is like `given`, and the variables it reads.

    A call is remembered only if it changed nothing older than itself, and nothing was noted in it.
    """
    described = likeness(given)
    if described is None:
        return compute()
    key = (described, modes.local.mode, run.doubts_precision)
    held: Memory | None = run.memory.get(key)
    if held is not None and _values_of(held.reads) == held.read:
        run.unknowns += held.has_unknowns
        run.reads.update(held.reads)
        note_success(given=given)
        return _fresh(held.result)
    journal, outer, events, unknowns = run.journal, run.reads, run.events, run.unknowns
    start, oldest = journal.serial, journal.oldest_touched
    run.reads, journal.oldest_touched = {}, start
    try:
        result = compute()
        is_pure = journal.oldest_touched >= start and run.events == events and run.doubts_precision == key[2]
        reads = run.reads
    finally:
        outer.update(run.reads)
        run.reads, journal.oldest_touched = outer, min(oldest, journal.oldest_touched)
    if is_pure and (kept := _fresh(result)) is not MISSING and not any(result is each for each in given):
        read = _values_of(reads)
        if read is not None:
            run.memory[key] = Memory(kept, reads, read, run.unknowns > unknowns)
    return result
