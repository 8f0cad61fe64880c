"""A tensor as text: its class and shape, then its values."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..._backends.cpu import quiet
from ..._backends.devices import CPU, backend_of
from ..._core.dispatch.declare import FUNCTION, composite, public
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import declared_class
from ..._core.tensor.spec import exact_classes
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.shapes import show


@dataclass(frozen=True)
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=float("inf")),
}
_options = _PROFILES["default"]


@composite(FUNCTION)
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: Literal["default", "short", "full"] | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print. Past `threshold` elements, only `edgeitems` at each end of an axis show."""
    global _options
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if value < (name == "edgeitems"):
            raise ArgumentError(f"{name} cannot be {value}")
    _options = replace(_PROFILES[profile] if profile else _options, sci_mode=sci_mode, **changes)


def _float_format(values: np.ndarray[Any, Any]) -> Callable[[float], str]:
    """One notation for all the values, so that they line up."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]).astype(np.float64)
    are_whole = bool((sizes == np.ceil(sizes)).all())
    scientific = _options.sci_mode
    if scientific is None:
        scientific = sizes.size > 0 and (sizes.max() > min(1e8, 1000 * sizes.min()) or sizes.min() < 1e-4)
    spec = f".{_options.precision}e" if scientific else "#.0f" if are_whole else f".{_options.precision}f"
    return lambda value: format(float(value), spec)


def _element_format(values: np.ndarray[Any, Any]) -> Callable[[Any], str]:
    if values.dtype.kind == "f":
        return _float_format(values)
    if values.dtype.kind != "c":
        return str
    real, imaginary = _float_format(values.real), _float_format(values.imag)
    return lambda value: f"{real(value.real)}+{imaginary(value.imag)}j".replace("+-", "-")


def _values(input: Tensor, prefix: str) -> str:
    data, xp, edge = input._data, backend_of(input.device), _options.edgeitems
    abridged = data.size > _options.threshold
    if abridged and input.ndim:
        # Only the edges leave the device. NumPy elides the middle element, here a repeat of the first.
        kept = [[*range(edge), 0, *range(-edge, 0)] if n > 2 * edge else range(n) for n in data.shape]
        data = xp.bind(data.__getitem__)(tuple(xp.from_host(index) for index in np.ix_(*kept)))
    values = xp.to_host(data).astype(dtypes.widened(input.dtype)._numpy)
    element = quiet().run(_element_format, values)
    width = max((len(element(value)) for value in values.ravel()), default=0)
    return np.array2string(
        values,
        max_line_width=_options.linewidth + len(prefix) - len("tensor("),
        separator=", ",
        prefix=prefix,
        formatter={"all": lambda value: element(value).rjust(width)},
        threshold=0 if abridged else sys.maxsize,
        edgeitems=edge,
    )


@public("Tensor.__repr__")
def __repr__(input: Tensor) -> str:
    cls = type(input)
    prefix = f"{cls.__name__}{show(input.shape) if input.ndim else ''}("
    parts = ["..." if input._data is None else _values(input, prefix)]
    if input.device is not CPU:
        parts.append(f"device='{input.device}'")
    is_named = exact_classes[input.dtype, None] is not Tensor
    if not (input.dtype is dtypes.default_dtype() if declared_class(cls) else is_named):
        parts.append(f"dtype={input.dtype}")
    if input.grad_fn is not None:
        parts.append(f"grad_fn={input.grad_fn!r}")
    elif input.requires_grad:
        parts.append("requires_grad=True")
    return f"{prefix}{', '.join(parts)})"


@public("Tensor.__format__")
def __format__(input: Tensor, format_spec: str) -> str:
    if not input.ndim and input._data is not None:
        return format(input.item(), format_spec)
    if format_spec:
        raise ArgumentTypeError(f"only a 0D tensor with data takes the format {format_spec!r}")
    return str(input)
