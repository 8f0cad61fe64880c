"""The time that mypy takes with the plugin."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..measure import Case, Timer, rival, row, settings

ROOT = Path(__file__).parents[2]
GPT2 = ROOT / "examples" / "gpt2.py"
# A check takes seconds, so it gets fewer turns than the other rows' work.
TURNS = 3
CONFIG = "[mypy]\nallow_redefinition = True\n"
PLUGIN = "plugins = typedtensor.mypy\n"
NESTED = """\
from typing import TypeVar
from typedtensor import FloatTensor2D
B = TypeVar("B")
D = TypeVar("D")
def step(x: FloatTensor2D[B, D]) -> FloatTensor2D[D, B]: return x.T
"""
_edits = itertools.count(1)


def _gpt2() -> str:
    """The example's model, without the code that downloads it."""
    return GPT2.read_text("utf-8").partition("\ndef fetch(")[0]


def _for_pytorch(source: str) -> str:
    for pattern, replacement in {
        r"from typedtensor import .*": "from torch import nn",
        r"import typedtensor as tt": "import torch as tt",
        r"from typedtensor": "from torch",
        r"@tt.checked\n": "",
        r"\w+Tensor\dD\[(?:[^\[\]]|\[[^\]]*\])*\]": "tt.Tensor",
        r"Dim\[\w+\]|Div\[\w+, \w+\]": "int",
    }.items():
        source = re.sub(pattern, replacement, source)
    return source


def _on_pytorch(source: str) -> str:
    """With its shapes still in its annotations."""
    for pattern, replacement in {
        r"typedtensor import (.*), nn": r"torch import nn\nfrom typedtensor.torch import \1, checked",
        r"import typedtensor as tt": "import torch as tt",
        r"from typedtensor\.nn": "from torch.nn",
        r"@tt.checked": "@checked",
    }.items():
        source = re.sub(pattern, replacement, source)
    return source


def _best(measure: Callable[[], float]) -> Timer:
    seconds = min(measure() for _ in range(min(settings.rounds, TURNS)))
    return lambda count: count * seconds


class _Project:
    def __init__(self, folder: str, *, plugin: bool = True) -> None:
        rival("mypy")
        self.folder = Path(folder)
        (self.folder / "mypy.ini").write_text(CONFIG + PLUGIN * plugin)

    def seconds(self, source: str, module: str, *arguments: str) -> float:
        """Runs mypy or its daemon on a new text of the program."""
        (self.folder / "program.py").write_text(source, "utf-8")
        in_cpu_time = module == "mypy" and settings.clock is time.process_time
        clock = (lambda: sum(os.times()[2:4])) if in_cpu_time else time.perf_counter
        start = clock()
        done = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stdout + done.stderr)
        return clock() - start

    def cold(self, source: str) -> Timer:
        return _best(lambda: self.seconds(source, "mypy", f"--cache-dir={os.devnull}", "program.py"))

    def program_alone(self, source: str) -> Timer:
        """mypy's own figure for the program, which leaves out starting and reading the cache."""

        def measure() -> float:
            self.seconds(_edited(source), "mypy", "--timing-stats=times", "program.py")
            times = dict(line.split() for line in (self.folder / "times").read_text().splitlines())
            return int(times["program"]) / 1e6

        return _best(measure)


def _edited(source: str) -> str:
    """Each edit has a length of its own, since mypy misses one that keeps the size and the second."""
    return f"{source}\nEDITED = {'1' * next(_edits)}\n"


@row("mypy", "mypy on PyTorch", goal=0.5)
def cold_check() -> Iterator[Case]:
    """Checking the GPT-2 example with no cache."""
    rival("torch")
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        yield Case(
            "cold", _Project(ours).cold(_gpt2()), _Project(theirs, plugin=False).cold(_for_pytorch(_gpt2()))
        )


@row("mypy-pytorch", "mypy without the plugin", goal=1.2)
def cold_check_of_pytorch() -> Iterator[Case]:
    """Checking the GPT-2 example on PyTorch, with `typedtensor.torch`'s annotations and no cache."""
    rival("torch")
    source = _on_pytorch(_gpt2())
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        yield Case("cold", _Project(ours).cold(source), _Project(theirs, plugin=False).cold(source))


@row("follow", "a fifth of a second", goal=1.0)
def following() -> Iterator[Case]:
    """Following the GPT-2 example after an edit, in a process that has followed before."""
    from typedtensor.mypy.follow import follow

    def measure() -> float:
        source, start = _edited(GPT2.read_text("utf-8")), settings.clock()
        follow(GPT2, source)
        return settings.clock() - start

    measure()
    yield Case("the whole file", _best(measure), lambda count: count * 0.2)


@row("dmypy", "half a second", goal=1.0)
def daemon_check() -> Iterator[Case]:
    """Checking the GPT-2 example again in the daemon, after an edit."""
    with tempfile.TemporaryDirectory() as folder:
        project = _Project(folder)
        project.seconds(_gpt2(), "mypy.dmypy", "run", "--timeout=120", "--", "program.py")
        try:
            ours = _best(lambda: project.seconds(_edited(_gpt2()), "mypy.dmypy", "check", "program.py"))
        finally:
            project.seconds("", "mypy.dmypy", "stop")
    yield Case("after an edit", ours, lambda count: count * 0.5)


def copies_of_gpt2(count: int) -> str:
    header, marker, model = _gpt2().partition("@dataclass")
    classes = "|".join(re.findall(r"^class (\w+)", model, re.MULTILINE))
    return header + "\n".join(re.sub(rf"\b({classes})\b", rf"\1_{n}", marker + model) for n in range(count))


def _nested(depth: int) -> str:
    call = "step(" * depth + "x" + ").relu()" * depth
    return NESTED + "".join(f"def f{n}(x: FloatTensor2D[B, D]) -> None: {call}\n" for n in range(20))


@row("growth", "ten times a tenth", goal=1.2, summary=max)
def growth() -> Iterator[Case]:
    """Checking ten times as much code, and calls nested ten times as deep; the worse of them."""
    with tempfile.TemporaryDirectory() as folder:
        project = _Project(folder)
        for name, write, tenth in (
            ("10 copies of GPT-2", copies_of_gpt2, 1),
            ("50 nested calls", _nested, 5),
        ):
            small = project.program_alone(write(tenth))
            yield Case(name, project.program_alone(write(10 * tenth)), _best(partial(small, 10)))
