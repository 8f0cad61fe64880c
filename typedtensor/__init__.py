"""PyTorch's API on NumPy and CuPy, with dtype and shape as types."""

from ._collector import collecting_rarely as _collecting_rarely
from ._ipython import load_ipython_extension, unload_ipython_extension  # noqa: F401

with _collecting_rarely(is_lasting=True):
    from ._porting import importing as _importing
    from ._porting import versions as _versions
    from ._public import exports as _exports

globals().update(_exports(""))

__version__ = _versions.Version(_versions.RELEASE)

# This also makes a submodule, such as `nn`, load when it is first used.
_importing.install()
