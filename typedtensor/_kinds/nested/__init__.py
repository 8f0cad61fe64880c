"""Nested tensors: batches whose items differ in size."""
