"""The pretended GPUs: which is current, what memory they hold, and what has crossed to the host."""

import contextlib
import ctypes
import itertools
import os
import threading
import time
import types
import weakref

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ...optional import require

real = require("cupy", "for the names that its test double may offer; install the dev extra")

GPUS = 2
TOTAL_BYTES = 1 << 34


class _Thread(threading.local):
    device = 0
    linalg = "ignore"
    uses_pool = True
    streams = types.MappingProxyType({})


class Machine:
    def __init__(self):
        self.thread = _Thread()
        self.used = [0] * GPUS
        # It is called for its effects alone, after the memory has been counted.
        self.allocator = lambda size: None
        self.reset()

    def reset(self):
        self.thread.device = 0
        self.limit = TOTAL_BYTES
        # The element count of each array copied to the host, and of each copied from it.
        self.downloads, self.uploads = [], []
        # Each formula that has run, and the arguments of each call of cuBLAS.
        self.formulas, self.products = [], []
        # Whether a formula's own source runs, which takes a C++ compiler a tenth of a second for each.
        self.compiles = bool(os.environ.get("TYPEDTENSOR_THOROUGH"))


machine = Machine()


def bytes_at(address, length):
    return np.frombuffer((ctypes.c_char * length).from_address(address), np.uint8)


class Memory:
    """One allocation on the current GPU, which holds the elements of `array`."""

    size = device_id = 0

    def __init__(self, array, device_id=None):
        self.owner, (self.ptr, self.end) = array, byte_bounds(array)
        if device_id is not None:
            self.device_id = device_id
            return
        self.device_id = machine.thread.device
        if not machine.thread.uses_pool:
            return
        used = machine.used[self.device_id]
        if used + array.nbytes > machine.limit:
            raise real.cuda.memory.OutOfMemoryError(array.nbytes, used, machine.limit)
        self.size = array.nbytes
        machine.used[self.device_id] += self.size
        machine.allocator(self.size)

    def __del__(self, used=machine.used):
        used[self.device_id] -= self.size

    def holds(self, array):
        return array.base is not None and self.ptr <= array.ctypes.data < self.end + (not array.size)


class MemoryPointer:
    def __init__(self, mem, ptr):
        self.mem, self.ptr, self.device_id = mem, ptr, mem.device_id

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr + offset)


class Device:
    compute_capability = "90"

    def __init__(self, device=None):
        self.id = machine.thread.device if device is None else device
        self._outer = []

    def use(self):
        if not 0 <= self.id < GPUS:
            raise real.cuda.runtime.CUDARuntimeError(101)
        machine.thread.device = self.id
        return self

    def __enter__(self):
        self._outer.append(machine.thread.device)
        return self.use()

    def __exit__(self, *exception):
        machine.thread.device = self._outer.pop()

    def synchronize(self):
        pass

    @property
    def mem_info(self):
        return TOTAL_BYTES - machine.used[self.id], TOTAL_BYTES


class MemoryPool:
    def used_bytes(self):
        return machine.used[machine.thread.device]

    total_bytes = used_bytes

    def free_all_blocks(self):
        pass


@contextlib.contextmanager
def using_allocator(allocator):
    assert allocator is None
    machine.thread.uses_pool = False
    try:
        yield
    finally:
        machine.thread.uses_pool = True


_pinned = weakref.WeakValueDictionary()


class PinnedMemoryPointer(bytearray):
    def __init__(self, size):
        super().__init__(size)
        _pinned[np.frombuffer(self, np.uint8).ctypes.data] = self

    @staticmethod
    def holds(address):
        return any(0 <= address - start < len(each) for start, each in _pinned.items())


class Event:
    done = True

    def __init__(self, block=False, disable_timing=False):
        self.device = machine.thread.device

    def record(self, stream=None):
        assert self.device == machine.thread.device, "an event belongs to one GPU"
        self.time = time.perf_counter()

    def synchronize(self):
        pass


class Stream:
    """Work is done as it is asked for, so a stream is only a name."""

    done = True
    _numbers = itertools.count(1)

    def __init__(self, non_blocking=False, priority=None):
        self.ptr, self.device_id = next(self._numbers), machine.thread.device

    def use(self):
        assert self.device_id in (-1, machine.thread.device), "a stream belongs to one GPU"
        machine.thread.streams = machine.thread.streams | {machine.thread.device: self}

    def record(self, event):
        assert self.device_id in (-1, machine.thread.device), "a stream belongs to one GPU"
        event.record(self)
        return event

    def wait_event(self, event):
        assert hasattr(event, "time"), "the event has not been recorded"

    def synchronize(self):
        pass


Stream.null = Stream()
Stream.null.ptr, Stream.null.device_id = 0, -1


def get_current_stream(device_id=None):
    return machine.thread.streams.get(machine.thread.device if device_id is None else device_id, Stream.null)
