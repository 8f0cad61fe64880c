import os

import pytest

from .seeding import seed_generators

# Tests run in one process per core, so more threads would only contend. NumPy reads these on import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_collectstart():
    seed_generators()


def pytest_runtest_setup():
    seed_generators()


@pytest.fixture
def tiny_tiles():
    from .tiling import tiny_tiles

    with tiny_tiles():
        yield
