"""Seeding, saving and restoring the default streams of random numbers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import SupportsInt

from .._backends.cuda import device_count
from .._backends.devices import CPU, Device, DeviceLike, available
from .._core.dispatch.declare import public
from .._core.tensor.base import Tensor
from .._ops.random.generator import Generator, default_generator, defaults


@public("manual_seed random.manual_seed")
def manual_seed(seed: SupportsInt) -> Generator:
    """Restarts the default stream of every device.

    The same seed gives the same draws again, though not PyTorch's.

    >>> _ = tt.manual_seed(0)
    >>> first = tt.randn(3)
    >>> _ = tt.manual_seed(0)
    >>> tt.equal(first, tt.randn(3))
    True
    """
    defaults.seed_gpus(seed)
    return default_generator.manual_seed(seed)


@public("seed random.seed")
def seed() -> int:
    """Restarts the default streams from a seed that the operating system draws, and returns that seed."""
    return manual_seed(int.from_bytes(os.urandom(8))).initial_seed()


@public("initial_seed random.initial_seed")
def initial_seed() -> int:
    """The seed that the CPU's default stream started from."""
    return defaults.of(CPU).initial_seed()


@public("get_rng_state random.get_rng_state")
def get_rng_state() -> Tensor:
    """The place in the CPU's default stream, as a uint8 tensor."""
    return defaults.of(CPU).get_state()


@public("set_rng_state random.set_rng_state")
def set_rng_state(new_state: Tensor) -> None:
    """Returns the CPU's default stream to a place that `get_rng_state` gave."""
    defaults.of(CPU).set_state(new_state)


@public("random.fork_rng")
@contextmanager
def fork_rng(devices: Sequence[DeviceLike] | None = None, enabled: bool = True) -> Iterator[None]:
    """On leaving, puts back the default streams of the CPU and of some GPUs, by default all of them."""
    forked = [CPU, *(range(device_count()) if devices is None else devices)] if enabled else []
    generators = [defaults.of(available(Device(each))) for each in forked]
    states = [each.get_state() for each in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states):
            generator.set_state(state)
