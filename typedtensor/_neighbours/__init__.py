"""Adapters for other libraries, each loaded only once its library is."""

from .importing import import_after

import_after("einops._backends", f"{__name__}.einops")
import_after("einx._src.frontend.impl.torch", f"{__name__}.einx")
