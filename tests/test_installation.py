"""Installed outside the checkout, from a wheel or a git URL, the examples run and type-check."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from .optional import require

require("hatchling", "to build the wheel; install the dev extra")

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")}
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
CONFIG = """\
[mypy]
plugins = typedtensor.mypy
allow_redefinition = True
# It would lead mypy on to PyTorch, which takes a minute to read.
[mypy-huggingface_hub.*]
follow_imports = skip
"""


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", *OFFLINE, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def install(source, folder):
    """A new environment that has typedtensor from `source`, and borrows the other packages from this one."""
    venv.create(folder / "venv", symlinks=os.name != "nt")
    paths = {"base": str(folder / "venv"), "platbase": str(folder / "venv")}
    packages, scripts = (Path(sysconfig.get_path(name, "venv", paths)) for name in ("purelib", "scripts"))
    run(*PIP, "install", *OFFLINE, "--target", packages, source, cwd=folder)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return scripts / "python"


def test_the_wheel_holds_one_package_with_its_stubs_and_plugin(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"typedtensor"}
    stubs = {path.relative_to(ROOT).as_posix() for path in (ROOT / "typedtensor").rglob("*.pyi")}
    assert stubs | {"typedtensor/py.typed", "typedtensor/_plugin/main.py"} <= set(names)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_examples_run_and_type_check(source, wheel, tmp_path):
    if source == "git" and not (ROOT / ".git").exists() and not os.environ.get("CI"):
        pytest.skip("this is not a git checkout")
    python = install(wheel if source == "wheel" else f"git+{ROOT.as_uri()}", tmp_path)
    for name in ("shape_bug.py", "gpt2.py"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    (tmp_path / "mypy.ini").write_text(CONFIG)

    assert str(tmp_path) in run(python, "-c", "import typedtensor; print(typedtensor.__file__)", cwd=tmp_path)
    assert "does not match" in run(python, "shape_bug.py", cwd=tmp_path)
    assert "usage:" in run(python, "gpt2.py", "--help", cwd=tmp_path)
    report = run(python, "-m", "mypy", "--strict", "shape_bug.py", "gpt2.py", cwd=tmp_path, status=1)
    (error,) = [line for line in report.splitlines() if ": error:" in line]
    assert error.startswith("shape_bug.py") and error.endswith("[tensor-shape]")
