"""What a model says so that PyTorch could trace it. Tracing itself is left out."""

from typing import TypeVar

from ._porting.left_out import NeverMade

__all__ = ["GraphModule", "Proxy", "wrap"]

T = TypeVar("T")


def wrap(fn_or_name: T) -> T:
    """Marks a function as one node of a graph, and leaves it as it is."""
    return fn_or_name


class Proxy(NeverMade):
    """What stands for a tensor during tracing."""


class GraphModule(NeverMade):
    """The result of tracing."""
