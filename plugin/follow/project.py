"""Finds and reads the project's files. Nothing else in the follower touches the file system."""

from __future__ import annotations

import ast
import hashlib
import sys
import tokenize
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Final

from ..abstract.evaluation import is_debugging
from .core.state import Source
from .guide import Guide
from .report import Loss, Span

MAX_CHARACTERS: Final = 2_000_000
MAX_FILES: Final = 200

# These are modelled, so a folder of the same name is not followed.
_MODELLED: Final = frozenset(
    {"torch", "typedtensor", "numpy", "einops", "typing_extensions", "jaxtyping", "tqdm"}
)

Locate = Callable[[str], Path | None]


@lru_cache(maxsize=32)
def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _names_given(tree: ast.Module) -> frozenset[str]:
    """Each name that the file may give to an attribute."""
    found = getattr(tree, "names_given", None)
    if found is None:
        names: set[str] = set()
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(attr=name, ctx=ast.Store()) | ast.Constant(value=str(name)):
                    names.add(name)
                case ast.FunctionDef(name=name) | ast.keyword(arg=str(name)) | ast.arg(arg=name):
                    names.add(name)
                case ast.ClassDef(body=body):
                    targets = [
                        each
                        for line in body
                        for each in getattr(line, "targets", [getattr(line, "target", 0)])
                    ]
                    names.update(each.id for each in targets if isinstance(each, ast.Name))
        found = vars(tree)["names_given"] = frozenset(names)
    return found


class Project:
    def __init__(self, file: Path, roots: Sequence[Path], locate: Locate | None, guide: Guide) -> None:
        top = file.parent
        while (top / "__init__.py").is_file() and top.parent != top:
            top = top.parent
        self.roots = list(dict.fromkeys([top, *roots, file.parent]))
        self.locate, self.guide = locate, guide
        self.modules: dict[Path, Any] = {}
        self.sources: list[Source] = []
        self.digests: dict[str, str] = {}
        self.faults: list[Loss] = []
        self.main: Source | None = None
        # Whether any file that has been read imports a way to annotate shapes.
        self.has_shapes = False

    def read(self, file: Path, text: str | None = None) -> Source | None:
        if text is None:
            if len(self.digests) >= MAX_FILES or not file.is_file():
                return None
            try:
                with tokenize.open(file) as opened:
                    text = opened.read(MAX_CHARACTERS + 1)
            except (OSError, SyntaxError, ValueError, LookupError):
                return None
        self.digests[str(file)] = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        tree = parse(text.removeprefix("\ufeff")) if len(text) <= MAX_CHARACTERS else None
        if tree is None:
            return None
        self.sources.append(Source(str(file), tree))
        return self.sources[-1]

    def file_in(self, folder: Path, dotted: str) -> Path | None:
        """A module's file. For a folder without an `__init__.py`, where that would be."""
        parts = dotted.split(".") if dotted else []
        if not all(each.isidentifier() for each in parts):
            return None
        place = folder.joinpath(*parts)
        try:
            if (place / "__init__.py").is_file() or not parts:
                return place / "__init__.py"
            if (plain := place.with_name(f"{place.name}.py")).is_file():
                return plain
            return place / "__init__.py" if place.is_dir() else None
        except OSError:
            return None

    def find(self, dotted: str) -> Path | None:
        if self.is_sure_to_exist(dotted.partition(".")[0]):
            return None
        if self.locate is not None:
            return self.locate(dotted)
        found = [file for root in self.roots if (file := self.file_in(root, dotted))]
        return next((file for file in found if file.is_file()), found[0] if found else None)

    @staticmethod
    def is_sure_to_exist(package: str) -> bool:
        return package in _MODELLED or package in sys.stdlib_module_names

    def mentions(self, name: str) -> bool:
        """Whether any file that has been read may give an attribute this name."""
        return any(name in _names_given(source.tree) for source in self.sources)

    def note_fault(self, span: Span, fault: Exception) -> None:
        """A bug of the follower's own."""
        if is_debugging():
            raise fault
        self.faults.append(Loss(span, repr(fault)))
