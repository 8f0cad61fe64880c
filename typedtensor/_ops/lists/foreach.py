"""`_foreach_add` and its kin: one operator applied to each tensor of a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..._backends.devices import META
from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.dispatch.mutation import require_writable
from ..._core.tensor.base import Operand, Tensor, wrap
from ..._core.tensor.spec import spec_of
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentError
from ..._rules.promotion import Number

Tensors: TypeAlias = Sequence[Tensor]
# One operand for all the tensors, or one for each.
Operands: TypeAlias = Operand | Sequence[Operand]

_UNARY = """abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 neg
reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc"""
# Unlike the operators `maximum` and `minimum`, these take numbers too.
_METHODS = {"maximum": "clamp_min", "minimum": "clamp_max"}


def _columns(tensors: Tensors, *operands: Operands) -> list[Sequence[Operand]]:
    if not tensors:
        raise ArgumentError("the list must hold at least one tensor")
    columns = [each if isinstance(each, Sequence) else [each] * len(tensors) for each in (tensors, *operands)]
    for column in columns:
        if len(column) != len(tensors):
            raise ArgumentError(f"a list of {len(column)} does not match the {len(tensors)} tensors")
    return columns


def _without_data(operand: Operand) -> Operand:
    return (
        wrap(None, spec_of(operand._spec.shape, operand.dtype, META))
        if isinstance(operand, Tensor)
        else operand
    )


def _each(method: str, tensors: Tensors, *operands: Operands, **options: Operands) -> tuple[Tensor, ...]:
    def call(tensor: Any, *rest: Operand) -> Any:
        return getattr(tensor, method)(*rest[: len(operands)], **dict(zip(options, rest[len(operands) :])))

    rows = list(zip(*_columns(tensors, *operands, *options.values())))
    if method.endswith("_"):
        # A rehearsal, so that a misfit late in the list leaves the earlier tensors as they were.
        for row in rows:
            require_writable(row[0])
            call(*map(_without_data, row))
    return tuple(call(*row) for row in rows)


def _unary(method: str) -> Callable[..., Any]:
    def operator(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return _each(method, tensors)

    return operator


def _binary(method: str) -> Callable[..., Any]:
    def operator(tensors: Sequence[Tensor], other: Operand | Sequence[Operand]) -> tuple[Tensor, ...]:
        return _each(method, tensors, other)

    return operator


def _scaled_binary(method: str) -> Callable[..., Any]:
    def operator(
        tensors: Sequence[Tensor], other: Operand | Sequence[Operand], *, alpha: Number = 1
    ) -> tuple[Tensor, ...]:
        return _each(method, tensors, other, alpha=alpha)

    return operator


def _scaled_ternary(method: str) -> Callable[..., Any]:
    def operator(
        tensors: Sequence[Tensor],
        tensor1: Sequence[Tensor],
        tensor2: Sequence[Tensor],
        value: Number | Sequence[Number] = 1,
    ) -> tuple[Tensor, ...]:
        return _each(method, tensors, tensor1, tensor2, value=value)

    return operator


def _interpolation(method: str) -> Callable[..., Any]:
    def operator(
        tensors: Sequence[Tensor], tensors1: Sequence[Tensor], weight: Operand | Sequence[Operand]
    ) -> tuple[Tensor, ...]:
        return _each(method, tensors, tensors1, weight)

    return operator


def _declare(
    make: Callable[[str], Callable[..., Any]], names: str, suffixes: Sequence[str] = ("", "_")
) -> None:
    for name in names.split():
        for suffix in suffixes:
            operator = make(_METHODS.get(name, name) + suffix)
            operator.__doc__ = f"`{name}{suffix}` of each tensor in a list."
            composite(FUNCTION, f"_foreach_{name}{suffix}")(operator)


_declare(_unary, _UNARY)
_declare(_unary, "zero", ["_"])
_declare(_unary, "clone max", [""])
_declare(_binary, "mul div pow clamp_min clamp_max maximum minimum")
_declare(_binary, "copy", ["_"])
_declare(_scaled_binary, "add sub")
_declare(_scaled_ternary, "addcmul addcdiv")
_declare(_interpolation, "lerp")


@composite(FUNCTION)
def _foreach_norm(
    tensors: Sequence[Tensor], ord: float = 2, dtype: DType | None = None
) -> tuple[Tensor, ...]:
    """The vector norm of each tensor in a list."""
    return tuple(tensor.norm(ord, dtype=dtype) for tensor in tensors)
