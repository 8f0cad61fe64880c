import contextlib
import functools
import math
import operator

import pytest

import typedtensor as tt

from ..oracle import assert_same, ours, torch
from .comparison import assert_agree, operands

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated:UserWarning")
DTYPES = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


def well_conditioned(library, matrix):
    return 0.2 * matrix + 3 * library.eye(matrix.shape[-1], dtype=matrix.dtype)


SOLVERS = {
    "solve": lambda lib, A, B: lib.linalg.solve(A, B),
    "solve_right": lambda lib, A, B: lib.linalg.solve(A, B.mT, left=False),
    "upper": lambda lib, A, B: lib.linalg.solve_triangular(A, B, upper=True),
    "unit_lower": lambda lib, A, B: lib.linalg.solve_triangular(A, B, upper=False, unitriangular=True),
    "cholesky": lambda lib, A, B: lib.cholesky_solve(B, lib.linalg.cholesky(A @ A.mH)),
    "lu": lambda lib, A, B: lib.linalg.lu_solve(*lib.linalg.lu_factor(A.flip(-1)), B, adjoint=True),
}


@DTYPES
@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(
    "shapes",
    [
        [(70, 70), (70, 3)],
        [(40, 3, 3), (40, 3, 2)],
        [(5, 1, 2, 2), (4, 2, 3)],
        [(3, 3), (4, 5, 3, 2)],
        [(1, 1, 1, 3, 3), (4, 3, 2)],
        [(20, 3, 3), (3, 2)],
        [(1, 1), (4, 1, 2)],
        [(3, 3), (0, 3, 2)],
        [(2, 0, 0), (2, 0, 3)],
    ],
    ids=str,
)
def test_solvers_broadcast(name, shapes, dtype):
    assert_agree(lambda lib, A, B: SOLVERS[name](lib, well_conditioned(lib, A), B), *shapes, dtype=dtype)


@DTYPES
@pytest.mark.parametrize("shape", [(150, 140), (2, 33, 70)], ids=str)
def test_factorisations_beyond_one_block(shape, dtype):
    assert_agree(lambda lib, A: lib.linalg.qr(A), shape, dtype=dtype)
    assert_agree(lambda lib, A: lib.linalg.lu(A), shape, dtype=dtype)
    assert_agree(lambda lib, A: (lib.linalg.pinv(A), lib.linalg.svdvals(A)), shape, dtype=dtype)


def test_reflectors_stay_orthonormal_in_single_precision():
    (matrix,) = ours(operands([(300, 200)], torch.float32))
    matrix = matrix.detach() * tt.logspace(0, -6, 200)
    Q = tt.orgqr(*tt.geqrf(matrix))
    assert (Q.T @ Q - tt.eye(200)).abs().max() < 1e-5


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_small_entries_of_an_exponential_keep_their_digits(dtype):
    matrices = (18 * torch.rand(200, 5, 5) - 9).to(dtype)
    assert_same(ours(matrices).matrix_exp(), matrices.double().matrix_exp().to(dtype))


@pytest.mark.parametrize("seed", [1e-12, 1.0, 1e12])
def test_the_gradient_of_an_exponential_has_one_accuracy_for_any_neighbour_and_seed(seed):
    scales = torch.tensor([0, 1e-6, 0.1, 1, 8, math.nan], dtype=torch.float64).view(-1, 1, 1)
    theirs = (torch.randn(6, 5, 5, dtype=torch.float64) * scales).requires_grad_()
    weights = torch.randn(6, 5, 5, dtype=torch.float64)
    matrices = ours(theirs)
    (expected,) = torch.autograd.grad(theirs.matrix_exp(), theirs, weights)
    (actual,) = tt.autograd.grad(matrices.matrix_exp(), matrices, ours(weights) * seed)
    assert_same(actual / seed, expected)


def test_unused_vectors_need_not_be_unique():
    def values(lib, A):
        identity = A - A.detach() + lib.eye(3, dtype=A.dtype)
        spectra = lib.linalg.eigh(identity)[0], lib.linalg.svd(identity)[1], lib.linalg.eigvals(identity)
        return tuple(each.sum() for each in spectra)

    assert_agree(values, (3, 3))


def test_the_determinant_of_a_singular_matrix_has_the_cofactors_as_gradient():
    matrices = tt.tensor([[[1.0, 2], [2, 4]], [[0, 0], [0, 0]], [[0, 1], [3, 0]]], requires_grad=True)
    matrices.det().sum().backward()
    assert_same(matrices.grad, torch.tensor([[[4.0, -2], [-2, 1]], [[0, 0], [0, 0]], [[0, -3], [-1, 0]]]))


@pytest.mark.parametrize("name", ["inv_ex", "cholesky_ex", "lu_factor_ex", "ldl_factor_ex"])
def test_statuses_name_each_failing_matrix(name):
    matrices = torch.stack([torch.eye(2), torch.tensor([[1.0, 2], [2, 4]]), torch.zeros(2, 2)])
    actual, expected = getattr(tt.linalg, name)(ours(matrices)), getattr(torch.linalg, name)(matrices)
    assert_same([actual.info, actual[0][0]], [expected.info, expected[0][0]])


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "eigh", "eigvalsh", "matrix_exp"])
def test_nan_stays_in_its_own_matrix(name):
    matrices = torch.stack([torch.diag(torch.tensor([1.0, 2])), torch.full((2, 2), math.nan)])
    assert_same(getattr(tt.linalg, name)(ours(matrices)), getattr(torch.linalg, name)(matrices))


@pytest.mark.parametrize("name", ["eigvalsh", "cholesky"])
def test_the_other_triangle_is_not_read(name):
    matrix = torch.tensor([[2.0, math.nan], [1, 2]])
    assert_same(getattr(tt.linalg, name)(ours(matrix)), getattr(torch.linalg, name)(matrix))


# PyTorch is no reference here: its "gelsy" takes pivots from uninitialised memory, so the rank varies by run.
@pytest.mark.parametrize("driver, singular_values", [(None, []), ("gelsy", []), ("gelsd", [4.0, 1, 0])])
@pytest.mark.parametrize("rcond, rank, solution", [(None, 2, [0, 2.0, 0.25]), (0.3, 1, [0, 0, 0.25])])
def test_least_squares_of_deficient_rank(driver, singular_values, rcond, rank, solution):
    matrix = tt.tensor([[0, 0, 4.0], [0, 1, 0], [0, 0, 0], [0, 0, 0]])
    actual = tt.linalg.lstsq(matrix, tt.arange(1.0, 5), rcond, driver=driver)
    assert_same(tuple(actual), tuple(map(torch.tensor, (solution, [], rank, singular_values))))


@pytest.mark.parametrize("p", [None, -2, 1, -math.inf, "fro"])
def test_condition_of_a_singular_matrix(p):
    matrices = torch.stack([torch.eye(2), torch.diag(torch.tensor([1.0, 0]))])
    assert_same(tt.linalg.cond(ours(matrices), p), torch.linalg.cond(matrices, p))


@DTYPES
def test_older_spellings(dtype):
    def norms(lib, A):
        return lib.frobenius_norm(A, (0, 2)), lib.nuclear_norm(A, (2, 0), True), lib.nuclear_norm(A[0], True)

    assert_agree(norms, (2, 3, 4), dtype=dtype)
    assert_agree(
        lambda lib, A: (A.inverse(), A.det(), *A.slogdet(), A.matrix_power(-3)), (2, 3, 3), dtype=dtype
    )
    assert_agree(lambda lib, A, tau: A.orgqr(tau), (2, 4, 3), (2, 2), dtype=dtype)


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)], ids=str)
def test_low_rank_estimates_find_the_leading_terms(shape):
    tt.manual_seed(0)
    left, right, noise, offset = operands([(shape[0], 3), (3, shape[1]), shape, shape[1:]], torch.float64)
    matrix = left @ right + 1e-3 * noise
    shifted = ours(matrix + offset)
    assert_same(tt.svd_lowrank(shifted, M=ours(offset))[1][:3], torch.linalg.svdvals(matrix)[:3])
    assert_same(tt.pca_lowrank(shifted)[1][:3], torch.linalg.svdvals(matrix - matrix.mean(0))[:3])


# With operands for each: a Matrix, a Vector, a Batch of matrices or Pivots.
WITH_OUT = """matmul:MM mm:MM bmm:BB mv:MV dot:VV vdot:VV outer:VV inner:MM kron:MM cross:VV addmm:MMM
addmv:VMV addr:MVV addbmm:MBB baddbmm:MBB tensordot:MM inverse:M cholesky:M cholesky_solve:MM
cholesky_inverse:M geqrf:M orgqr:MV ormqr:MVM qr:M svd:M slogdet:M triangular_solve:MM lu_solve:MMP
lu_unpack:MP nuclear_norm:M linalg.inv:M linalg.inv_ex:M linalg.det:M linalg.solve:MM linalg.solve_ex:MM
linalg.cholesky:M linalg.cholesky_ex:M linalg.eig:M linalg.eigvals:M linalg.eigh:M linalg.eigvalsh:M
linalg.svd:M linalg.svdvals:M linalg.qr:M linalg.lu:M linalg.pinv:M linalg.lu_factor:M linalg.lu_solve:MPM
linalg.ldl_factor:M linalg.ldl_solve:MPM linalg.lstsq:MM linalg.cond:M linalg.tensorsolve:MV
linalg.householder_product:MV"""


@pytest.mark.parametrize("case", WITH_OUT.split())
def test_a_wider_out_is_refused_where_pytorch_refuses_it(case):
    name, kinds = case.split(":")

    def accepts(library):
        eye = library.eye(3)
        given = {"M": eye, "V": eye[0], "B": eye[None], "P": library.tensor([1, 2, 3]).int()}
        call = functools.partial(operator.attrgetter(name)(library), *map(given.get, kinds))
        wider = {library.float32: library.float64, library.complex64: library.complex128}
        result = call()
        results = result if isinstance(result, tuple) else [result]
        out = tuple(each.new_empty(0, dtype=wider.get(each.dtype, each.dtype)) for each in results)
        with contextlib.suppress(RuntimeError):
            call(out=out if isinstance(result, tuple) else out[0])
            return True
        return False

    assert accepts(tt) == accepts(torch)


@pytest.mark.parametrize("dtype", [tt.float64, tt.complex128])
@pytest.mark.parametrize("rank", [0, 1, 2, 3])
def test_the_determinant_has_a_second_derivative_at_any_rank(rank, dtype):
    matrix = (tt.randn(2, 3, rank, dtype=dtype) @ tt.randn(rank, 3, dtype=dtype)).requires_grad_()
    assert tt.autograd.gradgradcheck(tt.det, matrix)
    if rank == 3:
        slope = lambda A: tt.autograd.grad(A.det().real.sum(), A, create_graph=True)[0]  # noqa: E731
        assert tt.autograd.gradgradcheck(slope, matrix)
