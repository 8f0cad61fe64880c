"""Pointwise operators whose samples are not in the order of the public call."""

from . import called_as


@called_as("where")
def where(library, input, condition, other):
    return library.where(condition, input, other)


@called_as("polygamma", "special.polygamma")
def polygamma(library, input, n):
    return library.polygamma(n, input)


@called_as("__rdiv__")
def reflected_division(library, input, other):
    return library.Tensor.__rdiv__(input, other)
