"""Collectives on any values that can be pickled. The ranks of a job trust each other."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

from .._backends.devices import DeviceLike
from .._rules.errors import ArgumentError
from ._groups import ProcessGroup, is_outside, resolved


def gathered(group: ProcessGroup, what: str, value: object) -> list[Any]:
    # A value is pickled before the ranks meet, so that a failure leaves none of them waiting inside MPI.
    contents = pickle.dumps(value)
    group._meet(what)
    return [pickle.loads(each) for each in group._communicator.allgather(contents)]


def _require_length(items: Sequence[Any] | None, length: int, name: str) -> Any:
    if items is None or len(items) != length:
        raise ArgumentError(f"{name} must be a list of {length} items, one for each rank")
    return items


def all_gather_object(object_list: list[Any], obj: object, group: ProcessGroup | None = None) -> None:
    """Fills every rank's list with each rank's value."""
    if not is_outside(group, "all_gather_object"):
        _require_length(object_list, resolved(group).size(), "object_list")
        object_list[:] = gathered(resolved(group), "all_gather_object", obj)


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    group_dst: int | None = None,
) -> None:
    """Fills the list of `dst`, by default rank 0, with each rank's value."""
    if is_outside(group, "gather_object"):
        return
    root = (group := resolved(group))._member(dst, group_dst, default=0)
    target = (
        _require_length(object_gather_list, group.size(), "object_gather_list")
        if root == group.rank()
        else []
    )
    contents = pickle.dumps(obj)
    group._meet(f"gather_object to {root}")
    target[:] = map(pickle.loads, group._communicator.gather(contents, root) or ())


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: ProcessGroup | None = None,
    device: DeviceLike | None = None,
    group_src: int | None = None,
) -> None:
    """Copies the list of `src`, by default rank 0, into that of every other rank."""
    if is_outside(group, "broadcast_object_list"):
        return
    root = (group := resolved(group))._member(src, group_src, default=0)
    contents = pickle.dumps(list(object_list)) if root == group.rank() else None
    group._meet(f"broadcast_object_list from {root} of {len(object_list)} items")
    contents = group._communicator.bcast(contents, root)
    if root != group.rank():
        object_list[:] = pickle.loads(contents)


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: Sequence[Any] | None = None,
    src: int | None = None,
    group: ProcessGroup | None = None,
    group_src: int | None = None,
) -> None:
    """Makes each rank's item from the list of `src`, by default rank 0, the first of its output."""
    if is_outside(group, "scatter_object_list"):
        return
    root = (group := resolved(group))._member(src, group_src, default=0)
    contents = None
    if root == group.rank():
        items = _require_length(scatter_object_input_list, group.size(), "scatter_object_input_list")
        contents = [pickle.dumps(each) for each in items]
    group._meet(f"scatter_object_list from {root}")
    scatter_object_output_list[:1] = [pickle.loads(group._communicator.scatter(contents, root))]
