"""A strict stand-in for CuPy, with NumPy underneath.

Names, keywords and ufunc loops are read from the installed CuPy, which imports without a GPU. Wherever
CuPy leaves a result undefined, the double gives one that differs from NumPy's.
"""

import contextlib
import sys
from unittest import mock

from typedtensor._backends.cuda.kernels import running

from . import formulas
from .machine import GPUS, machine
from .modules import MODULES

__all__ = ["GPUS", "installed", "replacing"]


@contextlib.contextmanager
def replacing(modules):
    """Puts other modules, or None for a missing one, in the place of CuPy's."""
    from typedtensor._backends.cuda import driver

    real = {name: sys.modules[name] for name in modules}
    sys.modules.update(modules)
    driver._probe.cache_clear()
    try:
        yield
    finally:
        sys.modules.update(real)
        driver._probe.cache_clear()


@contextlib.contextmanager
def installed():
    """Inside this, `import cupy` gives the double, on a machine with two GPUs."""
    machine.reset()
    missing = [name for name in MODULES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(missing))
    try:
        with replacing(MODULES), mock.patch.object(running, "run_formula", formulas.run_formula):
            yield machine
    finally:
        for name in missing:
            del sys.modules[name]
