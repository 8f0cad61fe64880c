"""Times typedtensor beside its rivals: `python -m benchmarks [ROW ...]`."""
