"""The libraries whose tensors can be checked: this one, and PyTorch once `typedtensor.torch` is imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._core.tensor.base import Tensor
from .._rules.runs import ANY_RUN, Axis, show_sizes


class Library:
    """How to read a library's tensors. This class reads our own."""

    # The module that has its annotations.
    home = "typedtensor"
    # The class of every tensor, and the class of annotations that takes them all.
    tensor: type = Tensor
    root: type = Tensor
    # The `Pattern.fingerprint` of a class with sizes, and of one without.
    fingerprints = "$.__class__, $._spec", "$.__class__"

    def summary(self, tensor: Any) -> Any:
        """Something hashable that holds the dtype and the shape, and no data."""
        return tensor._spec

    def observer(self, cls: type[Any], refuse: Callable[[object], NoReturn]) -> Callable[[Any], Any]:
        """`summary` for the instances of `cls` alone. It runs for each tensor of each checked call."""
        return lambda value: value._spec if isinstance(value, cls) else refuse(value)

    def read(self, summary: Any) -> tuple[str, Sequence[Axis]]:
        """The dtype's name, and the shape."""
        return summary.dtype.name, summary.shape

    def describe(self, summary: Any) -> str:
        dtype, shape = self.read(summary)
        return dtype if ANY_RUN in shape else dtype + show_sizes(shape, "?")


OURS = Library()
LIBRARIES = [OURS]

# Whether `torch.compile` is reading the program, and whether it or another of PyTorch's tracers is.
# `bool` is the quickest way to say no.
is_compiling: Callable[[], bool] = bool
is_tracing: Callable[[], bool] = bool
# Called with a hint that `issubclass` is asked about, which is how `torch.compile` reads `isinstance`.
before_issubclass: Callable[[type], object] = id


def library_of(cls: type) -> Library | None:
    return next((each for each in LIBRARIES if issubclass(cls, each.tensor)), None)
