"""cuBLAS's batched product. CuPy's own widens float16 there, refuses bfloat16 and knows nothing of TF32."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..backend import Array, Backend
from ..formulas.tracing import dtype_name
from ..precision import Precision

# cuBLAS takes sizes as 32-bit integers.
LARGEST = (1 << 31) - 1
_DATA_TYPES = {
    "float16": "CUDA_R_16F",
    "bfloat16": "CUDA_R_16BF",
    "float32": "CUDA_R_32F",
    "float64": "CUDA_R_64F",
}
# CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: or else parts of a long sum may be added as halves.
_FULL_PRECISION_SUMS = 16
_ZERO_AND_ONE: dict[bool, Array] = {False: np.array([0, 1], np.float32), True: np.array([0, 1], np.float64)}


class Matrices(NamedTuple):
    """How a batch of matrices lies in memory, in elements."""

    by_rows: bool
    # From one row to the next if `by_rows`, and else from one column to the next.
    leading: int
    batch_stride: int

    @property
    def transposed(self) -> Matrices:
        return self._replace(by_rows=not self.by_rows)


def matrices(batch: tuple[int, int], rows: tuple[int, int], columns: tuple[int, int]) -> Matrices | None:
    """For the size and the stride of each axis. None if cuBLAS cannot read such an array."""
    for by_rows, (inner, step), (outer, leading) in ((False, rows, columns), (True, columns, rows)):
        leading = leading if outer > 1 else inner
        if (inner == 1 or step == 1) and inner <= leading <= LARGEST and batch[1] >= 0:
            return Matrices(by_rows, leading, batch[1])
    return None


def multiply(
    xp: Backend,
    sizes: tuple[int, int, int, int],
    left: tuple[Array, Matrices],
    right: tuple[Array, Matrices],
    out: tuple[Array, Matrices],
    adds: bool,
) -> None:
    """Writes or adds `left @ right` to `out`. The sizes are the batch, rows, columns and terms."""
    batch, rows, columns, terms = sizes
    if out[1].by_rows:
        # cuBLAS writes by columns, so it is asked for the transpose.
        right, left, out = ((array, layout.transposed) for array, layout in (left, right, out))
        rows, columns = columns, rows
    cublas, name = xp.cuda.cublas, dtype_name(left[0].dtype)
    if name == "float32" and Precision.allows_tf32():
        arithmetic = cublas.CUBLAS_COMPUTE_32F_FAST_TF32
    else:
        arithmetic = cublas.CUBLAS_COMPUTE_64F if name == "float64" else cublas.CUBLAS_COMPUTE_32F
    factors = _ZERO_AND_ONE[name == "float64"]
    zero = factors.ctypes.data
    one = zero + factors.itemsize

    def described(array: Array, layout: Matrices) -> tuple[Any, ...]:
        data_type = getattr(xp.cuda.runtime, _DATA_TYPES[dtype_name(array.dtype)])
        return array.data.ptr, data_type, layout.leading, layout.batch_stride

    # The handle is CuPy's, which leaves it reading its factors from the host.
    handle = xp.cuda.get_cublas_handle()
    mode = cublas.getMathMode(handle)
    cublas.setMathMode(handle, _FULL_PRECISION_SUMS)
    try:
        cublas.gemmStridedBatchedEx(
            handle,
            *[cublas.CUBLAS_OP_T if layout.by_rows else cublas.CUBLAS_OP_N for _, layout in (left, right)],
            *(rows, columns, terms),
            *(one, *described(*left), *described(*right)),
            *(one if adds else zero, *described(*out)),
            *(batch, arithmetic, cublas.CUBLAS_GEMM_DEFAULT),
        )
    finally:
        cublas.setMathMode(handle, mode)
