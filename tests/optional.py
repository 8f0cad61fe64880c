"""Packages and programs that a user may lack."""

import importlib
import os
import shutil

import pytest


def require(module, why):
    """Imports a module. Its absence skips the test, except in CI."""
    if os.environ.get("CI"):
        return importlib.import_module(module)
    return pytest.importorskip(module, reason=f"{module} is needed {why}")


def require_program(name, why):
    """The path of a program. Its absence skips the test, except in CI."""
    found = shutil.which(name)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is needed {why}")
    return found
