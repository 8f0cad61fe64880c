"""Packages that a user may lack."""

import importlib
import os

import pytest


def require(module, why):
    """Imports a module. Its absence skips the test, except in CI."""
    if os.environ.get("CI"):
        return importlib.import_module(module)
    return pytest.importorskip(module, reason=f"{module} is needed {why}")
