"""PyTorch's API on NumPy and CuPy, with dtype and shape as types."""

import importlib as _importlib
import importlib.util as _util

from ._public import exports as _exports

globals().update(_exports(""))

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Loads a submodule, such as `nn`, when it is first used."""
    if name.isidentifier() and _util.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
