"""Names that are left out, but that libraries import whether or not they will use them."""

from __future__ import annotations

from abc import ABCMeta
from functools import cache
from typing import Any, NoReturn

from .._rules.errors import UnsupportedError
from .left_out import explanation


class _Placeholder(ABCMeta):
    """Its classes serve in annotations, in `isinstance` and as bases. Calling one says why it is left out."""

    _left_out_path: str

    def __call__(cls, *arguments: object, **options: object) -> NoReturn:
        raise UnsupportedError(explanation(cls._left_out_path))

    def __getattr__(cls, name: str) -> Any:
        # Libraries probe classes for private names, but the modules that some of these stand for have them.
        is_probe = name.startswith("__" if cls.__name__.islower() else "_")
        if is_probe or "_left_out_path" not in vars(cls):
            raise AttributeError(f"{cls.__name__!r} has no attribute {name!r}")
        return placeholder(f"{cls._left_out_path}.{name}")


@cache
def placeholder(path: str) -> type:
    return _Placeholder(path.rpartition(".")[2], (), {"_left_out_path": path, "__module__": "typedtensor"})
