"""A weight whose columns, or rows if there are fewer of them, stay orthonormal."""

from __future__ import annotations

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, UnsupportedError
from ..._rules.shapes import match_shapes, require_min_rank
from .. import functional as F
from ..modules._layer import require_choice
from ..modules.module import Module


def _diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1)


def _identity_like(matrix: Tensor) -> Tensor:
    return tt.eye(*matrix.shape[-2:], dtype=matrix.dtype, device=matrix.device)


class Orthogonal(Module):
    """Maps the lower triangle of a free matrix to an orthogonal one. With a `base`, that then rotates it."""

    base: Tensor

    def __init__(self, weight: Tensor, orthogonal_map: str | None, use_trivialization: bool) -> None:
        super().__init__()
        require_min_rank(weight.shape, 2, "an orthogonal weight")
        rows, columns = weight.shape[-2:]
        usual = "matrix_exp" if rows == columns or weight.is_complex() else "householder"
        self.orthogonal_map = require_choice(
            orthogonal_map or usual, "orthogonal_map", "matrix_exp", "cayley", "householder"
        )
        if weight.is_complex() and self.orthogonal_map == "householder":
            raise ArgumentError("the householder map takes no complex weight")
        self.shape, self._is_wide = weight.shape, rows < columns
        if use_trivialization:
            self.register_buffer("base", None)

    def _tall(self, matrix: Tensor) -> Tensor:
        """A wide matrix is handled as its transpose, and this undoes itself."""
        return matrix.mT if self._is_wide else matrix

    def forward(self, X: Tensor) -> Tensor:
        free = self._tall(X)
        rows, columns = free.shape[-2:]
        if self.orthogonal_map == "householder":
            mirrors = free.tril(-1)
            result = tt.linalg.householder_product(mirrors, 2 / (mirrors.square().sum(-2) + 1))
            # The diagonal holds the sign of each column, and is not trained.
            result = result * _diagonal(free).detach().trunc().unsqueeze(-2)
        else:
            lower = F.pad(free.tril(), (0, rows - columns))
            skew = lower - lower.mH
            if self.orthogonal_map == "cayley":
                square = tt.linalg.solve(_identity_like(skew) - skew / 2, _identity_like(skew) + skew / 2)
            else:
                square = skew.matrix_exp()
            result = square[..., :columns]
        return self._tall(self.base @ result if "base" in self._buffers else result)

    def right_inverse(self, Q: Tensor) -> Tensor:
        match_shapes(Q.shape, self.shape, "the orthogonal weight")
        wanted = self._tall(Q.detach())
        if "base" in self._buffers:
            *batch, rows, columns = wanted.shape
            completed = tt.cat([wanted, wanted.new_empty(*batch, rows, rows - columns).normal_()], -1)
            basis, triangle = tt.linalg.qr(completed)
            self.base = basis * tt.where(_diagonal(triangle).real < 0, -1, 1).unsqueeze(-2)
            # Each map takes this to the identity.
            return -_identity_like(Q).expand_as(Q)
        if self.orthogonal_map != "householder":
            raise UnsupportedError(f"the {self.orthogonal_map} map has no inverse without use_trivialization")
        mirrors, scales = wanted.geqrf()
        # Where LAPACK skips a reflection, `forward` makes one.
        _diagonal(mirrors).sign_().mul_(tt.where(scales == 0, -1, 1))
        return self._tall(mirrors)
