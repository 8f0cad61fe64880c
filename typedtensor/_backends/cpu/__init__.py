"""The CPU: NumPy for small operands, and compiled kernels on a pool of threads for large ones."""

from .backend import NumPyBackend, quiet

__all__ = ["NumPyBackend", "quiet"]
