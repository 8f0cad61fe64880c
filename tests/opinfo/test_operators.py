import pytest

from .checks import FURTHER, HEADLINE, Mismatch
from .database import OPERATORS
from .exceptions import reason

# The headline checks take every sample. `python -m tests.opinfo` does so for the others too.
FURTHER_SAMPLES = 5


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_agrees_with_pytorch(name):
    op = OPERATORS[name]
    for check, run in HEADLINE.items():
        if reason(name, check):
            with pytest.raises(Mismatch):
                run(op)
        else:
            run(op)
    for check, run in FURTHER.items():
        if not reason(name, check):
            run(op, most=FURTHER_SAMPLES)
