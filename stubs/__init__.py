"""Generates the stubs and the operator reference from the declarations."""
