import contextlib
import math
import re

import pytest

import typedtensor as tt
from typedtensor import linalg

SINGULAR = tt.tensor([[1.0, 2], [2, 4]])
EYE = tt.eye(2)


def pivots(*values):
    return tt.tensor(values, dtype=tt.int32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linalg.inv(SINGULAR), "linalg.inv: [2, 2]: the matrix is singular: its pivot 2 is zero"),
        (lambda: linalg.solve(tt.stack([EYE, SINGULAR]), EYE[0]), "the matrix at [1] is singular"),
        (lambda: linalg.cholesky(-EYE), "is not positive-definite: its leading minor of order 1"),
        (lambda: linalg.cholesky(EYE * math.nan), "is not positive-definite"),
        (lambda: linalg.cholesky_ex(SINGULAR, check_errors=True), "its leading minor of order 2"),
        (lambda: linalg.lu_factor(SINGULAR), "is singular"),
        (lambda: linalg.ldl_factor(SINGULAR), "is singular"),
        (lambda: linalg.matrix_power(SINGULAR, -2), "is singular"),
        (lambda: tt.cholesky_inverse(EYE * 0), "its pivot 1 is zero"),
        (lambda: linalg.svd(EYE * math.nan), "holds NaN"),
        (lambda: linalg.eig(EYE + math.inf), "holds NaN or infinity"),
    ],
)
def test_matrices_without_a_result(call, message):
    with pytest.raises(linalg.LinAlgError, match=re.escape(message)) as caught:
        call()
    assert isinstance(caught.value, tt.TensorError)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linalg.det(tt.ones(2, 3)), tt.ShapeError, "must be square"),
        (lambda: linalg.qr(tt.ones(3)), tt.ShapeError, "at least 2D"),
        (lambda: linalg.inv(EYE.half()), tt.DTypeError, "not float16"),
        (lambda: linalg.solve(EYE, EYE.double()), tt.DTypeError, "float32 does not match float64"),
        (lambda: linalg.solve(EYE, EYE[0], left=False), tt.ShapeError, "B must hold matrices"),
        (lambda: linalg.lu_solve(EYE, pivots(1, 3), EYE), tt.ArgumentError, "rows from 1 to 2"),
        (lambda: tt.lu_unpack(EYE, pivots(0, 1)), tt.ArgumentError, "rows from 1 to 2"),
        (lambda: linalg.ldl_solve(EYE, pivots(1, -2), EYE), tt.ArgumentError, "come in pairs"),
        (lambda: linalg.ldl_solve(EYE, pivots(-9, -9), EYE), tt.ArgumentError, "rows from 1 to 2"),
        (lambda: linalg.lu(EYE, pivot=False), tt.UnsupportedError, "without pivoting"),
        (lambda: linalg.matrix_norm(EYE, 3), tt.ArgumentError, "not 3"),
        (lambda: linalg.matrix_norm(EYE.double(), 2, dtype=tt.float32), tt.DTypeError, "as wide"),
        (lambda: linalg.pinv(EYE, 0.1, atol=0.1), tt.ArgumentError, "together"),
        (lambda: tt.einsum("ij,jk", EYE), tt.ArgumentError, "is for 2 operands, not 1"),
        (lambda: tt.einsum("ijk", EYE), tt.ShapeError, "do not fit operand 0, which is 2D"),
        (lambda: tt.einsum("i1", EYE), tt.ArgumentError, "'1' of operand 0 is not a letter"),
        (lambda: tt.einsum("..ij", EYE), tt.ArgumentError, "not one ellipsis"),
        (lambda: tt.einsum("ij->k", EYE), tt.ArgumentError, "subscript k is in no operand"),
        (lambda: tt.einsum("ij->ii", EYE), tt.ArgumentError, "subscript i twice"),
        (lambda: tt.einsum("ii", tt.ones(2, 3)), tt.ShapeError, "2 does not match 3 for subscript i"),
        (lambda: tt.einsum("...,...", EYE, tt.ones(3)), tt.ShapeError, "for axis -1 of the ellipsis"),
        (lambda: tt.einsum(EYE, [0, 52]), tt.ArgumentError, "from 0 to 51"),
        (lambda: tt.einsum("ij,jk", EYE, EYE.double()), tt.DTypeError, "float32 does not match float64"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda A: linalg.qr(A, "r").R, tt.UnsupportedError),
        (lambda A: linalg.qr(A[:, :1], "complete").Q, tt.UnsupportedError),
        (lambda A: tt.geqrf(A).a, tt.UnsupportedError),
        (lambda A: linalg.ldl_factor(A).LD, tt.UnsupportedError),
        (lambda A: linalg.svd(A * 1j).U.real, tt.AutogradError),
    ],
)
def test_gradients_that_do_not_exist(function, error):
    result = function(tt.tensor([[2.0, 1], [1, 3]], requires_grad=True))
    with pytest.raises(error):
        (result + result * result).sum().backward()


UNARY = """cholesky_ex cond det eig eigh eigvals eigvalsh inv ldl_factor_ex lu matrix_exp matrix_rank pinv qr
slogdet svd svdvals"""


@pytest.mark.parametrize("dtype", [tt.float32, tt.complex128], ids=str)
@pytest.mark.parametrize("value", [math.nan, math.inf, 3e38])
@pytest.mark.parametrize("name", [*UNARY.split(), "lstsq", "solve"])
def test_extreme_values_give_a_result_or_our_error(name, value, dtype, capfd):
    matrices = tt.eye(4, dtype=dtype).repeat(2, 1, 1)
    matrices[1, 1:3] = value
    with contextlib.suppress(linalg.LinAlgError):
        result = getattr(linalg, name)(*[matrices] * (1 if name in UNARY.split() else 2))
        assert len(result[0] if isinstance(result, tuple) else result) == 2
    assert capfd.readouterr() == ("", "")
