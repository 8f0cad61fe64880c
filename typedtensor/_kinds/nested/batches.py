"""Making a nested tensor, and taking it apart."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._backends.devices import Device
from ..._core.dispatch.declare import FUNCTION, METHOD, OPAQUE, PROPERTY, composite
from ..._core.dispatch.kinds import Table
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat, TensorLayout, finish_creation
from ..._core.tensor.spec import Size
from ..._ops.creation.filled import zeros
from ..._ops.creation.from_data import as_tensor
from ..._ops.views.joining import cat, stack
from ..._ops.views.padding import constant_pad_nd
from ..._rules.dtypes import DType, int64
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError, UnsupportedError
from ..._rules.promotion import Number
from ..._rules.shapes import Shape, at_most, numel, require_rank, show, wrap_axis
from ..._rules.unknown import is_unknown, unknown_size
from ..packed import Packed, Structure, pack, stored, structure_of, support_basics, unpack

NESTED = Table("nested", "call unbind() or to_padded_tensor() first")
support_basics(NESTED, casts=True)


@dataclass(frozen=True)
class Rows(Structure):
    """The items' last axes that agree are the last axes of the values. Their other axes are its rows."""

    # For each item, the sizes that make its rows.
    heads: tuple[Shape, ...]
    layout: TensorLayout

    @property
    def kind(self) -> type[Packed]:
        return Nested

    @cached_property
    def counts(self) -> list[int]:
        return list(map(numel, self.heads))

    @cached_property
    def starts(self) -> list[int]:
        return [0, *itertools.accumulate(self.counts)]

    @cached_property
    def largest(self) -> Shape:
        return (len(self.heads), *map(max, zip(*self.heads)))

    def outline(self, values: Tensor) -> Shape:
        return (*self.largest, *values.shape[1:])

    def is_ragged(self, axis: int) -> bool:
        return 0 < axis < len(self.largest) and len({head[axis - 1] for head in self.heads}) > 1

    def values_of(self, grad: Tensor) -> Tensor:
        if not isinstance(grad, Nested) or rows_of(grad).heads != self.heads:
            raise ShapeError("the gradient of a nested tensor must be nested in the same way")
        return unpack(grad)


class Nested(Packed):
    __slots__ = ()
    _table = NESTED

    @property
    def shape(self) -> Size:
        return Size(_size(self, axis) for axis in range(self.ndim))

    def _fields(self) -> dict[str, Any]:
        items = list(self.detach().unbind())
        return {"tensors": items, "dtype": self.dtype, "layout": rows_of(self).layout.name}

    @classmethod
    def _from_fields(cls, **fields: Any) -> Tensor:
        layout = TensorLayout.__members__[fields.pop("layout")]
        return nested_tensor(fields.pop("tensors"), layout=layout, **fields)

    def __repr__(self) -> str:
        sizes = ["*" if rows_of(self).is_ragged(axis) else size for axis, size in enumerate(self._spec.shape)]
        items = [f"    {each!r},".replace("\n", "\n    ") for each in self.detach().unbind()]
        return "\n".join([f"{type(self).__name__}{show(sizes)}([", *items, "])"])


def rows_of(tensor: Tensor) -> Rows:
    rows: Rows = structure_of(tensor)
    return rows


def _size(input: Tensor, axis: int) -> int:
    if rows_of(input).is_ragged(axis):
        raise ShapeError(f"axis {axis} of a nested tensor has no one size; use size(dim) or unbind()")
    return input._spec.shape[axis]


NESTED.implements("size")(
    lambda input, dim: input.shape if dim is None else _size(input, wrap_axis(dim, input.ndim))
)
NESTED.implements("__len__")(lambda input: input.size(0))
NESTED.implements("numel")(lambda input: stored(input).numel())
NESTED.implements("layout")(lambda input: rows_of(input).layout)
NESTED.implements("values")(
    lambda input: unpack(input) if input.layout is TensorLayout.jagged else unpack(input).flatten()
)


@NESTED.implements("unbind")
def items_of(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if wrap_axis(dim, input.ndim):
        raise UnsupportedError("a nested tensor is unbound only along its first axis")
    rows, values = rows_of(input), unpack(input)
    parts = values.split(rows.counts) if rows.heads else ()
    return tuple(part.view((*head, *values.shape[1:])) for part, head in zip(parts, rows.heads))


NESTED.implements("__iter__")(lambda input: iter(items_of(input)))


def _common_size(sizes: Sequence[int]) -> int:
    """For the checker: the size that all the items are known to have."""
    agree = not any(map(is_unknown, sizes)) and all(size == sizes[0] for size in sizes)
    return sizes[0] if agree else unknown_size()


def nest(items: Sequence[Tensor], layout: TensorLayout, like: Tensor) -> Tensor:
    """A copy of some tensors, which are of the dtype and device of `like`, as one."""
    shapes = [each._spec.shape for each in items]
    rank = len(shapes[0]) if items else 0
    for shape in shapes:
        require_rank(shape, rank, what="each tensor")
    if local.mode.symbolic:
        return like.new_zeros((len(items), *map(_common_size, zip(*shapes))))
    ragged = [axis for axis, sizes in enumerate(zip(*shapes)) if len(set(sizes)) > 1]
    split = min(max(ragged, default=0) + 1, rank)
    if layout is TensorLayout.jagged and split != 1:
        raise ShapeError("the tensors of a jagged layout must have a first axis, and differ in no other")
    rows = Rows(tuple(shape[:split] for shape in shapes), layout)
    parts = [each.reshape(count, *each.shape[split:]) for each, count in zip(items, rows.counts)]
    return pack(rows, cat(parts) if parts else like.new_zeros(0))


@composite(FUNCTION, "nested.as_nested_tensor", kind="nested")
def as_nested_tensor(
    ts: Tensor | Sequence[object],
    dtype: DType | None = None,
    device: Device | None = None,
    layout: TensorLayout | None = None,
) -> Tensor:
    """A copy of some tensors of one rank as one nested tensor, which gradients flow through."""
    if layout not in (None, TensorLayout.strided, TensorLayout.jagged):
        raise ArgumentError(f"layout must be strided or jagged, not {layout}")
    if isinstance(ts, Tensor) and local.mode.symbolic:
        return ts.to(device, dtype, copy=True)
    if isinstance(ts, Tensor) and not isinstance(ts, Packed) and ts.ndim > 1 and len(ts):
        values = as_tensor(ts, dtype, device).rename(None).clone(memory_format=MemoryFormat.contiguous_format)
        return pack(Rows(((ts.size(1),),) * len(ts), layout or TensorLayout.strided), values.flatten(0, 1))
    given = list(ts)
    if any(isinstance(each, Packed) for each in given):
        raise ArgumentTypeError("each tensor must be dense")
    like = as_tensor(given[0], dtype, device) if given else zeros((0,), dtype=dtype, device=device)
    items = [as_tensor(each, like.dtype, like.device) for each in given]
    return nest([each.rename(None) for each in items], layout or TensorLayout.strided, like)


@composite(FUNCTION, "nested.nested_tensor", kind="nested")
def nested_tensor(
    tensor_list: Sequence[object],
    *,
    dtype: DType | None = None,
    layout: TensorLayout | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A copy of some tensors of one rank as one nested tensor, without their history."""
    result = as_nested_tensor(tensor_list, dtype, device, layout).detach()
    return finish_creation(result, None, requires_grad, pin_memory)


@composite(PROPERTY | OPAQUE, kind="nested")
def is_nested(input: Tensor) -> bool:
    """Whether this is a batch whose items may differ in size."""
    return isinstance(input, Nested)


@composite(METHOD, kind="nested")
def offsets(input: Tensor) -> Tensor:
    """Where each item of a jagged tensor starts among its values, and where the last ends."""
    if local.mode.symbolic:
        return input.new_zeros(input.size(0) + 1, dtype=int64)
    if input.layout is not TensorLayout.jagged:
        raise UnsupportedError(f"input must be jagged, not {input.layout.name}")
    return input.new_tensor(rows_of(input).starts, dtype=int64)


@composite(FUNCTION | METHOD, "nested.to_padded_tensor", kind="nested")
def to_padded_tensor(input: Tensor, padding: Number, output_size: Sequence[int] | None = None) -> Tensor:
    """A dense batch, with `padding` after each item along every axis."""
    if not (local.mode.symbolic or isinstance(input, Nested)):
        raise UnsupportedError("input must be nested")
    least = input._spec.shape
    shape = least if output_size is None else tuple(output_size)
    require_rank(shape, len(least), what="output_size")
    if not all(map(at_most, least, shape)):
        raise ShapeError(f"output_size {show(shape)} would cut off a tensor of {show(least)}")
    if local.mode.symbolic or not least[0]:
        return input.new_full(shape, padding)

    def padded(item: Tensor, sizes: Shape) -> Tensor:
        widths = [n for size, own in zip(sizes[::-1], item.shape[::-1]) for n in (0, size - own)]
        return constant_pad_nd(item, widths, padding)

    batch = stack([padded(item, shape[1:]) for item in items_of(input)])
    return batch if shape[0] == least[0] else padded(batch, shape)
