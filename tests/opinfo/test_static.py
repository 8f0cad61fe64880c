import pytest

from .database import OPERATORS
from .static import DTYPES, measure, shares


@pytest.mark.parametrize("on_pytorch", [False, True], ids=["ours", "pytorch"])
def test_mypy_infers_the_float32_samples_and_reports_their_shape_errors(on_pytorch):
    found = measure(OPERATORS, DTYPES[:1], on_pytorch=on_pytorch)
    assert found["wrong"] == found["false error"] == []
    exact, reported = shares(found)
    assert exact >= 0.95 and reported >= 0.9
