"""Runs `typedtensor shapes` as a user would."""

import subprocess
import sys

from tests.typing.running import environment


def shapes(folder, *arguments, launcher=("-m", "typedtensor"), stdout=subprocess.PIPE, **variables):
    plain = {"NO_COLOR": "", "FORCE_COLOR": "", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    return subprocess.run(
        [sys.executable, *launcher, "shapes", *arguments],
        cwd=folder,
        env=environment() | plain | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
