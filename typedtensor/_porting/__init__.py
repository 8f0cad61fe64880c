"""For programs written for PyTorch: its module paths, its half-private names, and what we leave out."""
