"""Process groups, and the default one."""

from __future__ import annotations

import importlib.util
import zlib
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Final

import numpy as np

from .._backends.cuda import device_count
from .._backends.devices import CPU, Device, DeviceLike, available
from .._rules.errors import ArgumentError, ArgumentTypeError, DeviceError, UnsupportedError, warn
from ._errors import DistError
from ._transports import OverMpi, OverNccl

if TYPE_CHECKING:
    from ._job import Job

DEFAULT_TIMEOUT: Final = timedelta(minutes=30)


class Backend(str):
    """A backend's name. Under each, MPI carries all tensors but those that NCCL takes on a GPU.

    >>> tt.distributed.Backend("GLOO") == tt.distributed.Backend.GLOO
    True
    """

    GLOO: Final = "gloo"
    MPI: Final = "mpi"
    NCCL: Final = "nccl"
    UNDEFINED: Final = "undefined"

    def __new__(cls, name: str) -> Backend:
        return super().__new__(cls, name.lower())


class ProcessGroup:
    """Some of a job's ranks, which call each collective together.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> group = dist.new_group([0])
    >>> group.rank(), group.size()
    (0, 1)
    >>> dist.destroy_process_group()
    """

    def __init__(self, job: Job, ranks: Sequence[int], backend: str, timeout: timedelta) -> None:
        self._job, self._ranks, self._backend = job, list(ranks), backend
        self._seconds = timeout.total_seconds()
        members = job.everyone.group.Incl(self._ranks)
        self._communicator: Any = job.everyone.Create_group(members)
        members.Free()
        self._over_mpi = OverMpi(job.mpi, self._communicator)
        self._over_nccl: dict[Device, OverNccl] = {}

    def rank(self) -> int:
        """This process's number in the group."""
        return self._ranks.index(self._job.rank)

    def size(self) -> int:
        """The number of ranks in the group."""
        return len(self._ranks)

    def name(self) -> str:
        """The name of the backend."""
        return self._backend

    def __deepcopy__(self, memo: object) -> ProcessGroup:
        return self

    def _meet(self, what: str, seconds: float | None = None) -> None:
        """Waits until every rank is about to do the same thing, after which a blocking call is safe.

        MPI itself has no timeout, and mixes up the data of ranks that make different calls.
        """
        mark = zlib.crc32(what.encode())
        marks = np.array([mark, -mark], np.int64)
        request = self._communicator.Iallreduce(self._job.mpi.IN_PLACE, marks, self._job.mpi.MAX)
        self._job.wait(request.Test, what, seconds or self._seconds, self._ranks)
        if marks[0] != -marks[1]:
            calls = dict(reversed(list(zip(self._communicator.allgather(what), self._ranks))))
            listed = "; ".join(f"rank {rank} is in {call}" for call, rank in reversed(calls.items()))
            raise DistError(f"the ranks do not make the same call: {listed}")

    def _carrier(self, device: Device) -> Device:
        """Where a tensor must be to be sent."""
        return device if device.type == "cuda" and Backend.NCCL in self._backend else CPU

    def _transport(self, carrier: Device) -> OverMpi | OverNccl:
        if carrier is CPU:
            return self._over_mpi
        if carrier not in self._over_nccl:
            self._over_nccl[carrier] = OverNccl(carrier, self._communicator)
        return self._over_nccl[carrier]

    def _member(self, rank: int | None, group_rank: int | None, default: int | None = None) -> int:
        """The number in the group of a rank that is given by that, or by its number in the job."""
        if rank is not None and group_rank is not None:
            raise ArgumentError("give a rank by its number in the job or in the group, not both")
        if group_rank is not None:
            get_global_rank(self, group_rank)
            return group_rank
        if rank is None and default is None:
            raise ArgumentError("the rank to send to or from is missing")
        return get_group_rank(self, (default or 0) if rank is None else rank)


class GroupMember:
    """`WORLD` is the default group. `new_group` gives `NON_GROUP_MEMBER` to a rank that it leaves out.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> dist.GroupMember.WORLD.size()
    1
    >>> dist.destroy_process_group()
    """

    WORLD: ClassVar[ProcessGroup | None] = None
    NON_GROUP_MEMBER: Final[Any] = -100


_job: Job | None = None
_open: list[ProcessGroup] = []


def is_available() -> bool:
    """Whether the `distributed` extra is installed."""
    return importlib.util.find_spec("mpi4py") is not None


def is_nccl_available() -> bool:
    """Whether there is a GPU, and CuPy finds NCCL."""
    return is_available() and device_count() > 0 and importlib.import_module("cupy.cuda.nccl").available


def is_initialized() -> bool:
    """Whether there is a default group."""
    return GroupMember.WORLD is not None


def get_default_backend_for_device(device: DeviceLike) -> str:
    """The backend that suits tensors on a device."""
    return Backend.NCCL if Device(device).type == "cuda" else Backend.GLOO


def _backend(name: str | None) -> Backend:
    if name is None or name == Backend.UNDEFINED:
        return Backend(Backend.NCCL if is_nccl_available() else Backend.GLOO)
    parts = {part.rpartition(":")[2].strip() for part in name.lower().split(",")}
    if not parts <= {Backend.GLOO, Backend.MPI, Backend.NCCL}:
        raise ArgumentError(f"the backends are 'gloo', 'mpi' and 'nccl', not {name!r}")
    if parts == {Backend.NCCL} and not device_count():
        raise DeviceError("the backend 'nccl' needs a GPU; use 'gloo'")
    return Backend(name)


def _timeout(given: timedelta | None) -> timedelta:
    if given is not None and not isinstance(given, timedelta):
        raise ArgumentTypeError(f"timeout must be a datetime.timedelta, not {type(given).__name__}")
    return given or DEFAULT_TIMEOUT


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: None = None,
    group_name: str = "",
    pg_options: None = None,
    device_id: DeviceLike | None = None,
) -> None:
    """Joins the job, and makes the default group of all its ranks. Under `mpiexec`, no argument is needed."""
    from ._job import Job

    global _job
    if is_initialized():
        raise ArgumentError("the default process group is already initialized")
    if store is not None or pg_options is not None:
        raise UnsupportedError("MPI finds the ranks, so there is no store and no pg_options")
    name, timeout = _backend(backend), _timeout(timeout)
    if device_id is not None:
        available(Device(device_id))
    _job = _job or Job(init_method or "env://", rank, world_size, timeout.total_seconds())
    if rank not in (-1, _job.rank) or world_size not in (-1, _job.size):
        raise ArgumentError(f"this process is rank {_job.rank} of {_job.size}, not {rank} of {world_size}")
    _job.wait(_job.everyone.Ibarrier().Test, "init_process_group", timeout.total_seconds(), range(_job.size))
    GroupMember.WORLD = ProcessGroup(_job, range(_job.size), name, timeout)
    _open.append(GroupMember.WORLD)


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    *,
    group_desc: str | None = None,
) -> ProcessGroup:
    """A group of some ranks. Every rank of the job must call this, with the same ones."""
    world = default_group()
    members = world._ranks if ranks is None else sorted(ranks)
    if not members or len(set(members)) < len(members) or not set(members) <= set(world._ranks):
        raise ArgumentError(f"ranks must be different numbers below {world.size()}, not {members}")
    name, timeout = _backend(backend or world.name()), _timeout(timeout)
    world._meet(f"new_group({members})")
    if world._job.rank not in members:
        outsider: ProcessGroup = GroupMember.NON_GROUP_MEMBER
        return outsider
    _open.append(made := ProcessGroup(world._job, members, name, timeout))
    return made


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Ends a group, or by default all of them."""
    if group == GroupMember.NON_GROUP_MEMBER:
        return
    for each in list(_open) if resolved(group) is GroupMember.WORLD else [resolved(group)]:
        _open.remove(each)
        if not each._job.mpi.Is_finalized():
            each._communicator.Free()
    if not _open:
        GroupMember.WORLD = None


def default_group() -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ArgumentError("the default process group has not been initialized; call init_process_group()")
    return GroupMember.WORLD


def resolved(group: ProcessGroup | None) -> ProcessGroup:
    if group is not None and group not in _open:
        raise ArgumentError("the process group has been destroyed, or does not have this rank")
    return group or default_group()


def is_outside(group: ProcessGroup | None, call: str) -> bool:
    if is_left_out := bool(group == GroupMember.NON_GROUP_MEMBER):
        warn(f"{call} does nothing on rank {get_rank()}, which is not in the group")
    return is_left_out


def get_rank(group: ProcessGroup | None = None) -> int:
    """This process's number in the group, or -1 if it is not in it."""
    return -1 if group == GroupMember.NON_GROUP_MEMBER else resolved(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    """The number of ranks in the group, or -1 if this process is not in it."""
    return -1 if group == GroupMember.NON_GROUP_MEMBER else resolved(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    """The name of the backend that the group was made with."""
    return resolved(group).name()


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """The numbers in the job of the group's ranks."""
    return list(resolved(group)._ranks)


def get_global_rank(group: ProcessGroup | None, group_rank: int) -> int:
    """The number in the job of a rank of the group."""
    ranks = resolved(group)._ranks
    if not 0 <= group_rank < len(ranks):
        raise ArgumentError(f"a group of {len(ranks)} has no rank {group_rank}")
    return ranks[group_rank]


def get_group_rank(group: ProcessGroup | None, global_rank: int) -> int:
    """The number in the group of a rank of the job."""
    ranks = resolved(group)._ranks
    if global_rank not in ranks:
        raise ArgumentError(f"rank {global_rank} is not among the group's ranks {ranks}")
    return ranks.index(global_rank)
