"""Layers and their building blocks."""

from . import attention, functional

__all__ = ["attention", "functional"]
