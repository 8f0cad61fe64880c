"""Reading and writing a selection, which every indexing operator comes down to."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ParamSpec

from ..._backends.backend import Array, Backend
from ..._backends.cpu import quiet
from ..._backends.devices import META, backend_of
from ..._backends.tiles import wide, working_dtype
from ..._core.dispatch.declare import (
    BOTH,
    DISJOINT,
    EXACT_OUT,
    INPLACE_FUNCTION,
    METHOD,
    OUT,
    Form,
    composite,
    primitive,
)
from ..._core.dispatch.mutation import count_write, overwrite, records, require_writable
from ..._core.dispatch.operator import Autocast
from ..._core.dispatch.plan import Plan
from ..._core.dispatch.step import common_device
from ..._core.tensor.base import Tensor
from ..._core.tensor.overlap import require_apart
from ..._rules import dtypes
from ..._rules.errors import DeviceError
from ..._rules.promotion import same_dtype
from ..._rules.shapes import match, require_broadcasts_to
from ..._rules.unknown import unknown_size
from ..views.reshaping import reshape_to
from .accumulating import add_at
from .addressing import compiled_read, compiled_write
from .selections import LONG_MASK, ArrayKey, OnAxes, Selection

P = ParamSpec("P")

STRICT_OUT: Form = OUT | DISJOINT | EXACT_OUT


@primitive()
def mask_positions(input: Tensor) -> Plan:
    """One row of coordinates for each element that is not zero."""

    def kernel(xp: Backend, array: Array) -> Array:
        if not (xp.reads_at_once and array.ndim > 1 and array.size >= LONG_MASK):
            return xp.argwhere(array)
        places = xp.flatnonzero(array)
        result = xp.empty((len(places), array.ndim), xp.int64)
        for axis in range(array.ndim - 1, 0, -1):
            xp.divmod(places, array.shape[axis], out=(places, result[:, axis]))
        result[:, 0] = places
        return result

    return Plan((unknown_size(), input.ndim), dtypes.int64, kernel)


def read(xp: Backend, array: Array, key: ArrayKey) -> Array:
    if (found := compiled_read(xp, array, key)) is not None:
        return found
    *leading, index = key
    is_one_index = all(isinstance(each, slice) for each in leading) and index.dtype.kind != "b"
    if is_one_index and array.size and array.flags.c_contiguous:
        # Quicker than a subscript, whose result may also need to be made contiguous.
        return array.take(index, len(leading))
    return array[key]


@primitive()
def taken(input: Tensor, indices: Sequence[Tensor], selection: Selection) -> Plan:
    shape = input.shape
    return Plan(
        selection.shape(shape, indices),
        input.dtype,
        lambda xp, array, arrays: read(xp, *selection.locate(xp, array, arrays)),
        {"input": lambda grad, indices: spread(grad, indices, selection, shape)},
        widen=False,
    )


def _write(xp: Backend, target: Array, key: ArrayKey, values: Array, accumulate: bool) -> None:
    if accumulate:
        add_at(xp, target, key, values)
    elif not compiled_write(xp, None, target, key, values):
        xp.set_at(target, key, values)


@primitive()
def spread(input: Tensor, indices: Sequence[Tensor], selection: Selection, shape: Sequence[int]) -> Plan:
    """Zeros with `input` added at the selection."""

    def kernel(xp: Backend, values: Array, arrays: Sequence[Array]) -> Array:
        is_mask = all(each.dtype.kind == "b" for each in arrays)
        result = xp.zeros(shape, values.dtype if is_mask else working_dtype(values))
        _write(xp, *selection.locate(xp, result, arrays), values, accumulate=not is_mask)
        return result

    return Plan(
        shape,
        input.dtype,
        kernel,
        {"input": lambda grad, indices: taken(grad, indices, selection)},
        widen=False,
    )


@primitive()
def _written(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, selection: Selection, accumulate: bool
) -> Plan:
    def kernel(xp: Backend, array: Array, arrays: Sequence[Array], new: Array) -> Array:
        is_widened = accumulate and working_dtype(array) != array.dtype and array.flags.c_contiguous
        result = array if is_widened else xp.copied(array)
        result = wide(xp, result) if accumulate else result
        _write(xp, *selection.locate(xp, result, arrays), new, accumulate)
        return result

    gradients = {
        "input": (lambda grad: grad)
        if accumulate
        else lambda grad, indices: _written(grad, indices, grad.new_zeros(()), selection, False),
        "values": lambda grad, indices: taken(grad, indices, selection),
    }
    return Plan(input.shape, input.dtype, kernel, gradients, widen=False)


@dataclass(slots=True, eq=False, repr=False)
class Write:
    """Values for a selection of `target`, which replace what is there or are added to it."""

    target: Tensor
    selection: Selection
    indices: Sequence[Tensor]
    values: Tensor
    accumulate: bool = False

    def __post_init__(self) -> None:
        same_dtype(self.target, self.values)
        require_broadcasts_to(self.values.shape, self.selection.shape(self.target.shape, self.indices))

    def copied(self) -> Tensor:
        return _written(self.target, self.indices, self.values, self.selection, self.accumulate)

    def in_place(self) -> Tensor:
        """Outside autograd this costs only as much as the selection is large."""
        target = self.target
        require_apart(target, (self.values, *self.indices), wholly=True)
        if target.device is META or records(target, self.values):
            require_writable(target, allow_overlap=True)
            return overwrite(target, self.copied(), allow_overlap=True)

        def kernel(xp: Backend, array: Array, values: Array, *indices: Array) -> None:
            safe = self.selection.checked(xp, array, indices)
            view, key = self.selection.key_into(xp, array, safe)
            for given, used in zip(indices, safe):
                if used is not given:
                    # The error is yet to be raised, and the tensor must then be as it was.
                    harmless = xp.zero(values.dtype) if self.accumulate else read(xp, view, key)
                    values = xp.where((used == given).all(), values, harmless)
            _write(xp, view, key, values, self.accumulate)

        return write_directly(kernel, target, self.values, *self.indices)


def write_directly(kernel: Callable[..., None], target: Tensor, *operands: Tensor) -> Tensor:
    """Runs a kernel that changes the array of `target`, out of autograd's sight."""
    require_writable(target, allow_overlap=True)
    device = target.device
    if any(each.device is not device for each in operands):
        if (other := common_device([target, *operands])) is not device:
            raise DeviceError(f"a tensor on {device} cannot be written from {other}")
        operands = tuple(each.to(device) for each in operands)
    xp = backend_of(device)
    quiet().run(xp.bind(kernel), xp, target._data, *[each._data for each in operands])
    count_write(target)
    return target


def writes(
    forms: Form, autocast: Autocast | None = None
) -> Callable[[Callable[P, Write]], Callable[P, Tensor]]:
    """Declares an operator that returns a written copy, and the method that writes in place."""

    def declare(describe: Callable[P, Write]) -> Callable[P, Tensor]:
        def form(carry_out: Callable[[Write], Tensor]) -> Callable[P, Tensor]:
            @functools.wraps(describe)
            def definition(*arguments: P.args, **options: P.kwargs) -> Tensor:
                return carry_out(describe(*arguments, **options))

            definition.__annotations__ = describe.__annotations__ | {"return": "Tensor"}
            vars(definition)["__signature__"] = inspect.signature(describe).replace(
                return_annotation="Tensor"
            )
            return definition

        name, in_place = describe.__name__, form(lambda write: write.in_place())
        in_place.__doc__ = f"`{name}`, in place."
        composite(BOTH if INPLACE_FUNCTION in forms else METHOD, f"{name}_")(in_place)
        return composite(forms & ~INPLACE_FUNCTION, autocast=autocast)(form(lambda write: write.copied()))

    return declare


def _resolved(
    input: Tensor, indices: Sequence[Tensor], axes: Sequence[int]
) -> tuple[OnAxes, Sequence[Tensor]]:
    """The same selection with each mask turned into positions, whose number the rules can see."""
    selection = OnAxes(tuple(axes))
    if input.device is META or all(index.dtype is not dtypes.bool_ for index in indices):
        return selection, indices
    selection.shape(input.shape, indices)
    tensors: list[Tensor] = []
    places: list[int] = []
    for index, axis in zip(indices, axes):
        parts = mask_positions(index).unbind(1) if index.dtype is dtypes.bool_ else (index,)
        tensors.extend(parts)
        places.extend(range(axis, axis + len(parts)))
    return OnAxes(tuple(places)), tensors


def take_indexed(input: Tensor, indices: Sequence[Tensor], axes: tuple[int, ...]) -> Tensor:
    selection, indices = _resolved(input, indices, axes) if len(indices) > 1 else (OnAxes(axes), indices)
    return taken(input, indices, selection)


def without_leading_ones(values: Tensor, rank: int) -> Tensor:
    """An assigned value may have more axes than its target, if the extra ones have size 1."""
    extra = values.ndim - rank
    for axis in range(extra):
        match(values.shape[axis], 1, f"at axis {axis} of a value with more dimensions than its target")
    return reshape_to(values, values.shape[extra:]) if extra > 0 else values


def indexed_write(
    target: Tensor, indices: Sequence[Tensor], axes: tuple[int, ...], values: Tensor, accumulate: bool = False
) -> Write:
    needs_count = values.ndim or len(indices) > 1
    selection, indices = _resolved(target, indices, axes) if needs_count else (OnAxes(axes), indices)
    if values.ndim:
        values = without_leading_ones(values, len(selection.shape(target.shape, indices)))
    return Write(target, selection, indices, values, accumulate)
