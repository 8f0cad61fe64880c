from .database import OPERATORS
from .static import DTYPES, measure, shares


def test_mypy_infers_the_float32_samples_and_reports_their_shape_errors():
    found = measure(OPERATORS, DTYPES[:1])
    assert found["wrong"] == found["false error"] == []
    exact, reported = shares(found)
    assert exact >= 0.95 and reported >= 0.9
