"""Probability distributions."""

from ._public import exports as _exports

globals().update(_exports("distributions"))
