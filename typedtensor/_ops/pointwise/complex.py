"""The parts of complex numbers."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import (
    BOTH,
    ELEMENTWISE,
    EVERY_FORM,
    EVERYDAY,
    FUNCTION,
    INPLACE_FUNCTION,
    PROPERTY,
    composite,
    primitive,
)
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import DTypeError, ShapeError
from ..._rules.promotion import COMPLEX, FLOATING
from ..._rules.shapes import match, require_min_rank
from .rules import pointwise


@primitive(BOTH | EVERYDAY)
def view_as_real(input: Tensor) -> Plan:
    """A view with a last axis of size 2 that holds the real and imaginary parts.

    Complex [...] gives real [..., 2].

    >>> tt.view_as_real(tt.tensor([1 + 2j, 3 + 4j]))
    FloatTensor2D[2, 2]([[1., 2.],
                         [3., 4.]])
    """
    dtype = COMPLEX.require(input.dtype).to_real()
    return Plan(
        (*input.shape, 2),
        dtype,
        lambda xp, array: array[..., None].view(dtype._numpy),
        lambda grad: view_as_complex(grad.contiguous()),
        view=True,
    )


@primitive(BOTH | EVERYDAY)
def view_as_complex(input: Tensor) -> Plan:
    """A view that reads a last axis of size 2 as real and imaginary parts.

    Real [..., 2] gives complex [...]. The pairs must be adjacent in memory.

    >>> tt.view_as_complex(tt.tensor([[1.0, 2.0], [3.0, 4.0]]))
    CFloatTensor1D[2]([1.+2.j, 3.+4.j])
    """
    dtype = FLOATING.require(input.dtype).to_complex()
    if dtype.to_real() is not input.dtype:
        raise DTypeError(f"no complex dtype has parts of {input.dtype.name}; use float()")
    require_min_rank(input.shape, 1)
    match(input.shape[-1], 2, "at the last axis")

    def kernel(xp: Backend, array: Array) -> Array:
        if array.size and array.strides[-1] != array.itemsize:
            raise ShapeError("the last axis must have a stride of 1; call contiguous() first")
        return array.view(dtype._numpy)[..., 0]

    return Plan(input.shape[:-1], dtype, kernel, lambda grad: view_as_real(grad), view=True)


@composite(FUNCTION | PROPERTY | ELEMENTWISE | EVERYDAY)
def real(input: Tensor) -> Tensor:
    """The real part, as a view."""
    return view_as_real(input)[..., 0] if input.dtype.is_complex else input


@composite(FUNCTION | PROPERTY | ELEMENTWISE | EVERYDAY)
def imag(input: Tensor) -> Tensor:
    """The imaginary part, as a view."""
    return view_as_real(input)[..., 1]


@primitive(ELEMENTWISE)
def _conjugate(input: Tensor) -> Plan:
    return pointwise((input,), "conjugate", lambda grad: grad.conj())


@composite(EVERY_FORM | INPLACE_FUNCTION | ELEMENTWISE | EVERYDAY)
def conj_physical(input: Tensor) -> Tensor:
    """The complex conjugate."""
    return _conjugate(input) if input.dtype.is_complex else input
