"""Fills tensors with initial values, in place and unseen by autograd. A meta tensor is left as it is."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import typedtensor as tt

from .._backends.devices import META
from .._core.tensor.base import Tensor
from .._ops.random.generator import Generator
from .._rules.errors import ArgumentError, ArgumentTypeError, ShapeError, type_name
from .._rules.shapes import require_min_rank, require_rank

if TYPE_CHECKING:
    from .._porting.added.nn_init import *  # noqa: F403

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "sparse_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

T = TypeVar("T", bound=Tensor)
Fill = TypeVar("Fill", bound=Callable[..., Tensor])

_LINEAR = ("linear", "sigmoid", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1.0), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75}


def _initializer(fill: Fill) -> Fill:
    @wraps(fill)
    def initialize(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if not isinstance(tensor, Tensor):
            raise ArgumentTypeError(f"{fill.__name__} fills a tensor, not {type_name(tensor)}")
        if tensor.device is META:
            return tensor
        with tt.no_grad():
            return fill(tensor, *args, **kwargs)

    return cast(Fill, initialize)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for what a nonlinearity does to the variance. `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, (int, float, type(None))):
            raise ArgumentError(f"the negative slope must be a number, not {param!r}")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ArgumentError(f"no gain is known for {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    require_min_rank(tensor.shape, 2, "a tensor with a fan-in and a fan-out")
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(tensor)))
    if mode.lower() not in fans:
        raise ArgumentError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return fans[mode.lower()]


@_initializer
def uniform_(tensor: T, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> T:
    """Uniform draws from `a` to `b`."""
    tensor.uniform_(a, b, generator=generator)
    return tensor


@_initializer
def _uniform_for_fan(tensor: T, fan: int) -> T:
    """What most layers start with: uniform draws within `1 / sqrt(fan)` of zero."""
    bound = 1 / math.sqrt(fan) if fan else 0.0
    return uniform_(tensor, -bound, bound)


@_initializer
def normal_(tensor: T, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> T:
    """Normal draws."""
    tensor.normal_(mean, std, generator=generator)
    return tensor


@_initializer
def trunc_normal_(
    tensor: T,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> T:
    """Draws from the part of a normal distribution that lies between `a` and `b`."""
    if not (a <= b and std > 0):
        raise ArgumentError(f"a must be at most b, and std positive; they are {a}, {b} and {std}")
    # The distribution function is accurate only in the lower tail, so an upper interval is mirrored.
    scale = -std if a + b > 2 * mean else std
    low, high = sorted(math.erfc((mean - each) / scale / math.sqrt(2)) / 2 for each in (a, b))
    draws = tt.empty_like(tensor, dtype=tt.float64).uniform_(low, high, generator=generator)
    tensor.copy_(tt.special.ndtri(draws).mul_(scale).add_(mean).clamp_(a, b))
    return tensor


@_initializer
def constant_(tensor: T, val: float) -> T:
    """One value everywhere."""
    tensor.fill_(val)
    return tensor


def ones_(tensor: T) -> T:
    """Ones."""
    return constant_(tensor, 1)


def zeros_(tensor: T) -> T:
    """Zeros."""
    return constant_(tensor, 0)


@_initializer
def eye_(tensor: T) -> T:
    """The identity matrix."""
    require_rank(tensor.shape, 2, what="tensor")
    tensor.zero_().diagonal().fill_(1)
    return tensor


@_initializer
def dirac_(tensor: T, groups: int = 1) -> T:
    """The kernel of a convolution that passes on as many channels as it can."""
    require_rank(tensor.shape, 3, 4, 5, what="tensor")
    if groups < 1 or tensor.shape[0] % groups:
        raise ShapeError(f"{tensor.shape[0]} output channels do not split into {groups} groups")
    if tensor.numel():
        centres = tensor.zero_()[(..., *(size // 2 for size in tensor.shape[2:]))]
        centres.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(max(_calculate_correct_fan(tensor, mode), 1))


def _uniform_with_std(tensor: T, std: float, generator: Generator | None) -> T:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


@_initializer
def xavier_uniform_(tensor: T, gain: float = 1.0, generator: Generator | None = None) -> T:
    """Uniform draws with the variance `2 * gain**2 / (fan_in + fan_out)`."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


@_initializer
def xavier_normal_(tensor: T, gain: float = 1.0, generator: Generator | None = None) -> T:
    """Normal draws with the variance `2 * gain**2 / (fan_in + fan_out)`."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


@_initializer
def kaiming_uniform_(
    tensor: T,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> T:
    """Uniform draws with the variance `gain**2 / fan`, where `a` is the slope of a leaky ReLU."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@_initializer
def kaiming_normal_(
    tensor: T,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> T:
    """Normal draws with the variance `gain**2 / fan`, where `a` is the slope of a leaky ReLU."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@_initializer
def orthogonal_(tensor: T, gain: float = 1, generator: Generator | None = None) -> T:
    """A random matrix with orthonormal rows or columns, whose second axis stands for all later ones."""
    require_min_rank(tensor.shape, 2, "tensor")
    if tensor.numel():
        dtype = tt.promote_types(tensor.dtype, tt.float32)
        draws = tensor.new_empty(tensor.shape, dtype=dtype).normal_(generator=generator).flatten(1)
        is_wide = draws.shape[0] < draws.shape[1]
        q, r = tt.linalg.qr(draws.t() if is_wide else draws)
        # Without the signs of R, the matrices would not all be equally likely.
        basis = q * r.diagonal().sgn() * gain
        tensor.copy_((basis.t() if is_wide else basis).reshape(tensor.shape))
    return tensor


@_initializer
def sparse_(tensor: T, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> T:
    """Normal draws, with the fraction `sparsity` of each column set to zero."""
    require_rank(tensor.shape, 2, what="tensor")
    if not 0 <= sparsity <= 1:
        raise ArgumentError(f"sparsity must be from 0 to 1, not {sparsity}")
    ranks = tt.rand(tensor.shape, generator=generator, device=tensor.device).argsort(0)
    tensor.normal_(0, std, generator=generator).masked_fill_(ranks < math.ceil(sparsity * len(tensor)), 0)
    return tensor
