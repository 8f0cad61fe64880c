import random
import sys

import pytest

import typedtensor as tt


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    tt.manual_seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)
