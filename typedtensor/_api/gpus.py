"""The GPUs: which there are, their memory and their random streams."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, SupportsInt

from .._backends import cuda
from .._backends.devices import Device, DeviceLike, available, backend_of
from .._core.dispatch.declare import public, publish
from .._core.tensor.base import Tensor
from .._ops.random.generator import defaults
from .._rules.errors import DeviceError, OutOfMemoryError

publish("cuda.OutOfMemoryError", OutOfMemoryError)


def _gpu(device: DeviceLike | None) -> Device:
    named = Device("cuda" if device is None else device)
    if named.type != "cuda":
        raise DeviceError(f"device must be a GPU, not {named}")
    return available(named)


def _handle(device: DeviceLike | None) -> Any:
    gpu = _gpu(device)
    return backend_of(gpu).cuda.Device(gpu.index)


def _pool(device: DeviceLike | None, method: str) -> Any:
    xp = backend_of(_gpu(device))
    return xp.bind(getattr(xp.get_default_memory_pool(), method))()


@public("cuda.device_count")
def device_count() -> int:
    """The number of GPUs that CuPy can use."""
    return cuda.device_count()


@public("cuda.is_available cuda.is_initialized")
def is_available() -> bool:
    """Whether CuPy is installed and finds a GPU."""
    return device_count() > 0


@public("cuda.current_device")
def current_device() -> int:
    """The number of the GPU that "cuda" stands for in this thread."""
    return cuda.require_device(None)


@public("cuda.set_device")
def set_device(device: DeviceLike) -> None:
    """Chooses the GPU that "cuda" stands for in this thread."""
    _handle(device).use()


@public("cuda.device")
@contextmanager
def device(device: DeviceLike) -> Iterator[None]:
    """Inside this, "cuda" stands for the GPU given. A negative number changes nothing."""
    with nullcontext() if isinstance(device, int) and device < 0 else _handle(device):
        yield


@public("cuda.device_of")
def device_of(obj: Tensor) -> AbstractContextManager[None]:
    """`device` for a tensor's GPU, if it is on one."""
    return device(obj.get_device())


class DeviceProperties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


@public("cuda.get_device_properties", verbatim=True)
def get_device_properties(device: DeviceLike | None = None) -> DeviceProperties:
    """A GPU's name, compute capability, bytes of memory and number of multiprocessors."""
    gpu = _gpu(device)
    found = backend_of(gpu).cuda.runtime.getDeviceProperties(gpu.index)
    sizes = found["totalGlobalMem"], found["multiProcessorCount"]
    return DeviceProperties(found["name"].decode(), *get_device_capability(gpu), *sizes)


@public("cuda.is_bf16_supported")
def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether there is a GPU and, unless emulation counts, whether it has bfloat16 arithmetic of its own."""
    return is_available() and (including_emulation or get_device_capability()[0] >= 8)


@public("cuda.get_device_name")
def get_device_name(device: DeviceLike | None = None) -> str:
    """A GPU's model name."""
    return get_device_properties(device).name


@public("cuda.get_device_capability")
def get_device_capability(device: DeviceLike | None = None) -> tuple[int, int]:
    """A GPU's major and minor compute capability."""
    return divmod(int(_handle(device).compute_capability), 10)


@public("cuda.synchronize")
def synchronize(device: DeviceLike | None = None) -> None:
    """Waits for all the work queued on a GPU."""
    _handle(device).synchronize()
    backend_of(_gpu(device)).raise_errors()


@public("cuda.memory_allocated")
def memory_allocated(device: DeviceLike | None = None) -> int:
    """The bytes that tensors and other CuPy arrays hold on a GPU."""
    return int(_pool(device, "used_bytes")) if is_available() else 0


@public("cuda.memory_reserved cuda.memory_cached")
def memory_reserved(device: DeviceLike | None = None) -> int:
    """The bytes that CuPy's pool has taken from a GPU, in use or not."""
    return int(_pool(device, "total_bytes")) if is_available() else 0


def _peaks(device: DeviceLike | None, method: str) -> Any:
    xp = backend_of(_gpu(device))
    return xp.bind(getattr(xp.peaks, method))()


@public("cuda.max_memory_allocated")
def max_memory_allocated(device: DeviceLike | None = None) -> int:
    """The most that `memory_allocated` has been, with the temporaries inside operators."""
    return int(_peaks(device, "note").allocated) if is_available() else 0


@public("cuda.max_memory_reserved cuda.max_memory_cached")
def max_memory_reserved(device: DeviceLike | None = None) -> int:
    """The most that `memory_reserved` has been."""
    return int(_peaks(device, "note").reserved) if is_available() else 0


@public("cuda.reset_peak_memory_stats cuda.reset_max_memory_allocated")
def reset_peak_memory_stats(device: DeviceLike | None = None) -> None:
    """Measures a GPU's peaks from now on."""
    if is_available():
        _peaks(device, "reset")


@public("cuda.memory_stats")
def memory_stats(device: DeviceLike | None = None) -> dict[str, int]:
    """The present and the peak bytes, allocated and reserved. Without a GPU it is empty."""
    readers = {
        "allocated_bytes.all.current": memory_allocated,
        "allocated_bytes.all.peak": max_memory_allocated,
        "reserved_bytes.all.current": memory_reserved,
        "reserved_bytes.all.peak": max_memory_reserved,
    }
    return {name: read(device) for name, read in readers.items()} if is_available() else {}


@public("cuda.memory_summary")
def memory_summary(device: DeviceLike | None = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table, which is always short."""
    return "\n".join(f"{name:28}{count:16,}" for name, count in memory_stats(device).items())


@public("cuda.mem_get_info")
def mem_get_info(device: DeviceLike | None = None) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    free, total = _handle(device).mem_info
    return free, total


@public("cuda.empty_cache")
def empty_cache() -> None:
    """Gives the pool's unused memory back to the current GPU."""
    if is_available():
        _pool(None, "free_all_blocks")


@public("cuda.manual_seed")
def manual_seed(seed: SupportsInt) -> None:
    """Restarts the current GPU's default stream of random numbers, if there is a GPU."""
    if is_available():
        defaults.of(_gpu(None)).manual_seed(seed)


@public("cuda.manual_seed_all")
def manual_seed_all(seed: SupportsInt) -> None:
    """Restarts every GPU's default stream of random numbers."""
    defaults.seed_gpus(seed)


@public("cuda.initial_seed")
def initial_seed() -> int:
    """The seed that the current GPU's default stream started from."""
    return defaults.of(_gpu(None)).initial_seed()


@public("cuda.get_rng_state")
def get_rng_state(device: DeviceLike = "cuda") -> Tensor:
    """The place in a GPU's default stream, as a uint8 tensor."""
    return defaults.of(_gpu(device)).get_state()


@public("cuda.set_rng_state")
def set_rng_state(new_state: Tensor, device: DeviceLike = "cuda") -> None:
    """Returns a GPU's default stream to a place that `get_rng_state` gave."""
    defaults.of(_gpu(device)).set_state(new_state)


@public("cuda.get_rng_state_all")
def get_rng_state_all() -> list[Tensor]:
    """`get_rng_state` of each GPU."""
    return [get_rng_state(index) for index in range(device_count())]


@public("cuda.set_rng_state_all")
def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """`set_rng_state` of each GPU."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
