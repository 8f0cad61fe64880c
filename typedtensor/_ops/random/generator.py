"""The sources of random numbers. A GPU's keeps its place on the host, and seeds the draws on the device."""

from __future__ import annotations

import math
import os
import struct
from typing import SupportsInt

import numpy as np

from ..._backends.devices import CPU, Device, DeviceLike, available
from ..._core.dispatch.declare import public, publish
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import uint8
from ..._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, RangeError
from ..tensor.exchange import adopt
from ..tensor.values import host_array

# The seed, the two 128-bit words of a PCG64 stream, and the half of a draw that it may have left over.
_STATE = struct.Struct("<Q16s16s?I")


@public()
class Generator:
    """A stream of random numbers for one device. A new one has the seed 0.

    Draws from it leave the default stream alone.

    >>> first, second = tt.Generator().manual_seed(7), tt.Generator().manual_seed(7)
    >>> tt.equal(tt.rand(3, generator=first), tt.rand(3, generator=second))
    True
    """

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self._device = available(Device(device))
        self.manual_seed(0)

    @property
    def device(self) -> Device:
        """The device whose tensors this draws."""
        return self._device

    def manual_seed(self, seed: SupportsInt) -> Generator:
        """Restarts the stream from a 64-bit seed."""
        if not isinstance(seed, SupportsInt):
            raise ArgumentTypeError(f"seed must be an int, not {type(seed).__name__}")
        if (isinstance(seed, float) and not math.isfinite(seed)) or not -(1 << 63) <= int(seed) < 1 << 64:
            raise RangeError("seed does not fit in 64 bits")
        self._seed = int(seed) % (1 << 64)
        self._streams: list[np.random.Generator] = []
        return self

    @property
    def _rng(self) -> np.random.Generator:
        """Made on first use, since `numpy.random` is slow to import. Threads that race all get the first."""
        streams = self._streams
        if not streams:
            streams.append(np.random.Generator(np.random.PCG64(self._seed)))
        return streams[0]

    def seed(self) -> int:
        """Restarts the stream from a seed that the operating system draws, and returns that seed."""
        return self.manual_seed(int.from_bytes(os.urandom(8)))._seed

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._seed

    def get_state(self) -> Tensor:
        """The place in the stream, as a uint8 tensor."""
        state = self._rng.bit_generator.state
        words = (state["state"][name].to_bytes(16) for name in ("state", "inc"))
        packed = _STATE.pack(self._seed, *words, state["has_uint32"], state["uinteger"])
        return adopt(np.frombuffer(bytearray(packed), np.uint8))

    def set_state(self, new_state: Tensor) -> Generator:
        """Returns to a place that `get_state` gave."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not uint8:
            raise ArgumentTypeError("a generator's state is a uint8 tensor")
        if new_state.shape != (_STATE.size,):
            raise ArgumentError(
                f"a generator's state has the shape [{_STATE.size}], not {list(new_state.shape)}"
            )
        seed, position, increment, has_spare, spare = _STATE.unpack(host_array(new_state).tobytes())
        # An even increment can give a constant stream, on which rejection sampling never ends.
        if not increment[-1] & 1:
            raise ArgumentError("this is not a state that get_state gave")
        self._rng.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": {"state": int.from_bytes(position), "inc": int.from_bytes(increment)},
            "has_uint32": int(has_spare),
            "uinteger": spare,
        }
        self._seed = seed
        return self

    def clone_state(self) -> Generator:
        """Another generator at the same place in the same stream."""
        return Generator(self._device).set_state(self.get_state())

    __copy__ = clone_state


class _Defaults:
    """Each device's default generator. A GPU's is made on first use, so that seeding needs no CuPy."""

    def __init__(self) -> None:
        self.cpu = Generator()
        self.gpu_seed = self.cpu.seed()
        self.gpus: dict[Device, Generator] = {}

    def of(self, device: Device) -> Generator:
        if device.type != "cuda":
            return self.cpu
        if device not in self.gpus:
            self.gpus.setdefault(device, Generator(device).manual_seed(self.gpu_seed))
        return self.gpus[device]

    def seed_gpus(self, seed: SupportsInt) -> None:
        self.gpu_seed = Generator().manual_seed(seed).initial_seed()
        for generator in self.gpus.values():
            generator.manual_seed(seed)


defaults = _Defaults()
default_generator = defaults.cpu
publish("default_generator", default_generator)
publish("random.default_generator", default_generator)


def rng_of(generator: Generator | None, device: Device | None = None) -> np.random.Generator:
    """The stream to draw from for a result on `device`."""
    if generator is None:
        return defaults.of(device or CPU)._rng
    if device is not None and generator.device.type != device.type:
        raise DeviceError(f"a generator on {generator.device} cannot draw a tensor on {device}")
    return generator._rng
