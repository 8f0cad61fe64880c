"""The text that the benchmark prints."""

from __future__ import annotations

import os
import platform
from importlib import metadata
from pathlib import Path

from .measure import Case, Row

# The width of a bar whose ratio is 1.
_UNIT = 20


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    threads = os.environ.get("OMP_NUM_THREADS", "default")
    versions = [f"Python {platform.python_version()}"]
    versions += [
        f"{each.name} {each.version}"
        for name in ("numpy", "torch")
        for each in metadata.distributions(name=name)
    ]
    return f"{processor}, {os.cpu_count()} cores, {threads} threads; {', '.join(versions)}"


def duration(seconds: float) -> str:
    scale, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= each[0]), (1e-9, "ns")
    )
    return f"{seconds / scale:.3g} {unit}"


def bar(ratio: float) -> str:
    """Our time, with a mark where the rival's ends."""
    length = max(1, round(ratio * _UNIT))
    cells = ("#" * length).ljust(_UNIT)
    return f"{cells[:_UNIT]}|{cells[_UNIT : 2 * _UNIT]}{'>' * (length > 2 * _UNIT)}"


def heading(row: Row) -> str:
    return f"\n{row.name}: {row.work}\n  {'':24}{'ours':>10}{row.rival:>12}{'ratio':>8}"


def case_line(case: Case, ours: float, rival: float) -> str:
    figures = f"{duration(ours):>10}{duration(rival):>12}{ours / rival:>7.2f}x"
    return f"  {case.name:24}{figures}  {bar(ours / rival):{2 * _UNIT + 2}} {case.note}".rstrip()


def summary(results: list[tuple[Row, float]]) -> str:
    lines = [f"\n{'row':20}{'rival':12}{'ratio':>7}{'goal':>7}"]
    for row, ratio in results:
        verdict = "met" if ratio <= row.goal else "missed"
        lines.append(f"{row.name:20}{row.rival:12}{ratio:>6.2f}x{row.goal:>6.2f}x  {verdict:8}{bar(ratio)}")
    return "\n".join(lines)
