"""The tensor classes, size annotations and run-time checks, for PyTorch's own tensors."""

import importlib.util as _util

if _util.find_spec("torch") is None:
    raise ModuleNotFoundError("typedtensor.torch needs PyTorch; pip install torch", name="torch")

from .._checks.api import check, checked
from .._rules.errors import VerificationError
from .._rules.size_types import Add, Dim, Div, Mul, Sub
from ._classes import CLASSES as _CLASSES
from ._classes import TensorOf
from ._verify import verify

globals().update(_CLASSES)

__all__ = ["Add", "Dim", "Div", "Mul", "Sub", "TensorOf", "VerificationError", "check", "checked", "verify"]
__all__ += _CLASSES
