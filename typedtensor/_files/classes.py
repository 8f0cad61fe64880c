"""The classes that a program lets its files name, and the attributes that a file may set."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .._core.tensor.base import Tensor
from .limits import Malformed

# By the name that a file has for each. Only the program fills this.
TRUSTED: dict[str, Callable[..., Any]] = {}
# Whether the load under way may make an instance of any module or plain class that the program has defined.
trusts_defined_classes = ContextVar("trusts_defined_classes", default=False)


def name_of(value: Any) -> str:
    return f"{value.__module__}.{value.__qualname__}"


def is_free_attribute(owner: object, name: object) -> bool:
    """Whether setting it hides no method, and nothing that the library keeps there."""
    if isinstance(owner, Tensor):
        return isinstance(name, str) and not hasattr(Tensor, name) and name not in Tensor.__annotations__
    return isinstance(name, str) and not hasattr(type(owner), name)


def set_attributes(owner: object, attributes: object) -> None:
    if not isinstance(attributes, dict):
        raise Malformed(f"the attributes of a {type(owner).__name__} are not a dict")
    for name, value in attributes.items():
        if not is_free_attribute(owner, name):
            raise Malformed(f"it would replace the attribute {str(name)[:80]!r} of a {type(owner).__name__}")
        vars(owner)[name] = value
