"""One job of three ranks runs every `check_*` function here."""

import os
import sys
import warnings

import pytest

import typedtensor as tt
import typedtensor.distributed as dist
from typedtensor.distributed import ReduceOp

from .launching import python, run_checks


def lists(tensors):
    return [each.tolist() for each in tensors]


def check_the_variables_of_torchrun(rank):
    found = [os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")]
    assert os.environ["MASTER_ADDR"] and dist.get_default_backend_for_device("cpu") == "gloo"
    assert found == [str(rank), str(rank), "3", "3"]
    assert dist.is_initialized() and dist.get_backend() == dist.Backend.GLOO and dist.group.WORLD.size() == 3


def check_reductions(rank):
    wanted = {"SUM": 9, "AVG": 3, "PRODUCT": 24, "MIN": 2, "MAX": 4, "BAND": 0, "BOR": 7, "BXOR": 5}
    for dtype in (tt.uint8, tt.int16, tt.int64, tt.float16, tt.bfloat16, tt.float32, tt.float64):
        for name, value in wanted.items():
            matrix = tt.full((2, 3), rank + 2, dtype=dtype)
            if name[0] == "B" if dtype.is_floating_point else name == "AVG":
                with pytest.raises(tt.DTypeError, match=name):
                    dist.all_reduce(matrix, ReduceOp[name])
            else:
                assert dist.all_reduce(matrix[:, 1], ReduceOp[name], async_op=True).wait()
                assert matrix.tolist() == [[rank + 2, value, rank + 2]] * 2


def check_awkward_tensors(rank):
    z, flags, half = tt.tensor([1j * rank]), tt.tensor([rank == 1, False]), tt.tensor(60000.0).half()
    leaf, sparse = tt.ones(1, requires_grad=True), tt.eye(3)[rank].to_sparse()
    for each in (z.conj(), flags, leaf, sparse, tt.empty(0, 2)):
        dist.all_reduce(each)
    dist.all_reduce(half, ReduceOp.AVG)
    assert lists([z, flags, half, leaf, sparse.to_dense()]) == [[3j], [True, False], 60000, [3], [1, 1, 1]]


def check_calls_with_a_root(rank):
    sent, total, part = tt.full((2, 2), rank).t(), tt.tensor([rank + 1.0]), tt.zeros(1)
    dist.broadcast(sent, 2)
    dist.reduce(total, 1)
    assert sent.tolist() == [[2, 2]] * 2 and total.item() == [1, 6, 3][rank]
    parts = list(tt.zeros(3, 1))
    dist.gather(total, parts if rank == 2 else None, dst=2)
    dist.scatter(part, parts[::-1] if rank == 2 else None, src=2)
    assert part.item() == [3, 6, 1][rank]


def check_gathering_and_scattering(rank):
    mine = tt.tensor([rank, 10 + rank], dtype=tt.bfloat16)
    parts, whole = [tt.empty_like(mine) for _ in range(3)], mine.new_empty(6)
    dist.all_gather(parts, mine)
    dist.all_gather_into_tensor(whole, mine)
    assert whole.view(3, 2).tolist() == lists(parts) == [[0, 10], [1, 11], [2, 12]]
    dist.reduce_scatter(mine, parts)
    assert mine.tolist() == [3 * rank, 30 + 3 * rank] and lists(parts)[0] == [0, 10]
    dist.all_gather(uneven := [tt.zeros(size) for size in range(3)], tt.ones(rank))
    assert lists(uneven) == [[], [1], [1, 1]]
    table = tt.arange(3) + 10 * rank
    dist.all_to_all_single(table, table)
    assert table.tolist() == [rank, 10 + rank, 20 + rank]
    dist.all_to_all_single(output := tt.zeros(3 * rank), tt.full((3,), float(rank)), [rank] * 3, [0, 1, 2])
    assert output.tolist() == [0] * rank + [1] * rank + [2] * rank


def check_objects(rank):
    everyone, at_root, shared, own = [None] * 3, [None] * 3, [rank, {"x": tt.tensor(rank)}], [None]
    dist.all_gather_object(everyone, "a" * rank)
    dist.gather_object(rank, at_root if rank == 1 else None, dst=1)
    dist.broadcast_object_list(shared, src=2)
    dist.scatter_object_list(own, ["x", "y", "z"] if rank == 0 else None)
    assert (everyone, shared, own) == (["", "a", "aa"], [2, {"x": 2}], ["xyz"[rank]])
    assert at_root == ([0, 1, 2] if rank == 1 else [None] * 3)


def check_messages(rank):
    received = tt.zeros(100_000, 2)
    ring = [
        dist.P2POp(dist.isend, tt.full((100_000,), float(rank)), (rank + 1) % 3),
        dist.P2POp(dist.irecv, received[:, 1], (rank - 1) % 3),
    ]
    assert all(each.wait() for each in dist.batch_isend_irecv(ring))
    assert received[-1].tolist() == [0, (rank - 1) % 3]
    if rank == 2:
        dist.isend(tt.ones(1), 0, tag=5)
        dist.send(tt.tensor([7.0]), 0, tag=6)
        dist.send(tt.ones(3), 0)
    elif rank == 0:
        assert dist.recv(number := tt.zeros(1), tag=6) == 2 and number.item() == 7
        with pytest.raises(dist.DistError, match="sent 4 bytes"):
            dist.recv(tt.zeros(2), 2, tag=5)
        with pytest.raises(dist.DistError, match="truncated"):
            dist.recv(tt.zeros(2), 2)


def check_groups(rank):
    pair, value = dist.new_group([2, 0]), tt.tensor(rank)
    assert (dist.get_rank(pair), dist.get_world_size(pair)) == [(0, 2), (-1, -1), (1, 2)][rank]
    with warnings.catch_warnings(record=True) as caught:
        dist.broadcast(value, 2, pair)
    assert value.item() == [2, 1, 2][rank] and len(caught) == (rank == 1)
    assert rank == 1 or (dist.get_global_rank(pair, 1), dist.get_group_rank(pair, 2)) == (2, 1)
    dist.destroy_process_group(pair)
    assert dist.is_initialized()


def check_that_ranks_which_disagree_are_told(rank):
    with pytest.raises(
        dist.DistError, match=r"rank 0 is in all_reduce\(SUM\) of 2 float32.*rank 2 is in barrier"
    ):
        dist.barrier() if rank == 2 else dist.all_reduce(tt.ones(2))
    with pytest.raises(dist.DistError, match=r"rank 1 is in broadcast from 0 of 1 int32"):
        dist.broadcast(tt.ones(1, dtype=tt.int32 if rank else tt.float32), 0)


def check_gradients(rank):
    x = tt.tensor([rank + 1.0], requires_grad=True)
    results = [
        dist.nn.all_reduce(x * x),
        tt.cat(dist.nn.all_gather(x)) * tt.tensor([1, 2, 3]),
        dist.nn.broadcast(x, 1),
        dist.nn.reduce_scatter(tt.empty(1), [x, x * 2, x * 3]),
    ]
    grads = [tt.autograd.grad(each.sum(), x)[0].item() for each in results]
    assert grads == [6 * (rank + 1), 3 * (rank + 1), 3 * (rank == 1), 6]


def test_every_check():
    done = python("-m", __name__, ranks=3)
    assert done.returncode == 0, done.stderr
    assert (
        done.stdout.split() == [name for name in globals() if name.startswith("check_")] and not done.stderr
    )


if __name__ == "__main__":
    run_checks(sys.modules[__name__])
