"""However the ranks are started, one that dies ends the job with an error."""

import socket

import pytest

from .launching import python

UNDER_MPIEXEC = """
import datetime, os, signal, sys, time
import typedtensor as tt
import typedtensor.distributed as dist
from typedtensor.distributed import _job

_job.LAST_WORDS = 0.2
is_victim = os.environ["RANK"] == "1"
if is_victim:
    {before}
dist.init_process_group(timeout=datetime.timedelta(seconds=100))
quick = dist.new_group(timeout=datetime.timedelta(seconds=0.3))
if is_victim:
    {after}
dist.all_reduce(tt.ones(1), group={group})
print("survived")
"""


@pytest.mark.parametrize(
    ("before", "after", "group", "message"),
    [
        ("pass", "1 / 0", None, "ZeroDivisionError"),
        ("pass", "os.kill(os.getpid(), signal.SIGKILL)", None, ""),
        ("pass", "sys.exit(0)", None, "rank 1 has exited, while rank 0 waits in all_reduce"),
        ("pass", "time.sleep(600)", "quick", "timed out after 0.3 seconds in all_reduce"),
        ("sys.exit(0)", "pass", None, "ended before it called init_process_group"),
    ],
    ids=["raises", "killed", "exits", "stuck", "never joins"],
)
def test_a_dead_rank_ends_the_job(before, after, group, message):
    done = python("-c", UNDER_MPIEXEC.format(before=before, after=after, group=group), ranks=2)
    assert done.returncode and message in done.stderr and "survived" not in done.stdout, done.stderr


WITHOUT_MPIEXEC = """
import os, sys
import typedtensor as tt
import typedtensor.distributed as dist
import typedtensor.multiprocessing as mp

def main(rank, init_method, ending):
    for _ in range(2):
        dist.init_process_group("gloo", init_method, rank=rank, world_size=2)
        if rank and ending == "raise":
            raise KeyError("missing")
        if rank and ending == "die":
            os._exit(0)
        dist.all_reduce(total := tt.tensor(rank + 1))
        dist.destroy_process_group()
    os.write(1, b"%d " % total.item())

if __name__ == "__main__":
    mp.start_processes(main, sys.argv[2:], nprocs=2, start_method=sys.argv[1])
"""


@pytest.mark.parametrize(
    ("start_method", "init_method", "ending", "message"),
    [
        ("spawn", "env://", "return", ""),
        ("fork", "file://{folder}/meeting", "return", ""),
        ("fork", "tcp://127.0.0.1:{port}", "raise", "KeyError: 'missing'"),
        ("fork", "env://", "die", "rank 1 has died"),
    ],
)
def test_ranks_that_multiprocessing_starts(start_method, init_method, ending, message, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (script := tmp_path / "train.py").write_text(WITHOUT_MPIEXEC)
    init_method = init_method.format(folder=tmp_path, port=port)
    done = python(script, start_method, init_method, ending, MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    assert (done.returncode, done.stdout) == ((1, "") if message else (0, "3 3 ")), done.stderr
    assert message in done.stderr and list(tmp_path.iterdir()) == [script]
