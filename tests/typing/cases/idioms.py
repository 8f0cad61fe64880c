"""Code as people write it, which must raise no false alarm."""

import math
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias, TypeVar

import numpy as np

import typedtensor as tt
from typedtensor import (
    BoolTensor2D,
    Dim,
    FloatTensor1D,
    FloatTensor2D,
    FloatTensor3D,
    FloatTensor4D,
    Mul,
    Tensor,
)
from typedtensor.nn import functional as F

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")
Wide: TypeAlias = FloatTensor2D[B, Mul[Literal[4], D]]


def alias(x: FloatTensor2D[B, Literal[8]]) -> Wide[B, Literal[2]]:
    return x


def attend(x: FloatTensor2D[B, D], mask: BoolTensor2D[B, D] | None = None, past: FloatTensor2D[T, D] | None = None) -> FloatTensor2D[B, D]:
    if mask is None:
        mask = tt.ones_like(x, dtype=tt.bool)
    keys = x
    if past is not None:
        keys = tt.cat([past, x])
    scores = x @ keys.T / math.sqrt(x.size(-1)) * x.shape[-1] ** -0.5 * np.float32(2)  # is: FloatTensor2D[B, Unknown]
    return (scores @ keys).masked_fill(~mask, float("-inf"))


def sinusoids(t: Dim[T], d: Dim[D]) -> FloatTensor2D[T, D]:
    table = tt.zeros(t, d)
    angles = tt.arange(t).unsqueeze(1) * tt.exp(tt.arange(0, d, 2) * (-math.log(10000.0) / d))
    table[:, 0::2] = angles.sin()
    table[:, 1::2] = angles.cos()
    return table


def rotate(x: FloatTensor2D[T, D]) -> FloatTensor2D[T, D]:
    half = x.size(1) // 2
    x = x + tt.cat([-x[:, half:], x[:, :half]], -1)
    even, odd = x[:, 0::2], x[:, 1::2]
    return tt.stack([even * tt.arange(half) - odd, odd], -1).flatten(-2)


def heads(x: FloatTensor2D[B, D], count: Dim[H]) -> FloatTensor2D[B, D]:
    each = x.size(1) // count
    x = x @ tt.zeros(count * each, x.size(1))
    return x.view(-1, count, each).reshape(len(x), count * each)


def lost_pixel(x: FloatTensor4D[B, D, H, H]) -> FloatTensor4D[B, D, H, H]:
    pooled = F.max_pool2d(x, 2)
    x + F.interpolate(pooled, scale_factor=2)  # error: tensor-shape
    return F.interpolate(pooled, size=x.shape[2:])


def sizes_are_ints(x: FloatTensor3D[B, T, D]) -> None:
    b, t, _ = x.shape
    for step in range(t):
        _ = x[:, step]  # is: FloatTensor2D[B, D]
    _ = x.view(list(x.shape[:-1]) + [1, -1])  # is: FloatTensor4D[B, T, 1, D]
    _ = tt.zeros((int(b),) * 2)  # is: FloatTensor2D[B, B]
    _ = tt.zeros([b, t][int(x.sum())])  # is: FloatTensor1D[Unknown]
    print(x.shape == (1, 2, 3), b == t, x.dim() == 2, x.dtype == tt.float64, round(t / 2), sum(x.shape))
    for _index, row in enumerate(x):
        _ = row  # is: FloatTensor2D[T, D]


def unknown_tensors_are_tensors(u: Tensor) -> float:
    y = u + 1
    return len(y) + float(y) + len(list(zip(y, abs(y)))) + np.asarray(y).size


def accumulate(parts: list[FloatTensor1D[D]]) -> tuple[list[Tensor], int]:
    loss = 0
    kept = []
    for part in parts:
        loss = loss + part.sum()
        kept.append(part)
    _ = tt.stack([2 * part for part in parts])  # is: FloatTensor2D[Unknown, D]
    return kept, 0


def apply(f: Callable[[FloatTensor1D[D]], FloatTensor1D[D]], x: FloatTensor1D[D]) -> Iterator[FloatTensor1D[D]]:
    yield f(x)


_ = next(apply(tt.relu, tt.ones(3)))  # is: FloatTensor1D[3]
