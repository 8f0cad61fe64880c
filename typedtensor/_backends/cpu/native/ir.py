"""Writes a function in LLVM's IR from Python: values with operators, memory, variables and loops.

A value is a scalar or a vector, and a scalar is spread where it meets a vector. Halves exist only in memory,
and are float32 once loaded. Integers and addresses are not checked, so callers must hold them to bounds.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

TYPES = {
    "bool": "i1",
    "uint8": "i8",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float16": "half",
    "bfloat": "bfloat",
    "float32": "float",
    "float64": "double",
    "address": "ptr",
}
_BITS = {
    "i1": 1,
    "i8": 8,
    "i16": 16,
    "i32": 32,
    "i64": 64,
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "ptr": 64,
}

Operand: TypeAlias = "Value | float"


def type_of(dtype: str, lanes: int) -> str:
    return TYPES[dtype] if lanes == 1 else f"<{lanes} x {TYPES[dtype]}>"


def bits_of(dtype: str) -> int:
    return 16 if dtype == "bfloat16" else _BITS[TYPES[dtype]]


class Value:
    def __init__(self, code: Code, name: str, dtype: str, lanes: int = 1) -> None:
        self.code, self.name, self.dtype, self.lanes = code, name, dtype, lanes
        self.type = type_of(dtype, lanes)
        self.is_float = dtype.startswith("float")
        self.is_unsigned = dtype in ("bool", "uint8")

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("the value is not known until the kernel runs")

    @property
    def suffix(self) -> str:
        """How the names of intrinsics spell the type."""
        element = "p0" if self.dtype == "address" else f"{'if'[self.is_float]}{bits_of(self.dtype)}"
        return element if self.lanes == 1 else f"v{self.lanes}{element}"

    def _binary(self, floating: str, integral: str, other: Operand, swapped: bool = False) -> Value:
        first, second = self.code.alike(*((other, self) if swapped else (self, other)))
        op = floating if self.is_float else integral
        dtype = "bool" if "cmp" in op else self.dtype
        return self.code.emit(f"{op} {first}, {second.name}", dtype, first.lanes)

    def _ordered(self, relation: str, other: Operand) -> Value:
        return self._binary(f"fcmp o{relation}", f"icmp {'su'[self.is_unsigned]}{relation}", other)

    def __add__(self, other: Operand) -> Value:
        if self.dtype != "address":
            return self._binary("fadd", "add", other)
        offset = other if isinstance(other, Value) else self.code.constant(other)
        return self.code.emit(f"getelementptr i8, {self}, {offset}", "address", offset.lanes)

    def __radd__(self, other: Operand) -> Value:
        return self + other

    def __sub__(self, other: Operand) -> Value:
        return self._binary("fsub", "sub", other)

    def __rsub__(self, other: Operand) -> Value:
        return self._binary("fsub", "sub", other, swapped=True)

    def __mul__(self, other: Operand) -> Value:
        return self._binary("fmul", "mul", other)

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Value:
        return self._binary("fdiv", "", other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self._binary("fdiv", "", other, swapped=True)

    def __floordiv__(self, other: Operand) -> Value:
        """For integers that are not negative, as `%` is."""
        return self._binary("", "udiv", other)

    def __mod__(self, other: Operand) -> Value:
        return self._binary("frem", "urem", other)

    def __and__(self, other: Operand) -> Value:
        return self._binary("", "and", other)

    def __or__(self, other: Operand) -> Value:
        return self._binary("", "or", other)

    def __xor__(self, other: Operand) -> Value:
        return self._binary("", "xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self._binary("", "shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self._binary("", "ashr", other)

    def shifted_down(self, other: Operand) -> Value:
        """`>>` that brings in zeros."""
        return self._binary("", "lshr", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.code.emit(f"fneg {self}", self.dtype, self.lanes) if self.is_float else 0 - self

    def __abs__(self) -> Value:
        return self.code.intrinsic("fabs", self) if self.is_float else (self < 0).choose(-self, self)

    def __lt__(self, other: Operand) -> Value:
        return self._ordered("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self._ordered("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self._ordered("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self._ordered("ge", other)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._binary("fcmp oeq", "icmp eq", other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._binary("fcmp une", "icmp ne", other)

    def choose(self, first: Operand, second: Operand) -> Value:
        """`first` where this holds, and else `second`."""
        first, second = self.code.alike(first, second, lanes=self.lanes)
        return self.code.emit(f"select {self}, {first}, {second}", first.dtype, first.lanes)

    def at_least(self, bound: Operand) -> Value:
        """A NaN stays, as it does in `at_most`."""
        return (self < bound).choose(bound, self)

    def at_most(self, bound: Operand) -> Value:
        return (self > bound).choose(bound, self)

    def fma(self, factor: Operand, addend: Operand) -> Value:
        """`self * factor + addend`, rounded once."""
        return self.code.intrinsic("fma", self, factor, addend)

    def converted(self, instruction: str, dtype: str) -> Value:
        return self.code.emit(f"{instruction} {self} to {type_of(dtype, self.lanes)}", dtype, self.lanes)

    def to(self, dtype: str) -> Value:
        """A cast. A float that is beyond an integer dtype gives any value."""
        if TYPES[dtype] == TYPES[self.dtype]:
            return Value(self.code, self.name, dtype, self.lanes)
        if dtype == "bool":
            return self != 0
        widens = bits_of(dtype) > bits_of(self.dtype)
        if dtype.startswith("float"):
            integral = "uitofp" if self.is_unsigned else "sitofp"
            return self.converted(("fpext" if widens else "fptrunc") if self.is_float else integral, dtype)
        if self.is_float:
            return self.code.emit(f"freeze {self.converted('fptosi', dtype)}", dtype, self.lanes)
        return self.converted(("zext" if self.is_unsigned else "sext") if widens else "trunc", dtype)

    def bits_as(self, dtype: str) -> Value:
        lanes = self.lanes * bits_of(self.dtype) // bits_of(dtype)
        return self.code.emit(f"bitcast {self} to {type_of(dtype, lanes)}", dtype, lanes)

    def spread(self, lanes: int) -> Value:
        if self.lanes == lanes:
            return self
        vector = self.code.emit(
            f"insertelement {type_of(self.dtype, lanes)} poison, {self}, i32 0", self.dtype, lanes
        )
        return vector.shuffled([0] * lanes)

    def shuffled(self, picks: Sequence[int], other: Value | None = None) -> Value:
        """The chosen lanes of this vector followed by `other`."""
        if len(picks) == 1:
            return self.lane(picks[0])
        order = f"<{len(picks)} x i32> <{', '.join(f'i32 {each}' for each in picks)}>"
        second = self if other is None else other
        return self.code.emit(f"shufflevector {self}, {second}, {order}", self.dtype, len(picks))

    def lane(self, position: int | Value) -> Value:
        where = position if isinstance(position, Value) else f"i32 {position}"
        return self if self.lanes == 1 else self.code.emit(f"extractelement {self}, {where}", self.dtype)

    def anywhere(self) -> Value:
        return (
            self
            if self.lanes == 1
            else self.code.call(f"llvm.vector.reduce.or.{self.suffix}", "bool", 1, self)
        )


class Variable:
    """What changes in a loop or a branch. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._like, self._place = initial, initial.code.reserve(initial.type)
        self.set(initial)

    def get(self) -> Value:
        like = self._like
        return like.code.emit(f"load {like.type}, {self._place}", like.dtype, like.lanes)

    def set(self, value: Operand) -> None:
        code = self._like.code
        code.do(f"store {code.alike(self._like, value)[1]}, {self._place}")


class Code:
    """One function that returns nothing, from the dtypes of its parameters."""

    def __init__(self, *parameters: str) -> None:
        self.parameters = [Value(self, f"%p{i}", dtype) for i, dtype in enumerate(parameters)]
        self._reserved: list[str] = []
        self._lines: list[str] = []
        self._declarations: dict[str, str] = {}
        self._count = 0

    def text(self, name: str) -> str:
        head = f"define void @{name}({', '.join(map(str, self.parameters))}) #0 {{"
        # Some processors otherwise have wide vectors split in two.
        attributes = 'attributes #0 = { nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }'
        body = [head, *self._reserved, *self._lines, "ret void", "}", attributes]
        return "\n".join([*self._declarations.values(), *body])

    def _name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def emit(self, instruction: str, dtype: str, lanes: int = 1) -> Value:
        value = Value(self, self._name("%v"), dtype, lanes)
        self._lines.append(f"{value.name} = {instruction}")
        return value

    def reserve(self, type: str) -> Value:
        place = Value(self, self._name("%s"), "address")
        self._reserved.append(f"{place.name} = alloca {type}")
        return place

    def constant(self, number: Any, dtype: str = "int64", lanes: int = 1) -> Value:
        """A number in every lane, or a sequence with one for each."""
        if isinstance(number, Sequence):
            items = ", ".join(str(self.constant(each, dtype)) for each in number)
            return Value(self, f"<{items}>", dtype, len(number))
        if lanes > 1:
            return Value(self, f"splat ({self.constant(number, dtype)})", dtype, lanes)
        if dtype.startswith("float"):
            return Value(self, f"0x{struct.pack('>d', np.dtype(dtype).type(number)).hex()}", dtype)
        return Value(self, str(bool(number)).lower() if dtype == "bool" else str(int(number)), dtype)

    def alike(self, *operands: Operand, lanes: int = 1) -> list[Value]:
        """Values and numbers, as values of one type."""
        values = [each for each in operands if isinstance(each, Value)]
        dtype, lanes = values[0].dtype if values else "int64", max([lanes, *(each.lanes for each in values)])
        return [
            each.spread(lanes) if isinstance(each, Value) else self.constant(each, dtype, lanes)
            for each in operands
        ]

    def call(self, function: str, dtype: str | None, lanes: int, *arguments: Value) -> Value:
        returned = "void" if dtype is None else type_of(dtype, lanes)
        types = ", ".join(each.type for each in arguments)
        self._declarations[function] = f"declare {returned} @{function}({types})"
        instruction = f"call {returned} @{function}({', '.join(map(str, arguments))})"
        if dtype is None:
            self.do(instruction)
            return self.constant(0)
        return self.emit(instruction, dtype, lanes)

    def intrinsic(self, name: str, *operands: Operand) -> Value:
        values = self.alike(*operands)
        return self.call(f"llvm.{name}.{values[0].suffix}", values[0].dtype, values[0].lanes, *values)

    def variable(self, initial: Operand) -> Variable:
        return Variable(initial if isinstance(initial, Value) else self.constant(initial))

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        inside, after = self._name("then"), self._name("after")
        self.do(f"br {condition}, label %{inside}, label %{after}\n{inside}:")
        yield
        self.do(f"br label %{after}\n{after}:")

    @contextmanager
    def forever(self) -> Iterator[Any]:
        """A loop, and what leaves it unless a condition holds."""
        top, after = self._name("top"), self._name("after")

        def go_on_if(condition: Value) -> None:
            inside = self._name("body")
            self.do(f"br {condition}, label %{inside}, label %{after}\n{inside}:")

        self.do(f"br label %{top}\n{top}:")
        yield go_on_if
        self.do(f"br label %{top}\n{after}:")

    def range(self, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
        """A loop in the kernel. The Python loop over it runs once, and writes the body."""
        counter = self.variable(start)
        with self.forever() as go_on_if:
            position = counter.get()
            go_on_if(position < stop)
            yield position
            counter.set(position + step)
