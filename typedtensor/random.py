"""Seeds and states of the default random streams."""

from ._public import exports as _exports

globals().update(_exports("random"))
