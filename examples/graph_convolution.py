"""Trains a graph convolutional network on Zachary's karate club, which NetworkX ships.

    python examples/graph_convolution.py

The club split in two. From the friendships, and the sides of the two leaders alone, the network works out
which side each other member took. The graph is a sparse matrix, typed as a dense one would be.
"""

from typing import Any, Generic, Literal

import networkx  # type: ignore[import-untyped, unused-ignore]
from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, LongTensor1D, LongTensor2D, nn
from typedtensor.nn import functional as F

N = TypeVar("N", default=Any)  # nodes
E = TypeVar("E", default=Any)  # edges
K = TypeVar("K", default=Any)  # nodes with a known label
In = TypeVar("In", default=Any)
Out = TypeVar("Out", default=Any)


@tt.checked
def normalized_adjacency(edges: LongTensor2D[E, Literal[2]], nodes: Dim[N]) -> FloatTensor2D[N, N]:
    """Each edge both ways and a loop at each node, divided by the root of the degree at each end."""
    loops = tt.arange(nodes).expand(2, -1)
    indices = tt.cat([edges.T, edges.T.flip(0), loops], dim=1)
    adjacency = tt.sparse_coo_tensor(indices, tt.ones(indices.size(1)), (nodes, nodes))
    scale = tt.sparse.sum(adjacency, dim=1).to_dense().rsqrt()
    return (adjacency * scale[:, None] * scale[None, :]).to_sparse_csr()


@tt.checked
class GraphConvolution(nn.Module, Generic[In, Out]):
    def __init__(self, inputs: Dim[In], outputs: Dim[Out]) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)

    def forward(self, graph: FloatTensor2D[N, N], features: FloatTensor2D[N, In]) -> FloatTensor2D[N, Out]:
        return tt.sparse.mm(graph, self.linear(features))


@tt.checked
class Network(nn.Module, Generic[In, Out]):
    def __init__(self, inputs: Dim[In], classes: Dim[Out]) -> None:
        super().__init__()
        self.first = GraphConvolution(inputs, 16)
        self.second = GraphConvolution(16, classes)

    def forward(self, graph: FloatTensor2D[N, N], features: FloatTensor2D[N, In]) -> FloatTensor2D[N, Out]:
        return self.second(graph, self.first(graph, features).relu())


@tt.checked
def spread_labels(
    graph: FloatTensor2D[N, N], known: LongTensor1D[K], labels: LongTensor1D[K]
) -> LongTensor1D[N]:
    """A label for every node, learnt from those of the `known` ones."""
    # A node's only feature is which node it is.
    features = tt.eye(graph.size(0)).to_sparse()
    model = Network(graph.size(0), 2)
    optimizer = tt.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-3)
    for _ in range(200):
        optimizer.zero_grad()
        F.cross_entropy(model(graph, features)[known], labels).backward()
        optimizer.step()
    return model(graph, features).argmax(dim=1)


def main() -> None:
    tt.manual_seed(0)
    club = networkx.karate_club_graph()
    graph = normalized_adjacency(tt.LongTensor2D(list(club.edges)), len(club))
    sides = tt.LongTensor1D([club.nodes[member]["club"] == "Officer" for member in club])
    leaders = tt.tensor([0, len(club) - 1])
    correct = (spread_labels(graph, leaders, sides[leaders]) == sides).sum().item()
    print(f"{correct} of {len(club)} members are on the right side")


if __name__ == "__main__":
    main()
