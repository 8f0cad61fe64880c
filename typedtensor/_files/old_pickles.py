"""Pickles name the module of each class in them. Those written by release 0.1.0 name these."""

import importlib
import sys

from .._core import tensor
from .._core.tensor.base import Tensor

_MOVED = {
    "_core.formats": "_core.tensor.formats",
    "_core.spec": "_core.tensor.spec",
    "_ops.quantized": "_kinds.quantized",
    "_ops.quantized.schemes": "_kinds.quantized.schemes",
    "_ops.random.sobol": "_api.sobol",
    "_ops.special_tensors": "_kinds.special_tensors",
    "_ops.tensor.dtype_info": "_api.dtype_info",
}

for _then, _now in _MOVED.items():
    sys.modules[f"typedtensor.{_then}"] = importlib.import_module(f"typedtensor.{_now}")
vars(tensor)["Tensor"] = Tensor
