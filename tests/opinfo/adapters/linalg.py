"""Products and linear algebra. Vectors that are defined up to a phase are compared without it."""

from ...oracle import torch
from . import called_as, compared_as


@called_as("einsum")
def einsum(library, operands, equation):
    return library.einsum(equation, operands)


@called_as("linalg.pinv.singular")
def pinv_of_product(library, left, right):
    return library.linalg.pinv(left @ right.mT)


def low_rank(name):
    def call(library, left, right, **options):
        # Without `M` the samples have no more than `q` terms, so the random start does not matter.
        with torch.random.fork_rng(devices=[], enabled=options.get("M") is None):
            return getattr(library, name)(left @ right.mT, **options)

    return call


called_as("svd_lowrank")(low_rank("svd_lowrank"))
called_as("pca_lowrank")(low_rank("pca_lowrank"))


def projectors(left, right):
    """`left[:, k] * right[:, k].conj()` as a matrix for each `k`, from which a shared phase cancels."""
    return left.unsqueeze(-2) * right.conj().unsqueeze(-3)


def singular_triples(U, S, V):
    count = S.shape[-1]
    rest = [each[..., count:].detach() for each in (U, V)]
    U, V = U[..., :count], V[..., :count]
    return S, projectors(U, V), projectors(U, U), projectors(V, V), *(each @ each.mH for each in rest)


@compared_as("svd")
def transposed_svd(library, result, arguments):
    return singular_triples(*result)


@compared_as("linalg.svd")
def svd(library, result, arguments):
    U, S, Vh = result
    return singular_triples(U, S, Vh.mH)


@compared_as("svd_lowrank", "pca_lowrank")
def low_rank_svd(library, result, arguments):
    U, S, V = result
    return S, (U * S.unsqueeze(-2)) @ V.mH


@compared_as("linalg.eigh")
def eigh(library, result, arguments):
    values, vectors = result
    return values, projectors(vectors, vectors)


def eigenvalue_order(values):
    # The slope tells the members of a conjugate pair apart.
    return (values.real + 0.37 * values.imag).detach().argsort(dim=-1)


@compared_as("linalg.eigvals")
def eigvals(library, values, arguments):
    return values.gather(-1, eigenvalue_order(values))


@compared_as("linalg.eig")
def eig(library, result, arguments):
    values, vectors = result
    order = eigenvalue_order(values)
    vectors = vectors.gather(-1, order.unsqueeze(-2).expand(vectors.shape))
    return values.gather(-1, order), projectors(vectors, vectors)
