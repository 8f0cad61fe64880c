"""Code may rely on what a condition shows about a size, a rank or a dtype. All else is still checked."""

from typing import Any, Generic, Literal, TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, FloatTensor3D, FloatTensor4D, LongTensor1D, nn
from typedtensor.nn import functional

B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
N = TypeVar("N")
T = TypeVar("T")


def asserted(a: FloatTensor2D[B, D], b: FloatTensor2D[N, D]) -> FloatTensor2D[B, D]:
    a + b  # error: tensor-shape
    assert a.size(0) == b.size(0)
    total = a + b  # is: FloatTensor2D[Unknown, D]
    total[:, :3] + b  # error: tensor-shape
    return b


def only_asserted(a: FloatTensor2D[B, D], b: FloatTensor2D[N, D]) -> FloatTensor2D[B, D]:
    assert a.shape == b.shape
    return b


def raised(a: FloatTensor2D[B, D], b: FloatTensor2D[N, D]) -> FloatTensor2D[B, D]:
    if a.shape != b.shape:
        a + b  # error: tensor-shape
        raise ValueError
    return asserted(a, b) + a + b


def equal_already(a: FloatTensor2D[B, D], width: Dim[D]) -> FloatTensor2D[B, D]:
    assert a.size(1) == width
    return a.T  # error: return-value


def square(a: FloatTensor2D[N, D]) -> FloatTensor2D[N, D]:
    rows, columns = a.shape
    is_square = rows == columns
    if is_square and a.requires_grad:
        return a + a.T
    if not (rows > columns or rows < columns):
        a @ a
    else:
        a @ a  # error: tensor-shape
    a @ a  # error: tensor-shape
    return a


def fitted(x: FloatTensor2D[B, T], length: Dim[N]) -> FloatTensor2D[B, N]:
    if x.size(1) > length:
        return x[:, :length]
    elif x.size(1) < length:
        return functional.pad(x, (0, length - x.size(1)))
    return x


def padded(x: FloatTensor2D[B, T], length: Dim[N]) -> FloatTensor2D[B, N]:
    missing = length - x.size(1)
    if missing > 0:
        x = functional.pad(x, (0, missing))
    return x


def only_cropped(x: FloatTensor2D[B, T], length: Dim[N]) -> FloatTensor2D[B, N]:
    if x.size(1) > length:
        return x[:, :length]
    return x  # error: return-value


def bounded(x: FloatTensor2D[B, T], limit: Dim[N]) -> FloatTensor2D[B, T]:
    assert 1 < x.size(1) <= limit
    if len(x) < 2:
        raise ValueError
    kept = x + 1  # is: FloatTensor2D[B, T]
    return kept.T  # error: return-value


def resized(x: FloatTensor3D[B, C, T], skip: FloatTensor3D[B, C, N]) -> FloatTensor3D[B, C, N]:
    if x.shape[2:] != skip.shape[2:]:
        x = functional.interpolate(x, size=skip.shape[2:])
    return x


def in_colour(x: FloatTensor4D[B, C, N, T]) -> FloatTensor4D[B, Literal[3], N, T]:
    if x.size(1) == 1:
        return x.expand(-1, 3, -1, -1)
    x.expand(-1, 3, -1, -1)  # error: tensor-shape
    return x[:, :3]


def one_of(x: FloatTensor2D[B, C], y: FloatTensor2D[B, D], flag: bool) -> None:
    if x.size(1) in (1, 3):
        x * tt.ones(3)
    if x.size(1) == 1 or x.size(1) == y.size(1):
        x * y
    if x.size(1) <= 1 or flag:
        x * y  # error: tensor-shape


def predicted(logits: FloatTensor2D[B, C]) -> LongTensor1D[B]:
    if logits.size(1) > 1:
        return logits.argmax(1)
    return (logits.squeeze(1) > 0).long()


def last_step(x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, Literal[1], D]:
    return x if x.size(1) == 1 else x[:, -1:]


def other_axes_stay(x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
    if x.size(1) > 1:
        x = x.cumsum(1)
    after = x + 1  # is: FloatTensor3D[B, T, D]
    return after.transpose(0, 2)  # error: return-value


def skipped(pairs: list[tuple[FloatTensor2D[B, D], FloatTensor2D[N, D]]]) -> None:
    for a, b in pairs:
        if len(a) != len(b):
            continue
        a + b
    pairs[0][0] + pairs[0][1]  # error: tensor-shape


def embedded(steps: LongTensor1D[B], width: Dim[D]) -> FloatTensor2D[B, D]:
    angles = steps[:, None] * tt.rand(width // 2)
    result = tt.cat([angles.cos(), angles.sin()], dim=1)
    if width % 2:
        result = functional.pad(result, (0, 1))
    return result


def halved_and_doubled(x: FloatTensor3D[B, C, T]) -> FloatTensor3D[B, C, T]:
    x + functional.interpolate(functional.avg_pool1d(x, 2), scale_factor=2)  # error: tensor-shape
    assert x.size(2) % 2 == 0
    whole = x + 1  # is: FloatTensor3D[B, C, T]
    return whole + functional.interpolate(functional.avg_pool1d(x, 2), scale_factor=2)


def in_heads(x: FloatTensor2D[B, D], heads: Dim[N]) -> None:
    assert x.size(1) % heads == 0
    split = x.view(len(x), heads, x.size(1) // heads)  # is: FloatTensor3D[B, N, Div[D, N]]
    print(split)


def batched(x: FloatTensor2D[T, D] | FloatTensor3D[B, T, D]) -> FloatTensor3D[Any, T, D]:
    if x.dim() == 2:
        x = x.unsqueeze(0)
    return x


def asserted_rank(x: FloatTensor2D[T, D] | FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
    assert len(x.shape) == 3
    return x


def defensive(x: FloatTensor2D[T, D]) -> FloatTensor2D[T, D]:
    return x.permute(1, 0, 2)[0] if x.ndim == 3 else x


def checked_rank(x: FloatTensor2D[T, D]) -> None:
    if x.dim() != 2:
        raise ValueError
    x @ x  # error: tensor-shape


def as_float(x: tt.Tensor2D[B, D]) -> FloatTensor2D[B, D]:
    if x.dtype != tt.float32:
        x = x.float()
    return x


def scaled(x: FloatTensor2D[B, D] | tt.ByteTensor2D[B, D]) -> FloatTensor2D[B, D]:
    if not tt.is_floating_point(x):
        return x / 255
    x @ x  # error: tensor-shape
    return x


def defensive_cast(x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
    return x if x.is_floating_point() else (x & 255).float()


def asserted_dtype(x: tt.FloatingTensor2D[B, D], y: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
    assert x.dtype == y.dtype
    y & 1  # error: tensor-dtype
    return x


class Residual(nn.Module, Generic[C, D]):
    def __init__(self, inputs: Dim[C], outputs: Dim[D], stride: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, x: FloatTensor2D[B, C]) -> FloatTensor2D[B, D]:
        return x + self.linear(x) if self.is_residual else self.linear(x)

    def careless(self, x: FloatTensor2D[B, C]) -> FloatTensor2D[B, D]:
        return x + self.linear(x)  # error: tensor-shape


class Sinusoids(nn.Module, Generic[D]):
    def __init__(self, width: Dim[D]) -> None:
        super().__init__()
        self.rates = nn.Buffer(tt.rand(width // 2))
        if width % 2 != 0:
            raise ValueError

    def forward(self, steps: LongTensor1D[B]) -> FloatTensor2D[B, D]:
        angles = steps[:, None] * self.rates
        return tt.cat([angles.cos(), angles.sin()], dim=1)
