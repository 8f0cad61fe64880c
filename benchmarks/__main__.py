"""Runs typedtensor and each rival in turns, in one process, and prints how our time compares."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import time

from . import report, rows
from .measure import ROWS, Row, Unavailable, seconds_each, settings


def measure(row: Row) -> float:
    print(report.heading(row))
    ratios = []
    for case in row.cases():
        ours, rival = seconds_each(case)
        print(report.case_line(case, ours, rival), flush=True)
        ratios.append(ours / rival)
    return row.summary(ratios)


def main() -> None:
    for module in pkgutil.iter_modules(rows.__path__, f"{rows.__name__}."):
        importlib.import_module(module.name)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default, all")
    parser.add_argument(
        "--rounds", type=int, default=settings.rounds, help="turns for each side; the best counts"
    )
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row is named {', '.join(unknown)}; the rows are {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    settings.rounds = options.rounds
    if options.cpu_time:
        settings.clock = time.process_time
    print(report.hardware())
    results = []
    for name in options.rows or ROWS:
        try:
            results.append((ROWS[name], measure(ROWS[name])))
        except Unavailable as reason:
            print(f"  skipped: {reason}")
    print(report.summary(results))


if __name__ == "__main__":
    main()
