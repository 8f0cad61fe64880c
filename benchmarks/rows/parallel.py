"""Work that several processes share. These rows count time on the clock, and need two idle cores."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
import timeit
from collections.abc import Iterator
from typing import Any

import typedtensor as tt

from ..measure import Case, Figures, Timer, Unavailable, rival, row, settings
from .training import TASKS

# Each rank's batch, as a multiple of the one in the training rows.
SCALES = {"MLP": 8, "Transformer": 1, "CNN": 1}


@row("two-ranks", "one process", goal=None)
def two_ranks() -> Iterator[Figures]:
    """A training step of the three models, with the batch split between two ranks of one thread each."""
    mpiexec = shutil.which(
        "mpiexec", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    )
    if mpiexec is None or importlib.util.find_spec("mpi4py") is None:
        raise Unavailable("the distributed extra is not installed")
    command = [mpiexec, "-n", "2", sys.executable, "-m", __name__, str(min(settings.rounds, 11))]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name, turns in json.loads(subprocess.check_output(command, env=environment)).items():
        together, alone = map(statistics.median, zip(*turns))
        ratio = statistics.median(first / second for first, second in turns)
        yield Figures(name, together, alone, ratio, "s", f"speed-up {1 / ratio:.2f}")


def _turns(name: str, rounds: int) -> list[tuple[float, float]]:
    """On each rank. While the first works alone, the other waits."""
    model, *half = TASKS[name](tt, SCALES[name])
    sides = [(tt.nn.parallel.DistributedDataParallel(model), *half), TASKS[name](tt, 2 * SCALES[name])]
    optimizers = [tt.optim.AdamW(side[0].parameters(), lr=1e-6) for side in sides]

    def seconds(side: int) -> float:
        network, inputs, labels = sides[side]
        tt.distributed.barrier()
        start = time.perf_counter()
        if side == 0 or tt.distributed.get_rank() == 0:
            tt.nn.functional.cross_entropy(network(inputs), labels).backward()
            optimizers[side].step()
            optimizers[side].zero_grad()
        return time.perf_counter() - start

    return [(seconds(0), seconds(1)) for _ in range(rounds + 1)][1:]


class _Samples:
    def __init__(self, library: Any, shape: tuple[int, ...], steps: int) -> None:
        self._sample, self._steps = library.ones(shape), steps

    def __len__(self) -> int:
        return 1024

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self._sample, sum(each * each % 7 for each in range(self._steps))


def _loading(library: Any, shape: tuple[int, ...], steps: int) -> Timer:
    loader = library.utils.data.DataLoader(_Samples(library, shape, steps), 32, num_workers=2)
    return timeit.Timer(lambda: [images.sum() for images, _ in loader]).timeit


@row("loader", "PyTorch", goal=None)
def loader() -> Iterator[Case]:
    """A pass of a `DataLoader` with two workers over 1,024 samples, from starting them to stopping them."""
    for name, work in {"pure Python": ((16,), 10_000), "images of 224 x 224": ((3, 224, 224), 0)}.items():
        yield Case(name, _loading(tt, *work), _loading(rival("torch"), *work))


if __name__ == "__main__":
    tt.distributed.init_process_group()
    measured = {name: _turns(name, int(sys.argv[1])) for name in SCALES}
    if tt.distributed.get_rank() == 0:
        print(json.dumps(measured))
