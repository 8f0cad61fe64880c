"""Operators that rearrange, split and join tensors."""
