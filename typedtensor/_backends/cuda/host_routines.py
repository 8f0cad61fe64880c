"""Every operator that copies a GPU tensor to the host in order to compute its result, and why."""

from typing import Final

# The operators are separated by spaces.
HOST_ROUTINES: Final = {
    "CuPy has no batched LU factorisation that gives a status, and pivots are unrolled one by one": (
        "linalg.lu linalg.lu_factor linalg.lu_factor_ex linalg.lu_solve lu lu_solve lu_unpack gesv"
    ),
    "CuPy has no LDL or pivoted Cholesky factorisation": (
        "linalg.ldl_factor linalg.ldl_factor_ex linalg.ldl_solve pstrf"
    ),
    "CuPy has no batched matrix exponential": "matrix_exp",
    "CuPy has no Airy function or orthogonal polynomials": (
        "special.airy_ai "
        "special.chebyshev_polynomial_t special.chebyshev_polynomial_u "
        "special.chebyshev_polynomial_v special.chebyshev_polynomial_w "
        "special.shifted_chebyshev_polynomial_t special.shifted_chebyshev_polynomial_u "
        "special.shifted_chebyshev_polynomial_v special.shifted_chebyshev_polynomial_w "
        "special.hermite_polynomial_h special.hermite_polynomial_he "
        "special.laguerre_polynomial_l special.legendre_polynomial_p"
    ),
    "CuPy has no reduction by exclusive or": "hash_tensor",
    "The positions, if they are a tensor, give the shapes of the results": "tensor_split",
}

# These stay on the device, except for the input that is named.
RARE_HOST_ROUTINES: Final = {
    "A matrix is singular or not positive-definite, and CuPy does not give the status": (
        "linalg.cholesky linalg.cholesky_ex linalg.inv linalg.inv_ex linalg.solve linalg.solve_ex"
    ),
    "A count is 2**31 or more, which CuPy's kernel cannot hold": "binomial",
}
