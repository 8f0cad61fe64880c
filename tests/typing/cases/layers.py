from collections import OrderedDict
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, FloatTensor3D, FloatTensor4D, LongTensor1D, LongTensor2D, nn

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")


def affine(x: FloatTensor3D[B, T, D], tokens: LongTensor2D[B, T], d: Dim[D], h: Dim[H]) -> None:
    up = nn.Linear(d, h)  # is: Linear[D, H, Any]
    _ = up(x)  # is: FloatTensor3D[B, T, H]
    _ = up.weight  # is: FloatParameter2D[H, D]
    _ = up.out_features  # is: Dim[H]
    up(up(x))  # error: tensor-shape
    up(x.double())  # error: tensor-dtype
    _ = nn.Linear(d, 3, dtype="float64")(x.double())  # is: DoubleTensor3D[B, T, 3]
    _ = nn.Linear(d, 3).double()(x.double())  # is: DoubleTensor3D[B, T, 3]
    _ = nn.Bilinear(d, h, 2)(x, up(x))  # is: FloatTensor3D[B, T, 2]
    _ = nn.Embedding(100, d, padding_idx=0)(tokens)  # is: FloatTensor3D[B, T, D]
    _ = nn.Embedding(h, d, padding_idx=-1)(tokens)  # is: FloatTensor3D[B, T, D]
    _ = nn.EmbeddingBag(100, d)(tokens)  # is: FloatTensor2D[B, D]
    nn.Embedding(100, d)(x)  # error: tensor-dtype
    nn.Embedding(100, d, padding_idx=100)  # error: tensor-shape
    _ = nn.LayerNorm(d)(x)  # is: FloatTensor3D[B, T, D]
    _ = nn.RMSNorm((x.shape[1], d))(x)  # is: FloatTensor3D[B, T, D]
    nn.LayerNorm(h)(x)  # error: tensor-shape
    _ = nn.Dropout(0.1)(nn.GELU()(nn.PReLU()(nn.Identity()(x))))  # is: FloatTensor3D[B, T, D]
    _ = nn.Softmax(-1)(x)  # is: FloatTensor3D[B, T, D]
    nn.Softmax(3)(x)  # error: tensor-shape
    _ = nn.GLU()(nn.Linear(d, 2 * h)(x))  # is: FloatTensor3D[B, T, H]
    _ = nn.CosineSimilarity(-1)(x, x)  # is: FloatTensor2D[B, T]
    _ = nn.init.xavier_uniform_(up.weight)  # is: FloatParameter2D[H, D]


def spatial(x: FloatTensor4D[B, Literal[3], Literal[32], Literal[32]], d: Dim[D], n: int) -> None:
    y = nn.Conv2d(3, d, 3, stride=2, padding=1)(x)  # is: FloatTensor4D[B, D, 16, 16]
    _ = nn.Conv2d(d, d, 3, padding="same", groups=d, padding_mode="reflect")(y)  # is: FloatTensor4D[B, D, 16, 16]
    _ = nn.Conv2d(3, n, n, stride=n, groups=n)(x)  # is: FloatTensor4D[B, Unknown, Unknown, Unknown]
    _ = nn.ConvTranspose2d(d, 3, 4, 2, 1)(y)  # is: FloatTensor4D[B, 3, 32, 32]
    nn.Conv2d(4, 8, 3)(x)  # error: tensor-shape
    nn.Conv2d(3, 8, 33)(x)  # error: tensor-shape
    nn.Conv2d(3, 8, 3, groups=2)  # error: tensor-shape: Conv2d: 3 input channels do not split into 2 groups
    _ = nn.BatchNorm2d(d, momentum=None)(y)  # is: FloatTensor4D[B, D, 16, 16]
    _ = nn.InstanceNorm2d(3)(x)  # is: FloatTensor4D[B, 3, 32, 32]
    _ = nn.GroupNorm(8, d)(y)  # is: FloatTensor4D[B, D, 16, 16]
    nn.BatchNorm2d(4)(x)  # error: tensor-shape
    nn.BatchNorm1d(3)(x)  # error: tensor-shape
    nn.GroupNorm(2, 3)  # error: tensor-shape
    _ = nn.MaxPool2d(2)(x)  # is: FloatTensor4D[B, 3, 16, 16]
    _ = nn.MaxPool2d(2, return_indices=True)(x)  # is: tuple[FloatTensor4D[B, 3, 16, 16], LongTensor4D[B, 3, 16, 16]]
    _ = nn.AvgPool2d((2, 4))(x)  # is: FloatTensor4D[B, 3, 16, 8]
    _ = nn.Flatten()(nn.AdaptiveAvgPool2d(1)(y))  # is: FloatTensor2D[B, D]
    _ = nn.Unflatten(2, (4, 8))(x)  # is: FloatTensor5D[B, 3, 4, 8, 32]
    _ = nn.ZeroPad2d((1, 2, 0, 0))(x)  # is: FloatTensor4D[B, 3, 32, 35]
    _ = nn.Upsample(scale_factor=2)(x)  # is: FloatTensor4D[B, 3, 64, 64]
    _ = nn.UpsamplingBilinear2d(size=(5, 6))(x)  # is: FloatTensor4D[B, 3, 5, 6]
    _ = nn.PixelUnshuffle(2)(x)  # is: FloatTensor4D[B, 12, 16, 16]
    _ = nn.Unfold(2, stride=2)(x)  # is: FloatTensor3D[B, 12, 256]


def losses(logits: FloatTensor2D[B, D], labels: LongTensor1D[B], d: Dim[D], reduction: str) -> None:
    _ = nn.CrossEntropyLoss()(logits, labels)  # is: FloatTensor0D
    _ = nn.CrossEntropyLoss(tt.ones(d), reduction="none")(logits, labels)  # is: FloatTensor1D[B]
    _ = nn.MSELoss(reduction=reduction)(logits, logits)  # is: AnyRankFloatTensor
    _ = nn.LinearCrossEntropyLoss(d, 10, reduction="none")(logits, labels)  # is: FloatTensor1D[B]
    nn.CrossEntropyLoss()(logits.T, labels)  # error: tensor-shape
    nn.NLLLoss()(logits, labels.float())  # error: tensor-dtype


def sequences(x: FloatTensor3D[B, T, D], memory: FloatTensor3D[B, H, D], d: Dim[D], h: Dim[H], n: int) -> None:
    _ = nn.LSTM(d, h, 2, batch_first=True, bidirectional=True)(x)  # is: tuple[FloatTensor3D[B, T, Mul[2, H]], tuple[FloatTensor3D[4, B, H], FloatTensor3D[4, B, H]]]
    _ = nn.LSTM(d, 8, proj_size=3)(x[0])  # is: tuple[FloatTensor2D[T, 3], tuple[FloatTensor2D[1, 3], FloatTensor2D[1, 8]]]
    _ = nn.GRU(d, h, n, batch_first=True)(x)  # is: tuple[FloatTensor3D[B, T, H], FloatTensor3D[Unknown, B, H]]
    _ = nn.RNN(d, h)(x)  # is: tuple[FloatTensor3D[B, T, H], FloatTensor3D[1, T, H]]
    _ = nn.LSTMCell(d, h)(x[:, 0])  # is: tuple[FloatTensor2D[B, H], FloatTensor2D[B, H]]
    nn.GRU(h, h)(x)  # error: tensor-shape
    nn.GRU(d, h, 2, batch_first=True)(x, tt.zeros(1, x.shape[0], h))  # error: tensor-shape
    packed, _state = nn.GRU(d, h)(nn.utils.rnn.pack_padded_sequence(x, [n] * len(x), batch_first=True))
    nn.utils.rnn.pad_packed_sequence(packed)
    _ = nn.MultiheadAttention(d, 4, batch_first=True)(x, memory, memory)  # is: tuple[FloatTensor3D[B, T, D], FloatTensor3D[B, T, H]]
    _ = nn.MultiheadAttention(d, h)(x, x, x, need_weights=False)  # is: tuple[FloatTensor3D[B, T, D], None]
    nn.MultiheadAttention(d, 4)(x, memory, memory)  # error: tensor-shape
    nn.MultiheadAttention(8, 3)  # error: tensor-shape: MultiheadAttention: 8 features do not split into 3 heads
    block = nn.TransformerEncoderLayer(d, 4, activation=nn.functional.gelu, batch_first=True)
    _ = nn.TransformerEncoder(block, n)(x)  # is: FloatTensor3D[B, T, D]
    nn.TransformerEncoder(block, 2)(x.transpose(1, 2))  # error: tensor-shape
    _ = nn.TransformerDecoderLayer(d, 4, batch_first=True)(x, memory)  # is: FloatTensor3D[B, T, D]
    _ = nn.Transformer(d, 4, batch_first=True)(memory, x)  # is: FloatTensor3D[B, T, D]
    nn.TransformerEncoderLayer(8, 3)  # error: tensor-shape


def unknown_settings(x: FloatTensor3D[B, T, D], d: Dim[D], n: int, p: float, flag: bool, bare: nn.GRU) -> None:
    block = nn.TransformerEncoderLayer(d, n, n, p, batch_first=True, norm_first=flag)
    _ = block(x)  # is: FloatTensor3D[B, T, D]
    _ = bare(x)[0]  # is: FloatTensor3D[B, T, Unknown]
    block(x.transpose(1, 2))  # error: tensor-shape


@dataclass
class Config(Generic[D]):
    width: Dim[D]
    depth: int


class Model(nn.Module, Generic[D]):
    def __init__(self, config: Config[D]) -> None:
        super().__init__()
        d = config.width
        self.scale = nn.Parameter(tt.ones(d))  # is: FloatParameter1D[D]
        self.shift = nn.Buffer(tt.zeros(d))  # is: FloatTensor1D[D]
        self.blocks = nn.ModuleList([nn.Linear(d, d) for _ in range(config.depth)])
        self.heads = nn.ModuleDict({"a": nn.Linear(d, 2), "b": nn.Linear(d, 2)})
        self.mlp = nn.Sequential(nn.Linear(d, 4 * d), nn.ReLU(), nn.Linear(4 * d, d))
        self.broken = nn.Sequential(nn.Linear(d, 4), nn.Linear(5, d))
        self.named = nn.Sequential(OrderedDict(first=nn.Linear(d, d)))
        self.bare: nn.Linear = nn.Linear(d, d)
        self.chain: nn.Sequential = nn.Sequential(nn.Tanh())

    def forward(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, Literal[2]]:
        for block in self.blocks:
            x = block(x)  # is: FloatTensor2D[B, D]
        _ = self.mlp(x) * self.scale + self.shift  # is: FloatTensor2D[B, D]
        self.broken(x)  # error: tensor-shape
        self.chain(self.bare(self.named(x)))
        return self.heads["a"](x)


model = Model(Config(8, 2)).eval()
result = model(tt.randn(5, 8))  # is: FloatTensor2D[5, 2]
model(tt.randn(5, 9))  # error: tensor-shape
