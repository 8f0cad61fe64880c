"""What `verify` needs to know of PyTorch."""

from __future__ import annotations

import contextlib
import sys
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._verify.framework import Framework

# What may take tensors of the CPU together with those of a GPU. A GPU's tensor may be indexed with the CPU's.
_INDEXING = frozenset(("__getitem__", "__setitem__", "index_put", "index_put_"))
_CROSSING = frozenset(
    """to type_as copy_ new_tensor view_as reshape_as expand_as is_same_size __set__ tensor_split ctc_loss
    lstm gru rnn_tanh rnn_relu _pack_padded_sequence _pad_packed_sequence""".split()  # noqa: SIM905
)


class _OneDevice(TorchFunctionMode):
    """Many of PyTorch's operators do not look at devices on `meta`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given = [
            item
            for each in (*args, *kwargs.values())
            for item in (each if type(each) in (list, tuple) else [each])
        ]
        devices = {
            each.device.type
            for each in given
            if isinstance(each, torch.Tensor) and (each.ndim or each.is_meta)
        }
        name = getattr(func, "__name__", "")
        if len(devices) > 1 and name not in _CROSSING and not (name in _INDEXING and args[0].is_meta):
            raise RuntimeError(
                f"{name} needs its tensors on one device, not on {' and '.join(sorted(devices))}"
            )
        return func(*args, **kwargs)


class PyTorch(Framework):
    package = "torch"
    other_verify = "typedtensor.verify"

    def generators(self) -> list[Any]:
        return [torch.default_generator, *torch.cuda.default_generators]

    def is_cast(self, node: Any) -> bool:
        return bool(node.name().startswith("ToCopy"))

    def plainly(self) -> AbstractContextManager[Any]:
        is_loaded = "torch._dynamo" in sys.modules
        return torch.compiler.set_stance("force_eager") if is_loaded else contextlib.nullcontext()

    def minding_devices(self) -> AbstractContextManager[Any]:
        return _OneDevice()


FRAMEWORK = PyTorch
