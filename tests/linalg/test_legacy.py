import numpy as np
import pytest

import typedtensor as tt


def matrix(*shape, seed=0):
    return tt.from_numpy(np.random.default_rng([seed, *shape]).standard_normal(shape))


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=1e-10)


A, B = matrix(4, 4), matrix(4, 2)
POSITIVE = A @ A.T + tt.eye(4)
BOTH_TRIANGLES = pytest.mark.parametrize("options", [{}, {"upper": False}], ids=["upper", "lower"])


def test_pointwise_names():
    x = tt.tensor([1.0, 4.0])
    assert x.cmax(2).tolist() == x.cmax(tt.tensor([2.0, 2.0])).tolist() == [2, 4]
    assert x.cmin(2).tolist() == x.cmin(tt.tensor([2.0, 2.0])).tolist() == [1, 2]
    assert x.cinv().tolist() == [1, 0.25]
    assert x.cmax_(2).cmin_(tt.tensor([8.0, 0.5])).cinv_() is x
    assert x.tolist() == [0.5, 2]


def test_writing_names():
    x = tt.zeros(2, 2)
    assert x.masked_copy_(tt.eye(2).bool(), tt.tensor([3.0, 4.0])) is x
    x.set_index((0, 1), 5)
    x.set_index(1, x[1] + 1)
    assert x.tolist() == [[3, 5], [1, 5]]


def test_gesv():
    X, LU = B.gesv(A)
    assert_close(A @ X, B)
    product = (LU.tril(-1) + tt.eye(4)) @ LU.triu()
    assert_close(product[product[:, 0].argsort()], A[A[:, 0].argsort()])
    assert_close(B[:, 0].gesv(A)[0], X[:, :1])


def test_trtrs():
    X, copy = B.trtrs(A)
    assert_close(A.triu() @ X, B)
    assert_close(copy, A)
    assert_close((A.tril(-1) + tt.eye(4)).T @ B.trtrs(A, False, True, True)[0], B)


def test_gels_of_a_tall_matrix():
    tall = matrix(4, 3)
    X, QR = B.gels(tall)
    error = tall @ X[:3] - B
    assert_close(tall.T @ error, tt.zeros(3, 2))
    assert_close(X[3:].square().sum(0), error.square().sum(0))
    assert_close(QR.triu().T @ QR.triu(), tall.T @ tall)


def test_gels_of_a_wide_matrix():
    wide = matrix(4, 6)
    X, LQ = B.gels(wide)
    assert_close(X, wide.T @ (wide @ wide.T).inverse() @ B)
    assert_close(LQ.tril() @ LQ.tril().T, wide @ wide.T)
    with pytest.raises(tt.linalg.LinAlgError):
        B.gels(wide * 0)


@BOTH_TRIANGLES
def test_cholesky_names(options):
    factor = POSITIVE.potrf(**options)
    upper = (factor.T if options else factor).triu()
    assert_close(upper.T @ upper, POSITIVE)
    assert_close(factor.potri(**options) @ POSITIVE, tt.eye(4))
    assert_close(POSITIVE @ B.potrs(factor, **options), B)


@BOTH_TRIANGLES
def test_pstrf(options):
    semidefinite = B @ B.T
    factor, order = (semidefinite.tril() if options else semidefinite.triu()).pstrf(**options)
    upper = (factor.T if options else factor).triu()
    assert_close(upper.T @ upper, semidefinite[order][:, order])
    assert not upper[2:].any()
    assert tt.diag(tt.tensor([0.25, 4.0])).pstrf(tol=0.5, **options)[0].tolist() == [[2, 0], [0, 0]]


@BOTH_TRIANGLES
def test_symeig(options):
    triangle = POSITIVE.tril() if options else POSITIVE.triu()
    values, vectors = triangle.symeig(True, **options)
    assert_close(vectors * values @ vectors.T, POSITIVE)
    alone, nothing = triangle.symeig(**options)
    assert_close(alone, values.sort().values)
    assert nothing.shape == (0,)


def test_eig():
    rotating = A - A.T + tt.eye(4)
    values, vectors = tt.block_diag(rotating, POSITIVE).eig(eigenvectors=True)
    real, imaginary = values.unbind(1)
    coupling = tt.diag(imaginary[:-1].clamp(min=0), 1)
    assert (imaginary != 0).sum() == 4
    assert tt.linalg.matrix_rank(vectors) == 8
    assert_close(tt.block_diag(rotating, POSITIVE) @ vectors, vectors @ (real.diag() + coupling - coupling.T))
    assert_close(rotating.eig()[0][:, 0], tt.ones(4))


def test_results_can_go_to_out():
    out = B.new_empty(0), B.new_empty(0)
    tt.gesv(B, A, out=out)
    assert_close(A @ out[0], B)
    target = A.new_empty(4, 4)
    assert A.cinv(out=target) is target
    assert_close(target * A, tt.ones(4, 4))
