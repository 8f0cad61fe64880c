"""The comparison with PyTorch again, with compiled kernels at every size.

Most of the time goes on compiling, so this takes a few samples.
`python -m tests.opinfo --compiled` takes all.
"""

import pytest

from ..compiling import always_compiled
from .checks import CHECKS
from .database import OPERATORS
from .exceptions import excused

SAMPLES = {"float32": 4, "gradient": 2, "bfloat16": 1, "int64": 1, "strided": 1, "errors": None}


@pytest.mark.parametrize("name", OPERATORS)
def test_compiled_operator_agrees_with_pytorch(name):
    with always_compiled():
        for check, most in SAMPLES.items():
            failures = CHECKS[check].failures(OPERATORS[name], most)
            for position in failures.keys() - excused(name, check).keys():
                raise AssertionError(f"{check}, sample {position}") from failures[position]
