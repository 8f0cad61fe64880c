import pytest

import typedtensor as tt

from ..oracle import torch
from .checks import CHECKS, HEADLINE
from .database import OPERATORS, lookup
from .exceptions import ROUNDING, excused

# The headline checks take every sample. `python -m tests.opinfo` does so for the others too.
FURTHER_SAMPLES = 5


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_agrees_with_pytorch(name):
    for check, run in CHECKS.items():
        known = excused(name, check)
        failures = run.failures(OPERATORS[name], None if known or check in HEADLINE else FURTHER_SAMPLES)
        for position in failures.keys() - known.keys():
            raise AssertionError(f"{check}, sample {position}") from failures[position]
        passing = [
            each for each, why in known.items() if each not in failures and not why.startswith(ROUNDING)
        ]
        assert not passing, f"{check}: these samples are listed as exceptions, but pass"


def test_every_alias_and_in_place_form_exists():
    names = {each for op in OPERATORS.values() for each in (op.name, *(alias.name for alias in op.aliases))}
    paths = {form for name in names for form in (name, f"{name}_", f"Tensor.{name}", f"Tensor.{name}_")}
    theirs = {path for path in paths if lookup(torch, path) is not None and "torch." not in path}
    assert len(theirs) > 1000
    assert {path for path in theirs if lookup(tt, path) is None} == set()
