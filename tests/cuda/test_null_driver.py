"""Runs each file of tests on the null driver, which must come before CuPy does, in a new process."""

import subprocess
import sys
from pathlib import Path

import pytest

from ..optional import require_program

FOLDER = Path(__file__).with_name("null")


@pytest.mark.parametrize("name", sorted(each.name for each in FOLDER.glob("test_*.py")))
def test_on_real_cupy(name):
    require_program("gcc", "to build the null driver's libraries")
    options = ["-q", "-p", "no:cacheprovider", f"--confcutdir={FOLDER}"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, FOLDER / name], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
