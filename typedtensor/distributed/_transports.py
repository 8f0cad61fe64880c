"""The three collectives from which the others are made, on flat contiguous tensors: by MPI, or by NCCL."""

from __future__ import annotations

import enum
import importlib
from collections.abc import Callable
from typing import Any

from .._backends.devices import Device, backend_of
from .._core.tensor.base import Tensor
from .._rules import dtypes
from .._rules.errors import UnsupportedError


class ReduceOp(enum.Enum):
    """How the ranks' elements are combined.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> x = tt.tensor([1, 2])
    >>> dist.all_reduce(x, dist.ReduceOp.MAX)
    >>> x
    LongTensor1D[2]([1, 2])
    >>> dist.destroy_process_group()
    """

    SUM = 0
    AVG = 1
    PRODUCT = 2
    MIN = 3
    MAX = 4
    BAND = 5
    BOR = 6
    BXOR = 7


# PyTorch's members have a class of their own, which trainers name in annotations.
ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]


def _name(op: ReduceOp) -> str:
    return "PROD" if op is ReduceOp.PRODUCT else op.name


def bytes_of(tensor: Tensor) -> Any:
    return tensor._data.view("uint8")


class OverMpi:
    def __init__(self, mpi: Any, communicator: Any) -> None:
        self._mpi, self._communicator = mpi, communicator

    def all_reduce(self, values: Tensor, op: ReduceOp) -> None:
        self._communicator.Allreduce(self._mpi.IN_PLACE, values._data, getattr(self._mpi, _name(op)))

    def broadcast(self, values: Tensor, root: int) -> None:
        self._communicator.Bcast(bytes_of(values), root)

    def all_gather(self, output: Tensor, values: Tensor) -> None:
        self._communicator.Allgather(bytes_of(values), bytes_of(output))


class OverNccl:
    """The work goes on the device's current stream, after the kernels that made its operands."""

    def __init__(self, device: Device, communicator: Any) -> None:
        self._nccl = nccl = importlib.import_module("cupy.cuda.nccl")
        if not nccl.available:
            raise UnsupportedError("CuPy finds no NCCL; install it, or use the backend 'gloo'")
        self._xp = backend_of(device)
        identity = communicator.bcast(nccl.get_unique_id() if communicator.rank == 0 else None)
        self._communicator = self._xp.bind(nccl.NcclCommunicator)(
            communicator.size, identity, communicator.rank
        )

    def _call(self, function: Callable[..., None], source: Tensor, target: Tensor, *arguments: int) -> None:
        def launch() -> None:
            function(source.data_ptr(), target.data_ptr(), *arguments, self._xp.cuda.get_current_stream().ptr)

        self._xp.bind(launch)()

    def all_reduce(self, values: Tensor, op: ReduceOp) -> None:
        if op in (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR) or values.dtype in (
            dtypes.int16,
            dtypes.uint16,
        ):
            raise UnsupportedError(f"NCCL has no {op.name} of {values.dtype.name}")
        codes = (getattr(self._nccl, f"NCCL_{each}") for each in (values.dtype.name.upper(), _name(op)))
        self._call(self._communicator.allReduce, values, values, values.numel(), *codes)

    def broadcast(self, values: Tensor, root: int) -> None:
        self._call(self._communicator.broadcast, values, values, values.nbytes, self._nccl.NCCL_UINT8, root)

    def all_gather(self, output: Tensor, values: Tensor) -> None:
        self._call(self._communicator.allGather, values, output, values.nbytes, self._nccl.NCCL_UINT8)
