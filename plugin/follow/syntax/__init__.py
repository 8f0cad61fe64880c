"""The interpreter: one function for each kind of node in Python's syntax tree."""
