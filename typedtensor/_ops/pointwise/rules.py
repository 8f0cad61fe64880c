"""The rule that pointwise operators share: broadcast the shapes and promote the dtypes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from ..._backends.backend import Array, Backend
from ..._core.dispatch.plan import EACH_ELEMENT, Gradient, Kernel, Plan
from ..._core.tensor.base import Operand, Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import ArgumentTypeError, UnsupportedError
from ..._rules.promotion import ANY, Kinds, result_type, to_inexact
from ..._rules.shapes import Shape, broadcast
from ..creation.fitting import require_fits

OperandT = TypeVar("OperandT", bound=Operand)


def common_shape(*operands: Operand | None) -> Shape:
    return broadcast(*(each.shape for each in operands if isinstance(each, Tensor)))


def with_tensor(*operands: Operand) -> tuple[Operand, ...]:
    """Operands of which any may be a number, but not all."""
    if not any(isinstance(each, Tensor) for each in operands):
        raise ArgumentTypeError("at least one operand must be a tensor")
    return operands


def pointwise(
    operands: tuple[Operand | None, ...],
    kernel: Kernel,
    gradient: Gradient | None = None,
    *,
    kinds: Kinds = ANY,
    result: DType | None = None,
) -> Plan:
    """Computes in the operands' common dtype."""
    dtype = kinds.require(result_type(*operands))
    return Plan(
        common_shape(*operands),
        result or dtype,
        kernel,
        gradient,
        operands=dtype,
        keep_order=True,
        tiling=EACH_ELEMENT,
    )


def inexact(
    operands: tuple[Operand | None, ...],
    kernel: Kernel,
    gradient: Gradient | None = None,
    *,
    kinds: Kinds = ANY,
) -> Plan:
    """Like `pointwise`, but integers and booleans become floating."""
    dtype = to_inexact(kinds.require(result_type(*operands)))
    return Plan(
        common_shape(*operands), dtype, kernel, gradient, operands=dtype, keep_order=True, tiling=EACH_ELEMENT
    )


def predicate(operands: tuple[Operand, ...], kernel: Kernel, *, kinds: Kinds = ANY) -> Plan:
    """Gives booleans. A number is rounded to the tensor's own precision first, so halves are not widened."""
    dtype = kinds.require(result_type(*operands))
    shape, widen = common_shape(*operands), dtype is dtypes.complex32
    return Plan(
        shape, dtypes.bool_, kernel, operands=dtype, widen=widen, keep_order=True, tiling=EACH_ELEMENT
    )


def conjugate(operand: OperandT) -> OperandT:
    """The conjugate of a tensor or a number."""
    value: Operand = operand
    return cast(OperandT, value.conj() if isinstance(value, Tensor) else value.conjugate())


def zero_gradient(grad: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient of a step function of one or two operands."""
    zeros = grad.new_zeros(grad.shape)
    return zeros, zeros


def tensor_like(operand: Operand, like: Tensor) -> Tensor:
    """A saved operand in the dtype that the operator computed in."""
    return operand.to(like.dtype) if isinstance(operand, Tensor) else like.new_full((), operand)


def as_array(xp: Backend, operand: Array, dtype: DType) -> Array:
    """An array or a number as an array of `dtype`, for a kernel that converts its own operands."""
    if isinstance(operand, xp.ndarray):
        return xp.convert(operand, dtype._numpy)
    return xp.scalar(operand, dtype._numpy)


def fitted(xp: Backend, operand: Array, dtype: DType) -> Array:
    """Like `as_array` in the working precision of `dtype`, but a number that overflows `dtype` is refused."""
    if not isinstance(operand, xp.ndarray):
        require_fits(operand, dtype)
    return as_array(xp, operand, dtypes.widened(dtype))


def widen(input: Tensor) -> Tensor:
    """A half in single precision, so that a composite rounds only once."""
    dtype = dtypes.widened(input.dtype)
    return input if dtype is input.dtype else input.to(dtype)


def chain(grad: Tensor, saved: Tensor, slope: Callable[[Tensor], Tensor]) -> Tensor:
    """`grad * slope(saved)`, rounded once."""
    return (grad * slope(widen(saved)).conj()).to(grad.dtype)


def no_gradient(what: str) -> Callable[[Tensor], Tensor]:
    """Stands for a derivative that exists but has no formula here, and so must not pass for zero."""

    def refuse(grad: Tensor) -> Tensor:
        raise UnsupportedError(f"{what} is not implemented")

    return refuse
