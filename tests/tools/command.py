"""Runs the `typedtensor` command as a user would."""

import subprocess
import sys

from tests.typing.running import environment


def typedtensor(folder, *arguments, launcher=("-m", "typedtensor"), stdout=subprocess.PIPE, **variables):
    plain = {"NO_COLOR": "", "FORCE_COLOR": "", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    return subprocess.run(
        [sys.executable, *launcher, *arguments],
        cwd=folder,
        env=environment() | plain | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def shapes(folder, *arguments, **options):
    return typedtensor(folder, "shapes", *arguments, **options)
