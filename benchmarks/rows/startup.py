"""The time to import, which needs a new process each time."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator

from ..measure import Case, Timer, rival, row, settings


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
