"""GPUs, through CuPy."""

from .._public import exports as _exports

globals().update(_exports("cuda"))
