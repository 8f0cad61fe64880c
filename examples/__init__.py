"""Each example is a script that stands alone. The tests and benchmarks also import them."""
