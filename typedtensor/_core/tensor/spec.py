"""Everything about a tensor but its data. Equal specs are one object, so a plan is found by identity."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable
from typing import Any, SupportsIndex, overload

from ..._backends.devices import Device
from ..._rules.dtypes import DType, RefusedDType
from ..._rules.errors import ShapeError
from ..._rules.shapes import MAX_RANK, Shape, show
from ..modes import local

MAX_SPECS = 1 << 14


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple of ints.

    >>> shape = tt.zeros(2, 3, 4).shape
    >>> shape[1:], shape.numel()
    (typedtensor.Size([3, 4]), 24)
    """

    __slots__ = ()

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> int: ...
    @overload
    def __getitem__(self, index: slice, /) -> Size: ...
    def __getitem__(self, index: Any, /) -> Any:
        item: Any = tuple.__getitem__(self, index)
        return Size(item) if type(index) is slice else item

    def __add__(self, other: Iterable[int], /) -> Size:  # type: ignore[override]
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[int, ...], /) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __repr__(self) -> str:
        return f"typedtensor.Size({show(self)})"


class Spec:
    __slots__ = ("__weakref__", "cls", "device", "dtype", "inference", "ndim", "shape", "size")

    def __init__(self, shape: Shape, dtype: DType, device: Device, inference: bool) -> None:
        if len(shape) > MAX_RANK:
            raise ShapeError(f"a tensor has at most {MAX_RANK} dimensions, not {len(shape)}")
        self.shape = tuple(shape)
        self.size = Size(shape)
        self.ndim = len(shape)
        self.dtype = dtype
        self.device = device
        self.inference = inference
        self.cls = exact_classes.get((dtype, self.ndim)) or _class_of_any_rank(dtype)


# Filled in as the classes are built. The rank None stands for every rank without a class of its own.
exact_classes: dict[tuple[DType, int | None], type[Any]] = {}


def _class_of_any_rank(dtype: DType) -> type[Any]:
    if isinstance(dtype, RefusedDType):
        raise dtype.refusal()
    return exact_classes[dtype, None]


# Keyed by shape, dtype, device and whether made in inference mode.
known_specs: dict[tuple[Shape, DType, Device, bool], Spec] = {}
# Caches whose keys or values hold specs.
dependent_caches: list[dict[Any, Any]] = []
_limit = MAX_SPECS


def forget_plans() -> None:
    """Drops every cached plan, and every spec that no tensor has."""
    global _limit
    for cache in dependent_caches:
        cache.clear()
    in_use = weakref.WeakValueDictionary(known_specs.copy())
    known_specs.clear()
    known_specs.update(in_use)
    _limit = MAX_SPECS + 2 * len(known_specs)


def spec_of(shape: Shape, dtype: DType, device: Device, inference: bool | None = None) -> Spec:
    mode = local.mode
    key = (shape, dtype, device, mode.inference if inference is None else inference)
    if mode.symbolic:
        return Spec(*key)
    spec = known_specs.get(key)
    if spec is None:
        if len(known_specs) >= _limit:
            forget_plans()
        spec = known_specs.setdefault(key, Spec(*key))
    return spec
