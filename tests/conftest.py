import os

import pytest

from .seeding import seed_generators

# Tests run in one process per core, so more threads would only contend. NumPy reads these on import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


# These run mypy for long, and would leave the other workers idle if they came last.
SLOW = ("test_static.py", "test_generated.py", "test_ways_of_running.py", "test_null_driver.py")


def pytest_configure(config):
    config.option.loadscopereorder = False


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOW)


def pytest_collectstart():
    seed_generators()


def pytest_runtest_setup():
    seed_generators()


@pytest.fixture
def tiny_tiles():
    from .tiling import tiny_tiles

    with tiny_tiles():
        yield
