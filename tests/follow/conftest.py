import pytest


@pytest.fixture(autouse=True)
def faults_are_raised(monkeypatch):
    monkeypatch.setenv("TYPEDTENSOR_DEBUG", "1")
