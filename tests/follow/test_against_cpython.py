"""Whatever the follower claims to know of a program is what CPython computes."""

import os
import sys

import pytest

from plugin.follow import follow

from .random_programs import Outside, program

PROGRAMS = int(os.environ.get("FOLLOW_PROGRAMS", 150))


def claims_of(source):
    report = follow("program.py", source)
    assert not report.findings, source
    lines = source.splitlines()
    sizes = {lines[span.line - 1].split()[0]: each.shape[0] for span, each in report.assignments.items()}
    return {name: size for name, size in sizes.items() if size is not None}


def sizes_of(source, seed, monkeypatch):
    monkeypatch.setitem(sys.modules, "outside", Outside(seed))
    exec(source, names := {})
    return {name: len(value) for name, value in names.items() if name.startswith("shown")}


@pytest.mark.parametrize(("has_unknowns", "least_known"), [(False, 0.99), (True, 0.3)])
def test_what_is_known_is_right(has_unknowns, least_known, monkeypatch):
    known = total = 0
    for seed in range(PROGRAMS):
        source = program(seed, has_unknowns)
        claims = claims_of(source)
        for outside in range(6 if has_unknowns else 1):
            sizes = sizes_of(source, outside, monkeypatch)
            assert claims.items() <= sizes.items(), f"seed {seed}:\n{source}"
        known, total = known + len(claims), total + len(sizes)
    assert known >= least_known * total
