"""Pickles for workers. They take lambdas, and classes that a function or a notebook defines."""

from __future__ import annotations

import copy
import io
import pickle
from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import cached_property
from multiprocessing.reduction import ForkingPickler
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from ...._core.dispatch.kinds import Special
from ...._core.tensor.base import Tensor
from ...._rules.errors import AutogradError


def all_classes() -> list[type]:
    found: dict[int, type] = {}
    unvisited: list[type] = [object]
    while unvisited:
        cls = unvisited.pop()
        if id(cls) not in found:
            found[id(cls)] = cls
            unvisited += type.__subclasses__(cls)
    return list(found.values())


def _common_class(position: int) -> type:
    """A name for pickles to hold, which `_Unpickler` answers from its own list."""
    raise NotImplementedError


class Codec:
    """Pickles between two processes that hold the same list of classes, and so send only a class's place."""

    def __init__(self, classes: Sequence[type]) -> None:
        self.classes = classes

    @cached_property
    def positions(self) -> dict[int, int]:
        return {id(cls): position for position, cls in enumerate(self.classes)}

    def encode(self, value: object) -> list[memoryview]:
        """The pickle, and after it the memory of each array in `value`."""
        stream, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        pickler = _Pickler(stream, protocol=5, buffer_callback=buffers.append)
        pickler.codec = self
        pickler.dump(value)
        return [stream.getbuffer(), *(buffer.raw() for buffer in buffers)]

    def decode(self, frames: Sequence[Any]) -> Any:
        unpickler = _Unpickler(io.BytesIO(frames[0]), buffers=frames[1:])
        unpickler.codec = self
        return unpickler.load()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    codec: Codec

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and id(value) in self.codec.positions:
            return _common_class, (self.codec.positions[id(value)],)
        if isinstance(value, Tensor):
            if not value.is_leaf:
                raise AutogradError("a tensor's history cannot leave a worker process; detach() it")
            if not isinstance(value, Special) and value.is_cpu and value.is_shared():
                # Its pickle would hold all the shared memory that it is a part of.
                private = copy.copy(value)
                private.data = value.detach().clone()
                return private.__reduce_ex__(5)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    codec: Codec

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.codec.classes.__getitem__ if found is _common_class else found


class _ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        # Queues, pipes and shared memory have reducers that only `multiprocessing` knows.
        self.dispatch_table = ChainMap(
            ForkingPickler(stream).dispatch_table, cloudpickle.Pickler.dispatch_table
        )
        super().__init__(stream)
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            self.classes.append(value)
        return reduced


class Parcel:
    """Pickles a value while a process is being spawned, which is the only time that a lock can be.

    The bytes stay here, to be sent later: `Process.start` hangs on large ones if the child has died.
    """

    def __init__(self, value: object) -> None:
        self._value = value
        self.contents = b""
        self.classes: list[type] = []

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        stream = io.BytesIO()
        try:
            pickler = _ByValue(stream)
            pickler.dump(self._value)
            self.classes = list(pickler.classes)
            pickler.dump(self.classes)
            self.contents = stream.getvalue()
        except (TypeError, pickle.PicklingError):
            # A script's class takes along the globals that it uses, unless the child imports it.
            self.contents = bytes(ForkingPickler.dumps(self._value)) + pickle.dumps([])
        return _nothing, ()


def _nothing() -> None:
    return None


def opened(contents: bytes) -> tuple[Any, Codec]:
    """The value in a parcel, and the codec for the classes that came with it."""
    unpickler = pickle.Unpickler(io.BytesIO(contents))
    return unpickler.load(), Codec(unpickler.load())
