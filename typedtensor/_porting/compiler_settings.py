"""The settings of PyTorch's compiler that scripts read. They may assign any other too, to no effect."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

__all__ = [
    "accumulated_cache_size_limit",
    "cache_size_limit",
    "capture_scalar_outputs",
    "coordinate_descent_tuning",
    "cpp",
    "patch",
    "recompile_limit",
    "suppress_errors",
    "triton",
]

cache_size_limit = recompile_limit = 8
accumulated_cache_size_limit = 256
capture_scalar_outputs = coordinate_descent_tuning = suppress_errors = False
cpp, triton = SimpleNamespace(), SimpleNamespace()


@contextmanager
def patch(*setting: object, **settings: object) -> Iterator[None]:
    """A block or a function with other settings, which runs as it would without them."""
    yield
