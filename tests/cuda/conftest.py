"""These tests run on a real GPU where there is one, and otherwise on the double."""

import pytest

from .devices import HAS_GPU, on_some_gpu

# Those need a process of their own, which `test_null_driver.py` starts.
collect_ignore = ["null"]


@pytest.fixture(autouse=True)
def machine():
    """The double's counters and switches, or None on a real GPU."""
    with on_some_gpu() as machine:
        yield machine


@pytest.fixture
def double(machine):
    if HAS_GPU:
        pytest.skip("this needs the counters or switches of the CuPy double")
    return machine
