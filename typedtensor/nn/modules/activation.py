"""Activations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Generic

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError
from ..._rules.shapes import require_rank
from ..._rules.size_types import Dim
from .. import functional as F
from .. import init
from ..parameter import Parameter
from ._layer import (
    Features,
    Layer,
    Settings,
    new_parameter,
)

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_activation import *  # noqa: F403


class _Plain(Layer):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input)


class _InPlace(Layer):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.inplace)


class _WithAlpha(Layer):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.alpha, self.inplace = alpha, inplace

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.alpha, self.inplace)


class _Shrink(Layer):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.lambd)


class _AlongAxis(Layer, Generic[Settings]):
    _functional_form: ClassVar[Callable[..., Tensor]]

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._functional_form(input, self.dim)


class Sigmoid(_Plain):
    """`1 / (1 + exp(-x))`."""

    _functional_form = staticmethod(F.sigmoid)


class LogSigmoid(_Plain):
    """`log(sigmoid(x))`."""

    _functional_form = staticmethod(F.logsigmoid)


class Tanh(_Plain):
    """The hyperbolic tangent."""

    _functional_form = staticmethod(F.tanh)


class Tanhshrink(_Plain):
    """`x - tanh(x)`."""

    _functional_form = staticmethod(F.tanhshrink)


class Softsign(_Plain):
    """`x / (1 + abs(x))`."""

    _functional_form = staticmethod(F.softsign)


class ReLU(_InPlace):
    """`max(x, 0)`."""

    _functional_form = staticmethod(F.relu)


class ReLU6(_InPlace):
    """`x` clamped to [0, 6]."""

    _functional_form = staticmethod(F.relu6)


class SELU(_InPlace):
    """The scaled ELU that keeps activations normalised."""

    _functional_form = staticmethod(F.selu)


class SiLU(_InPlace):
    """`x * sigmoid(x)`."""

    _functional_form = staticmethod(F.silu)


class Mish(_InPlace):
    """`x * tanh(softplus(x))`."""

    _functional_form = staticmethod(F.mish)


class Hardsigmoid(_InPlace):
    """`relu6(x + 3) / 6`."""

    _functional_form = staticmethod(F.hardsigmoid)


class Hardswish(_InPlace):
    """`x * hardsigmoid(x)`."""

    _functional_form = staticmethod(F.hardswish)


class ELU(_WithAlpha):
    """`x` if it is positive, and otherwise `alpha * (exp(x) - 1)`."""

    _functional_form = staticmethod(F.elu)


class CELU(_WithAlpha):
    """`x` if it is positive, and otherwise `alpha * (exp(x / alpha) - 1)`."""

    _functional_form = staticmethod(F.celu)


class Hardshrink(_Shrink):
    """Zeroes what lies within `lambd` of zero."""

    _functional_form = staticmethod(F.hardshrink)


class Softshrink(_Shrink):
    """Moves each element towards zero by up to `lambd`."""

    _functional_form = staticmethod(F.softshrink)


class Softmax(_AlongAxis[Settings]):
    """Exponentials that add up to 1 along `dim`."""

    _functional_form = staticmethod(F.softmax)


class Softmin(_AlongAxis[Settings]):
    """`softmax(-x)`."""

    _functional_form = staticmethod(F.softmin)


class LogSoftmax(_AlongAxis[Settings]):
    """`log(softmax(x))`."""

    _functional_form = staticmethod(F.log_softmax)


class Softmax2d(Layer):
    """A softmax over the channels of each pixel."""

    def forward(self, input: Tensor) -> Tensor:
        require_rank(input.shape, 3, 4)
        return F.softmax(input, -3)


class GELU(Layer):
    """`x` times the normal distribution function of `x`, or its 'tanh' approximation."""

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return F.gelu(input, self.approximate)


class GLU(Layer, Generic[Settings]):
    """The first half along `dim`, times the sigmoid of the second."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)


class LeakyReLU(Layer):
    """`x` if it is positive, and otherwise `negative_slope * x`."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope, self.inplace = negative_slope, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


class RReLU(Layer):
    """A leaky ReLU with random slopes in training, and their mean otherwise."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__()
        self.lower, self.upper, self.inplace = lower, upper, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class Hardtanh(Layer):
    """`x` clamped to a range."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        if not min_val < max_val:
            raise ArgumentError(f"min_val must be below max_val, but they are {min_val} and {max_val}")
        self.min_val, self.max_val, self.inplace = min_val, max_val, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.hardtanh(input, self.min_val, self.max_val, self.inplace)


class Softplus(Layer):
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` exceeds `threshold`."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Tensor) -> Tensor:
        return F.softplus(input, self.beta, self.threshold)


class Threshold(Layer):
    """`x` if it exceeds `threshold`, and otherwise `value`."""

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__()
        self.threshold, self.value, self.inplace = threshold, value, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.threshold(input, self.threshold, self.value, self.inplace)


class PReLU(Layer, Generic[Features, Settings]):
    """A leaky ReLU that learns one slope, or one for each channel."""

    num_parameters: Dim[Features]
    weight: Parameter

    def __init__(
        self,
        num_parameters: Dim[Features] = 1,
        init: float = 0.25,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        self.weight = new_parameter((num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)
