"""Right code that mypy's types alone would object to, each beside a mistake that is still found."""

from typing import Literal, TypeVar, overload

import typedtensor as tt
from typedtensor import (
    BFloat16Tensor2D,
    Dim,
    FloatTensor,
    FloatTensor1D,
    FloatTensor2D,
    FloatTensor3D,
    Tensor,
    nn,
)

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
P = TypeVar("P")


def rotary(x: FloatTensor2D[T, D]) -> None:
    angles = tt.arange(len(x))[:, None] * tt.arange(0, x.size(1), 2).float()
    _ = tt.cat([angles, angles], 1)  # is: FloatTensor2D[T, D]
    _ = angles.repeat_interleave(2, 1)  # is: FloatTensor2D[T, D]
    _ = tt.stack([x[:, ::2], x[:, ::2]], -1).flatten(1)  # is: FloatTensor2D[T, D]
    tt.cat([x, x[:, :1]], 1).view(len(x), (x.size(1) + 1) // 2, 2)
    x * angles  # error: tensor-shape


def mixed_precision(x: FloatTensor2D[B, D], w: BFloat16Tensor2D[T, D], ids: tt.LongTensor1D[B]) -> BFloat16Tensor2D[B, T]:
    x @ w.T  # error: tensor-dtype
    with tt.no_grad(), tt.autocast("cpu", dtype=tt.bfloat16):
        ids.mean()  # error: tensor-dtype
        return x @ w.T


@tt.autocast("cpu")
def under_a_decorator(x: BFloat16Tensor2D[B, Literal[3]]) -> None:
    nn.Linear(3, 2)(x)
    nn.Linear(2, 3)(x)  # error: tensor-shape


def tiles(x: FloatTensor3D[B, T, D], side: Dim[P]) -> None:
    b, t, d = x.shape
    x.view(b, t // side, side, d // side, side).view(b, t, d)
    x.view(b, t // 4, 4, d // 4, 4)
    x.view(b, d // side, side, t // side, side)  # error: tensor-reshape


def given_as_a_class(norm: type[nn.Module]) -> None:
    norm(8, eps=1e-3)
    nn.Tanh(8)  # error: call-arg


@overload
def weights(channels: Dim[Literal[1]]) -> FloatTensor1D[Literal[1]]: ...
@overload
def weights(channels: Dim[Literal[3]]) -> FloatTensor1D[Literal[3]]: ...
def weights(channels: int) -> Tensor:
    return tt.ones(channels)


def overloads(x: FloatTensor2D[B, Literal[3]], count: int) -> None:
    colours = 3
    _ = (weights(colours), weights(1), weights(x.size(1)))  # is: tuple[FloatTensor1D[3], FloatTensor1D[1], FloatTensor1D[3]]
    _ = weights(count)  # is: FloatTensor1D[Unknown]
    weights(2)  # error: call-overload


def several_shapes(x: FloatTensor2D[B, D]) -> tuple[list[Tensor], dict[str, FloatTensor]]:
    parts, named = [x, x.T], {"x": x, "sum": x.sum()}
    return parts, named


def wrong_dtype_in_a_list(x: FloatTensor2D[B, D]) -> list[FloatTensor]:
    parts = [x.long()]
    return parts  # error: return-value


def expected(x: FloatTensor1D[Literal[6]]) -> None:
    try:
        x.view(4, -1)
    except RuntimeError:
        x.view(3, -1)
    try:
        x.view(4, -1)  # error: tensor-shape
    except KeyError:
        return


def one_flag(x: FloatTensor2D[B, D], precise: bool, batched: bool) -> FloatTensor2D[B, D]:
    if precise:
        x = x.double()
    if not batched:
        x = x[None]
    if precise:
        x = x.float()
    return x if batched else x[0]


def forgets_to_cast_back(x: FloatTensor2D[B, D], precise: bool) -> FloatTensor2D[B, D]:
    if precise:
        x = x.double()
    return x + 1  # error: return-value
