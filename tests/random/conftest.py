import pytest

import typedtensor as tt


@pytest.fixture(autouse=True)
def seeded():
    with tt.random.fork_rng(devices=[]):
        tt.manual_seed(0)
        yield
