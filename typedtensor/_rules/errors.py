"""The library's exceptions. A check states the bare fact, and the operator's entry point adds its context."""

import sys
import warnings
from typing import Any


class TensorError(RuntimeError):
    """Base of every error that an operator raises on purpose.

    It is a `RuntimeError`, so handlers that were written for PyTorch catch it.

    >>> try:
    ...     tt.ones(2) + tt.ones(3)
    ... except tt.TensorError as error:
    ...     print(type(error).__name__)
    ShapeError
    """

    context = ""
    # Where in a model it arose, such as `blocks.3.attn.proj (Linear)`.
    submodule = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.submodule, self.context, super().__str__())))


class ShapeError(TensorError, ValueError):
    """A rank or size does not fit.

    >>> tt.ones(2, 3) @ tt.ones(4, 5)
    Traceback (most recent call last):
    ShapeError: matmul: [2, 3] @ [4, 5]: 3 does not match 4
    """

    # The two sizes that had to be equal, where the rule says which.
    sizes: tuple[int, int] | None = None

    def between(self, first: int, second: int) -> "ShapeError":
        self.sizes = first, second
        return self


class AxisError(ShapeError, IndexError):
    """An axis or an index is out of range.

    >>> tt.ones(2, 3).sum(2)
    Traceback (most recent call last):
    AxisError: sum: [2, 3]: dim 2 is out of range for 2 dimensions; it must be from -2 to 1
    """

    # For an index: its value, the size that it exceeds, and the axis.
    indexing: tuple[int, int, int] | None = None


class DTypeError(TensorError, ValueError):
    """A dtype is unknown, or does not fit.

    >>> tt.ones(2, 2) @ tt.ones(2, 2, dtype=tt.float64)
    Traceback (most recent call last):
    DTypeError: matmul: float32[2, 2] @ float64[2, 2]: float32 does not match float64
    """


class DeviceError(TensorError, ValueError):
    """A device is unknown or unavailable, or tensors are on different devices.

    >>> tt.ones(2) + tt.ones(2, device="meta")
    Traceback (most recent call last):
    DeviceError: add: [2] + [2]: the tensors are on different devices, cpu and meta; use .to(device)
    """


class ArgumentError(TensorError, ValueError):
    """An argument has a value that the operator refuses.

    >>> F.dropout(tt.ones(3), p=1.5)
    Traceback (most recent call last):
    ArgumentError: dropout: [3]: p must be from 0 to 1, not 1.5
    """


class ArgumentTypeError(TensorError, TypeError):
    """An argument has the wrong Python type.

    >>> tt.ones(3).unsqueeze(0.5)
    Traceback (most recent call last):
    ArgumentTypeError: unsqueeze: [3]: dim must be int, not float
    """


class RangeError(ArgumentError, OverflowError):
    """A number does not fit its dtype.

    >>> tt.tensor([300], dtype=tt.uint8)
    Traceback (most recent call last):
    RangeError: tensor: 300 does not fit uint8 without overflow
    """


class UnsupportedError(TensorError, NotImplementedError):
    """A legal request that the library does not carry out.

    >>> tt.jit.script(nn.ReLU()).save("model.pt")
    Traceback (most recent call last):
    UnsupportedError: a scripted or traced module cannot be saved: programs run eagerly, and no graph is
    captured. Save the `state_dict()` with `save(..., format="torch")`, and load it in PyTorch to export or
    transform the model.
    """


class AutogradError(TensorError):
    """A gradient cannot be recorded or computed.

    >>> tt.ones(3).sum().backward()
    Traceback (most recent call last):
    AutogradError: the output does not require grad and has no grad_fn
    """


class OutOfMemoryError(TensorError, MemoryError):
    """A result does not fit in memory.

    >>> tt.zeros(2**30, 2**30)
    Traceback (most recent call last):
    OutOfMemoryError: zeros: float32[1073741824, 1073741824] is too large for any memory
    """


class VerificationError(AssertionError):
    """`verify` found faults in a model. `findings` has each of them, and `report` the model's table.

    >>> from typing import TypeVar
    >>> B = TypeVar("B")
    >>> try:
    ...     tt.verify(lambda x: x - x.mean(), tt.FloatTensor1D[B], batch=B)
    ... except tt.VerificationError as error:
    ...     print(len(error.findings))
    1
    """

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
