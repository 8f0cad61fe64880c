"""However a loop ends, it says why, and leaves no process."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from multiprocessing import reduction

import pytest

from tests.typing.running import environment
from typedtensor.utils.data import DataLoader
from typedtensor.utils.data._workers import pool

from .datasets import samples


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9.*memory"),
        (lambda: os._exit(0), "exit code 0"),
        (lambda: sys.exit(3), "exit code 3"),
    ],
    ids=["killed", "left", "exited"],
)
def test_a_death_is_reported_while_another_worker_is_stuck(die, cause):
    batches = iter(samples(lambda index: die() if index else time.sleep(600)))
    with pytest.raises(RuntimeError, match=f"exited unexpectedly.*{cause}"):
        next(batches)
    assert not multiprocessing.active_children()
    with pytest.raises(RuntimeError, match="were stopped"):
        next(batches)


def test_persistent_workers_start_again_after_a_timeout():
    released = multiprocessing.RawValue("b")
    loader = samples(lambda index: index if released.value else time.sleep(600), 3, persistent_workers=True)
    loader.timeout = 0.05
    with pytest.raises(RuntimeError, match="timed out") as caught:
        list(loader)
    assert isinstance(caught.value, TimeoutError) and not multiprocessing.active_children()
    released.value, loader.timeout = 1, 60
    assert list(loader) == [0, 1, 2]
    del loader, caught


def test_break_lets_a_worker_finish_its_sample_but_not_for_ever(tmp_path, monkeypatch):
    started = multiprocessing.Barrier(3)

    def compute(index):
        if index:
            started.wait(60)
            time.sleep(0.1 if index == 1 else 600)
            (tmp_path / str(index)).touch()

    monkeypatch.setattr(pool, "GRACE", 1.5)
    for _ in samples(compute):
        started.wait(60)
        break
    assert os.listdir(tmp_path) == ["1"]


STUCK = """
import time
from typedtensor.utils.data import DataLoader

class Slow:
    def __len__(self):
        return 9

    def __getitem__(self, index):
        return index if index < 2 else time.sleep(600)

for index in DataLoader(Slow(), None, num_workers=2, persistent_workers=True):
    print(index, flush=True)
"""


@pytest.mark.parametrize(
    ("stop", "tracebacks"),
    [(lambda pid: os.kill(pid, signal.SIGKILL), 0), (lambda pid: os.killpg(pid, signal.SIGINT), 1)],
    ids=["killed", "interrupted"],
)
def test_workers_end_with_their_parent(stop, tracebacks):
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + STUCK
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=environment(), start_new_session=True, **pipes
    ) as parent:
        assert [parent.stdout.readline(), parent.stdout.readline()] == ["0\n", "1\n"]
        stop(parent.pid)
        # The workers hold the pipes too, so this returns once they are gone.
        assert parent.communicate(timeout=60)[1].count("Traceback") == tracebacks


NOTEBOOK = """
from dataclasses import dataclass
from typedtensor.utils.data import DataLoader

@dataclass
class Row:
    value: int

class Rows:
    padding = bytes(1 << 20)

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return Row(index * factor)

factor = 2
loader = DataLoader(Rows(), None, num_workers=1, multiprocessing_context="spawn")
print(list(loader) == [Row(0), Row(2), Row(4)])
"""


def run(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)


def test_a_spawned_worker_takes_classes_that_no_file_holds():
    done = run("-c", NOTEBOOK)
    assert done.stdout == "True\n", done.stderr


def test_spawning_from_a_script_without_a_main_guard_is_an_error(tmp_path):
    (tmp_path / "train.py").write_text(NOTEBOOK)
    errors = run(tmp_path / "train.py").stderr
    assert "if __name__ == '__main__'" in errors and "exited unexpectedly" in errors


def test_a_timeout_holds_when_a_worker_stops_reading_or_stops_in_a_message(monkeypatch):
    def stop(*_):
        os.kill(os.getpid(), signal.SIGSTOP)

    keys = [list(range(300_000))] * 4
    with pytest.raises(TimeoutError):
        list(DataLoader([0], batch_sampler=keys, num_workers=1, timeout=0.2, worker_init_fn=stop))
    monkeypatch.setattr(reduction, "send_handle", lambda *_: time.sleep(600))
    with pytest.raises(TimeoutError):
        list(samples(lambda _: bytes(1 << 20), timeout=0.5))
