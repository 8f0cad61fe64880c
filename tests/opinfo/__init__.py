"""Runs the library on the samples of PyTorch's operator database, and compares the two."""
