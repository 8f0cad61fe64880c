"""The generated files are current, and agree with the library at run time."""

import ast
import re
import subprocess
import sys

import pytest

from tests.typing.running import ROOT, environment

STUBS = sorted((ROOT / "typedtensor").rglob("*.pyi"))


# What stubtest may report, and why.
ALLOWED = {
    r"\._\w*[a-z0-9] is not present at runtime": "private attributes that carry a class's dtype and rank",
    r"^typedtensor\._static\.\w+ is not present at runtime": "the module exists only for checkers",
    r'stub parameter "self" differs from runtime': "a method is the same object as its function",
    r"-redefinition is not present at runtime": "mypy names the plugin's twin of some overloads so",
    r"default value of type \S+_Absent": "a private marker says that a keyword was not given",
    r"Methods\.__class_getitem__ is not present in stub": "checkers know subscription from Generic",
    r"Methods\.__torch_function__ is not present in stub": "it only refuses PyTorch's operators",
    r"\.__all__ names exported from the stub": "a stub must list the private names that it passes on",
    r"^typedtensor\.TensorOf\.(__class_getitem__|root) ": "to checkers it is a generic tensor class",
    r"^typedtensor\.torch\.(Dim|TensorOf|Tensor\.__)": "to checkers these extend int and PyTorch's tensor",
}
STUBTEST_CONFIG = """\
[mypy]
[mypy-typedtensor.*]
ignore_errors = True
[mypy-cupy.*,einops.*,scipy.*]
follow_imports = skip
follow_imports_for_stubs = True
"""


def run(*arguments, folder=ROOT):
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def test_generated_files_are_current():
    done = run("stubs", "--check")
    assert done.returncode == 0, done.stderr


def is_generated(name):
    """Whether a stub declares this. stubtest goes through the package's ordinary source too."""
    place = ROOT
    for part in name.split("."):
        if (place / f"{part}.py").exists():
            return (place / f"{part}.pyi").exists()
        if part not in {each.name for each in place.iterdir()}:
            break
        place /= part
    return (place / "__init__.pyi").exists()


def test_stubtest_agrees(tmp_path):
    (tmp_path / "mypy.ini").write_text(STUBTEST_CONFIG)
    done = run("mypy.stubtest", "typedtensor", "--concise", "--mypy-config-file=mypy.ini", folder=tmp_path)
    reports = [line for line in done.stdout.splitlines() if is_generated(line.split()[0])]
    assert [line for line in reports if not any(re.search(each, line) for each in ALLOWED)] == []
    # This also fails if stubtest did not get as far as comparing.
    assert all(any(re.search(each, line) for line in reports) for each in ALLOWED), done.stdout + done.stderr


@pytest.mark.parametrize("path", STUBS, ids=lambda path: path.stem)
def test_every_public_name_has_a_docstring(path):
    definitions = [
        n
        for n in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(n, (ast.FunctionDef, ast.ClassDef))
    ]
    described = {each.name for each in definitions if ast.get_docstring(each)}
    assert (
        not {each.name for each in definitions if not each.name.startswith("_")}
        - described
        - {"bit_length", "conjugate"}
    )
