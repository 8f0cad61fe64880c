"""Operators that read and write chosen elements."""
