"""Window functions."""

from .._public import exports as _exports

globals().update(_exports("signal.windows"))
