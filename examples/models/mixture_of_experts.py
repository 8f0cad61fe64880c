"""A sparse mixture of experts, which learns a function that is linear on each side of a plane.

How many tokens go to an expert depends on the data, so that size is unknown. The others stay checked.
"""

from typing import Any, Generic

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor0D, FloatTensor2D, FloatTensor3D, LongTensor2D, nn
from typedtensor.nn import functional as F

B = TypeVar("B")  # sequences in a batch
T = TypeVar("T")  # tokens in a sequence
N = TypeVar("N")  # tokens in all
D = TypeVar("D", default=Any)  # features of a token
E = TypeVar("E", default=Any)  # experts
K = TypeVar("K", default=Any)  # experts for each token
Hidden = TypeVar("Hidden", default=Any)


@tt.checked
class Expert(nn.Module, Generic[D, Hidden]):
    def __init__(self, width: Dim[D], hidden: Dim[Hidden]) -> None:
        super().__init__()
        self.gate = nn.Linear(width, hidden)
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width)

    def forward(self, x: FloatTensor2D[N, D]) -> FloatTensor2D[N, D]:
        return self.down(F.silu(self.gate(x)) * self.up(x))


@tt.checked
def imbalance(probabilities: FloatTensor2D[N, E], chosen: LongTensor2D[N, K]) -> FloatTensor0D:
    """A loss that is least when every expert gets the same share of the tokens."""
    experts = probabilities.size(1)
    shares = F.one_hot(chosen, experts).float().mean(dim=(0, 1))
    return experts * tt.dot(shares, probabilities.mean(dim=0))


@tt.checked
class Mixture(nn.Module, Generic[D, Hidden, E, K]):
    def __init__(self, width: Dim[D], hidden: Dim[Hidden], experts: Dim[E], active: Dim[K]) -> None:
        super().__init__()
        self.active = active
        self.router = nn.Linear(width, experts, bias=False)
        self.experts = nn.ModuleList([Expert(width, hidden) for _ in range(experts)])

    def forward(self, x: FloatTensor3D[B, T, D]) -> tuple[FloatTensor3D[B, T, D], FloatTensor0D]:
        batch, length, width = x.shape
        x = x.view(-1, width)
        scores = self.router(x)
        if self.training:
            scores = scores + 0.1 * tt.randn_like(scores)
        probabilities = scores.softmax(dim=-1)
        weights, chosen = probabilities.topk(self.active, dim=-1)
        weights = weights / weights.sum(dim=-1, keepdim=True)

        mixed = tt.zeros_like(x)
        for index, expert in enumerate(self.experts):
            rows, ranks = tt.where(chosen == index)
            if rows.numel() == 0:
                continue
            mixed.index_add_(0, rows, expert(x[rows]) * weights[rows, ranks].unsqueeze(1))
        return mixed.view(batch, length, width), imbalance(probabilities, chosen)


def piecewise(x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
    return tt.where(x[..., :1] > 0, x.flip(-1), -x)


def main(steps: int = 150) -> float:
    tt.manual_seed(0)
    model = Mixture(width=6, hidden=16, experts=4, active=2)
    optimizer = tt.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        x = tt.randn(9, 13, 6)
        prediction, penalty = model(x)
        loss = F.mse_loss(prediction, piecewise(x)) + 0.01 * penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    x = tt.randn(30, 13, 6)
    prediction, _penalty = model.eval()(x)
    return 1 - (F.mse_loss(prediction, piecewise(x)) / piecewise(x).var()).item()


if __name__ == "__main__":
    print(f"variance explained: {main():.1%}")
