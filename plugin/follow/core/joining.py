"""What is known of a value, and of the whole state, where two paths meet."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size
from typedtensor.nn import Module, ModuleList

from ...abstract import values as described
from .findings import lose
from .forgetting import doubt_names, forget, forget_data, forget_layout, is_instance_with_state, replace
from .journal import Snapshot, contents_of, refill
from .likeness import are_alike
from .state import run
from .values import (
    ANY_NUMBER,
    ATOMS,
    FOLLOWED,
    MISSING,
    OPAQUE,
    Array,
    Many,
    OneOf,
    Opaque,
    Routine,
    Row,
    current,
    is_followed,
    is_tensor,
    many,
    tensor_from,
    tensor_value,
)

_MAX_NESTING = 8
_MAX_FIELDS = 32
_NUMBER_KINDS = (bool, int, float, complex)


def _wider(value: Any) -> Any:
    run.widened = True
    return value


def same_size(first: Any, second: Any) -> bool:
    return first is second or (type(first) is type(second) and not is_unknown(first) and first == second)


def join(old: Any, new: Any, depth: int = 0) -> Any:
    """A value that covers both. If `old` does not, `run.widened` is set."""
    if old is new or new is MISSING:
        return old
    if old is MISSING:
        return _wider(new)
    old, new = current(old), current(new)
    run.spend(1)
    if old is new or (type(old) is type(new) and type(old) in ATOMS and old == new):
        return old
    if type(old) is Opaque:
        forget(new)
        return OPAQUE
    if type(old) in ANY_NUMBER and type(new) in ANY_NUMBER:
        return _join_numbers(old, new)
    if is_tensor(old) and is_tensor(new):
        return _join_tensors(old, new)
    if isinstance(old, Array) and isinstance(new, Array):
        return Array(tensor=join(old.tensor, new.tensor))
    if (
        depth < _MAX_NESTING
        and Row in (type(old), type(new))
        and (row := _join_rows(old, new, depth)) is not MISSING
    ):
        return row
    if depth < _MAX_NESTING and (joined := _join_containers(old, new, depth + 1)) is not MISSING:
        return joined
    return old if not run.max_options and _stands_for(old, new) else _join_options(old, new, depth)


def join_items(values: Iterable[Any]) -> Any:
    """For the items of one sequence, where a layer may stand for those that are like it."""
    joined = MISSING
    for value in values:
        if joined is MISSING:
            joined = value
        elif not _stands_for(joined, value):
            row = _join_rows(current(joined), current(value), 0)
            joined = join(joined, value) if row is MISSING else row
    return joined


def _fields(value: Any) -> tuple[type, dict[Any, Any]] | None:
    if isinstance(value, Row):
        return value.kind, value.fields
    if type(value) in (dict, list):
        is_small = 0 < len(value) <= _MAX_FIELDS
        return (type(value), value if type(value) is dict else dict(enumerate(value))) if is_small else None
    is_record = is_followed(type(value)) and vars(type(value))[FOLLOWED].record is not None
    is_plain = is_record and not isinstance(value, (tuple, Module)) and current(vars(value)) is vars(value)
    return (type(value), vars(value)) if is_plain else None


def _are_numbers(value: Any) -> bool:
    items = [value.item] if isinstance(value, Many) else value
    return _sequence_kind(value) is list and all(type(each) in ANY_NUMBER for each in items)


def _join_rows(old: Any, new: Any, depth: int) -> Any:
    """Two items become one that cannot be changed, or only widened. So whoever holds either may hold that."""
    if old is new:
        return MISSING
    joined: Any
    if _are_numbers(old) and _are_numbers(new) and (isinstance(old, Many) or old):
        joined = _stretched(list, old, new)
        if isinstance(old, Many):
            run.journal.touch(vars(old), old)
            old.item, old.count, joined = joined.item, joined.count, old
    elif (
        (first := _fields(old))
        and (second := _fields(new))
        and first[0] is second[0]
        and list(first[1]) == list(second[1])
    ):
        fields = {key: join(each, second[1][key], depth + 1) for key, each in first[1].items()}
        joined = Row(
            kind=first[0], fields=fields, holds=tuple(each for each in (old, new) if isinstance(each, Row))
        )
        run.widened |= not isinstance(old, Row)
    else:
        return MISSING
    for each in (old, new):
        if each is not joined and not isinstance(each, Row):
            replace(each, joined)
    return joined


def _stands_for(old: Any, new: Any) -> bool:
    return isinstance(old, Module) and not isinstance(old, Opaque) and are_alike(old, new)


def _join_numbers(old: Any, new: Any) -> Any:
    if same_size(old, new):
        return old
    kind = max(old.__class__, new.__class__, key=_NUMBER_KINDS.index)
    if is_unknown(old) and old.kind is kind:
        # The old one would claim to equal whatever else holds it.
        return Unknown(kind)
    return _wider(Unknown(kind))


def _join_tensors(old: Any, new: Any) -> Any:
    forget_data(old)
    forget_data(new)
    forget_layout(old, new)
    if isinstance(old, Tensor) and isinstance(new, Tensor) and (old.ndim, old.dtype) == (new.ndim, new.dtype):
        agree = list(map(same_size, old.shape, new.shape))
        if all(agree):
            return old
        if not all(same or is_unknown(size) for same, size in zip(agree, old.shape)):
            _wider(lose("a size differs between branches, items or the turns of a loop", old))
        return abstract_tensor(
            [n if same else unknown_size() for n, same in zip(old.shape, agree)], old.dtype
        )
    parts = tensor_value(old), tensor_value(new)
    joined = described.with_common_end(described.join(*parts), parts)
    assert isinstance(joined, described.TensorValue)
    if joined != tensor_value(old):
        _wider(lose("the rank or dtype differs between branches, items or the turns of a loop", old))
    return tensor_from(joined)


def _join_containers(old: Any, new: Any, depth: int) -> Any:
    kind = type(old)
    if kind is type(new) and isinstance(old, tuple) and len(old) == len(new):
        return tuple.__new__(kind, [join(a, b, depth) for a, b in zip(old, new)])
    if kind is type(new) is dict and list(old) == list(new):
        joined: Any = {key: join(old[key], new[key], depth) for key in old}
    elif kind is type(new) is list and len(old) == len(new):
        joined = [join(a, b, depth) for a, b in zip(old, new)]
    elif (kind := _sequence_kind(old)) and kind is _sequence_kind(new):
        joined = _stretched(kind, old, new)
    else:
        return MISSING
    if kind is not tuple:
        # A change through the joined one would be a change to either.
        replace(old, OPAQUE)
        replace(new, OPAQUE)
    return run.journal.born(joined)


def _sequence_kind(value: Any) -> Any:
    if isinstance(value, Many):
        return value.kind
    return list if type(value) is list else tuple if isinstance(value, tuple) else None


def _stretched(kind: type, old: Any, new: Any) -> Many:
    """One sequence for two, of which each may be a `Many`."""
    if not isinstance(old, Many):
        run.widened = True
    counts = [each.count if isinstance(each, Many) else len(each) for each in (old, new)]
    items = [item for each in (old, new) for item in ([each.item] if isinstance(each, Many) else each)]
    return many(kind, join_items(items), _join_numbers(*counts))


def _join_options(old: Any, new: Any, depth: int) -> Any:
    if depth > _MAX_NESTING:
        return _wider(forget(old, new))
    held = list(old.options) if isinstance(old, OneOf) else [old]
    count = len(held)
    for option in new.options if isinstance(new, OneOf) else [new]:
        alike = next((i for i, each in enumerate(held) if _join_plainly(each, option)), None)
        if alike is None:
            held.append(option)
        else:
            held[alike] = join(held[alike], option, depth + 1)
    if len(held) > max(count, run.max_options) or not all(map(_may_be_option, held)):
        lose("this is a tensor on one path and something else on another", old, new)
        return _wider(forget(*held))
    run.widened |= len(held) > count
    return OneOf(options=tuple(held))


def _join_plainly(first: Any, second: Any) -> bool:
    if first is second or (is_tensor(first) and is_tensor(second)):
        return True
    if type(first) in ANY_NUMBER and type(second) in ANY_NUMBER:
        return True
    if isinstance(first, tuple) and type(first) is type(second):
        return len(first) == len(second)
    if isinstance(first, Array) and isinstance(second, Array):
        return True
    return type(first) is type(second) is str and first == second


def _may_be_option(value: Any) -> bool:
    if type(value) in ATOMS or type(value) in ANY_NUMBER or is_tensor(value):
        return True
    return isinstance(value, (Routine, type, tuple, Array)) or is_instance_with_state(value)


def merge(mark: int) -> bool:
    """Widens the present state to cover the one at `mark`. True if that one does not cover the result."""
    run.widened = False
    changed = run.journal.since(mark)
    run.spend(1 + len(changed) + run.journal.work // 16)
    run.journal.work = 0
    # Joining forgets some objects, so all that is to be joined is read first.
    present = [(contents_of(each.target), run.replaced.get(id(each.target))) for each in changed]
    replaced = []
    for snapshot, (contents, replacement) in zip(changed, present):
        if snapshot.replacement or replacement:
            replaced.append((snapshot, contents, replacement))
        elif contents is not None:
            _merge_contents(snapshot, contents)
    # By now, each list of an unknown length covers what it was in both states.
    for each in replaced:
        _merge_replaced(*each)
    return run.widened


def _merge_replaced(snapshot: Snapshot, contents: Any, replacement: Any) -> None:
    target = snapshot.target
    if type(target) is ModuleList:
        contents = snapshot_contents = list(target)
    elif isinstance(target, Many):
        contents = snapshot_contents = target
    else:
        snapshot_contents = snapshot.contents
    old = snapshot.replacement[1] if snapshot.replacement else snapshot_contents
    new = replacement[1] if replacement else contents
    if old is new:
        return
    if Row in (type(old), type(new)) and Opaque not in (type(old), type(new), type(current(target))):
        # A dataclass has no contents here. Its fields went into the row as they were in its state.
        replace(target, new if old is None else old if new is None else join(old, new))
    elif _sequence_kind(old) is list and _sequence_kind(new) is list:
        _cover(target, old, new)
    else:
        run.widened |= type(old) is not Opaque
        forget(old, new)
        replace(target, OPAQUE)


def _cover(target: Any, old: Any, new: Any) -> None:
    """Makes one list of an unknown length stand for `target`, for what it was and for what it is."""
    stretched = _stretched(list, old, new)
    names = [target, *(each for each in (old, new) if isinstance(each, Many))]
    held = {id(each): each for each in map(current, names)}
    if any(type(each) is Opaque for each in held.values()):
        replace(target, forget(old, new, *held.values()))
        return
    # One that is there already is widened, or each turn of a loop would lengthen a chain of replacements.
    kept = next((each for each in held.values() if isinstance(each, Many)), stretched)
    for each in held.values():
        if isinstance(each, Many) and each is not old and each is not new:
            stretched = _stretched(list, stretched, each)
        if each is not kept:
            replace(each, kept)
    run.journal.touch(vars(kept), kept)
    kept.item, kept.count = stretched.item, stretched.count


def _merge_contents(snapshot: Snapshot, new: Any) -> None:
    target, old, _, owner = snapshot
    run.journal.touch(target, owner)
    if isinstance(old, list):
        if len(old) == len(new):
            refill(target, list(map(join, old, new)))
        elif type(target) is list:
            replace(target, _stretched(list, old, new))
        else:
            _wider(forget(old, target))
    elif isinstance(owner, Many):
        owner.item, owner.count = join_items([old["item"], new["item"]]), join(old["count"], new["count"])
    elif isinstance(old, dict) and (list(old) == list(new) or _may_lack_names(target, owner)):
        if old.keys() != new.keys():
            doubt_names(owner)
        joined = {key: join(old[key], value) if key in old else value for key, value in new.items()}
        refill(target, old | joined)
    elif type(owner) is ModuleList and target is owner._modules._items:
        replace(owner, _stretched(list, list(old.values()), list(new.values())))
    elif isinstance(old, dict) or old != new:
        _wider(forget(old, target, owner))


def _may_lack_names(target: Any, owner: Any) -> bool:
    """A variable or an attribute that one path lacks is not used on that path. An item does count."""
    is_container = isinstance(owner, Module) and hasattr(type(owner), "__len__")
    return owner is not None and not (is_container and target is not vars(owner))
