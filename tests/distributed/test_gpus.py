"""Two ranks with tensors on the double of CuPy. NCCL's stand-in carries their bytes by MPI."""

import ctypes
import sys
import types

import numpy as np

import typedtensor as tt
import typedtensor.distributed as dist
from tests.cuda import double
from typedtensor import nn

from .launching import python, run_checks

DTYPES = {1: "uint8", 2: "int32", 7: "float32", 8: "float64", 4: "int64"}
OPS = {0: "SUM", 2: "MAX"}
calls = []


def at(address, count, code):
    size = count * np.dtype(DTYPES[code]).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), DTYPES[code])


class Communicator:
    def __init__(self, ndev, commId, rank):
        self.mpi = sys.modules["mpi4py.MPI"]
        self.world = self.mpi.COMM_WORLD
        assert (ndev, commId, rank) == (
            2,
            b"from rank 0",
            self.world.rank,
        ) and tt.cuda.current_device() == rank

    def allReduce(self, sendbuf, recvbuf, count, datatype, op, stream):
        calls.append("allReduce")
        source, target = at(sendbuf, count, datatype).copy(), at(recvbuf, count, datatype)
        self.world.Allreduce(source, target, getattr(self.mpi, OPS[op]))

    def broadcast(self, sendbuff, recvbuff, count, datatype, root, stream):
        calls.append("broadcast")
        at(recvbuff, count, datatype)[:] = self.world.bcast(at(sendbuff, count, datatype), root)

    def allGather(self, sendbuf, recvbuf, count, datatype, stream):
        calls.append("allGather")
        self.world.Allgather(at(sendbuf, count, datatype), at(recvbuf, 2 * count, datatype))


def check_training_by_either_backend(rank):
    gpu = tt.device("cuda", rank)
    for backend, wanted_calls in [("gloo", set()), ("nccl", {"allReduce", "broadcast", "allGather"})]:
        group, batch = dist.new_group(backend=backend), tt.arange(8.0).view(4, 2).sin()
        tt.manual_seed(0)
        alone = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        tt.manual_seed(rank)
        module = nn.Sequential(nn.Linear(2, 2), nn.SyncBatchNorm(2, process_group=group)).to(gpu)
        together = nn.parallel.DistributedDataParallel(module, device_ids=[rank], process_group=group)
        together(batch.chunk(2)[rank]).pow(3).mean().backward()
        alone(batch).pow(3).mean().backward()
        assert module[0].weight.grad.device is gpu and set(calls) == wanted_calls
        tt.testing.assert_close(module[0].weight.grad.cpu(), alone[0].weight.grad, rtol=1e-3, atol=1e-4)
        dist.scatter(
            part := tt.zeros(1, device=gpu), list(tt.tensor([[5.0], [6.0]], device=gpu)), group=group
        )
        assert part.item() == 5 + rank


def test_every_check():
    done = python("-m", __name__, ranks=2)
    assert done.returncode == 0 and done.stdout == "check_training_by_either_backend\n", done.stderr


if __name__ == "__main__":
    nccl = sys.modules["cupy.cuda.nccl"] = types.ModuleType("cupy.cuda.nccl")
    codes = {f"NCCL_{name.upper()}": code for table in (DTYPES, OPS) for code, name in table.items()}
    vars(nccl).update(codes, available=True, NcclCommunicator=Communicator)
    nccl.get_unique_id = lambda: b"from rank %d" % dist.get_rank()
    with double.installed():
        sys.modules["cupy"].cuda.get_current_stream = lambda: types.SimpleNamespace(ptr=0)
        run_checks(sys.modules[__name__])
