"""Loads every declaration, and publishes the names that come from below the operators."""

import importlib
import pkgutil

from . import _api, _kinds, _ops
from ._backends.devices import Device
from ._checks import api as _checks_api  # noqa: F401
from ._core.dispatch.declare import exports, publish
from ._core.tensor.formats import MemoryFormat, TensorLayout
from ._core.tensor.hierarchy import CLASSES
from ._core.tensor.spec import Size
from ._files import api as _files_api  # noqa: F401
from ._rules import dtypes, errors, size_types
from ._verify import api as _verify_api  # noqa: F401

__all__ = ["exports"]

for _name, _value in {
    **CLASSES,
    **dtypes.NAMED,
    **MemoryFormat.__members__,
    **TensorLayout.__members__,
    **{name: value for name, value in vars(errors).items() if name.endswith("Error")},
    **{name: getattr(size_types, name) for name in ("Add", "Sub", "Mul", "Div", "Dim")},
    "DTypeEnum": dtypes.DTypeEnum,
    "Size": Size,
    "device": Device,
    "dtype": dtypes.DType,
    "layout": TensorLayout,
    "memory_format": MemoryFormat,
}.items():
    publish(_name, _value)

for _layer in (_ops, _kinds, _api):
    for _module in pkgutil.walk_packages(_layer.__path__, f"{_layer.__name__}."):
        importlib.import_module(_module.name)

importlib.import_module(f"{__package__}._files.old_pickles")
importlib.import_module(f"{__package__}._neighbours")
