import pytest

import typedtensor as tt
from typedtensor import linalg
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.symbolic import symbol

F = tt.nn.functional


def shapes_of(function, operands):
    """Each possible result, written like the operands: one letter or digit for each size."""

    def call():
        sizes = (
            [int(each) if each.isdigit() else symbol(each) for each in word] for word in operands.split()
        )
        result = function(*(abstract_tensor(shape, tt.float32) for shape in sizes))
        results = result if isinstance(result, tuple) else [result]
        return " ".join("".join(map(str, each.shape)) for each in results)

    return set(evaluate(call))


@pytest.mark.parametrize(
    ("function", "operands", "results"),
    [
        (F.linear, "BTD HD H", "BTH"),
        (F.bilinear, "BI BJ KIJ K", "BK"),
        (tt.addmm, "N MK KN", "MN"),
        (tt.addbmm, "N BMK BKN", "MN"),
        (tt.addr, "N M N", "MN"),
        (tt.inner, "AD BCD", "ABC"),
        (tt.tensordot, "ABC BCD", "AD"),
        (lambda *each: tt.einsum("bhqd,bhkd->bhqk", each), "BHTD B1SD", "BHTS"),
        (lambda *each: tt.einsum("...ii,ij,jk", each), "BNN NM MK", "BK"),
        (lambda *each: linalg.multi_dot(each), "A AB BC CD", "D"),
        (linalg.vecdot, "BD D", "B"),
        (linalg.solve, "BNN NK", "BNK"),
        (linalg.solve, "BNN BN", "BN"),
        (linalg.inv, "BNN", "BNN"),
        (tt.logdet, "BNN", "B"),
        (linalg.cholesky_ex, "BNN", "BNN B"),
        (tt.cholesky_solve, "BNK NN", "BNK"),
        (linalg.eigh, "BNN", "BN BNN"),
        (linalg.svd, "BNN", "BNN BN BNN"),
        (linalg.lu, "BNN", "BNN BNN BNN"),
        (lambda A, B: linalg.lu_solve(*linalg.lu_factor(A), B), "NN BNK", "BNK"),
        (linalg.householder_product, "BMN BK", "BMN"),
        (linalg.pinv, "BMN", "BNM"),
        (lambda A, B: linalg.lstsq(A, B).solution, "MN MK", "NK"),
        (lambda A: linalg.matrix_norm(A, "nuc"), "BMN", "B"),
        (lambda A: linalg.norm(A, 1, (0, 2), True), "MBN", "1B1"),
        (linalg.cond, "BMN", "B"),
        (lambda A: A.matrix_power(-2).matrix_exp(), "BNN", "BNN"),
        (linalg.vander, "BN", "BNN"),
        (linalg.tensorinv, "ABBA", "BAAB"),
    ],
)
def test_result_shapes(function, operands, results):
    assert shapes_of(function, operands) == {results}


def test_the_shorter_side_may_be_either():
    assert shapes_of(linalg.qr, "MN") == {"MN NN", "MM MN"}


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (tt.matmul, "BTD HD", "matmul: [B, T, D] @ [H, D]: D does not match H"),
        (
            F.linear,
            "BTD DH",
            "linear: input [B, T, D], weight [D, H]: D does not match H at axis -1 of input",
        ),
        (tt.bmm, "BTD CDH", "bmm: input [B, T, D], mat2 [C, D, H]: B does not match C at the batch axis"),
        (
            lambda *each: tt.einsum("td,dh", *each),
            "TD HD",
            "einsum: [T, D], [H, D]: D does not match H for subscript d",
        ),
        (linalg.inv, "MN", "linalg.inv: [M, N]: M does not match N in input, which must be square"),
    ],
)
def test_errors_name_the_sizes(function, operands, message):
    with pytest.raises(tt.ShapeError) as caught:
        shapes_of(function, operands)
    assert str(caught.value) == message
