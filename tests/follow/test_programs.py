"""Each kind of program that is followed: it gets no finding, and each bug that is planted in it gets one."""

import tomllib
from pathlib import Path

import pytest

from plugin.follow import follow

from ..optional import require

HEADER = """\
import argparse, contextlib, copy, enum, functools, itertools, math, pickle, random
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar
import numpy as np
import typedtensor as tt
from typedtensor import Add, BFloat16Tensor2D, BoolTensor2D, Dim, FloatTensor2D, FloatTensor3D
from typedtensor import FloatTensor4D, LongTensor1D, TensorOf, nn
from typedtensor.nn import functional as F
from typedtensor.utils.data import DataLoader, Dataset, TensorDataset, random_split
B, T, D, H, W, N = (TypeVar(name) for name in "BTDHWN")
"""
PROGRAMS = {
    name: program
    for file in sorted(Path(__file__).parent.glob("*.toml"))
    for name, program in tomllib.loads(file.read_text("utf-8")).items()
}


def findings(source):
    return [each.message for each in follow("program.py", source).findings]


@pytest.fixture(params=PROGRAMS)
def program(request):
    if "einops" in request.param:
        require("einops", "to follow its patterns")
    return PROGRAMS[request.param]


def with_bugs(program, kind="bugs"):
    for old, new in program.get(kind, ()):
        assert old in program["source"]
        yield old, HEADER + program["source"].replace(old, new, 1)


def test_the_right_program_has_no_finding(program):
    assert findings(HEADER + program["source"]) == []


def test_each_bug_is_found(program):
    changed = [*with_bugs(program), *with_bugs(program, "silent")]
    assert [old for old, source in changed if not findings(source)] == []


@pytest.mark.filterwarnings("ignore:.*the loss broadcasts")
@pytest.mark.parametrize(
    "program", [name for name in PROGRAMS if PROGRAMS[name].get("runs", True)], indirect=True
)
def test_only_the_right_program_runs(program):
    exec(HEADER + program["source"], {"__name__": __name__})
    for _, source in with_bugs(program, "silent"):
        exec(source, {"__name__": __name__})
    for _, source in with_bugs(program):
        with pytest.raises(
            (RuntimeError, AttributeError, IndexError, NameError, TypeError, ValueError, AssertionError)
        ):
            exec(source, {"__name__": __name__})
