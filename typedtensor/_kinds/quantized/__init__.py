"""Quantized tensors, and the operators that imitate them in floating point."""
