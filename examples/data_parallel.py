"""Trains one model on several Dask workers, each of which holds a shard of the data.

    python examples/data_parallel.py --workers 2
    python examples/data_parallel.py --scheduler tcp://HOST:8786

At each step the weights go out, and each worker sends back the gradient for its part of the batch. The
result is that of training in one process, which the program also does, to show it.
"""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Generic, Literal, TypeAlias

from dask.distributed import Client, LocalCluster
from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor, FloatTensor2D, LongTensor1D, nn
from typedtensor.nn import functional as F

N = TypeVar("N", default=Any)  # points
D = TypeVar("D", default=Any)  # features of a point

# The summed loss of some points, their number, and the gradient of that loss for each parameter.
Report: TypeAlias = tuple[float, int, list[FloatTensor]]


@tt.checked
class Classifier(nn.Module, Generic[D]):
    def __init__(self, features: Dim[D]) -> None:
        super().__init__()
        self.hidden = nn.Linear(features, 32)
        self.output = nn.Linear(32, 3)

    def forward(self, points: FloatTensor2D[N, D]) -> FloatTensor2D[N, Literal[3]]:
        return self.output(F.gelu(self.hidden(points)))


@tt.checked
def report(model: Classifier[D], points: FloatTensor2D[N, D], labels: LongTensor1D[N]) -> Report:
    """Runs on a worker, where the annotations are enforced just as they are here."""
    loss = F.cross_entropy(model(points), labels, reduction="sum")
    return (
        loss.item(),
        len(points),
        [each.float() for each in tt.autograd.grad(loss, list(model.parameters()))],
    )


def train(model: nn.Module, steps: int, collect: Callable[[], list[Report]]) -> float:
    """Takes each step along the mean gradient of the reports, and returns the last mean loss."""
    optimizer = tt.optim.SGD(model.parameters(), lr=0.2, momentum=0.9)
    loss = float("nan")
    for _ in range(steps):
        losses, counts, gradients = zip(*collect())
        for parameter, parts in zip(model.parameters(), zip(*gradients)):
            parameter.grad = tt.stack(parts).sum(0) / sum(counts)
        optimizer.step()
        loss = sum(losses) / sum(counts)
    return loss


@tt.checked
def train_on_cluster(
    client: Any, model: Classifier[D], points: FloatTensor2D[N, D], labels: LongTensor1D[N], steps: int
) -> float:
    workers = list(client.nthreads())
    # The data travels once, and stays with its worker.
    shards = [
        client.scatter(list(shard), workers=[worker], hash=False)
        for worker, shard in zip(workers, zip(points.chunk(len(workers)), labels.chunk(len(workers))))
    ]

    def collect() -> list[Report]:
        pending = [client.submit(report, model, *shard, pure=False) for shard in shards]
        return list(client.gather(pending))

    return train(model, steps, collect)


def spirals(count: int) -> tuple[FloatTensor2D[Any, Literal[2]], LongTensor1D[Any]]:
    labels, radius = tt.randint(3, (count,)), tt.rand(count)
    angle = labels * 2.094 + 3 * radius + 0.1 * tt.randn(count)
    return tt.stack([radius * angle.cos(), radius * angle.sin()], dim=1) * 3, labels


def local_cluster(workers: int) -> Any:
    return LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a classifier on a Dask cluster.")
    parser.add_argument("--scheduler", help="the address of a running cluster; by default a local one starts")
    parser.add_argument("--workers", type=int, default=2, help="the size of the local cluster")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()

    tt.manual_seed(0)
    points, labels = spirals(3000)
    together, alone = Classifier(2), Classifier(2)
    alone.load_state_dict(together.state_dict())

    cluster = nullcontext(options.scheduler) if options.scheduler else local_cluster(options.workers)
    with cluster as address, Client(address) as client:  # type: ignore[no-untyped-call]
        loss = train_on_cluster(client, together, points, labels, options.steps)
    print(f"loss on the cluster: {loss:.4f}")
    print(f"loss in one process: {train(alone, options.steps, lambda: [report(alone, points, labels)]):.4f}")


if __name__ == "__main__":
    main()
