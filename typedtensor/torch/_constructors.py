"""What calling a class of `typedtensor.torch` does. It is what our own classes do."""

from __future__ import annotations

from typing import Any

import torch

from .._api.constructors import sizes_in
from .._rules.errors import ArgumentTypeError, DTypeError, ShapeError, TensorError
from .._rules.shapes import show


def _class_dtype(cls: Any, found: torch.dtype | None) -> torch.dtype:
    default: torch.dtype = cls._default_dtype or torch.get_default_dtype()
    return found if found is not None and found in cls._dtypes else default


def _data_dtype(cls: Any, data: Any, found: torch.dtype) -> torch.dtype:
    """An array keeps its dtype if the family has it, and Python numbers take the family's default."""
    if cls._dtypes >= {torch.bool, torch.float32}:
        keeps = cls._rank is not None or found.is_complex or isinstance(data, torch.Tensor)
    else:
        keeps = hasattr(data, "dtype")
    return _class_dtype(cls, found if keeps else None)


def _copy(cls: Any, data: Any, dtype: torch.dtype | None, device: Any) -> torch.Tensor:
    source = torch.as_tensor(data).detach()
    dtype = dtype or _data_dtype(cls, data, source.dtype)
    _require_member(cls, dtype, source.shape)
    if source.is_complex() and not dtype.is_complex:
        raise DTypeError(f"complex numbers do not fit {dtype}")
    # Python's floats are read again, since the first reading rounded them.
    return torch.as_tensor(source if hasattr(data, "dtype") else data, dtype=dtype, device=device).clone()


def _require_member(cls: Any, dtype: torch.dtype, shape: tuple[int, ...]) -> None:
    if dtype not in cls._dtypes:
        raise DTypeError(f"a {cls.__name__} cannot hold {dtype}")
    if cls._rank not in (None, len(shape)):
        raise ShapeError(f"a {cls.__name__} is {cls._rank}D, but the shape {show(shape)} is {len(shape)}D")


def construct(
    cls: Any,
    /,
    *args: Any,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    out: torch.Tensor | None = None,
    layout: torch.layout | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> torch.Tensor:
    """Zeros of the sizes given, or a copy of a number, a nested sequence, an array or a tensor."""
    try:
        is_size = len(args) == 1 and isinstance(args[0], torch.Size)
        sizes = tuple(args[0]) if is_size else sizes_in(cls, args)
        if sizes is None:
            if pin_memory or any(each is not None for each in (memory_format, out, layout)):
                raise ArgumentTypeError(
                    "memory_format, out, layout and pin_memory go with sizes, not with data"
                )
            result = _copy(cls, args[0], dtype, device)
        else:
            dtype = dtype or (_class_dtype(cls, None) if out is None else out.dtype)
            _require_member(cls, dtype, sizes)
            options: dict[str, Any] = {"memory_format": memory_format, "layout": layout, "out": out}
            given = {name: value for name, value in options.items() if value is not None}
            result = torch.empty(sizes, dtype=dtype, device=device, pin_memory=pin_memory, **given).zero_()
    except TensorError as error:
        error.context = cls.__name__
        raise
    if out is None and "_is_built_in" not in vars(cls):
        result = result.as_subclass(cls)
    return result.requires_grad_() if requires_grad else result
