"""Low-discrepancy sequences."""

from ._public import exports as _exports

globals().update(_exports("quasirandom"))
