"""Complex tensors from their real coordinates."""

from __future__ import annotations

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import EVERYDAY, EXACT_OUT, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DType, float16, float32, float64, widened
from ..._rules.promotion import require_dtype, same_dtype
from ..._rules.shapes import broadcast


def _complex_dtype(first: Tensor, second: Tensor) -> DType:
    return require_dtype(same_dtype(first, second), (float16, float32, float64), "each part").to_complex()


@primitive(FUNCTION | OUT | EXACT_OUT | EVERYDAY, "complex")
def from_parts(real: Tensor, imag: Tensor) -> Plan:
    """Complex numbers from their real and imaginary parts.

    The two broadcast, and float32 gives complex64.

    >>> tt.complex(tt.tensor([1.0]), tt.tensor([2.0]))
    CFloatTensor1D[1]([1.+2.j])
    """
    shape, dtype = broadcast(real.shape, imag.shape), _complex_dtype(real, imag)

    def kernel(xp: Backend, real: Array, imag: Array) -> Array:
        # Multiplying by 1j would turn an infinite part into a NaN in the other.
        result = xp.empty(shape, widened(dtype)._numpy)
        result.real, result.imag = real, imag
        return result

    return Plan(shape, dtype, kernel, {"real": lambda grad: grad.real, "imag": lambda grad: grad.imag})


@composite(FUNCTION | OUT | EXACT_OUT | EVERYDAY)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """Complex numbers from their magnitudes and angles.

    The angles are in radians. The two broadcast, and float32 gives complex64.

    >>> tt.polar(tt.tensor([2.0]), tt.tensor([0.0]))
    CFloatTensor1D[1]([2.+0.j])
    """
    _complex_dtype(abs, angle)
    return from_parts(abs * angle.cos(), abs * angle.sin())
