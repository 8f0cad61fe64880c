"""k-means with k-means++ seeding, on plain tensors."""

from typing import Any, Generic, NamedTuple

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, LongTensor1D

N = TypeVar("N", default=Any)  # points
D = TypeVar("D", default=Any)  # coordinates of a point
K = TypeVar("K", default=Any)  # clusters


class Clustering(NamedTuple, Generic[N, K, D]):
    centres: FloatTensor2D[K, D]
    labels: LongTensor1D[N]


@tt.checked
def squared_distances(points: FloatTensor2D[N, D], centres: FloatTensor2D[K, D]) -> FloatTensor2D[N, K]:
    lengths = points.square().sum(dim=1, keepdim=True) + centres.square().sum(dim=1)
    return (lengths - 2 * points @ centres.T).clamp(min=0)


@tt.checked
def spread_out(points: FloatTensor2D[N, D], clusters: Dim[K]) -> FloatTensor2D[K, D]:
    """First centres, each likely to be far from those before it."""
    chosen = [points[0]]
    while len(chosen) < clusters:
        nearest = squared_distances(points, tt.stack(chosen)).min(dim=1).values
        chosen.append(points[tt.multinomial(nearest, 1)].squeeze(0))
    return tt.stack(chosen)


@tt.checked
def kmeans(points: FloatTensor2D[N, D], clusters: Dim[K], steps: int) -> Clustering[N, K, D]:
    centres = spread_out(points, clusters)
    for _ in range(steps):
        labels = squared_distances(points, centres).argmin(dim=1)
        members = (labels.unsqueeze(1) == tt.arange(clusters)).to(tt.float32)
        counts = members.sum(dim=0)
        moved = members.t() @ points / counts.clamp(min=1).unsqueeze(1)
        empty = counts == 0
        moved[empty] = centres[empty]
        if tt.allclose(moved, centres):
            break
        centres = moved
    return Clustering(centres, squared_distances(points, centres).argmin(dim=1))


def main(steps: int = 20) -> float:
    tt.manual_seed(0)
    truth = 10 * tt.randn(5, 3)
    points = (truth.unsqueeze(1) + 0.5 * tt.randn(5, 40, 3)).reshape(-1, 3)
    centres, labels = kmeans(points, 5, steps)
    residuals = points - centres[labels]
    return 1 - (residuals.var(dim=0).sum() / points.var(dim=0).sum()).item()


if __name__ == "__main__":
    print(f"variance explained: {main():.1%}")
