"""Legal code that is probably not what was meant."""

from typing import Literal, TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor1D, FloatTensor2D, FloatTensor3D, FloatTensor4D, LongTensor1D
from typedtensor.nn import functional as F

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")


def broadcast(column: FloatTensor2D[B, Literal[1]], a: FloatTensor1D[B], t: FloatTensor1D[T]) -> None:
    column - a  # error: tensor-broadcast
    tt.maximum(a, column)  # error: tensor-broadcast
    F.mse_loss(column, a)  # error: tensor-broadcast
    F.l1_loss(column * t, t)  # error: tensor-broadcast
    _ = column > t  # is: BoolTensor2D[B, T]
    _ = a[:, None] - a[None, :]  # is: FloatTensor2D[B, B]


def open_mesh(x: FloatTensor2D[D, D], rows: LongTensor1D[B]) -> None:
    _ = x[rows[:, None], rows]  # is: FloatTensor2D[B, B]


def reshape(x: FloatTensor4D[B, H, T, D], y: FloatTensor3D[B, T, D], z: FloatTensor3D[B, T, Literal[6]], n: Dim[H]) -> None:
    b, h, t, d = x.shape
    x.reshape(b, t, h * d)  # error: tensor-reshape
    y.view(b, n, t, d // n)  # error: tensor-reshape
    z.view(b, 6, t)  # error: tensor-reshape
    x.reshape(b * h, t * d)
    x.transpose(1, 2).reshape(b, t, -1)
    y.view(b * t, n, d // n)
    y.view(b, t // 2, 2 * d)
    z.view(-1, 2, 3)
    z.view(b, t * 2, 3)
    tt.ones(2, 3).view(3, 2)


def squeeze(x: FloatTensor2D[B, Literal[1]]) -> None:
    x.squeeze()  # error: tensor-squeeze
    x.squeeze(0)  # error: tensor-squeeze
    _ = x.squeeze(1)  # is: FloatTensor1D[B]
    _ = x.repeat(2, 1).squeeze()  # is: FloatTensor1D[Mul[2, B]]


def ignored(column: FloatTensor2D[B, Literal[1]], a: FloatTensor1D[B]) -> FloatTensor2D[B, B]:
    return column - a  # type: ignore[tensor-broadcast]
