"""The text that the benchmark prints."""

from __future__ import annotations

import os
import platform
from importlib import metadata
from pathlib import Path

from .measure import Figures, Row, settings

# The width of a bar whose ratio is 1.
_UNIT = 20
_NAME = 60
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "u"), (1e-9, "n"))


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    threads = f"{settings.threads} thread{'s' * (settings.threads > 1)} for each side"
    versions = [f"Python {platform.python_version()}"]
    versions += [
        f"{each.name} {each.version}"
        for name in ("numpy", "torch")
        for each in metadata.distributions(name=name)
    ]
    return f"{processor}, {os.cpu_count()} cores, {threads}; {', '.join(versions)}"


def quantity(value: float, unit: str) -> str:
    scale, prefix = next((each for each in _PREFIXES if value >= each[0] * 0.9995), _PREFIXES[-1])
    return f"{value / scale:.3g} {prefix}{unit}"


def bar(ratio: float) -> str:
    """Our cost, with a mark where the rival's ends."""
    length = max(1, round(ratio * _UNIT))
    cells = ("#" * length).ljust(_UNIT)
    return f"{cells[:_UNIT]}|{cells[_UNIT : 2 * _UNIT]}{'>' * (length > 2 * _UNIT)}"


def heading(row: Row) -> str:
    return (
        f"\n{row.name}: {row.work}, against {row.rival}\n  {'':{_NAME}}{'ours':>10}{'rival':>10}{'ratio':>8}"
    )


def case_line(case: Figures) -> str:
    figures = f"{quantity(case.ours, case.unit):>10}{quantity(case.rival, case.unit):>10}{case.ratio:>7.2f}x"
    return f"  {case.name:{_NAME}}{figures}  {bar(case.ratio):{2 * _UNIT + 2}} {case.note}".rstrip()


def _judged(row: Row, ratio: float) -> tuple[str, str]:
    """The goal, and whether the ratio meets it as printed."""
    if row.goal is None:
        return "", ""
    return f"{row.goal:.2f}x", "met" if round(ratio, 2) <= row.goal else "missed"


def chart(results: list[tuple[Row, float]]) -> str:
    lines = [f"\n{'row':20}{'rival':26}{'ratio':>7}{'goal':>7}"]
    for row, ratio in results:
        goal, verdict = _judged(row, ratio)
        lines.append(f"{row.name:20}{row.rival:26}{ratio:>6.2f}x{goal:>7}  {verdict:8}{bar(ratio)}")
    return "\n".join(lines)


def markdown(results: list[tuple[Row, float]]) -> str:
    lines = [f"\n{hardware()}.\n", "| row | work | rival | goal | measured |", "|---|---|---|---|---|"]
    for row, ratio in results:
        goal, verdict = _judged(row, ratio)
        measured = f"**{ratio:.2f}x, missed**" if verdict == "missed" else f"{ratio:.2f}x"
        lines.append(f"| `{row.name}` | {row.work} | {row.rival} | {goal or 'none'} | {measured} |")
    return "\n".join(lines)
