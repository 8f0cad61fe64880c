"""Finds out what the stubs alone can say of each operator's result, by running the operator."""
