"""Masks for attention."""

from . import bias

__all__ = ["bias"]
