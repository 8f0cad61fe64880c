"""Sparse, quantized, nested and named tensors, and what they share. It is loaded with the package."""
