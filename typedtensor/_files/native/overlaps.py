"""Tensors that share elements. Each is stored whole, for other programs, and its place is noted beside."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._backends.backend import extent
from ..._backends.devices import CPU, backend_of
from ..._core.tensor.base import Tensor
from ..._core.tensor.storage import Layout, strides_of
from ..._ops.creation.from_data import from_numpy
from ..limits import Budget, Malformed
from ..memory import Memory, Place
from .splitting import IN_PARTS


class _Span(NamedTuple):
    device: str
    start: int
    stop: int
    name: str


def find_overlaps(tensors: Mapping[str, Tensor]) -> list[dict[str, Any]]:
    """For each group, the offset and strides of its members in the memory that they are to share."""
    budget, groups = Budget(sum(each.nbytes for each in tensors.values())), []
    for spans in _interleaved(tensors):
        layouts = _layouts(spans, tensors)
        if layouts and _share_elements(list(layouts.values())) and budget.allows(_size(layouts)):
            groups.append({name: _noted(layout) for name, layout in layouts.items()})
    return groups


def _noted(layout: Layout) -> dict[str, Any]:
    return {"offset": layout.offset, "strides": list(layout.strides), "complex": layout.dtype in IN_PARTS}


def _interleaved(tensors: Mapping[str, Tensor]) -> Iterator[list[_Span]]:
    spans = []
    for name, tensor in tensors.items():
        if length := extent(tensor.shape, tensor._data.strides, tensor.dtype.itemsize):
            start = backend_of(tensor.device).address(tensor._data)
            spans.append(_Span(str(tensor.device), start, start + length, name))
    runs: list[list[_Span]] = []
    reach = ("", 0)
    for span in sorted(spans):
        if (span.device, span.start) >= reach:
            runs.append([])
        runs[-1].append(span)
        reach = max(reach, (span.device, span.stop))
    return (run for run in runs if len(run) > 1)


def _layouts(spans: list[_Span], tensors: Mapping[str, Tensor]) -> dict[str, Layout]:
    """Empty if the elements of some lie across those of others, which no storage can hold."""
    widest = max(spans, key=lambda span: tensors[span.name].dtype.itemsize)
    origin = spans[0].start - (spans[0].start - widest.start) % tensors[widest.name].dtype.itemsize
    layouts = {}
    for span in spans:
        tensor = tensors[span.name]
        offset, rest = divmod(span.start - origin, tensor.dtype.itemsize)
        if rest:
            return {}
        layouts[span.name] = Layout(tensor.dtype, tuple(tensor.shape), strides_of(tensor), offset)
    return layouts


def _size(layouts: Mapping[str, Layout]) -> int:
    return max(each.end for each in layouts.values())


def _share_elements(layouts: list[Layout]) -> bool:
    """Two columns of a matrix lie among each other, but share nothing."""
    size = max(each.end for each in layouts)
    if sum(int(np.prod(each.shape)) * each.dtype.itemsize for each in layouts) > size:
        return True
    taken = np.zeros(size, np.uint8)
    for layout in layouts:
        marks = layout.over(taken, CPU)[..., None].view(np.uint8)
        if marks.any():
            return True
        marks[...] = 1
    return False


def joined(
    group: Mapping[str, Any], read: Callable[[str, bool], Tensor], saved_on: str, place: Place, budget: Budget
) -> dict[str, Tensor]:
    """The members of a group, as views of one memory."""
    members = {
        name: read(name, isinstance(each, dict) and bool(each.get("complex"))) for name, each in group.items()
    }
    layouts = {name: _checked(name, members[name], group[name]) for name in group}
    budget.spend(_size(layouts), f"the memory under the tensor {next(iter(group))!r}")
    contents = np.zeros(_size(layouts), np.uint8)
    for name, layout in layouts.items():
        layout.over(contents, CPU)[...] = members.pop(name)._data
    memory = Memory(from_numpy(contents), saved_on, place)
    return {name: memory.view(layout) for name, layout in layouts.items()}


def _checked(name: str, tensor: Tensor, place: object) -> Layout:
    match place:
        case {"offset": offset, "strides": list(strides)} if (
            len(strides) == tensor.ndim
            and tensor.numel()
            and all(type(each) is int and 0 <= each < 1 << 56 for each in (offset, *strides))
        ):
            return Layout(tensor.dtype, tuple(tensor.shape), tuple(strides), offset)
    raise Malformed(f"the place of the tensor {name!r} among its views is damaged")
