"""Operators over one, two or three spatial axes: convolution, pooling and resampling."""
