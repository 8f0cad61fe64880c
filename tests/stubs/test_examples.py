"""Without the plugin, checkers raise no false alarm on the examples, and ruff none on the annotations."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.typing.running import ROOT

from .checkers import plain_mypy, pyright

EXAMPLES = {path.name: path for path in sorted((ROOT / "examples").rglob("*.py"))}


def excused_lines(path):
    """Where a parameter is rebound, which fixes its type, and calls of other packages that are ignored."""
    lines, source = set(), path.read_text("utf-8")
    for function in ast.walk(ast.parse(source)):
        if isinstance(function, ast.FunctionDef):
            parameters = {each.arg for each in function.args.args}
            for node in ast.walk(function):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in parameters:
                    lines.add(node.lineno)
                if isinstance(node, ast.Call) and "type: ignore" in source.split("\n")[node.lineno - 1]:
                    lines.update(range(node.lineno, node.end_lineno + 1))
    return lines


@pytest.mark.parametrize("checker", [plain_mypy, pyright])
def test_no_false_error(checker, tmp_path):
    for name, path in EXAMPLES.items():
        (tmp_path / name).write_bytes(path.read_bytes())
    errors = [each for each in checker(tmp_path, list(EXAMPLES)) if each.severity == "error"]
    assert [each for each in errors if each.line not in excused_lines(EXAMPLES[Path(each.file).name])] == []


def test_ruff_reads_the_annotations():
    rules = "--select=F,ANN0,ANN2,PYI,TC007,TC010,UP006,UP007,UP037,RUF013"
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", rules, *EXAMPLES.values()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
