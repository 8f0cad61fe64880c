"""The command `typedtensor check`, and notebooks in it and in `shapes`."""

import json
import re
import sys

import pytest

from plugin.cli.command import run
from plugin.display.cells import as_python
from tests.typing.running import ROOT

from .command import typedtensor

WRONG = "import torch\né = torch.ones(2, 3); y = é @ é\n"
MESSAGE = "error: matmul: [2, 3] @ [2, 3]: 3 does not match 2  [tensor-shape]"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Writes some files, and gives the status, the lines of the output and those of the errors."""

    def call(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.setattr(sys, "argv", ["typedtensor", *arguments])
        return run(), *(each.splitlines() for each in capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TYPEDTENSOR_DEBUG", "1")
    monkeypatch.setenv("NO_COLOR", "1")
    return call


def notebook(*cells, language="python"):
    kinds = ["markdown" if each.startswith("# ") else "code" for each in cells]
    held = [{"cell_type": kind, "source": each.splitlines(True)} for kind, each in zip(kinds, cells)]
    return json.dumps({"nbformat": 4, "metadata": {"kernelspec": {"language": language}}, "cells": held})


def test_a_project_is_checked_and_each_error_told_once(command):
    files = {
        "src/net/__init__.py": "",
        "src/net/parts.py": (
            "import torch\ndef square(x):\n    return x @ x\n"
            "def always():\n    return torch.ones(2).mm(torch.ones(2))\n"
        ),
        "my scripts/train.py": (
            "import torch\nfrom net.parts import *\nopen('ran', 'w')\nalways()\nsquare(torch.ones(2, 3))\n"
        ),
        "plain.py": "class Plain: ...\nPlain().missing\n",
        **dict.fromkeys([".hidden/a.py", "env/a.py", "x/site-packages/a.py", "old/a.py", "a_pb2.py"], WRONG),
        "env/pyvenv.cfg": "",
    }
    status, lines, errors = command(files, "check", ".", "plain.py", "--exclude=old/", "--exclude=*_pb2.py")
    assert (status, errors) == (1, [])
    assert lines[:3] == [
        f"my scripts/train.py:5:1: {MESSAGE}",
        "my scripts/train.py:5:1: note: At src/net/parts.py:3",
        "my scripts/train.py:5:1: note: In square, called at line 5",
    ]
    assert lines[3].startswith("src/net/parts.py:5:12: error: mm: ")
    assert lines[4:] == ["Found 2 errors in 4 files. No tensor assignment was seen."]


@pytest.mark.parametrize(
    ("comment", "options", "status"),
    [
        ("", [], 1),
        ("", ["--ignore", "tensor-shape"], 0),
        ("", ["--ignore", "tensor-dtype"], 1),
        ("# type: ignore", [], 0),
        ("# type: ignore[misc, tensor-shape]", [], 0),
        ("# type: ignore[tensor-dtype]", [], 1),
    ],
)
def test_an_error_can_be_ignored(command, comment, options, status):
    assert command({"a.py": f"{WRONG.rstrip()}  {comment}\n"}, "check", *options)[0] == status


def test_what_cannot_be_read_fails_the_check_but_hides_nothing(command):
    files = {"a.py": WRONG, "b.py": "def f(:\n", "c.ipynb": "{", "d.ipynb": "[]", "e.py": "#" * 2_000_001}
    status, lines, errors = command(files, "check", ".", "missing.py")
    assert status == 2 and lines[0] == f"a.py:2:27: {MESSAGE}"
    assert lines[1].startswith("Found 1 error in 1 file, but not everything could be read.")
    starts = [
        "b.py:1: invalid",
        "c.ipynb: is not JSON",
        "d.ipynb: is not a notebook",
        "e.py: cannot",
        "missing",
    ]
    assert len(errors) == 5 and all(a.startswith(f"typedtensor: {b}") for a, b in zip(errors, starts))


def test_a_folder_without_code_is_no_success(command):
    assert command({}, "check") == (2, [], ["typedtensor: there is no script or notebook in ."])


def test_the_share_of_known_shapes(command):
    program = """\
import torch, elsewhere
a = torch.ones(2, 3)  # known
b, c = a.chunk(2)  # known twice
some = a[a > 0]  # a size depends on data
lost = elsewhere.change(a)
later = lost + 1
rows = lost.shape[0]
count = len(lost)
path = elsewhere.path()
class Net(torch.nn.Module):
    def forward(self, x):
        y = x.relu()
"""
    status, lines, _ = command({"a.py": program}, "check", "--unknown")
    assert status == 0 and re.fullmatch(r"a.py:5:8: warning: .*\[tensor-unknown\]", lines[1])
    assert lines[-1] == "Found no errors in 1 file. 3 of 7 tensor assignments (42%) have a known shape."


def test_formats_for_machines(command):
    files = {"a,b.py": WRONG, "n.ipynb": notebook(WRONG)}
    assert command(files, "check", "--format=github")[1][:2] == [
        f"::error file=a%2Cb.py,title=tensor-shape,line=2,endLine=2,col=27,endColumn=32::"
        f"a,b.py:2:27: {MESSAGE}",
        f"::error file=n.ipynb,title=tensor-shape::n.ipynb:cell 1:2:27: {MESSAGE}",
    ]
    held = json.loads("".join(command({}, "check", "--format=json")[1]))
    assert [(each["path"], each["cell"], each["line"]) for each in held["messages"]] == [
        ("a,b.py", None, 2),
        ("n.ipynb", 1, 2),
    ]
    assert (held["files"], held["known_shapes"], held["tensor_assignments"]) == (2, 2, 4)


NOTEBOOK = notebook(
    "# A title",
    "%matplotlib inline\n!pip install torch\nimport torch\ndef square(x):\n    return x @ x\n",
    "%%bash\necho 'no Python",
    "",
    "%%time\n%time x = torch.ones(2, 3)\nsquare(x)",
)


@pytest.mark.parametrize("saved", [NOTEBOOK.encode(), NOTEBOOK.replace("\\n", "\\r\\n").encode("utf-8-sig")])
def test_a_notebook_has_cells_and_lines(command, saved):
    status, lines, errors = command({"n.ipynb": saved, "r.ipynb": notebook("x <- c(", language="R")}, "check")
    assert (status, errors) == (1, [])
    assert lines[:2] == [
        f"n.ipynb:cell 2:5:12: {MESSAGE}",
        "n.ipynb:cell 2:5:12: note: In square, called at cell 5, line 3",
    ]
    status, lines, _ = command({}, "shapes", "n.ipynb")
    assert status == 1 and [each.strip() for each in lines[-6:]] == [
        "cell 5",
        "1 | %%time",
        "float32[2, 3] 2 | %time x = torch.ones(2, 3)",
        "3 | square(x)",
        "",
        "1 of 1 tensor assignments (100%) have a known shape.",
    ]


def test_a_broken_cell_leaves_the_others_checked(command):
    status, lines, errors = command({"n.ipynb": notebook("x = 1\ny = (", WRONG)}, "check")
    assert (status, lines[0]) == (2, f"n.ipynb:cell 2:2:27: {MESSAGE}")
    assert errors == ["typedtensor: n.ipynb:cell 1:2: '(' was never closed"]


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("x = (5\n% 2)\n'''\n!a\n'''\n%ls", "x = (5\n% 2)\n'''\n!a\n'''\npass"),
        ("if x:\n    !echo it's \\\n      long\ny = 1", "if x:\n    pass\n#\ny = 1"),
        ("!echo (\nfiles = !ls\ntorch.ones?\npip install a", "pass\nfiles = get_ipython()\npass\npass"),
        ("  x = 1\n  y = 2", "x = 1\ny = 2"),
        ("\n%%timeit\nx = 1", "\n\n"),
    ],
)
def test_magics_become_python_line_for_line(cell, python):
    assert as_python(cell) == python.split("\n")


def test_the_pre_commit_hook_fails_on_an_error(tmp_path):
    program, *arguments = re.search(r"entry: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1].split()
    (tmp_path / "a.py").write_text(WRONG, "utf-8")
    done = typedtensor(tmp_path, *arguments, "a.py")
    assert (program, done.returncode) == ("typedtensor", 1) and MESSAGE in done.stdout
