"""PyTorch's vendor libraries. None is used here, so their switches are hints that select nothing."""

from . import cpu, cuda, cudnn, mha, mps
from ._libraries import Library

__all__ = ["cpu", "cuda", "cudnn", "mha", "mkl", "mkldnn", "mps", "openmp", "opt_einsum"]

mkl, mkldnn, openmp, opt_einsum = Library(), Library(), Library(), Library()
