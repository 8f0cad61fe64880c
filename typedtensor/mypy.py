"""The mypy plugin's entry point: `plugins = ["typedtensor.mypy"]`."""

import importlib
from pathlib import Path

_package = Path(__file__).parent
# The plugin's modules load as this module's children: from the wheel's copy, or from a checkout's folder.
__path__ = [str(_package / "_plugin" if (_package / "_plugin").is_dir() else _package.parent / "plugin")]

__all__ = ["plugin"]


def plugin(version: str) -> type:
    """Called by mypy."""
    found: type = importlib.import_module(f"{__name__}.startup").checked_plugin(version)
    return found
