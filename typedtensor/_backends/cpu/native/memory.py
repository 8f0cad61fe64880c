"""Reads and writes elements of any dtype, a vector at a time. A lane outside a mask touches no memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .ir import Code, Operand, Value, bits_of, type_of

# What the elements of a dtype are in memory, where that is not the dtype itself.
_STORED = {"bool": "uint8", "float16": "int16", "bfloat16": "int16"}


def size_of(dtype: str) -> int:
    return max(bits_of(dtype) // 8, 1)


def in_registers(dtype: str) -> str:
    return "float32" if dtype in ("float16", "bfloat16") else dtype


def as_bits(dtype: str) -> str:
    """The dtype to move elements as, when nothing is computed from them."""
    return dtype if in_registers(dtype) == dtype else _STORED[dtype]


def decoded(raw: Value, dtype: str) -> Value:
    if dtype == "bfloat16":
        return (raw.converted("zext", "int32") << 16).bits_as("float32")
    return raw.bits_as("float16").to("float32") if dtype == "float16" else raw.to(dtype)


def encoded(value: Value, dtype: str) -> Value:
    if dtype == "bfloat16":
        bits = value.bits_as("int32")
        nearest_even = (bits + 0x7FFF + (bits.shifted_down(16) & 1)).shifted_down(16)
        return (value == value).choose(nearest_even, 0x7FC0).to("int16")
    return value.to("float16").bits_as("int16") if dtype == "float16" else value.to(_STORED.get(dtype, dtype))


def first_lanes(count: Value, lanes: int) -> Value:
    """The mask of the first `count` lanes, where `count` is at most `lanes`."""
    return count.code.constant(range(lanes), "int32") < count.to("int32")


def vectors(code: Code, count: Operand, lanes: int) -> Iterator[tuple[Value, Value | None]]:
    """A loop over whole vectors and then over what is left, with the first position and the mask of each."""
    (count,) = code.alike(count)
    whole = count & -lanes
    for position in code.range(0, whole, lanes):
        yield position, None
    with code.when(whole < count):
        yield whole, first_lanes(count - whole, lanes)


def load(address: Value, dtype: str, lanes: int = 1, mask: Value | None = None) -> Value:
    """Adjacent elements, or one from each of a vector of addresses. Those outside the mask are zero."""
    code, stored, lanes = address.code, _STORED.get(dtype, dtype), max(lanes, address.lanes)
    if mask is None and address.lanes == 1:
        return decoded(code.emit(f"load {type_of(stored, lanes)}, {address}, align 1", stored, lanes), dtype)
    zeros, one = code.constant(0, stored, lanes), code.constant(1, "int32")
    mask = code.constant(True, "bool", lanes) if mask is None else mask
    name = f"llvm.masked.{'load' if address.lanes == 1 else 'gather'}.{zeros.suffix}.{address.suffix}"
    return decoded(code.call(name, stored, lanes, address, one, mask, zeros), dtype)


def store(address: Value, value: Value, dtype: str | None = None, mask: Value | None = None) -> None:
    code, raw = address.code, encoded(value, dtype or value.dtype)
    if mask is None and address.lanes == 1:
        code.do(f"store {raw}, {address}, align 1")
        return
    mask = code.constant(True, "bool", raw.lanes) if mask is None else mask
    name = f"llvm.masked.{'store' if address.lanes == 1 else 'scatter'}.{raw.suffix}.{address.suffix}"
    code.call(name, None, 1, raw, address, code.constant(1, "int32"), mask)


def step_of(stride: int, itemsize: int) -> int | None:
    """The `step` of a run with this stride in bytes."""
    return {0: 0, itemsize: 1, 2 * itemsize: 2, -itemsize: -1}.get(stride)


class Run(NamedTuple):
    """A vector's worth of evenly spaced elements."""

    dtype: str
    lanes: int
    # In elements: -1, 0, 1, 2, or None for any other, which is then `stride` bytes.
    step: int | None
    stride: Value

    def _offsets(self, code: Code) -> Value:
        stride = self.stride if self.step is None else self.step * size_of(self.dtype)
        return code.constant(range(self.lanes)) * stride

    def _spaced(self, code: Code, mask: Value | None) -> Value:
        wanted = code.constant(True, "bool", self.lanes) if mask is None else mask
        picks = [self.lanes if i % 2 else i // 2 for i in range(2 * self.lanes)]
        return wanted.shuffled(picks, code.constant(False, "bool", self.lanes))

    def load(self, address: Value, mask: Value | None, offset: Value | None = None) -> Value:
        """A step of 0 gives a scalar, unless each lane has an offset of its own."""
        if offset is not None and offset.lanes > 1:
            return load(address + (offset + self._offsets(address.code)), self.dtype, mask=mask)
        address = address if offset is None else address + offset
        if self.step == -1:
            backwards, start = range(self.lanes)[::-1], address + (1 - self.lanes) * size_of(self.dtype)
            return load(
                start, self.dtype, self.lanes, None if mask is None else mask.shuffled(backwards)
            ).shuffled(backwards)
        if self.step is None:
            return load(address + self._offsets(address.code), self.dtype, mask=mask)
        if self.step == 2:
            both = load(address, self.dtype, 2 * self.lanes, self._spaced(address.code, mask))
            return both.shuffled(range(0, 2 * self.lanes, 2))
        return load(address, self.dtype, self.lanes, mask) if self.step else load(address, self.dtype)

    def store(self, address: Value, value: Value, mask: Value | None) -> None:
        if self.step == 0:
            assert value.lanes == 1
            store(address, value, self.dtype)
        elif self.step == 2:
            doubled = value.spread(self.lanes).shuffled([i // 2 for i in range(2 * self.lanes)])
            store(address, doubled, self.dtype, self._spaced(address.code, mask))
        else:
            store(
                address if self.step == 1 else address + self._offsets(address.code),
                value.spread(self.lanes),
                self.dtype,
                mask,
            )


def transposed(rows: list[Value]) -> list[Value]:
    """A square of vectors, with its rows and columns exchanged."""
    size, distance = len(rows), 1
    while distance < size:
        low = [i if not i & distance else size + i - distance for i in range(size)]
        high = [each + distance for each in low]
        rows = [
            rows[i - distance].shuffled(high, rows[i])
            if i & distance
            else rows[i].shuffled(low, rows[i + distance])
            for i in range(size)
        ]
        distance *= 2
    return rows
