"""Reads a script or a notebook as one program."""

from __future__ import annotations

import ast
import bisect
import json
import os
import tokenize
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..chains import where
from ..follow import Span
from ..follow.project import MAX_CHARACTERS
from .cells import as_python, parse, split_lines


class Failure(Exception):
    """A file cannot be checked. The message is one line."""


class Cell(NamedTuple):
    # Counted from 1, over cells of every kind.
    number: int
    # Its first line in the program.
    start: int


@dataclass
class Program:
    path: str
    # As the user wrote them, and with a notebook's magics taken out.
    lines: list[str]
    python: str
    tree: ast.Module
    cells: list[Cell] = field(default_factory=list)
    # Why each cell that is left out cannot be read.
    failures: list[str] = field(default_factory=list)

    def place(self, line: int) -> tuple[int | None, int]:
        """The cell, and the line within it."""
        if not self.cells:
            return None, line
        cell = self.cells[bisect.bisect_right(self.cells, line, key=lambda each: each.start) - 1]
        return cell.number, line - cell.start + 1

    def where(self, span: Span, path: str) -> str:
        if span.path != path or not self.cells:
            return where(span, path)
        return "cell {}, line {}".format(*self.place(span.line))


def program_of(path: str | Path, lines: list[str], python: str) -> Program:
    if len(python) > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters")
    return Program(os.path.abspath(path), lines, python, parse(python))


def roots_of(*folders: str | Path) -> list[Path]:
    """Where the imports of a project in these folders are looked for."""
    return [each for folder in folders for each in (Path(folder), Path(folder, "src"))]


def _code_cells(path: Path) -> list[tuple[int, str]]:
    try:
        notebook = json.loads(path.read_bytes())
        kernel = notebook.get("metadata", {}).get("kernelspec", {})
        cells = notebook["cells"] if kernel.get("language", "python").lower().startswith("python") else []
        return [
            (n, "".join(cell["source"])) for n, cell in enumerate(cells, 1) if cell["cell_type"] == "code"
        ]
    except ValueError as error:
        raise Failure(f"{path}: is not JSON, as a notebook is: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise Failure(f"{path}: is not a notebook of format 4") from None


def _read_notebook(path: Path) -> Program:
    lines: list[str] = []
    python: list[str] = []
    cells, failures = [], []
    for number, source in _code_cells(path):
        cells.append(Cell(number, len(lines) + 1))
        lines += split_lines(source)
        try:
            python += as_python(source)
        except SyntaxError as error:
            python += [""] * (len(lines) - len(python))
            failures.append(f"{path}:cell {number}:{error.lineno}: {error.msg}")
    program = program_of(path, lines, "\n".join(python))
    program.cells, program.failures = cells, failures
    return program


def read(path: Path) -> Program:
    try:
        if path.suffix.lower() == ".ipynb":
            return _read_notebook(path)
        with tokenize.open(path) as file:
            text = file.read(MAX_CHARACTERS + 1)
        return program_of(path, split_lines(text.removesuffix("\n")) if text else [], text)
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from None
    except SyntaxError as error:
        raise Failure(f"{path}{f':{error.lineno}' if error.lineno else ''}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Failure(f"{path}: cannot be read as Python: {error}") from None
