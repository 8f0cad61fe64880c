"""The einx backend: the one that einx has for PyTorch, with its generated code calling this library."""

from __future__ import annotations

import importlib
from typing import Any

from .._core.tensor.base import Tensor

# einx has no public way to add a backend. If its parts change, it reports this one as unusable.
_parts: Any = importlib.import_module("einx._src.frontend.impl.torch")


def _backend() -> Any:
    tracer, adapter = _parts.tracer, _parts.adapter
    module = tracer.signature.python.import_("typedtensor")
    library, devices = tracer.signature.torch(module), adapter.TorchDeviceStack()
    arrays = adapter.classical_from_torch.ops(library, get_device=devices.get_device)
    lifted, kinds = adapter.decomposednamedtensor_from_classical, adapter.ops
    operations = {
        "get_at": lifted.get_at_ravelled(arrays),
        "dot": lifted.dot(arrays),
        **{name: lifted.reduce(getattr(arrays, name)) for name in kinds.reduce},
        **{name: lifted.preserve_shape(getattr(arrays, name)) for name in kinds.preserve_shape},
    }
    for lift, names in (
        (lifted.elementwise, kinds.elementwise),
        (lifted.argfind, kinds.argfind),
        (lifted.update_at_ravelled, kinds.update_at),
    ):
        operations |= {name: lift(getattr(arrays, name), arrays) for name in names}
    named = devices.namedtensor.ops(adapter.namedtensor_from_decomposednamedtensor.ops(operations, arrays))
    return _parts.Backend(
        ops=adapter.einx_from_namedtensor.ops(
            adapter.namedtensor_calltensorfactory.ops(named, expected_type=library.Tensor)
        ),
        name="typedtensor",
        priority=0,
        optimizations=[tracer.optimizer.InlineGraph(), tracer.optimizer.SkipCast()],
        compiler=tracer.compiler.python,
        is_supported_tensor=lambda value: isinstance(value, Tensor),
        get_shape=lambda tensor: tuple(tensor.shape),
    )


_parts.registry.register_on_import("typedtensor", "typedtensor", _backend)
