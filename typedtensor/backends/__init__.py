"""PyTorch's vendor libraries. None is used here, so their switches are hints that select nothing."""

from . import cuda, cudnn, mps
from ._libraries import Library

__all__ = ["cuda", "cudnn", "mkl", "mkldnn", "mps", "openmp", "opt_einsum"]

mkl, mkldnn, openmp, opt_einsum = Library(), Library(), Library(), Library()
