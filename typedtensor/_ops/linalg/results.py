"""The named tuples that factorisations and solvers return."""

from __future__ import annotations

from typing import NamedTuple

from ..._core.tensor.base import Tensor


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


class Reflectors(NamedTuple):
    a: Tensor
    tau: Tensor


class SVD(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class TransposedSVD(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


class Eigen(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class CholeskyWithInfo(NamedTuple):
    L: Tensor
    info: Tensor


class PLU(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


class LU(NamedTuple):
    LU: Tensor
    pivots: Tensor


class LUWithInfo(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


class LDL(NamedTuple):
    LD: Tensor
    pivots: Tensor


class LDLWithInfo(NamedTuple):
    LD: Tensor
    pivots: Tensor
    info: Tensor


class InverseWithInfo(NamedTuple):
    inverse: Tensor
    info: Tensor


class SolutionWithInfo(NamedTuple):
    result: Tensor
    info: Tensor


class TriangularSolution(NamedTuple):
    solution: Tensor
    cloned_coefficient: Tensor


class LeastSquares(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


class SignAndLog(NamedTuple):
    sign: Tensor
    logabsdet: Tensor
