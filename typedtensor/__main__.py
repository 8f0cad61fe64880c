"""The `typedtensor` command."""

import importlib
import sys


def main() -> None:
    sys.exit(importlib.import_module("typedtensor.mypy.cli.command").run())


if __name__ == "__main__":
    main()
