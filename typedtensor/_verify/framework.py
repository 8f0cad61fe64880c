"""What `verify` needs of a library, beyond the names that ours and PyTorch share."""

from __future__ import annotations

import contextlib
import importlib
import pickle
import random
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import numpy as np

from .._ops.random.generator import defaults

# How far into a result's own objects to look for tensors.
_DEPTH = 6


class Framework:
    """This class is for our own library."""

    package = "typedtensor"
    other_verify = "typedtensor.torch.verify"

    def __init__(self) -> None:
        self.api: Any = importlib.import_module(self.package)
        self.Tensor, self.nn = self.api.Tensor, self.api.nn

    def generators(self) -> list[Any]:
        """The default generator of each device that is in use."""
        return [defaults.cpu, *defaults.gpus.values()]

    def plainly(self) -> AbstractContextManager[Any]:
        """Runs a model as the Python that it is written in."""
        return contextlib.nullcontext()

    def minding_devices(self) -> AbstractContextManager[Any]:
        """Refuses to mix `meta` with other devices wherever a GPU would."""
        return contextlib.nullcontext()

    def is_cast(self, node: Any) -> bool:
        """Whether an autograd node is that of a change of dtype."""
        return node.name().startswith("CopyInOrder") and node.inputs[0].spec.dtype is not node.spec.dtype

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        for generator in self.generators():
            generator.manual_seed(seed)

    def has_drawn(self, seed: int) -> bool:
        """Whether any random number has been drawn since this seed was set."""

        def states() -> list[Any]:
            own = [each.get_state().tolist() for each in self.generators()]
            return [random.getstate(), pickle.dumps(np.random.get_state()), own]

        now = states()
        self.seed(seed)
        return now != states()

    @contextlib.contextmanager
    def keeping_random_state(self) -> Iterator[None]:
        python, numpy = random.getstate(), np.random.get_state()
        states = [(each, each.get_state()) for each in self.generators()]
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
            for generator, state in states:
                generator.set_state(state)

    def tensors_in(self, value: Any, path: str = "", depth: int = _DEPTH) -> dict[str, Any]:
        """The tensors in a result, by the way to each. It may be any container, or a distribution."""
        if isinstance(value, self.Tensor):
            return {} if value.is_nested else {path: value}
        parts: list[tuple[str, Any]] = []
        if isinstance(value, Mapping):
            parts = [(f"[{key!r}]", item) for key, item in value.items()]
        elif isinstance(value, (tuple, list)):
            parts = [(f"[{index}]", item) for index, item in enumerate(value)]
        elif not isinstance(value, (type, ModuleType, self.nn.Module)):
            names = [*getattr(value, "__dict__", ()), *getattr(value, "__dataclass_fields__", ())]
            parts = [(f".{name}", getattr(value, name, None)) for name in names]
        found = (self.tensors_in(item, path + step, depth - 1) for step, item in parts if depth)
        return {way: tensor for tensors in found for way, tensor in tensors.items()}

    def epsilon(self, tensor: Any) -> float:
        """The gap between 1 and the next number, which is 0 for integers."""
        return float(self.api.finfo(tensor.dtype).eps) if is_inexact(tensor) else 0.0

    def values_of(self, tensor: Any) -> np.ndarray[Any, Any]:
        """A copy, in a dtype that NumPy has."""
        api, tensor = self.api, tensor.detach()
        tensor = tensor.dequantize() if tensor.is_quantized else tensor
        tensor = tensor if tensor.layout == api.strided else tensor.to_dense()
        if is_inexact(tensor) and tensor.dtype not in (api.float64, api.complex128):
            tensor = tensor.to(api.complex64 if tensor.is_complex() else api.float32)
        return np.array(tensor.cpu().resolve_conj().numpy())


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def name_of(dtype: object) -> str:
    return str(dtype).rpartition(".")[2]


def history(*nodes: Any) -> Iterator[Any]:
    """The nodes of the autograd graph behind these."""
    known: dict[int, Any] = {}
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if node is not None and id(node) not in known:
            known[id(node)] = node
            waiting += [source for source, _ in node.next_functions]
            yield node


def leaves_behind(*nodes: Any) -> list[Any]:
    """None stands for a leaf that no longer exists."""
    return [node.variable for node in history(*nodes) if hasattr(node, "variable")]


FRAMEWORK = Framework
