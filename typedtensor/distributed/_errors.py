"""How a job fails."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import NoReturn

from .._rules.errors import TensorError


class DistError(TensorError):
    """The ranks cannot meet, do not agree, or have lost one of them."""


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def end_process(cause: str) -> NoReturn:
    """For a thread that learns of a failure while the main one is inside MPI, beyond any exception."""
    print(f"typedtensor.distributed: {cause}", file=sys.stderr)
    flush_output()
    os._exit(1)
