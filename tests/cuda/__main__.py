"""Runs the GPU suite and benchmark on a machine with only Python, CuPy, PyTorch and no network."""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEELS = ROOT / "wheels"
_FOR_TESTS = ["expecttest", "pytest", "pytest-xdist"]
# CuPy has brought NumPy, and the CPU's compiled kernels play no part.
_NOT_GATHERED = ("numpy", "llvmlite")
_SHARES, _MOST_SECONDS = 6, 570

_PYTEST = ["pytest", "-n", "auto", "--maxprocesses", "14", "--dist", "load", "-rfEs", "-q"]
_OPERATORS = "tests/cuda/test_operators.py"
# Each is a command, and which share of the operators it takes.
PIECES = {
    "suite": (
        [*_PYTEST, "tests/cuda", "--ignore", _OPERATORS, "--ignore", "tests/cuda/test_null_driver.py"],
        "",
    ),
    **{f"operators-{n}": ([*_PYTEST, _OPERATORS], f"{n}/{_SHARES}") for n in range(1, _SHARES + 1)},
    "benchmark": (["benchmarks", "--no-skip", "gpu-large", "gpu-fused", "gpu-gpt2"], ""),
}


def _python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, **options).returncode


def gather(version):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    wanted = [each for each in needed + _FOR_TESTS if not each.startswith(_NOT_GATHERED)]
    options = ["--quiet", "--dest", WHEELS, "--only-binary=:all:", "--python-version", version]
    _python("-m", "pip", "download", *options, *wanted, check=True)
    for wheel in WHEELS.glob("*.whl"):
        if wheel.name.startswith(_NOT_GATHERED):
            wheel.unlink()


def run(pieces, packages, rehearses):
    wheels, install = (
        sorted(WHEELS.glob("*.whl")),
        ["install", "-q", "--no-index", "--no-deps", "--target", packages],
    )
    if wheels and _python("-m", "pip", *install, *wheels):
        sys.exit(f"The wheels do not install; gather them for Python {sysconfig.get_python_version()}")
    # With CI set, a missing package fails a test instead of skipping it.
    environment = os.environ | {
        "CI": "1",
        "TYPEDTENSOR_THOROUGH": "1",
        "TYPEDTENSOR_CUPY_DOUBLE": "1" * rehearses,
    }
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), packages])
    naming = "import typedtensor as tt; print('On', tt.cuda.get_device_name())"
    if not rehearses and _python("-c", naming, env=environment):
        sys.exit("Without a GPU, add --rehearse.")
    failed = []
    for name in pieces:
        print(f"== {name}", flush=True)
        command, share = PIECES[name]
        try:
            if _python("-m", *command, env=environment | {"TYPEDTENSOR_SHARE": share}, timeout=_MOST_SECONDS):
                failed.append(name)
        except subprocess.TimeoutExpired:
            failed.append(f"{name} (stopped after {_MOST_SECONDS} s)")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


parser = argparse.ArgumentParser("python -m tests.cuda", description=__doc__)
parser.add_argument("pieces", nargs="*", metavar="PIECE", help=f"of {', '.join(PIECES)}; by default all")
parser.add_argument("--gather", metavar="VERSION", help="only download the wheels, for a Python such as 3.12")
parser.add_argument("--rehearse", action="store_true", help="run the tests on the double of CuPy")
options = parser.parse_args()
if unknown := [name for name in options.pieces if name not in PIECES]:
    parser.error(f"no piece is named {', '.join(unknown)}")
if options.gather:
    gather(options.gather)
else:
    with tempfile.TemporaryDirectory() as folder:
        run(options.pieces or PIECES, folder, options.rehearse)
