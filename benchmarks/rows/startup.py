"""The time to import and to compile, which needs a new process each time."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from ..measure import Case, Figures, Timer, rival, row, settings
from .inference import GPT2_SIZES

# It prints how much longer the first time takes than the second.
_TWO_RUNS = f"""
import time
import typedtensor as tt
from examples import gpt2
with tt.device("meta"):
    model = gpt2.GPT2(gpt2.Config(**{GPT2_SIZES}))
model.to_empty(device="cpu").eval()
marks = [time.perf_counter()]
for _ in range(2):
    model.load_state_dict({{name: tt.rand(each.shape) for name, each in model.state_dict().items()}})
    list(model.generate(tt.randint(1000, (1, 5)), 20))
    marks.append(time.perf_counter())
print(2 * marks[1] - marks[0] - marks[2])
"""


def _importing(module: str) -> Timer:
    clock = f"time.{settings.clock.__name__}()"
    command = [sys.executable, "-c", f"import time; start = {clock}; import {module}; print({clock} - start)"]
    # An installed package has its bytecode, so the first run must be allowed to write it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return lambda count: sum(float(subprocess.check_output(command, env=environment)) for _ in range(count))


@row("import", "PyTorch", goal=0.2)
def startup() -> Iterator[Case]:
    """Importing the package."""
    rival("torch")
    yield Case("import", _importing("typedtensor"), _importing("torch"))


@row("compiling", "10 s, and then 1 s", goal=1.0, summary=max)
def compiling() -> Iterator[Figures]:
    """What loading and compiling kernels adds to the GPT-2 example, with an empty cache and a full one."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TYPEDTENSOR_CACHE": folder}
        for name, allowed in (("an empty cache", 10.0), ("a full cache", 1.0)):
            seconds = float(subprocess.check_output([sys.executable, "-c", _TWO_RUNS], env=environment))
            yield Figures(name, seconds, allowed, seconds / allowed, "s")
