"""Models that are assembled, changed and converted as people do it."""

from typing import Any, Generic, Literal

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, DoubleTensor2D, FloatingTensor, FloatTensor2D, LongTensor1D, nn

B = TypeVar("B")
D = TypeVar("D", default=Any)
X = TypeVar("X", bound=FloatingTensor)


class Net(nn.Module, Generic[D]):
    def __init__(self, width: Dim[D], project: bool) -> None:
        super().__init__()
        self.gain = nn.Parameter(tt.ones(width))
        self.scale = width**-0.5
        with tt.no_grad():
            self.gain *= 2
        layers = [nn.Linear(width, 4)]
        layers.append(nn.BatchNorm1d(4))
        layers += [nn.ReLU(), nn.Linear(4, width)]
        self.body = nn.Sequential(*layers)
        self.shortcut = nn.Sequential()
        if project:
            self.shortcut = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.chain = nn.Sequential(nn.Linear(width, 3), nn.ReLU(), nn.Linear(3, 2))
        self.head = nn.Linear(width, 10)
        self.table = nn.Embedding(5, width)

    def forward(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
        _ = x * self.gain * self.scale  # is: FloatTensor2D[B, D]
        _ = self.chain[0](x)  # is: FloatTensor2D[B, 3]
        _ = self.chain[:2](x)  # is: FloatTensor2D[B, 3]
        self.chain[1:](x)  # error: tensor-shape
        return self.body(x) + self.shortcut(x)

    def in_double_precision(self, x: DoubleTensor2D[B, D], ids: LongTensor1D[B]) -> DoubleTensor2D[B, D]:
        _ = self.head(x)  # is: DoubleTensor2D[B, 10]
        return self.table(ids)


def fine_tune(net: Net[Literal[8]], norm: nn.LayerNorm[Literal[8]], x: X) -> X:
    net.head = nn.Linear(8, 3, bias=False)
    tt.optim.Adam([{"params": net.head.parameters(), "lr": 1}, {"params": [net.table.weight]}])
    return norm(x) + x


def convert(x: DoubleTensor2D[B, Literal[3]]) -> None:
    layer = nn.Linear(3, 4)
    layer(x)  # error: tensor-dtype
    layer.double()
    _ = layer(x)  # is: DoubleTensor2D[B, 4]
    _ = nn.Sequential(nn.Linear(3, 4), nn.ReLU()).to(tt.float64)(x)  # is: DoubleTensor2D[B, 4]


def repeated(x: FloatTensor2D[B, Literal[3]], depth: int) -> None:
    _ = nn.Sequential(*[nn.Linear(3, 3) for _ in range(depth)])(x)  # is: FloatTensor2D[B, 3]
    nn.Sequential(*[nn.Linear(4, 4) for _ in range(depth)])(x)  # error: tensor-shape
