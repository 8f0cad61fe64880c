import os
import pickle
import signal
import sys
import time

import pytest

import typedtensor as tt
import typedtensor.multiprocessing as mp


def fill_row(index, table):
    table[index] = index + 1


def test_spawned_processes_write_to_the_tensor_that_they_are_given():
    table = tt.zeros(2, 2)
    assert mp.spawn(fill_row, (table,), nprocs=2) is None
    assert table.tolist() == [[1, 1], [2, 2]]


def test_a_queue_shares_tensors_and_refuses_a_history():
    queue, weight = mp.SimpleQueue(), tt.nn.Parameter(tt.zeros(2))
    queue.put([weight, tt.empty(0), tt.eye(2).to_sparse()])
    received, empty, sparse = queue.get()
    received.data.add_(1)
    assert isinstance(received, tt.nn.Parameter) and weight.tolist() == [1, 1]
    assert empty.shape == (0,) and sparse.is_sparse
    with pytest.raises(tt.AutogradError, match="detach"):
        queue.put(weight * 2)


@pytest.mark.parametrize(
    ("fail", "kind", "message"),
    [
        (lambda: {}["key"], mp.ProcessRaisedException, r"(?s)Process 1 .*Traceback.*KeyError: 'key'"),
        (lambda: sys.exit(3), mp.ProcessExitedException, "process 1 terminated with exit code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), mp.ProcessExitedException, "signal SIGKILL"),
    ],
    ids=["raises", "exits", "killed"],
)
def test_one_failure_ends_them_all(fail, kind, message):
    with pytest.raises(kind, match=message) as caught:
        mp.start_processes(lambda index: fail() if index else time.sleep(600), nprocs=2, start_method="fork")
    assert pickle.loads(pickle.dumps(caught.value)).error_index == 1 and not mp.active_children()


def test_joining_later():
    released = mp.Event()
    context = mp.start_processes(lambda _: released.wait(60), nprocs=2, join=False, start_method="fork")
    assert len(context.pids()) == 2 and not context.join(0.01)
    released.set()
    assert any(context.join() for _ in range(10))
