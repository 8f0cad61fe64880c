"""The operators behind the layers."""

from .._public import exports as _exports

globals().update(_exports("nn.functional"))
