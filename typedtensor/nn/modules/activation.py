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
    """`1 / (1 + exp(-x))`.

    It acts on each element, so any shape is kept.

    >>> nn.Sigmoid()(tt.tensor([-2.0, 0.0, 2.0]))
    FloatTensor1D[3]([0.1192, 0.5000, 0.8808])
    """

    _functional_form = staticmethod(F.sigmoid)


class LogSigmoid(_Plain):
    """`log(sigmoid(x))`.

    It acts on each element, so any shape is kept.

    >>> nn.LogSigmoid()(tt.tensor([-200.0, 0.0]))
    FloatTensor1D[2]([-200.0000,   -0.6931])
    """

    _functional_form = staticmethod(F.logsigmoid)


class Tanh(_Plain):
    """The hyperbolic tangent.

    It acts on each element, so any shape is kept.

    >>> nn.Tanh()(tt.tensor([-20.0, 0.0, 1.0]))
    FloatTensor1D[3]([-1.0000,  0.0000,  0.7616])
    """

    _functional_form = staticmethod(F.tanh)


class Tanhshrink(_Plain):
    """`x - tanh(x)`.

    It acts on each element, so any shape is kept.

    >>> nn.Tanhshrink()(tt.tensor([0.0, 1.0]))
    FloatTensor1D[2]([0.0000, 0.2384])
    """

    _functional_form = staticmethod(F.tanhshrink)


class Softsign(_Plain):
    """`x / (1 + abs(x))`.

    It acts on each element, so any shape is kept.

    >>> nn.Softsign()(tt.tensor([-1.0, 3.0]))
    FloatTensor1D[2]([-0.5000,  0.7500])
    """

    _functional_form = staticmethod(F.softsign)


class ReLU(_InPlace):
    """`max(x, 0)`.

    It acts on each element, so any shape is kept. `inplace` overwrites the input.

    >>> nn.ReLU()(tt.tensor([-2.0, 0.0, 3.0]))
    FloatTensor1D[3]([0., 0., 3.])
    """

    _functional_form = staticmethod(F.relu)


class ReLU6(_InPlace):
    """`x` clamped to [0, 6].

    It acts on each element, so any shape is kept.

    >>> nn.ReLU6()(tt.tensor([-2.0, 3.0, 9.0]))
    FloatTensor1D[3]([0., 3., 6.])
    """

    _functional_form = staticmethod(F.relu6)


class SELU(_InPlace):
    """The scaled ELU that keeps activations normalised.

    It is about `1.0507 * elu(x, alpha=1.6733)`, and goes with `AlphaDropout`. It acts on each element, so any
    shape is kept.

    >>> nn.SELU()(tt.tensor([-1.0, 1.0]))
    FloatTensor1D[2]([-1.1113,  1.0507])
    """

    _functional_form = staticmethod(F.selu)


class SiLU(_InPlace):
    """`x * sigmoid(x)`.

    It is also called swish. It acts on each element, so any shape is kept.

    >>> nn.SiLU()(tt.tensor([-1.0, 0.0, 1.0]))
    FloatTensor1D[3]([-0.2689,  0.0000,  0.7311])
    """

    _functional_form = staticmethod(F.silu)


class Mish(_InPlace):
    """`x * tanh(softplus(x))`.

    It acts on each element, so any shape is kept.

    >>> nn.Mish()(tt.tensor([-1.0, 0.0, 1.0]))
    FloatTensor1D[3]([-0.3034,  0.0000,  0.8651])
    """

    _functional_form = staticmethod(F.mish)


class Hardsigmoid(_InPlace):
    """`relu6(x + 3) / 6`.

    It acts on each element, so any shape is kept.

    >>> nn.Hardsigmoid()(tt.tensor([-4.0, 0.0, 3.0]))
    FloatTensor1D[3]([0.0000, 0.5000, 1.0000])
    """

    _functional_form = staticmethod(F.hardsigmoid)


class Hardswish(_InPlace):
    """`x * hardsigmoid(x)`.

    It acts on each element, so any shape is kept.

    >>> nn.Hardswish()(tt.tensor([-1.0, 1.0, 4.0]))
    FloatTensor1D[3]([-0.3333,  0.6667,  4.0000])
    """

    _functional_form = staticmethod(F.hardswish)


class ELU(_WithAlpha):
    """`x` if it is positive, and otherwise `alpha * (exp(x) - 1)`.

    It acts on each element, so any shape is kept.

    >>> nn.ELU()(tt.tensor([-1.0, 3.0]))
    FloatTensor1D[2]([-0.6321,  3.0000])
    """

    _functional_form = staticmethod(F.elu)


class CELU(_WithAlpha):
    """`x` if it is positive, and otherwise `alpha * (exp(x / alpha) - 1)`.

    It acts on each element, so any shape is kept.

    >>> nn.CELU(2.0)(tt.tensor([-1.0, 3.0]))
    FloatTensor1D[2]([-0.7869,  3.0000])
    """

    _functional_form = staticmethod(F.celu)


class Hardshrink(_Shrink):
    """Zeroes what lies within `lambd` of zero.

    It acts on each element, so any shape is kept.

    >>> nn.Hardshrink(0.5)(tt.tensor([-2.0, 0.25, 1.0]))
    FloatTensor1D[3]([-2.,  0.,  1.])
    """

    _functional_form = staticmethod(F.hardshrink)


class Softshrink(_Shrink):
    """Moves each element towards zero by up to `lambd`.

    It acts on each element, so any shape is kept.

    >>> nn.Softshrink(0.5)(tt.tensor([-2.0, 0.25, 1.0]))
    FloatTensor1D[3]([-1.5000,  0.0000,  0.5000])
    """

    _functional_form = staticmethod(F.softshrink)


class Softmax(_AlongAxis[Settings]):
    """Exponentials that add up to 1 along `dim`.

    The shape is kept. Leave it out before `CrossEntropyLoss`, which takes logits.

    >>> nn.Softmax(dim=-1)(tt.tensor([[0.0, 1.0]]))
    FloatTensor2D[1, 2]([[0.2689, 0.7311]])
    """

    _functional_form = staticmethod(F.softmax)


class Softmin(_AlongAxis[Settings]):
    """`softmax(-x)`.

    The shape is kept, and the smallest element along `dim` gets the most weight.

    >>> nn.Softmin(dim=-1)(tt.tensor([[0.0, 1.0]]))
    FloatTensor2D[1, 2]([[0.7311, 0.2689]])
    """

    _functional_form = staticmethod(F.softmin)


class LogSoftmax(_AlongAxis[Settings]):
    """`log(softmax(x))`.

    The shape is kept. It gives the log-probabilities along `dim` that `NLLLoss` takes.

    >>> nn.LogSoftmax(dim=-1)(tt.zeros(1, 2))
    FloatTensor2D[1, 2]([[-0.6931, -0.6931]])
    """

    _functional_form = staticmethod(F.log_softmax)


class Softmax2d(Layer):
    """A softmax over the channels of each pixel.

    [B, C, H, W] or [C, H, W] keeps its shape.

    >>> nn.Softmax2d()(tt.zeros(2, 1, 1)).flatten()
    FloatTensor1D[2]([0.5000, 0.5000])
    """

    def forward(self, input: Tensor) -> Tensor:
        require_rank(input.shape, 3, 4)
        return F.softmax(input, -3)


class GELU(Layer):
    """`x` times the normal distribution function of `x`, or its 'tanh' approximation.

    It is a smooth `ReLU`. It acts on each element, so any shape is kept.

    >>> nn.GELU()(tt.tensor([-1.0, 0.0, 1.0]))
    FloatTensor1D[3]([-0.1587,  0.0000,  0.8413])
    """

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return F.gelu(input, self.approximate)


class GLU(Layer, Generic[Settings]):
    """The first half along `dim`, times the sigmoid of the second.

    [..., 2 * D] gives [..., D].

    >>> nn.GLU()(tt.randn(2, 8)).shape
    typedtensor.Size([2, 4])
    """

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)


class LeakyReLU(Layer):
    """`x` if it is positive, and otherwise `negative_slope * x`.

    It acts on each element, so any shape is kept.

    >>> nn.LeakyReLU(0.1)(tt.tensor([-2.0, 3.0]))
    FloatTensor1D[2]([-0.2000,  3.0000])
    """

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope, self.inplace = negative_slope, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


class RReLU(Layer):
    """A leaky ReLU with random slopes in training, and their mean otherwise.

    The slopes lie between `lower` and `upper`. It acts on each element, so any shape is kept.

    >>> nn.RReLU(0.1, 0.3).eval()(tt.tensor([-1.0, 3.0]))
    FloatTensor1D[2]([-0.2000,  3.0000])
    """

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__()
        self.lower, self.upper, self.inplace = lower, upper, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class Hardtanh(Layer):
    """`x` clamped to a range.

    It acts on each element, so any shape is kept.

    >>> nn.Hardtanh()(tt.tensor([-2.0, 0.5, 3.0]))
    FloatTensor1D[3]([-1.0000,  0.5000,  1.0000])
    """

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        if not min_val < max_val:
            raise ArgumentError(f"min_val must be below max_val, but they are {min_val} and {max_val}")
        self.min_val, self.max_val, self.inplace = min_val, max_val, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.hardtanh(input, self.min_val, self.max_val, self.inplace)


class Softplus(Layer):
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` exceeds `threshold`.

    It acts on each element, so any shape is kept.

    >>> nn.Softplus()(tt.tensor([0.0, 30.0]))
    FloatTensor1D[2]([ 0.6931, 30.0000])
    """

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Tensor) -> Tensor:
        return F.softplus(input, self.beta, self.threshold)


class Threshold(Layer):
    """`x` if it exceeds `threshold`, and otherwise `value`.

    It acts on each element, so any shape is kept.

    >>> nn.Threshold(1.0, -9.0)(tt.tensor([0.0, 1.0, 2.0]))
    FloatTensor1D[3]([-9., -9.,  2.])
    """

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__()
        self.threshold, self.value, self.inplace = threshold, value, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.threshold(input, self.threshold, self.value, self.inplace)


class PReLU(Layer, Generic[Features, Settings]):
    """A leaky ReLU that learns one slope, or one for each channel.

    The shape is kept. `num_parameters` is 1, or the C of [B, C, ...], and `init` is the slopes' first value.

    >>> nn.PReLU()(tt.tensor([-2.0, 3.0])).tolist()
    [-0.5, 3.0]
    """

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
