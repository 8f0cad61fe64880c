"""Follows one file: as a script, and then from each of its functions."""

from __future__ import annotations

import ast
import contextlib
import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Final

from typedtensor._backends.devices import META
from typedtensor._collector import collecting_rarely
from typedtensor._core import modes
from typedtensor._rules.branching import outside_exploration

from ..abstract import values as described
from .core.notes import Notes
from .core.state import Exhausted, Source, run
from .guide import Guide
from .project import Locate, Project
from .report import Finding, Loss, Report, Span
from .starts.functions import Receivers, follow_function
from .starts.staleness import forget_reassigned_globals
from .syntax.imports import module_at, run_module

SCRIPT_STEPS: Final = 1_000_000
# Python's frames for the deepest chain of calls that is followed.
_FRAMES: Final = 3000


@cache
def _declare_models() -> None:
    for folder in ("library", "annotations", "syntax", "models"):
        for module in pkgutil.iter_modules([str(Path(__file__).with_name(folder))]):
            importlib.import_module(f"{__package__}.{folder}.{module.name}")


@contextlib.contextmanager
def _running(project: Project) -> Iterator[None]:
    _declare_models()
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))
    run.begin(project)
    try:
        with (
            modes.using(symbolic=True, device=META, grad=False, inference=False, autocast=None),
            warnings.catch_warnings(action="ignore"),
            outside_exploration(),
            collecting_rarely(),
        ):
            yield
    finally:
        run.end()
        sys.setrecursionlimit(limit)


def follow(
    path: str | os.PathLike[str],
    text: str | None = None,
    roots: Sequence[str | os.PathLike[str]] = (),
    locate: Locate | None = None,
    guide: Guide | None = None,
) -> Report:
    """Follows the file at `path`, or `text` in its place. One that cannot be read or parsed has no findings.

    Imports are looked for around the file and in `roots`, unless `locate` gives the file of a dotted name.
    """
    file = Path(os.path.abspath(path))
    project = Project(file, [Path(os.path.abspath(each)) for each in roots], locate, guide or Guide())
    source = project.main = project.read(file, text)
    if source is None:
        return Report(sources=project.digests)
    with _running(project):
        script, shaped, plain = _follow(file, source)
    return _report(project, source, script, shaped, plain)


def _follow(file: Path, source: Source) -> tuple[Notes, list[Notes], list[Notes]]:
    """What the script shows, and what each function does that has shapes in its annotations or has none."""
    module = module_at(file, "__main__")
    module.source, script = source, run.notes
    shaped: list[Notes] = []
    plain: list[Notes] = []
    with contextlib.suppress(Exhausted, RecursionError):
        run.project.guide.prepare(module.scope)
        run_module(module, SCRIPT_STEPS)
        run.limit = run.steps + SCRIPT_STEPS
        forget_reassigned_globals(module.scope, source)
        reached, receivers, done = set(run.reached), Receivers(), set[ast.AST]()
        # What comes last in a file builds what comes first, and so shows how that is built.
        while waiting := [node for node in reversed(run.functions) if node not in done]:
            for node in waiting:
                done.add(node)
                if not run.project.guide.starts_at(node):
                    continue
                function = run.functions[node]
                run.limit = run.steps + SCRIPT_STEPS
                if function.has_shapes:
                    shaped.append(follow_function(function, receivers, node in reached))
                elif node not in reached and function.scope.kind != "function":
                    plain.append(follow_function(function, receivers, False))
    return script, shaped, plain


def _report(
    project: Project, source: Source, script: Notes, shaped: list[Notes], plain: list[Notes]
) -> Report:
    findings: dict[tuple[Span, str], Finding] = {}
    # A function's own terms say most, and of two chains of calls the shorter.
    for notes in (*shaped, script, *plain):
        for each in notes.findings():
            held = findings.setdefault((each.span, each.code), each)
            if len(each.calls) < len(held.calls):
                findings[each.span, each.code] = each
    # What goes wrong inside a call whose arguments are already at fault says nothing new.
    faulty = {span for span, _ in findings}
    findings = {
        key: each
        for key, each in findings.items()
        if faulty.isdisjoint(call.span for call in each.calls if call.span != each.span)
    }
    seen: dict[ast.AST, list[described.Value]] = {}
    ranks = [
        [n.own for n in shaped],
        [script.own, script.others],
        [n.own for n in plain],
        [n.others for n in (*shaped, *plain)],
    ]
    for rank in ranks:
        added: dict[ast.AST, list[described.Value]] = {}
        for node, values in (pair for each in rank for pair in each.items()):
            added.setdefault(node, []).extend(values)
        seen = added | seen
    assignments, expressions, unknown = {}, {}, set()
    for node, found in seen.items():
        known = [each for each in found if each != described.OPAQUE]
        if isinstance(getattr(node, "ctx", None), ast.Store):
            if known:
                assignments[source.span(node)] = known[0]
            else:
                unknown.add(source.span(node))
        elif len(known) == len(found):
            expressions[source.span(node)] = reduce(described.join, found)
    every = (script, *shaped, *plain)
    losses = {span: reason for notes in reversed(every) for span, reason in notes.losses.items()}
    return Report(
        tuple(each for _, each in sorted(findings.items(), key=lambda pair: pair[0])),
        dict(sorted(assignments.items())),
        expressions,
        tuple(Loss(span, reason) for span, reason in sorted(losses.items()) if span.path == source.path),
        project.digests,
        frozenset(span for notes in every for span in notes.assumed),
        tuple(project.faults),
        frozenset(unknown),
    )
