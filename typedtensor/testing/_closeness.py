"""Asserting that two results agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._backends.cpu import quiet
from .._backends.devices import CPU
from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import declared_class
from .._kinds.packed import stored
from .._kinds.sparse.patterns import Sparse, pattern_of
from .._ops.creation.from_data import as_tensor
from .._ops.tensor.values import host_values
from .._rules import dtypes
from .._rules.errors import ArgumentError, ArgumentTypeError, is_pytorch_tensor, type_name
from .._rules.shapes import show

# The default (rtol, atol) by the dtype of each real part. Integers must be equal.
_TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def _as_number(value: Any) -> Tensor:
    number = value.item() if isinstance(value, np.generic) else value
    return as_tensor(number, dtypes.parse_dtype(np.asarray(number).dtype), CPU)


def _kind(tensor: Tensor) -> str:
    return "nested" if tensor.is_nested else "quantized" if tensor.is_quantized else "plain"


def _entries(tensor: Tensor) -> tuple[list[Tensor], Tensor]:
    """A sparse tensor's indices and values, in the one order that its layout allows."""
    ordered = tensor.coalesce() if tensor.is_sparse else tensor
    fields = pattern_of(ordered).fields().values()
    return [each for each in fields if isinstance(each, Tensor)], stored(ordered)


@dataclass(frozen=True)
class _Comparison:
    allow_subclasses: bool
    tolerances: tuple[float, float] | None
    equal_nan: bool
    check_device: bool
    check_dtype: bool
    check_layout: bool
    check_stride: bool

    def faults(self, actual: Any, expected: Any, path: str = "") -> Iterator[str]:
        """Each way in which two values differ, with its place in their containers."""
        keys: Any = ()
        fault = None
        if isinstance(actual, Mapping) and isinstance(expected, Mapping):
            keys = actual.keys()
            if actual.keys() != expected.keys():
                fault = f"the keys {list(actual)} do not match {list(expected)}"
        elif _is_sequence(actual) and _is_sequence(expected):
            keys = range(len(actual))
            if len(actual) != len(expected):
                fault = f"the length {len(actual)} does not match {len(expected)}"
        elif actual is not None or expected is not None:
            fault = self._tensor_fault(*self._tensors(actual, expected, path))
        if fault:
            yield f"at {path}: {fault}" if path else fault
        else:
            for key in keys:
                yield from self.faults(actual[key], expected[key], f"{path}[{key!r}]")

    def _tensors(self, actual: Any, expected: Any, path: str) -> tuple[Tensor, Tensor]:
        if isinstance(actual, _NUMBERS) and isinstance(expected, _NUMBERS):
            return _as_number(actual), _as_number(expected)
        first, second = (
            declared_class(type(each)) or Tensor if isinstance(each, Tensor) else type(each)
            for each in (actual, expected)
        )
        are_kin = self.allow_subclasses and (issubclass(first, second) or issubclass(second, first))
        if not ((first is second or are_kin) and hasattr(actual, "__array__")):
            place = f" at {path}" if path else ""
            names = [
                type_name(v) if is_pytorch_tensor(v) else c.__name__
                for v, c in ((actual, first), (expected, second))
            ]
            raise ArgumentTypeError(f"{names[0]} cannot be compared with {names[1]}{place}")
        with CPU:
            return as_tensor(actual), as_tensor(expected)

    def _tensor_fault(self, actual: Tensor, expected: Tensor) -> str | None:
        if fault := self._attribute_fault(actual, expected):
            return fault
        if actual.is_nested:
            return next(self.faults(actual.unbind(), expected.unbind()), None)
        if actual.is_quantized:
            actual, expected = actual.dequantize(), expected.dequantize()
        elif actual.layout is not expected.layout:
            actual, expected = actual.to_dense(), expected.to_dense()
        elif isinstance(actual, Sparse):
            return self._entry_fault(actual, expected)
        return quiet().run(self._value_fault, actual, expected)

    def _attribute_fault(self, actual: Tensor, expected: Tensor) -> str | None:
        has_strides = not (actual.is_nested or isinstance(actual, Sparse) or isinstance(expected, Sparse))
        attributes: list[tuple[str, bool, Callable[[Tensor], object]]] = [
            ("kind", True, _kind),
            ("shape", not actual.is_nested, lambda each: show(each.shape)),
            ("layout", self.check_layout, lambda each: each.layout.name),
            ("scheme", actual.is_quantized, lambda each: each.qscheme()),
            ("dtype", self.check_dtype, lambda each: each.dtype.name),
            ("device", self.check_device, lambda each: each.device),
            ("stride", self.check_stride and has_strides, lambda each: each.stride()),
        ]
        for name, is_checked, read in attributes:
            if is_checked and read(actual) != read(expected):
                return f"the {name} {read(actual)} does not match {read(expected)}"
        return None

    def _entry_fault(self, actual: Tensor, expected: Tensor) -> str | None:
        """Compares what two sparse tensors store, since their dense forms may not fit in memory."""
        (indices, values), (wanted_indices, wanted_values) = _entries(actual), _entries(expected)
        if values.shape != wanted_values.shape:
            return f"the stored values' shape {show(values.shape)} does not match {show(wanted_values.shape)}"
        if not all(map(np.array_equal, map(host_values, indices), map(host_values, wanted_indices))):
            return "the stored values are at different indices"
        fault = quiet().run(self._value_fault, values, wanted_values)
        return fault and f"of the stored values, {fault}"

    def _value_fault(self, actual: Tensor, expected: Tensor) -> str | None:
        if actual.is_meta or expected.is_meta:
            return None
        defaults = [_TOLERANCES.get(each.dtype.to_real(), (0.0, 0.0)) for each in (actual, expected)]
        rtol, atol = self.tolerances or max(defaults)
        found, wanted = host_values(actual).ravel(), host_values(expected).ravel()
        if found.dtype.kind in "biu" and wanted.dtype.kind in "biu":
            # Subtracting in floats would lose the difference between large integers.
            gap = np.maximum(found, wanted).astype(np.uint64) - np.minimum(found, wanted).astype(np.uint64)
        else:
            gap = np.abs(found.astype(np.result_type(found, np.float64)) - wanted)
        scale = np.abs(wanted.astype(np.result_type(wanted, np.float64)))
        is_close = (found == wanted) | (np.isfinite(gap) & (gap <= atol + rtol * scale))
        if self.equal_nan:
            is_close |= np.isnan(found) & np.isnan(wanted)
        wrong = np.flatnonzero(~is_close)
        if not wrong.size:
            return None
        lines = [f"{wrong.size} of {found.size} elements differ by more than rtol={rtol}, atol={atol}"]
        for name, errors in (("absolute", gap[wrong]), ("relative", gap[wrong] / scale[wrong])):
            worst = wrong[errors.argmax()]
            place = show(np.unravel_index(worst, actual.shape))
            lines.append(
                f"greatest {name} difference: {errors.max():.6g} at {place}, "
                f"where {found[worst]!s} should be {wanted[worst]!s}"
            )
        return "\n".join(lines)


def assert_close(
    actual: object,
    expected: object,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Asserts that `|actual - expected| <= atol + rtol * |expected|` everywhere.

    It takes tensors, arrays and numbers, also inside sequences and mappings. The default tolerances depend on
    the dtype. `msg` replaces the message, or is a function of it. Sparse tensors must store the same entries;
    without `check_layout`, those of different layouts are made dense. Quantized ones are dequantized, and
    nested ones compared item by item. Only dense tensors have strides to check.
    """
    if (rtol is None) != (atol is None):
        raise ArgumentError("give both rtol and atol, or neither")
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    comparison = _Comparison(
        allow_subclasses, tolerances, equal_nan, check_device, check_dtype, check_layout, check_stride
    )
    for fault in comparison.faults(actual, expected):
        raise AssertionError(fault if msg is None else msg if isinstance(msg, str) else msg(fault))
