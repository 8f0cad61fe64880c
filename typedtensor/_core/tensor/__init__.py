"""The tensor object: its spec, its classes, its memory and its place in a graph."""
