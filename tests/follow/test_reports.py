"""What a report holds, and which files it comes from."""

import ast
import subprocess
import sys

import pytest

import typedtensor as tt
from plugin.abstract.values import TensorValue
from plugin.follow import follow
from plugin.follow.syntax.dispatch import HANDLERS

HELPER = "from torch import nn\n\ndef head(x):\n    return nn.Linear(4, 2)(x)\n"
BUG = "# café\nimport torch\ngröße = 3\nif größe:\n\ttorch.ones(größe) @ torch.ones(4)\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("statement", "callee"),
    [
        ("from .parts.heads import head", "head"),
        ("from . import parts", "parts.head"),
        ("from .parts import *", "head"),
        ("import app.parts.heads", "app.parts.heads.head"),
        ("from app.parts import heads as h", "h.head"),
    ],
)
def test_a_finding_in_another_module_has_its_chain_of_calls(tmp_path, statement, callee):
    main = f"import torch\n{statement}\ndef run(x):\n    return {callee}(x)\nrun(torch.ones(5, 3))\n"
    parts = "from .heads import head\nfrom .unused import other\n"
    files = {"__init__.py": "", "main.py": main, "parts/__init__.py": parts, "parts/heads.py": HELPER}
    write(tmp_path / "app", files | {"parts/unused.py": ""})
    report = follow(tmp_path / "app" / "main.py")
    (finding,) = report.findings
    assert finding.span == (str(tmp_path / "app" / "parts" / "heads.py"), 4, 11, 4, 29)
    assert (finding.code, finding.message) == (
        "tensor-shape",
        "linear: input [5, 3], weight [2, 4], bias [2]: 3 does not match 4 at axis -1 of input",
    )
    assert [(each.span.line, each.callee) for each in finding.calls] == [(5, "run"), (4, "head")]
    assert finding.span.path in report.sources and not any("unused" in each for each in report.sources)


def test_modules_are_found_in_roots_or_where_the_caller_says(tmp_path):
    write(tmp_path, {"lib/heads.py": HELPER})
    path, text = tmp_path / "main.py", "import torch, heads\nheads.head(torch.ones(3))\n"
    assert not follow(path, text).findings
    assert follow(path, text, [tmp_path / "lib"]).findings
    assert follow(path, text, locate={"heads": tmp_path / "lib" / "heads.py"}.get).findings


def test_modules_may_import_each_other(tmp_path):
    write(tmp_path, {"a.py": "from b import *\nWIDTH = 3\n", "b.py": "from a import *\nfrom a import lost\n"})
    text = "import torch\nfrom b import WIDTH, lost\ntorch.ones(lost) + torch.ones(WIDTH) @ torch.ones(4)\n"
    assert len(follow(tmp_path / "main.py", text).findings) == 1


@pytest.mark.parametrize(
    "data",
    [
        BUG.encode(),
        BUG.replace("\n", "\r\n").encode("utf-8-sig"),
        BUG.replace("# café", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_a_file_is_read_as_python_reads_it(tmp_path, data):
    (tmp_path / "main.py").write_bytes(data)
    assert [each.span.line for each in follow(tmp_path / "main.py").findings] == [5]


@pytest.mark.parametrize("data", [b"def broken(:", b"\xff\xfe", b"x = 1\0", b"(" * 5000, None])
def test_a_file_that_python_refuses_has_no_findings(tmp_path, data):
    if data is not None:
        (tmp_path / "main.py").write_bytes(data)
    assert not follow(tmp_path / "main.py").findings


def shapes_by_line(report):
    return {span.line: str(list(value.shape)) for span, value in report.assignments.items()}


def test_values_are_in_the_terms_of_annotations_or_else_of_the_script():
    source = """\
import torch, typing
from typedtensor.torch import FloatTensor2D
B, D = typing.TypeVar("B"), typing.TypeVar("D")
def doubled(x):
    both = torch.cat([x, x], 1)
    return both
def wide(x: FloatTensor2D[B, D]):
    y = doubled(x)
wide(torch.ones(2, 3))
ids = torch.arange(4)
"""
    report = follow("program.py", source)
    assert shapes_by_line(report) == {5: "[2, 6]", 8: "[B, 2 * D]", 10: "[4]"}
    assert TensorValue(frozenset([tt.int64]), (4,)) in report.expressions.values()


def test_each_loss_of_a_shape_has_its_reason():
    source = """\
import torch, elsewhere
x = torch.ones(2, 3)
elsewhere.log(x)
y = elsewhere.smooth(x)
y = y.relu()
z = x[x > torch.rand(3)]
if elsewhere.flag:
    x = x[:1]
"""
    assert [(each.span.line, each.reason) for each in follow("program.py", source).losses] == [
        (4, "elsewhere.smooth is not followed"),
        (6, "a size of the result of indexing depends on a value that is unknown"),
        (7, "a size differs between branches, items or the turns of a loop"),
    ]


def test_every_kind_of_node_has_a_handler():
    kinds = {*ast.stmt.__subclasses__(), *ast.expr.__subclasses__()}
    follow("program.py", "")
    # Python keeps some classes only for old programs.
    assert {each.__name__ for each in kinds - HANDLERS.keys()} <= {"Index", "ExtSlice"}


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters came with Python 3.12")
def test_type_parameters():
    source = """\
from typedtensor import FloatTensor, FloatTensor2D
type Flipped[D, B] = FloatTensor2D[B, D]
def flip[B, D](x: FloatTensor2D[B, D]) -> Flipped[B, D]:
    return x.T
def total[*Batch, D](x: FloatTensor[*Batch, D]) -> FloatTensor[*Batch]:
    return x.sum(-1)
"""
    assert not follow("program.py", source).findings
    assert follow("program.py", source.replace("x.T", "x")).findings


def test_it_needs_neither_mypy_nor_pytorch():
    text = "import torch\nfrom typedtensor.torch import check\ntorch.ones(2) + torch.ones(3)"
    program = f"""\
import sys
from plugin.follow import follow
assert follow("program.py", {text!r}).findings and not {{"mypy", "torch"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_wrong_construction_is_not_blamed_again_for_what_it_left_out():
    source = "class Rate:\n def __init__(self, top):\n  self.top = top\nRate().top\n"
    assert [each.code for each in follow("program.py", source).findings] == ["call-arg"]
