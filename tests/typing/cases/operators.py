from typing import Any, Literal, NewType, TypeVar

import typedtensor as tt
from typedtensor import BoolTensor1D, Dim, FloatTensor2D, FloatTensor3D, LongTensor1D, LongTensor2D, Mul, Sub
from typedtensor.nn import functional as F

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")
Vocabulary = NewType("Vocabulary", int)


def products(x: FloatTensor3D[B, T, D], w: FloatTensor2D[H, D]) -> None:
    _ = x @ w.T  # is: FloatTensor3D[B, T, H]
    _ = F.linear(x, weight=w)  # is: FloatTensor3D[B, T, H]
    _ = tt.einsum("...d,hd->...h", x, w)  # is: FloatTensor3D[B, T, H]
    x @ w  # error: tensor-shape: matmul: [B, T, D] @ [H, D]: D does not match H
    x @ w.T.double()  # error: tensor-dtype
    tt.einsum("btd,dh->bth", x, w)  # error: tensor-shape


def broadcasting(x: FloatTensor2D[B, D], y: FloatTensor2D[T, D], ids: LongTensor2D[B, D]) -> None:
    _ = x[:, None] - y  # is: FloatTensor3D[B, T, D]
    _ = 2 * ids  # is: LongTensor2D[B, D]
    _ = ids / 2  # is: FloatTensor2D[B, D]
    _ = 1.5 - ids  # is: FloatTensor2D[B, D]
    _ = x > 0  # is: BoolTensor2D[B, D]
    _ = ~(x == ids)  # is: BoolTensor2D[B, D]
    x + y  # error: tensor-shape: add: [B, D] + [T, D]: B does not match T at axis -2
    _ = x > y  # error: tensor-shape
    _ = x == y  # error: tensor-shape
    ids += x  # error: tensor-dtype
    x += y  # error: tensor-shape
    x += ids


def views(x: FloatTensor3D[B, T, D], heads: Dim[H]) -> FloatTensor3D[B, T, D]:
    b, t, d = x.shape
    split = x.view(b, t, heads, d // heads).transpose(1, 2)  # is: FloatTensor4D[B, H, T, Div[D, H]]
    _ = x.view(x.size(0), -1)  # is: FloatTensor2D[B, Mul[D, T]]
    _ = x.reshape(*x.shape[:-1], 2, -1)  # is: FloatTensor4D[B, T, 2, Div[D, 2]]
    _ = x.reshape(x.shape[:1] + x.shape[1:])  # is: FloatTensor3D[B, T, D]
    _ = x.shape[1:].numel()  # is: Dim[Mul[D, T]]
    _ = len(x) + 1  # is: Dim[Add[B, 1]]
    x.view(b, d)  # error: tensor-shape
    x.transpose(0, 3)  # error: tensor-shape
    return split.transpose(1, 2).reshape(b, t, d)


def indexing(x: FloatTensor3D[B, T, D], rows: LongTensor1D[H], keep: BoolTensor1D[B], n: Dim[H]) -> None:
    _ = x[:, -1]  # is: FloatTensor2D[B, D]
    _ = x[:, 1:, None]  # is: FloatTensor4D[B, Sub[T, 1], 1, D]
    _ = x[:, -n:]  # is: FloatTensor3D[B, H, D]
    _ = x[..., rows]  # is: FloatTensor3D[B, T, H]
    _ = x[0, :, [0, 1]]  # is: FloatTensor2D[T, 2]
    _ = x[keep]  # is: FloatTensor3D[Unknown, T, D]
    x[:, keep]  # error: tensor-shape
    x[rows.float()]  # error: tensor-dtype
    x[0] = x[1]
    x[0] = x[:, 0]  # error: tensor-shape
    for row in x:
        _ = row  # is: FloatTensor2D[T, D]


def several(x: FloatTensor3D[B, T, Mul[Literal[3], D]]) -> FloatTensor3D[B, Sub[T, Literal[1]], D]:
    q, k, v = x.chunk(3, dim=-1)
    _ = tt.cat([q, k, v], dim=-1)  # is: FloatTensor3D[B, T, Mul[3, D]]
    _ = tt.stack((q, k))  # is: FloatTensor4D[2, B, T, D]
    _ = q.max(dim=1).indices  # is: LongTensor2D[B, D]
    _ = q.topk(2).values  # is: FloatTensor3D[B, T, 2]
    _ = q.unbind(1)  # is: tuple[FloatTensor2D[B, D], ...]
    _ = F.pad(x, (0, 1)).chunk(3, dim=-1)[2]  # is: FloatTensor3D[B, T, Sub[D, 1]]
    tt.cat([q, x], dim=0)  # error: tensor-shape
    return v[:, :-1]


def creation(x: FloatTensor2D[B, Vocabulary], device: str, dtype: tt.dtype, anything: Any) -> None:
    _ = tt.zeros(2, 16 * 5, dtype=tt.long, device=device)  # is: LongTensor2D[2, 80]
    _ = tt.arange(x.size(1), dtype=x.dtype, device=x.device)  # is: FloatTensor1D[Vocabulary]
    _ = tt.tensor([[1, 2], [3, len(x)]])  # is: LongTensor2D[2, 2]
    _ = tt.ones(x.shape, dtype=dtype)  # is: AnyTensor2D[B, Vocabulary]
    _ = x.to(device).to(tt.half)  # is: HalfTensor2D[B, Vocabulary]
    _ = tt.FloatTensor2D(len(x), 3)  # is: FloatTensor2D[B, 3]
    _ = tt.Tensor1D([1, 2])  # is: LongTensor1D[2]
    _ = tt.LongTensor0D(3)  # is: LongTensor0D
    _ = tt.LongTensor2D(anything)  # is: LongTensor2D[Unknown, Unknown]
    _ = x.long().tolist()  # is: list[list[int]]
    _ = x.sum().item()  # is: float
    tt.FloatTensor2D([1.0])  # error: tensor-shape
    tt.tensor([[1], [2, 3]])  # error: tensor-shape
    tt.FloatTensor(2, dtype="long")  # error: tensor-dtype
    tt.zeros(2, dtype="flot")  # error: tensor-dtype


def wrong_return(x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
    x = x.t()
    return x  # error: return-value


def one_error_for_one_mistake(x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
    y = x + x.T  # error: tensor-shape
    return y if 1.0 in x else 2 * y
