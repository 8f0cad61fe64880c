"""Every family of operators, and whole models, with each library in a process of its own."""

from __future__ import annotations

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

from ..measure import Case, Figures, Unavailable, row, settings, timed
from ..sweep import models, operators, worker


@contextmanager
def _process(library: str, jobs: ModuleType) -> Iterator[Callable[[str, int], float]]:
    command = [sys.executable, "-m", worker.__name__, library, jobs.__name__, settings.clock.__name__]
    environment = os.environ | dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(settings.threads)
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:

        def seconds(name: str, count: int) -> float:
            assert process.stdin and process.stdout
            print(json.dumps([name, count]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"{library} failed on {name}")
            return float(answer)

        yield seconds


def _sweep(jobs: ModuleType, rounds: int) -> list[Figures]:
    """The worst come first."""
    if not importlib.util.find_spec("torch"):
        raise Unavailable("torch is not installed")
    with _process("typedtensor", jobs) as ours, _process("torch", jobs) as theirs:
        cases = [Case(name, partial(ours, name), partial(theirs, name)) for name in jobs.names()]
        cases = [case for case in cases if settings.wanted.search(case.name)]
        figures = [timed(case, rounds, is_apart=True) for case in cases]
        # The worst of many short measurements is mostly noise, so those that come out worst are taken again.
        for place in sorted(range(len(cases)), key=lambda i: -figures[i].ratio)[: len(cases) // 10]:
            figures[place] = timed(cases[place], 5 * rounds, is_apart=True)
    if not figures:
        raise Unavailable("no case matches")
    return sorted(figures, key=lambda each: -each.ratio)


@row("operators", "PyTorch", goal=0.9, worst_goal=2.5)
def operator_sweep() -> list[Figures]:
    """Operators of every family on a million elements, in three dtypes, alone and with their gradients."""
    return _sweep(operators, 3)


@row("models", "PyTorch", goal=0.9, worst_goal=1.3)
def model_sweep() -> list[Figures]:
    """Training and inference steps of eleven kinds of model, and decoding a token."""
    return _sweep(models, 7)
