"""A tensor as an object: its metadata, memory, conversions and Python protocols."""
