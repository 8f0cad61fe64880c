"""What `%load_ext typedtensor` and `%unload_ext typedtensor` call."""

import importlib

_EXTENSION = "typedtensor.mypy.notebook.extension"


def load_ipython_extension(shell: object) -> None:
    importlib.import_module(_EXTENSION).load(shell)


def unload_ipython_extension(shell: object) -> None:
    importlib.import_module(_EXTENSION).unload(shell)
