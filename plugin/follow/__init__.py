"""Follows a program's source on tensors without data. It never runs the program, and imports no mypy."""

from .entry import follow
from .guide import Guide
from .report import ARGUMENT, VARIABLE, CallSite, Finding, Loss, Report, Span

__all__ = ["ARGUMENT", "VARIABLE", "CallSite", "Finding", "Guide", "Loss", "Report", "Span", "follow"]
