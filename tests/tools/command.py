"""Runs `typedtensor shapes` as a user would."""

import subprocess
import sys

from tests.typing.running import CACHE, environment


def shapes(folder, file, *, launcher=("-m", "typedtensor"), stdout=subprocess.PIPE, **variables):
    plain = {"NO_COLOR": "", "FORCE_COLOR": "", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    return subprocess.run(
        [sys.executable, *launcher, "shapes", file],
        cwd=folder,
        env=environment() | plain | {"XDG_CACHE_HOME": f"{CACHE}-shapes"} | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
