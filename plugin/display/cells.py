"""Turns a notebook's cell into plain Python with the same lines."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings
from typing import Final

# These run the rest of the cell or line in the notebook's own namespace.
_RUNS_THE_CELL: Final = re.compile(r"%%(time|capture|prun)\b")
_RUNS_THE_LINE: Final = re.compile(r"%time\s+")
_MAGIC: Final = re.compile(r"[%!?]|(pip|conda|cd|ls|pwd|cat|mkdir|rm|cp|mv)\s+[^\s=]|[\w.*]+\?{1,2}\s*$")
_ASSIGNED_MAGIC: Final = re.compile(r"([\w., ]+=)\s*[%!]")


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def split_lines(text: str) -> list[str]:
    """`str.splitlines` would also split at characters that neither Python nor an editor ends a line at."""
    return re.split(r"\r\n|\r|\n", text)


def _without_magic(line: str) -> str:
    code = line.lstrip()
    indent = line[: len(line) - len(code)]
    if timed := _RUNS_THE_LINE.match(code):
        return indent + code[timed.end() :]
    if assigned := _ASSIGNED_MAGIC.match(code):
        return f"{indent}{assigned[1]} get_ipython()"
    return f"{indent}pass" if _MAGIC.match(code) else line


def as_python(cell: str) -> list[str]:
    """Raises a `SyntaxError` if IPython would."""
    lines = split_lines(cell)
    first = next((place for place, line in enumerate(lines) if line.strip()), 0)
    if lines[first].lstrip().startswith("%%"):
        if not _RUNS_THE_CELL.match(lines[first].lstrip()):
            return [""] * len(lines)
        lines[first] = ""
    if next((line for line in lines if line.strip()), "")[:1].isspace():
        lines = textwrap.dedent("\n".join(lines)).split("\n")
    # Only the parser knows whether a `%` starts a magic, or goes on with an expression or a string.
    while True:
        try:
            parse("\n".join(lines))
            return lines
        except SyntaxError as error:
            place = min(error.lineno or 1, len(lines)) - 1
            magic, lines[place] = lines[place], _without_magic(lines[place])
            if magic == lines[place]:
                raise
            while magic.endswith("\\") and lines[place].endswith(("pass", "get_ipython()", "#")):
                place += 1
                if place == len(lines):
                    break
                magic, lines[place] = lines[place], "#"
