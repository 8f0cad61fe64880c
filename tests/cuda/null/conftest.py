import pytest

import typedtensor as tt

from .driver import install

install()


@pytest.fixture(autouse=True)
def on_the_null_gpu():
    with tt.device("cuda"):
        yield
    tt.cuda.synchronize()
