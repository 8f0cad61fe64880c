import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar, TypeVarTuple

import typedtensor as tt
from typedtensor import Add, Dim, FloatingTensor, FloatTensor, FloatTensor1D, FloatTensor2D, LongTensor1D, Mul

B = TypeVar("B")
D = TypeVar("D")
H = TypeVar("H")
Item = TypeVar("Item")
Batch = TypeVarTuple("Batch")
X = TypeVar("X", bound=FloatingTensor)


def project(x: FloatTensor[*Batch, D], w: FloatTensor2D[D, H]) -> FloatTensor[*Batch, H]:
    _ = x.sum(-1)  # is: FloatTensor[*Batch]
    _ = x.reshape(-1, x.shape[-1])  # is: FloatTensor2D[Unknown, D]
    _ = x.view(*x.shape[:-1], 1, -1)  # is: FloatTensor[*Batch, 1, D]
    x @ w.T  # error: tensor-shape: matmul: [*Batch, D] @ [H, D]: D does not match H
    return x @ w


def thirds(x: FloatTensor2D[B, Mul[Literal[3], D]], n: Dim[H]) -> tuple[FloatTensor2D[B, D], Dim[Add[H, D]]]:
    return x.chunk(3, 1)[0], n + x.size(1) // 3


def total(parts: Sequence[FloatTensor1D[D]], mask: LongTensor1D[D] | None = None) -> FloatTensor1D[D]:
    return tt.stack(list(parts)).sum(0)


def tagged(x: FloatTensor1D[D], tag: Item) -> tuple[FloatTensor1D[Add[D, D]], Item]:
    return tt.cat([x, x]), tag


def halve(x: FloatTensor2D[B, D], times: int) -> FloatTensor2D[B, D]:
    return halve(x.T, times - 1).T if times else x


def same(x: X, scale: FloatTensor1D[D]) -> X:
    _ = x.sum()  # is: FloatingTensor0D
    return (x.relu() + x * scale).reshape(-1).view(x.shape)


def not_same(x: X) -> X:
    return x.sum(-1)  # error: return-value


@functools.cache
def table(n: Dim[D] = 64) -> FloatTensor2D[D, D]:
    return tt.eye(n)


@tt.no_grad()
def decorated(x: FloatTensor1D[D]) -> FloatTensor1D[Mul[D, Literal[2]]]:
    return x.repeat(2)


def calls() -> None:
    _ = project(tt.randn(2, 3, 4), w=tt.randn(4, 5))  # is: FloatTensor3D[2, 3, 5]
    _ = project(w=tt.randn(4, 5), x=tt.randn(4))  # is: FloatTensor1D[5]
    _ = thirds(tt.randn(2, 24), 2)  # is: tuple[FloatTensor2D[2, 8], Dim[10]]
    _ = total([tt.ones(3), tt.ones(3)], tt.arange(3))  # is: FloatTensor1D[3]
    _ = tagged(tt.ones(3), "a")  # is: tuple[FloatTensor1D[6], str]
    _ = same(tt.ones(2, 3).double(), tt.ones(3))  # is: DoubleTensor2D[2, 3]
    _ = decorated(tt.ones(4))  # is: FloatTensor1D[8]
    project(tt.randn(2, 4), tt.randn(3, 5))  # error: tensor-shape
    project(tt.randn(2, 4).long(), tt.randn(4, 5))  # error: tensor-dtype: project: x must be float32, not int64
    project(tt.randn(4), tt.randn(4))  # error: tensor-shape
    thirds(tt.randn(2, 25), 2)  # error: tensor-shape
    total([tt.ones(3), tt.ones(4)])  # error: tensor-shape
    total([tt.ones(3)], tt.arange(4))  # error: tensor-shape
    total([1.0])  # error: arg-type

    def inner(v: FloatTensor1D[H]) -> FloatTensor2D[H, Add[H, Literal[1]]]:
        return v.new_zeros(len(v), len(v) + 1)

    _ = inner(tt.ones(2))  # is: FloatTensor2D[2, 3]


@dataclass
class Config(Generic[D, H]):
    width: Dim[D]
    heads: Dim[H]


class Pair(NamedTuple, Generic[D]):
    left: FloatTensor1D[D]
    right: FloatTensor1D[Mul[Literal[2], D]]


class Model(Generic[D, H]):
    def __init__(self, config: Config[D, H]) -> None:
        self.weight = tt.randn(config.width, 4 * config.width)

    @property
    def flat(self) -> FloatTensor1D[Mul[Mul[D, D], Literal[4]]]:
        return self.weight.flatten()

    def apply(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, Mul[D, Literal[4]]]:
        return x @ self.weight


class Fixed(Model[Literal[3], Literal[1]]):
    def __init__(self) -> None:
        super().__init__(Config(3, 1))


def classes(n: int) -> FloatTensor2D[Literal[8], Literal[32]]:
    model = Model(Config(width=8, heads=2))  # is: Model[8, 2]
    _ = model.apply(tt.ones(3, 8))  # is: FloatTensor2D[3, 32]
    _ = model.flat  # is: FloatTensor1D[256]
    _ = Model(Config(n, 2)).apply(tt.ones(3, 9))  # is: FloatTensor2D[3, Unknown]
    _ = Fixed().apply(tt.ones(2, 3))  # is: FloatTensor2D[2, 12]
    _ = Pair(tt.ones(2), tt.ones(4)).right  # is: FloatTensor1D[4]
    model.apply(tt.ones(3, 9))  # error: tensor-shape
    Pair(tt.ones(2), tt.ones(3))  # error: tensor-shape
    return model.weight


def any_rank_is_a_rank(x: FloatTensor[B, D]) -> FloatTensor2D[B, D]:
    return x


def not_a_size(x: FloatTensor1D[str]) -> None: ...  # error: tensor-shape
