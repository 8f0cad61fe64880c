"""Calls the library on tensors without data. No operator is named here unless it deals in values."""
