"""The pretended GPUs: which is current, what memory they hold, and what has crossed to the host."""

import ctypes
import threading

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ...optional import require

real = require("cupy", "for the names that its test double may offer; install the dev extra")

GPUS = 2
TOTAL_BYTES = 1 << 34


class _Thread(threading.local):
    device = 0
    linalg = "ignore"


class Machine:
    def __init__(self):
        self.thread = _Thread()
        self.used = [0] * GPUS
        self.reset()

    def reset(self):
        self.thread.device = 0
        self.limit = TOTAL_BYTES
        # The element count of each array copied to the host, and of each copied from it.
        self.downloads, self.uploads = [], []
        self.launches = []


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
        used = machine.used[self.device_id]
        if used + array.nbytes > machine.limit:
            raise real.cuda.memory.OutOfMemoryError(array.nbytes, used, machine.limit)
        self.size = array.nbytes
        machine.used[self.device_id] += self.size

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


class PinnedMemoryPointer(bytearray):
    pass
