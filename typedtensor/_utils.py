"""The helpers of this name in PyTorch that training code often imports."""

from ._public import exports as _exports

globals().update(_exports("_utils"))
