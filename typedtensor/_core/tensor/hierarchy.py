"""Builds the classes of every family and rank, and keeps each tensor in the right one."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import DTypeError, ShapeError
from .base import Tensor
from .spec import Spec, exact_classes

RANKS = range(7)


class Family(NamedTuple):
    name: str
    parent: str | None
    dtypes: tuple[DType, ...]
    # None stands for the default floating dtype.
    default: DType | None


def _exact(parent: str, **members: DType) -> list[Family]:
    return [Family(f"{name}Tensor", parent, (dtype,), dtype) for name, dtype in members.items()]


FAMILIES = (
    Family("Tensor", None, dtypes.ALL, None),
    Family("ComplexFloatingTensor", "Tensor", dtypes.COMPLEX, dtypes.complex64),
    Family("FloatingTensor", "Tensor", dtypes.FLOATING, None),
    Family("IntegralTensor", "Tensor", dtypes.SIGNED + dtypes.UNSIGNED, dtypes.int64),
    Family("SignedIntegerTensor", "IntegralTensor", dtypes.SIGNED, dtypes.int32),
    Family("UnsignedIntegerTensor", "IntegralTensor", dtypes.UNSIGNED, dtypes.uint8),
    *_exact(
        "ComplexFloatingTensor", CHalf=dtypes.complex32, CFloat=dtypes.complex64, CDouble=dtypes.complex128
    ),
    *_exact(
        "FloatingTensor",
        Half=dtypes.float16,
        BFloat16=dtypes.bfloat16,
        Float=dtypes.float32,
        Double=dtypes.float64,
    ),
    *_exact("SignedIntegerTensor", Char=dtypes.int8, Short=dtypes.int16, Int=dtypes.int32, Long=dtypes.int64),
    *_exact("UnsignedIntegerTensor", Byte=dtypes.uint8, Bool=dtypes.bool_),
)


def class_name(family: str, rank: int | None) -> str:
    return family if rank is None else f"{family}{rank}D"


def base_names(family: Family, rank: int | None) -> list[str]:
    own = [] if rank is None else [family.name]
    return own if family.parent is None else [*own, class_name(family.parent, rank)]


def _described(family: Family, rank: int | None) -> str:
    held = "any dtype" if family.parent is None else " or ".join(each.name for each in family.dtypes)
    name, axes = class_name(family.name, rank), 2 if rank is None else rank
    shape, dtype = tuple(range(2, 2 + axes)), (family.default or dtypes.float32).name
    annotation = f"{name}[{', '.join('ABCDEFGH'[:axes])}]" if axes else name
    return f"""A tensor of {held}, of {"any rank" if rank is None else f"rank {rank}"}.

    Annotate with `{annotation}`. Calling the class makes a tensor, from data or from sizes.

    >>> isinstance(tt.zeros({shape}, dtype=tt.{dtype}), tt.{name})
    True
    """


def _build() -> dict[str, type[Tensor]]:
    Tensor._dtypes = dtypes.ALL
    classes: dict[str, type[Tensor]] = {"Tensor": Tensor}
    for family in FAMILIES:
        for rank in (None, *RANKS):
            name = class_name(family.name, rank)
            if name not in classes:
                namespace = {
                    "__slots__": (),
                    "__module__": "typedtensor",
                    "__doc__": _described(family, rank),
                    "_dtypes": family.dtypes,
                    "_default_dtype": family.default,
                    "_rank": rank,
                }
                classes[name] = type(name, tuple(classes[b] for b in base_names(family, rank)), namespace)
            # Narrower families come later, and so have the last word.
            exact_classes.update({(dtype, rank): classes[name] for dtype in family.dtypes})
    return classes


CLASSES = _build()
_BUILT_IN = frozenset(CLASSES.values())
# The classes whose instances an entry point takes without a second look.
DENSE = set(_BUILT_IN)


def declared_class(cls: type[Tensor]) -> type[Tensor] | None:
    """The user's subclass behind an instance's class, such as `Parameter`, if there is one."""
    return None if cls in _BUILT_IN else vars(cls).get("_declared", cls)


@cache
def _combined(declared: type[Tensor], exact: type[Tensor]) -> type[Tensor]:
    namespace: dict[str, Any] = {"__slots__": (), "__module__": declared.__module__, "_declared": declared}
    bases = (declared,) if issubclass(declared, exact) else (declared, exact)
    DENSE.add(combined := type(declared.__name__, bases, namespace))
    return combined


def class_for(cls: type[Tensor], spec: Spec) -> type[Tensor]:
    """The class that an instance of `cls` has when its dtype and rank are those of `spec`."""
    declared = declared_class(cls)
    if declared is None:
        return spec.cls
    if spec.dtype not in declared._dtypes:
        raise DTypeError(f"a {declared.__name__} cannot hold {spec.dtype.name}")
    if declared._rank not in (None, spec.ndim):
        raise ShapeError(f"a {declared.__name__} cannot be {spec.ndim}D")
    return _combined(declared, spec.cls)  # type: ignore[arg-type]  # mypy sees the instances' __hash__
