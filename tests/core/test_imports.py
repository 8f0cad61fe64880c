import subprocess
import sys

PROGRAM = """
import sys
import typedtensor as tt
x = tt.ones(2, 2, requires_grad=True)
(x @ x + 1).half().sum().backward()
print(*sys.modules)
"""


def test_slow_packages_wait_until_they_are_needed():
    loaded = set(subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split())
    assert not loaded & {"beartype", "cupy", "ml_dtypes", "numpy.random", "safetensors", "scipy", "torch"}
