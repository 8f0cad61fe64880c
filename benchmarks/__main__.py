"""Runs typedtensor and each rival in turns, in one process, and prints how our time compares."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import re
import time
from dataclasses import replace

from . import report, rows
from .measure import ROWS, Case, Row, Unavailable, settings, timed
from .threads import share_threads


def measure(row: Row) -> list[tuple[Row, float]]:
    print(report.heading(row))
    ratios = []
    for case in row.cases():
        figures = timed(case) if isinstance(case, Case) else case
        print(report.case_line(figures), flush=True)
        ratios.append(figures.ratio)
    results = [(row, row.summary(ratios))]
    if row.worst_goal is not None:
        results.append(
            (replace(row, work=f"The worst of those {len(ratios)} cases", goal=row.worst_goal), max(ratios))
        )
    return results


def main() -> None:
    for module in pkgutil.iter_modules(rows.__path__, f"{rows.__name__}."):
        importlib.import_module(module.name)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=settings.rounds, help="the most turns for each side")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    parser.add_argument("--threads", type=int, help="for both sides; by default, as many as NumPy's BLAS has")
    parser.add_argument("--match", type=re.compile, default="", help="a pattern for the cases of a sweep")
    parser.add_argument("--no-skip", action="store_true", help="fail if a row cannot run here")
    parser.add_argument("--markdown", action="store_true", help="end with the table of docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row is named {', '.join(unknown)}; the rows are {', '.join(ROWS)}")
    if options.rounds < 1 or (options.threads is not None and options.threads < 1):
        parser.error("--rounds and --threads must be at least 1")
    settings.rounds, settings.threads = options.rounds, share_threads(options.threads)
    settings.wanted = options.match
    if options.cpu_time:
        settings.clock = time.process_time
    print(report.hardware())
    results, skipped = [], []
    for name in options.rows or ROWS:
        try:
            results += measure(ROWS[name])
        except Unavailable as reason:
            print(f"  skipped: {reason}")
            skipped.append(name)
    print(report.chart(results))
    if options.markdown:
        print(report.markdown(results))
    if skipped and options.no_skip:
        parser.exit(1, f"{', '.join(skipped)} could not run\n")


if __name__ == "__main__":
    main()
