"""The command `typedtensor shapes`."""

import os
import re
from itertools import pairwise

import pytest

from .command import shapes
from .picture import PICTURES, ROOT, drawn

# The comments give what the margin must say.
PROGRAM = """\
from typing import Generic, TypeVar, TypeVarTuple
import typedtensor as tt
import not_installed
from typedtensor import Dim, FloatingTensor, FloatTensor3D, nn
from sibling import table

open("ran", "w").close()
B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
Batch = TypeVarTuple("Batch")
count: int = "not about tensors: café\x0c"
rows = table.long()  # int64[5, 7]

class Model(nn.Module, Generic[D]):
    scale: tt.FloatTensor0D
    def __init__(self, width: Dim[D]) -> None:
        self.up = nn.Linear(width, 4 * width)
        self.bias = tt.zeros(width)  # float32[D]

    @tt.no_grad()
    def forward(self, x: FloatTensor3D[B, T, D], n: int) -> FloatTensor3D[B, T, D]:
        batch, length, _ = x.shape  # B, T, D
        x = self.up(x)  # float32[B, T, 4 * D]
        x += 1  # float32[B, T, 4 * D]
        for _step in range(n):
            if (some := x[:n]).any():  # float32[?, T, 4 * D]
                a, b = some.chunk(2, dim=-1)  # 2 x float32[?, T, 2 * D]
        total, name = x.sum(), "total"  # float32[], _
        x + self.bias
        return x

def general(x: FloatingTensor[*Batch, D], u: tt.Tensor) -> None:
    y = x.sum(-1)  # floating[*Batch]
    v = u + 1

def unannotated():
    z = tt.ones(2) > 0  # bool[2]
"""
SMALL = "import typedtensor as tt\nx = tt.zeros(2)\n"


def rows_of(output):
    return re.findall(r"^ *(.*?) +(\d*) \|(?: (.*))?$", output, re.MULTILINE)


def test_margin_and_errors(tmp_path):
    (tmp_path / "sibling.py").write_text("import typedtensor as tt\ntable = tt.ones(5, 7)\ntable @ table\n")
    (tmp_path / "my model.py").write_bytes(
        f"# coding: latin-1\n{PROGRAM}".replace("\n", "\r\n").encode("latin-1")
    )
    done = shapes(tmp_path, "my model.py")
    assert (done.returncode, done.stderr) == (1, "")
    rows = rows_of(done.stdout)
    numbered = [(label, text) for label, number, text in rows if number][1:]
    assert numbered == [(line.partition("  # ")[2], line) for line in PROGRAM.split("\n")[:-1]]
    errors = {above[2].strip(): row[2].strip() for above, row in pairwise(rows) if not row[1]}
    assert list(errors) == ["x + self.bias", "return x"]
    assert errors["x + self.bias"].startswith("^ add: [B, T, 4 * D] + [D]: 4 * D does not match D")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["my model.py", "sibling.py"]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal_unless_refused(no_color, tmp_path):
    (tmp_path / "small.py").write_text(SMALL)
    reader, terminal = os.openpty()
    assert shapes(tmp_path, "small.py", stdout=terminal, NO_COLOR=no_color).returncode == 0
    output = os.read(reader, 4096).decode()
    os.close(reader), os.close(terminal)
    assert "float32[2]" in output and ("\033[" in output) == (not no_color)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "given.py: No such file or directory"),
        ("folder", "given.py: Is a directory"),
        (b"x = 1\ndef f(:\n", "given.py:2: invalid syntax"),
        (b"x = 1\n\ny = '\xff'\n", "given.py: cannot be read as Python: 'utf-8' codec can't decode"),
        (b"# coding: none\n", "given.py: unknown encoding"),
        (b"x = 1\0", "null bytes"),
    ],
)
def test_what_cannot_be_checked_gets_one_line(content, message, tmp_path):
    if content == "folder":
        (tmp_path / "given.py").mkdir()
    elif content is not None:
        (tmp_path / "given.py").write_bytes(content)
    done = shapes(tmp_path, "given.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1


ACROSS = """\
import torch
from blocks import head
from elsewhere import change
x = torch.ones(2, 3)
y = change(x)
head(x)
"""


def test_pytorch_code_needs_neither_pytorch_nor_mypy(tmp_path):
    (tmp_path / "blocks.py").write_text("def head(x):\n    return x @ x\n")
    (tmp_path / "across.py").write_text(ACROSS)
    hiding = "import sys; sys.modules.update(mypy=None, torch=None)"
    launcher = ("-c", f"{hiding}; from typedtensor.__main__ import main; main()")
    done = shapes(tmp_path, "across.py", "--unknown", launcher=launcher)
    assert (done.returncode, done.stderr) == (1, "")
    rows = [(label, text.strip()) for label, _, text in rows_of(done.stdout)][3:]
    assert rows[0] == ("float32[2, 3]", "x = torch.ones(2, 3)")
    assert rows[2][1].endswith("[tensor-unknown]")
    assert [text for _, text in rows[4:]] == [
        "^ matmul: [2, 3] @ [2, 3]: 3 does not match 2  [tensor-shape]",
        "At blocks.py:2",
        "In head, called at line 6",
    ]


@pytest.mark.parametrize("name", PICTURES)
def test_the_pictures_show_what_the_tools_give(name, tmp_path):
    assert (ROOT / "docs" / name).read_text() == drawn(name, tmp_path), "run `python -m tests.tools.picture`"
