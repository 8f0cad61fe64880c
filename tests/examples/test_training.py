"""The examples that need no download."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest

import typedtensor as tt

from ..optional import require
from ..typing.running import environment
from .programs import EXAMPLES, MODELS, run_tiny


def run_copy(name, folder, *arguments):
    """Runs a copy of an example away from the checkout."""
    command = [sys.executable, shutil.copy(EXAMPLES / name, folder), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_shape_bug_is_caught_at_run_time(tmp_path):
    output = run_copy("shape_bug.py", tmp_path).stdout
    assert "parameter summary must be FloatTensor2D[B, D], not float32[2, 5]" in output


def test_gpt2_generates_the_same_tokens_with_and_without_its_cache():
    path = EXAMPLES / "gpt2.py"
    cached, recomputed = run_tiny(path, path.read_text())
    assert cached.shape == (4, 2) and tt.equal(cached, recomputed)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_model_learns_its_task(path):
    main = runpy.run_path(str(path))["main"]
    assert main() > 0.9


def test_digits_are_learnt_and_a_resumed_run_ends_with_the_same_weights(tmp_path):
    for package in ("sklearn", "tqdm"):
        require(package, "for the digits example")
    whole = run_copy("digits.py", tmp_path, "--checkpoint", "whole")
    assert float(re.search(r"([\d.]+)%", whole.stdout)[1]) >= 97
    assert "10/10" in whole.stderr

    run_copy("digits.py", tmp_path, "--checkpoint", "resumed", "--stop-after", "4")
    assert tt.load(tmp_path / "resumed")["epochs"] == 4
    resumed = run_copy("digits.py", tmp_path, "--checkpoint", "resumed")
    assert " 1/10" not in resumed.stderr
    weights = [tt.load(tmp_path / name)["model"] for name in ("whole", "resumed")]
    tt.testing.assert_close(*weights, rtol=0, atol=0)
