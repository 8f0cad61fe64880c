"""What calling a tensor class does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._backends.devices import Device, DeviceLike
from .._core.dispatch.arguments import converter
from .._core.dispatch.declare import METHOD, composite, publish
from .._core.dispatch.mutation import rebind, write_out
from .._core.modes import resolve_device
from .._core.tensor.base import Tensor
from .._core.tensor.formats import MemoryFormat, TensorLayout
from .._core.tensor.spec import Size, exact_classes
from .._ops.creation.filled import empty
from .._ops.creation.from_data import Source, copy_of, read
from .._ops.tensor.casts import class_dtype
from .._ops.tensor.strides import follows
from .._ops.tensor.subclasses import as_instance, require_member
from .._rules.dtypes import DType, DTypeLike, parse_dtype
from .._rules.errors import ArgumentTypeError, DTypeError, TensorError
from .._rules.promotion import INEXACT

_as_sizes = converter("the sizes", Sequence[int])
_as_out = converter("out", Tensor)
_as_flag = converter("requires_grad", bool)


def sizes_in(cls: type[Tensor], arguments: tuple[Any, ...]) -> tuple[int, ...] | None:
    """The sizes that the positional arguments give, or None if they are data."""
    if not arguments:
        return (0,) * (1 if cls._rank is None else cls._rank)
    first = arguments[0]
    if len(arguments) == 1:
        if isinstance(first, Size):
            return first
        if cls._rank == 0 or isinstance(first, bool) or not isinstance(first, (int, np.integer)):
            return None
    if any(isinstance(each, bool) for each in arguments):
        raise ArgumentTypeError("a size must be an int, not a bool")
    return tuple(_as_sizes(arguments))


def _data_dtype(cls: type[Tensor], data: object, source: Source) -> DType:
    """An array keeps its dtype if the family has it, and Python numbers take the family's default.

    `Tensor1D` and its kin have no default to prefer, and `Tensor` none that holds complex numbers. As in
    PyTorch, `Tensor` gives an array the default dtype, and only a tensor keeps its own.
    """
    is_any_family = cls._dtypes == Tensor._dtypes
    infers = is_any_family and (cls._rank is not None or source.dtype.is_complex)
    keeps = isinstance(data if is_any_family else source, Tensor)
    return class_dtype(cls, source.dtype if infers or keeps else None)


def _store(result: Tensor, out: Tensor, must_move: bool) -> Tensor:
    if out.dtype is not result.dtype:
        raise DTypeError(f"out is {out.dtype.name}, not {result.dtype.name}")
    write_out(result, out)
    return rebind(out, result) if must_move else out


def __new__(
    cls: type[Tensor],
    /,
    *args: Any,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    memory_format: MemoryFormat | None = None,
    out: Tensor | None = None,
    layout: TensorLayout | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """Zeros of the sizes given, or a copy of a number, a nested sequence, an array or a tensor."""
    try:
        chosen = None if dtype is None else parse_dtype(dtype)
        place = None if device is None else resolve_device(device)
        requires_grad, sizes = _as_flag(requires_grad), sizes_in(cls, args)
        if sizes is None:
            if pin_memory or any(each is not None for each in (memory_format, out, layout)):
                raise ArgumentTypeError(
                    "memory_format, out, layout and pin_memory go with sizes, not with data"
                )
            source = read(args[0])
            chosen = chosen or _data_dtype(cls, args[0], source)
            require_member(cls, chosen, source.shape)
            result = copy_of(source, chosen, place)
        else:
            if out is not None:
                chosen, place = chosen or _as_out(out).dtype, place or _as_out(out).device
            chosen = chosen or class_dtype(cls, None)
            require_member(cls, chosen, sizes)
            result = empty(sizes, dtype=chosen, device=place, memory_format=memory_format, layout=layout)  # type: ignore[call-arg]
            result = result.pin_memory() if pin_memory else result
        if requires_grad:
            INEXACT.require(chosen, "a tensor that requires grad")
        if out is None:
            result = as_instance(result, cls)
        else:
            result = _store(
                result, out, pin_memory or not (memory_format is None or follows(out, memory_format))
            )
        return result.requires_grad_() if requires_grad else result
    except TensorError as error:
        error.context = cls.__name__
        raise


publish("Tensor.__new__", staticmethod(__new__))


@composite(METHOD)
def new(input: Tensor, *args: Any, device: Device | None = None) -> Tensor:
    """Zeros of the sizes given, or a copy of some data, with this tensor's dtype and device."""
    return __new__(exact_classes[input.dtype, None], *args, dtype=input.dtype, device=device or input.device)
