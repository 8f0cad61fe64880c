"""The part of cuBLAS that the backend calls itself, with the rules of NVIDIA's manual. It goes by columns."""

import types

import ml_dtypes
import numpy as np

from .machine import Device, bytes_at, machine, real

CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_GEMM_DEFAULT = 0, 1, -1
CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_32F_FAST_TF32 = 68, 70, 77
DATA_TYPES = {
    "CUDA_R_16F": np.float16,
    "CUDA_R_16BF": ml_dtypes.bfloat16,
    "CUDA_R_32F": np.float32,
    "CUDA_R_64F": np.float64,
}
_DTYPES = {getattr(real.cuda.runtime, name): np.dtype(dtype) for name, dtype in DATA_TYPES.items()}
# For each kind of arithmetic, the dtypes of the factors and of the result that go with it.
_SUPPORTED = {
    CUBLAS_COMPUTE_32F: {
        ("float32", "float32"),
        *((half, result) for half in ("float16", "bfloat16") for result in (half, "float32")),
    },
    CUBLAS_COMPUTE_32F_FAST_TF32: {("float32", "float32")},
    CUBLAS_COMPUTE_64F: {("float64", "float64")},
}
_modes = {}


def getMathMode(handle):
    return _modes.get(handle, 0)


def setMathMode(handle, mode):
    _modes[handle] = mode


def _matrices(address, data_type, leading, stride, batch, rows, columns, operation=CUBLAS_OP_N):
    if operation == CUBLAS_OP_T:
        return _matrices(address, data_type, leading, stride, batch, columns, rows).mT
    assert max(rows, 1) <= leading < 1 << 31 and stride >= 0, "CUBLAS_STATUS_INVALID_VALUE"
    dtype = _DTYPES[data_type]
    room = bytes_at(address, ((batch - 1) * stride + (columns - 1) * leading + rows) * dtype.itemsize)
    return np.ndarray(
        (batch, rows, columns), dtype, room, 0, [n * dtype.itemsize for n in (stride, 1, leading)]
    )


def gemmStridedBatchedEx(
    handle, transa, transb, m, n, k, alpha, A, Atype, lda, strideA, B, Btype, ldb, strideB,
    beta, C, Ctype, ldc, strideC, batchCount, computeType, algo,
):  # fmt: skip
    assert handle == machine.thread.device and all(0 < each < 1 << 31 for each in (m, n, k, batchCount))
    left = _matrices(A, Atype, lda, strideA, batchCount, m, k, transa)
    right = _matrices(B, Btype, ldb, strideB, batchCount, k, n, transb)
    out = _matrices(C, Ctype, ldc, strideC, batchCount, m, n)
    assert Atype == Btype and (left.dtype.name, out.dtype.name) in _SUPPORTED[computeType], "not supported"
    assert left.dtype.name != "bfloat16" or int(Device.compute_capability) >= 80, "not supported"
    assert not (np.shares_memory(out, left) or np.shares_memory(out, right))
    assert batchCount == 1 or not np.shares_memory(out[0], out[1]), "the results overlap"
    wide = np.dtype(np.float64 if computeType == CUBLAS_COMPUTE_64F else np.float32)
    alpha, beta = (bytes_at(each, wide.itemsize).view(wide)[0] for each in (alpha, beta))
    with np.errstate(all="ignore"):
        product = alpha * (left.astype(wide) @ right.astype(wide))
        # With a beta of 0 the result's memory is not read.
        out[...] = product + beta * out.astype(wide) if beta else product
    machine.products.append(
        types.SimpleNamespace(
            dtype=left.dtype.name,
            arithmetic=computeType,
            mode=getMathMode(handle),
            sizes=(batchCount, m, n, k),
        )
    )
