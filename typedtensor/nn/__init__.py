"""Layers and their building blocks."""

from . import functional

__all__ = ["functional"]
