"""Products and linear algebra. Vectors that are defined up to a phase are compared without it."""

from . import called_as


@called_as("einsum")
def einsum(library, operands, equation):
    return library.einsum(equation, operands)
