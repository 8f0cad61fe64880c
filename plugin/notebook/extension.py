"""Checks each cell before it runs, from the shapes of the live variables."""

from __future__ import annotations

import sys
import time
from dataclasses import replace
from typing import Any, Final

from typedtensor._rules.dtypes import default_dtype, float32

from ..chains import notes_for, where
from ..display.cells import as_python, split_lines
from ..display.errors import errors_in, fault_text
from ..display.listing import listing
from ..display.programs import Program, program_of, roots_of
from ..follow import Guide, Report, Span, follow
from ..follow.core.state import Scope, run
from .reading import dtype_of, module_names
from .twins import Twins

# The cell waits for its check.
MAX_SECONDS: Final = 2.0
_CELL: Final = "<cell>"


class _Live(Guide):
    def __init__(self, names: dict[str, Any], program: Program) -> None:
        self.names, self.program = names, program
        self.deadline, self.is_late = 0.0, False

    def prepare(self, scope: Scope) -> None:
        self.deadline = time.thread_time() + MAX_SECONDS
        theirs = module_names("torch").get("get_default_dtype", default_dtype)
        run.doubts_precision = {default_dtype(), dtype_of(theirs())} != {float32}
        # Earlier cells may have imported the annotations.
        run.project.has_shapes, run.limit = True, sys.maxsize
        Twins(self.names, scope).scope_for(self.names, self.program.tree)

    def gives_up(self) -> bool:
        self.is_late = time.thread_time() > self.deadline
        return self.is_late


class Checker:
    def __init__(self, shell: Any) -> None:
        self.shell = shell

    def _follow(self, cell: str) -> tuple[Program, Report]:
        program = program_of(_CELL, split_lines(cell), "\n".join(as_python(cell)))
        guide = _Live(self.shell.user_global_ns, program)
        report = follow(program.path, program.python, roots_of("."), guide=guide)
        if guide.is_late:
            _say(f"only part of this cell was checked in {MAX_SECONDS:g} seconds")
        # Code that has been loaded may depend on more than a twin holds, so only its tensors are judged.
        kept = [each for each in report.findings if each.span.path == program.path or "tensor-" in each.code]
        return program, replace(report, findings=tuple(kept))

    def _where(self, span: Span, path: str) -> str:
        cell = self.shell.compile.format_code_name(span.path)
        return f"{cell[1]}, line {span.line}" if cell else where(span, path)

    def before_cell(self, info: Any) -> None:
        """It only warns: whether to run a cell is for the user to say."""
        try:
            program, report = self._follow(info.raw_cell)
        except (SyntaxError, ValueError):
            return
        except Exception as fault:
            return _say(fault_text(repr(fault)))
        for span, finding in errors_in(report, program.path, program.lines):
            notes = [program.lines[span.line - 1].strip(), *notes_for(finding, program.path, self._where)]
            _say("\n    ".join([f"line {span.line}: {finding.message}  [{finding.code}]", *notes]))
        for _, described in report.faults[:1]:
            _say(fault_text(described))

    def shapes(self, line: str, cell: str) -> None:
        """Prints the cell with the dtype and shape of each assignment, and does not run it."""
        if line.strip():
            return _say("%%shapes takes no arguments")
        program, report = self._follow(cell.rstrip())
        print(listing(program, report, self._where, with_losses=True, colour=True), end="")


def _say(text: str) -> None:
    print(f"typedtensor: {text}", file=sys.stderr, flush=True)


def load(shell: Any) -> None:
    checker = Checker(shell)
    shell.events.register("pre_run_cell", checker.before_cell)
    shell.register_magic_function(checker.shapes, "cell", "shapes")


def unload(shell: Any) -> None:
    checker = shell.magics_manager.magics["cell"].pop("shapes").__self__
    shell.events.unregister("pre_run_cell", checker.before_cell)
