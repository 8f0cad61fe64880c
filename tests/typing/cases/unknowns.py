"""What the checker cannot know is never an error."""

from typing import Any, Generic, TypeVar

import typedtensor as tt
from typedtensor import (
    Dim,
    DoubleTensor2D,
    FloatingTensor2D,
    FloatTensor,
    FloatTensor1D,
    FloatTensor2D,
    IntegralTensor1D,
    LongTensor1D,
    Tensor,
    Tensor2D,
)

B = TypeVar("B")
D = TypeVar("D")
H = TypeVar("H")
X = TypeVar("X", bound=tt.FloatingTensor)
WIDTH = 4 * 4
changing = 3


def change() -> None:
    global changing
    changing = 4


def bare(x: Tensor) -> Tensor:
    return x


def plain_ints(x: FloatTensor2D[B, D], n: int, anything: Any, sizes: list[int]) -> FloatTensor2D[B, D]:
    steps = 8
    declared: int = 8
    _ = tt.zeros(steps, WIDTH, declared, changing)  # is: FloatTensor4D[8, 16, Unknown, Unknown]
    _ = x.view(anything, x.size(1))  # is: FloatTensor2D[Unknown, D]
    _ = x.sum(n)  # is: FloatTensor1D[Unknown]
    _ = x.view(sizes)  # is: AnyRankFloatTensor
    _ = max(len(x), 3)  # is: int
    _ = [len(x), 64][n]  # is: int
    _ = ([len(x)] + sizes)[n]  # is: int
    x = x.view(n, -1)  # is: FloatTensor2D[Unknown, Unknown]
    return x + tt.ones(3, 5)[:n, :n]


def bare_tensors(u: Tensor, f: FloatTensor, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
    _ = u + 1  # is: AnyTensor
    _ = u.view(len(x), 2)  # is: AnyTensor2D[B, 2]
    _ = u.long().sum()  # is: LongTensor0D
    _ = u > u  # is: AnyRankBoolTensor
    f.relu().transposed()  # error: attr-defined
    (u > 0).mean()  # error: tensor-dtype
    return bare(x) if u.any() else f.relu() if f.any() else u.view(x.shape)


def wrong_dtype_of_unknown_rank(u: Tensor) -> FloatTensor1D[D]:
    return u.long()  # error: return-value


def families(x: FloatingTensor2D[B, D], w: DoubleTensor2D[D, H], ids: IntegralTensor1D[B]) -> None:
    _ = x.relu()  # is: FloatingTensor2D[B, D]
    _ = x @ w  # is: DoubleTensor2D[B, H]
    _ = ids.sum()  # is: LongTensor0D
    ids.mean()  # error: tensor-dtype
    x @ x  # error: tensor-shape


def branches(x: FloatTensor2D[B, D], w: FloatTensor2D[D, H], project: bool) -> None:
    y = x
    if project:
        x, y = x @ w, y @ w
    _ = x + y  # is: FloatTensor2D[B, Unknown]
    if project:
        _ = x @ w.T  # is: FloatTensor2D[B, D]


def loops(x: FloatTensor2D[B, D], w: FloatTensor2D[D, H]) -> None:
    grown = x
    for _step in range(3):
        grown = tt.cat([grown, x], dim=1)
    _ = grown  # is: FloatTensor2D[B, Unknown]
    same, mixed = [], []
    for _step in range(3):
        same.append(x)
        mixed.append(x)
        mixed.append(x @ w)
    _ = tt.stack(same)  # is: FloatTensor3D[Unknown, B, D]
    _ = tt.cat(mixed, dim=1)  # is: FloatTensor2D[B, Unknown]
    _ = mixed.pop() @ w.T  # is: FloatTensor2D[B, D]


def in_place(x: FloatTensor1D[D], w: FloatTensor2D[H, D]) -> None:
    x.unsqueeze_(0)
    tt.mm(x, w.T)
    _ = x  # is: FloatTensor2D[1, D]


class Cache(Generic[D]):
    def __init__(self, width: Dim[D]) -> None:
        self.inferred = tt.empty(0)
        self.declared: FloatTensor2D[Any, D] = tt.zeros(0, width)
        self.seen = 2 * width

    def extend(self, x: FloatTensor2D[B, D]) -> None:
        self.inferred = tt.cat([self.inferred, x])
        self.declared = tt.cat([self.declared, x])
        self.seen += len(x)
        self.declared = x.T  # error: assignment


def narrowing(x: Tensor2D[B, D], u: Tensor) -> None:
    if isinstance(x, FloatTensor):
        _ = x  # is: FloatTensor2D[B, D]
    if isinstance(u, LongTensor1D):
        _ = u  # is: LongTensor1D[Unknown]
    _ = tt.check(u, FloatTensor2D[B, D]).T  # is: FloatTensor2D[D, B]


def unannotated(x, w):  # type: ignore[no-untyped-def]
    return tt.cat([x @ w, tt.zeros(3)]).view(-1, 7)


def unknown_is_still_a_tensor(u: Tensor, x: X) -> X:
    _ = bare(u).long().sum() * 2  # is: LongTensor0D
    return bare(x)


def unknown_results(u: Tensor) -> None:
    y = 1 - bare(u)  # is: AnyTensor
    y.transposed()  # error: attr-defined
    if isinstance(y, LongTensor1D):
        _ = y  # is: LongTensor1D[Unknown]
    else:
        _ = y  # is: AnyTensor
    tt.ones(2).item()  # error: tensor-shape


def axis_of_any_rank(x: Tensor, given: Any) -> int:
    return x.shape[1] + (given.shape[0] if isinstance(given, Tensor) else 0)
