"""One mistake of each kind that people commonly report, beside its repair."""

from typing import Literal, TypeVar

import typedtensor as tt
from typedtensor import ByteTensor1D, FloatTensor2D, FloatTensor3D, FloatTensor4D, LongTensor1D, nn
from typedtensor.nn import functional as F

N = TypeVar("N")
S = TypeVar("S")


def pictures(x: FloatTensor4D[N, Literal[2], Literal[7], Literal[7]], labels: LongTensor1D[N]) -> None:
    conv = nn.Conv2d(2, 5, 3)
    nn.Linear(5 * 7 * 7, 4)(conv(x).flatten(1))  # error: tensor-shape
    scores = nn.Linear(5 * 5 * 5, 4)(conv(x).flatten(1))  # is: FloatTensor2D[N, 4]
    conv(x.movedim(1, -1))  # error: tensor-shape
    conv(x * tt.ones(7).double())  # error: tensor-dtype
    x.view(len(x), 4, 25)  # error: tensor-shape
    tt.cat([x, conv(x)], 1)  # error: tensor-shape
    _ = tt.cat([x, F.pad(conv(x), (1, 1, 1, 1))], 1)  # is: FloatTensor4D[N, 7, 7, 7]
    x - x.amax(3)  # error: tensor-shape
    _ = x - x.amax(3, keepdim=True)  # is: FloatTensor4D[N, 2, 7, 7]
    nn.BatchNorm2d(7)(x)  # error: tensor-shape
    F.cross_entropy(scores[0], labels)  # error: tensor-shape
    F.cross_entropy(scores, labels[:, None])  # error: tensor-shape
    F.cross_entropy(scores, labels.double())  # error: tensor-dtype
    _ = F.cross_entropy(scores, labels)  # is: FloatTensor0D


def sequences(x: FloatTensor3D[N, S, Literal[6]], other: FloatTensor3D[N, Literal[9], Literal[6]]) -> None:
    F.scaled_dot_product_attention(x, x, x, tt.ones(9, 9).bool())  # error: tensor-shape
    nn.MultiheadAttention(6, 2)(x, other, other)  # error: tensor-shape
    _ = nn.MultiheadAttention(6, 2, batch_first=True)(x, other, other)[0]  # is: FloatTensor3D[N, S, 6]
    rnn = nn.RNN(6, 4, bidirectional=True, batch_first=True)
    rnn(x, tt.zeros(1, len(x), 4))  # error: tensor-shape
    _ = rnn(x, tt.zeros(2, len(x), 4))[0]  # is: FloatTensor3D[N, S, 8]


def dtypes(table: FloatTensor2D[N, S], ids: LongTensor1D[S], pixels: ByteTensor1D[S]) -> None:
    nn.Embedding(3, 2)(table)  # error: tensor-dtype
    table.gather(1, ids[None] / 2)  # error: tensor-dtype
    _ = table.gather(1, ids[None] // 2)  # is: FloatTensor2D[1, S]
    ids.mean()  # error: tensor-dtype
    pixels /= 255  # error: tensor-dtype
