"""Causal masks that attention applies without building them."""

from ..._public import exports as _exports

globals().update(_exports("nn.attention.bias"))
