"""Reads the command line and the file."""

from __future__ import annotations

import argparse
import ast
import io
import os
import sys
import tokenize
import warnings
from pathlib import Path

from .analysis import analyse
from .listing import Failure, listing

_SHAPES = "Print a file with the dtype and shape of each assignment in the margin, without running it."
_STATUS = "The exit status is 1 if the file has a tensor error, and 2 if it could not be checked."


def _read(path: Path) -> tuple[str, ast.Module]:
    try:
        with tokenize.open(path) as file:
            source = file.read()
        with warnings.catch_warnings(action="ignore"):
            return source, ast.parse(source)
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from None
    except SyntaxError as error:
        raise Failure(f"{path}{f':{error.lineno}' if error.lineno else ''}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Failure(f"{path}: cannot be read as Python: {error}") from None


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


def _shapes(path: Path, *, with_losses: bool) -> int:
    source, tree = _read(path)
    findings = analyse(path, source, tree, with_losses=with_losses)
    _print(listing(source, findings, colour=_wants_colour()))
    return 1 if findings.errors else 0


def run() -> int:
    parser = argparse.ArgumentParser("typedtensor")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    shapes = commands.add_parser("shapes", help=_SHAPES, description=_SHAPES, epilog=_STATUS)
    shapes.add_argument("file", type=Path, metavar="FILE")
    shapes.add_argument("--unknown", action="store_true", help="say where a known shape is lost, and why")
    options = parser.parse_args()
    try:
        return _shapes(options.file, with_losses=options.unknown)
    except Failure as failure:
        print(f"typedtensor: {failure}", file=sys.stderr)
        return 2
