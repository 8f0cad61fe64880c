"""Reductions that leave out the elements where a mask is false."""

from ._public import exports as _exports

globals().update(_exports("masked"))
