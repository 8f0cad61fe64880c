"""An operator is an ordinary Python object, and all that it does is in its declaration."""

import inspect
import os
import pickle
import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.declare import PUBLIC

from ..optional import require

ROOT = Path(__file__).parents[2]
OPERATORS = {path: value for path, value in PUBLIC.items() if hasattr(value, "_entry_point")}


def test_every_operator_pickles_as_itself():
    assert len(OPERATORS) > 1500
    assert [path for path, each in OPERATORS.items() if pickle.loads(pickle.dumps(each)) is not each] == []
    assert pickle.loads(pickle.dumps(tt.ones(2).add))(1).tolist() == [2, 2]


def test_every_operators_source_is_in_the_package():
    files = {inspect.getsourcefile(inspect.unwrap(each)) for each in OPERATORS.values()}
    assert all(Path(file).is_relative_to(Path(tt.__file__).parent) for file in files)


@pytest.mark.parametrize("operator", [tt.relu, tt.Tensor.relu_, tt.ones(1).relu])
def test_source_and_help_show_the_declaration_before_and_after_a_call(operator):
    for _ in range(2):
        assert inspect.getsource(operator).startswith("@") and "def relu(" in inspect.getsource(operator)
        assert "_first_call" not in pydoc.render_doc(operator) and "relu" in pydoc.render_doc(operator)
        operator(*[tt.ones(1)][: len(inspect.signature(operator).parameters)])


def test_ipython_shows_the_declaration():
    inspector = require("IPython.core.oinspect", "to see what ?? shows")
    assert "def softmax(" in inspector.getsource(tt.softmax)


BEHAVIOUR = """
import typedtensor as tt
from stubs.inference.forms import forms_of

x = tt.tensor([[1.0, -2.0]])
print(tt.cos.__wrapped__.__module__, tt.sparse.sum.__wrapped__.__module__)
print(x.rename("a", "b").cos().names, x.rename("a", "b").cumsum(1).names)
print(tt.nested.nested_tensor([x, x]).cos().unbind(), tt.sparse.sum(x.to_sparse()))
print([len(forms_of(each)) for each in (tt.cos, tt.cumsum, tt.searchsorted)])
"""
MOVES = {
    "_ops/pointwise/trigonometric.py": "_ops/spatial/trigonometric.py",
    "_ops/reductions/scans.py": "_ops/pointwise/scans.py",
    "_kinds/sparse/reductions.py": "_kinds/nested/reductions.py",
}


def behaviour(folder):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(folder), str(ROOT)))}
    return subprocess.check_output([sys.executable, "-c", BEHAVIOUR], cwd=folder, env=environment, text=True)


def test_moving_a_file_to_another_family_changes_nothing(tmp_path):
    package = shutil.copytree(ROOT / "typedtensor", tmp_path / "typedtensor")
    for old, new in MOVES.items():
        family, name = Path(old).parent.name, Path(old).stem
        source = (package / old).read_text("utf-8").replace("from .", "from ?").replace("from ?.", "from ..")
        (package / new).write_text(source.replace("from ?", f"from ..{family}."), "utf-8")
        # This stands for updating the files that import it.
        (package / old).write_text(f"from ..{Path(new).parent.name}.{name} import *")
    (before, *expected), (after, *actual) = (behaviour(each).splitlines() for each in (ROOT, tmp_path))
    assert set(before.split()).isdisjoint(after.split())
    assert actual == expected
