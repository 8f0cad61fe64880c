"""The library's exceptions. A check states the bare fact, and the operator's entry point adds its context."""

import sys
import warnings
from typing import Any


class TensorError(RuntimeError):
    """Base of every error that an operator raises on purpose."""

    context = ""
    # Where in a model it arose, such as `blocks.3.attn.proj (Linear)`.
    submodule = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.submodule, self.context, super().__str__())))


class ShapeError(TensorError, ValueError):
    """A rank or size does not fit."""

    # The two sizes that had to be equal, where the rule says which.
    sizes: tuple[int, int] | None = None

    def between(self, first: int, second: int) -> "ShapeError":
        self.sizes = first, second
        return self


class AxisError(ShapeError, IndexError):
    """An axis or an index is out of range."""

    # For an index: its value, the size that it exceeds, and the axis.
    indexing: tuple[int, int, int] | None = None


class DTypeError(TensorError, ValueError):
    """A dtype is unknown, or does not fit."""


class DeviceError(TensorError, ValueError):
    """A device is unknown or unavailable, or tensors are on different devices."""


class ArgumentError(TensorError, ValueError):
    """An argument has a value that the operator refuses."""


class ArgumentTypeError(TensorError, TypeError):
    """An argument has the wrong Python type."""


class RangeError(ArgumentError, OverflowError):
    """A number does not fit its dtype."""


class UnsupportedError(TensorError, NotImplementedError):
    """A legal request that the library does not carry out."""


class AutogradError(TensorError):
    """A gradient cannot be recorded or computed."""


class OutOfMemoryError(TensorError, MemoryError):
    """A result does not fit in memory."""


class VerificationError(AssertionError):
    """`verify` found faults in a model. `findings` has each of them, and `report` the model's table."""

    findings: tuple[Any, ...] = ()
    report: Any = None


def is_pytorch_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def type_name(value: object) -> str:
    """The class of a refused value. PyTorch's have the same names as ours, so theirs are marked."""
    name = type(value).__name__
    if is_pytorch_tensor(value):
        return f"PyTorch's {name} (convert it with tt.as_tensor)"
    return f"PyTorch's {name}" if type(value).__module__.partition(".")[0] == "torch" else name


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issues a warning at the line that called into the library."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "typedtensor":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
