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
    slow = {"beartype", "cupy", "ml_dtypes", "numpy.random", "safetensors", "scipy", "torch"}
    assert sorted(loaded & slow) == []


def test_bfloat16_works_as_the_first_thing_asked_for():
    program = (
        "import typedtensor as tt; print(tt.ones(1).to(tt.bfloat16).item(), type(tt.bfloat16) is tt.dtype)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1.0", "True"]
