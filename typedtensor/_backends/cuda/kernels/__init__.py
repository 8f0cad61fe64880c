"""Formulas as CUDA kernels: their source, how threads share the work, and their compilation."""
