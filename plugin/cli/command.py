"""Reads the command line."""

from __future__ import annotations

import argparse
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..display.assignments import coverage
from ..display.errors import errors_in
from ..display.listing import listing
from ..display.programs import Failure, read, roots_of
from ..follow import follow
from .checking import check
from .formats import FORMATS

_CHECK = "Report the tensor errors in scripts, notebooks and folders of them, without running them."
_SHAPES = "Print a script or notebook with the dtype and shape of each assignment, without running it."
_LSP = "Serve shapes and tensor errors to an editor, on standard input and output."
_STATUS = "The exit status is 1 for a tensor error, and 2 if something could not be checked."
_CODES = [f"tensor-{each}" for each in ("shape", "dtype", "broadcast", "reshape", "squeeze")]
_CODES += [
    "arg-type",
    "assignment",
    "attr-defined",
    "call-arg",
    "index",
    "misc",
    "name-defined",
    "operator",
    "return-value",
]


def _wants_colour() -> bool:
    is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_terminal or bool(os.environ.get("FORCE_COLOR")))


def _print(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        # Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _status(failures: Sequence[str], has_errors: bool = False) -> int:
    for failure in failures:
        print(f"typedtensor: {failure}", file=sys.stderr)
    return 2 if failures else int(has_errors)


def _check(options: argparse.Namespace) -> int:
    outcome = check(options.paths, options.exclude, options.ignore, options.unknown)
    status = _status(outcome.failures, outcome.errors > 0)
    if not (outcome.files or status or options.exclude):
        return _status([f"there is no script or notebook in {', '.join(map(str, options.paths))}"])
    _print(FORMATS[options.format](outcome))
    return status


def _shapes(options: argparse.Namespace) -> int:
    try:
        program = read(options.file)
    except Failure as failure:
        return _status([str(failure)])
    report = follow(program.path, program.python, roots_of("."))
    rows = listing(program, report, program.where, with_losses=options.unknown, colour=_wants_colour())
    _print(f"{rows}\n{coverage(program.tree, report, program.path)}\n")
    return _status(program.failures, any(errors_in(report, program.path, program.lines)))


def _lsp(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("pygls") is None:
        return _status(["the language server needs pygls; install typedtensor[lsp]"])
    from ..server.protocol import serve

    return serve()


def run() -> int:
    parser = argparse.ArgumentParser("typedtensor")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    checking = commands.add_parser("check", help=_CHECK, description=_CHECK, epilog=_STATUS)
    checking.set_defaults(run=_check)
    add = checking.add_argument
    add("paths", type=Path, nargs="*", default=[Path()], metavar="PATH", help="by default, this folder")
    add("--format", choices=FORMATS, default="text", help="github annotates a pull request")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out such files and folders")
    add("--ignore", action="append", default=[], choices=_CODES, metavar="CODE", help="leave out this code")

    shapes = commands.add_parser("shapes", help=_SHAPES, description=_SHAPES, epilog=_STATUS)
    shapes.set_defaults(run=_shapes)
    shapes.add_argument("file", type=Path, metavar="FILE")
    for each in (checking, shapes):
        each.add_argument("--unknown", action="store_true", help="say where a known shape is lost, and why")

    commands.add_parser("lsp", help=_LSP, description=_LSP).set_defaults(run=_lsp)

    options = parser.parse_args()
    status: int = options.run(options)
    return status
