import pytest

from .checks import CHECKS, Mismatch
from .database import OPERATORS
from .exceptions import reason


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_agrees_with_pytorch(name):
    failures = {}
    for check, run in CHECKS.items():
        try:
            run(OPERATORS[name])
        except Mismatch as error:
            failures[check] = error
    unexpected = [f"[{check}] {error}" for check, error in failures.items() if not reason(name, check)]
    assert not unexpected, "\n".join(unexpected)
    excused = {reason(name, check) for check in CHECKS} - {None}
    assert excused == {reason(name, check) for check in failures}, "an exception is listed but passes"
