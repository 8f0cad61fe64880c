"""A softmax over many classes that spends little on the rare ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Generic, NamedTuple

import typedtensor as tt

from ..._backends.devices import META, DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, AxisError
from ..._rules.shapes import at_most, match_shapes, require_rank
from ..._rules.size_types import Dim
from ._layer import In, Layer, Out, Settings
from .container import ModuleList, Sequential
from .linear import Linear


class AdaptiveOutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Layer, Generic[In, Out, Settings]):
    """Classes below the first cutoff are scored directly, and each later range through a narrower layer.

    The classes must be numbered from the most frequent to the rarest.

    [B, in_features] and targets of [B] give the log-probability of each target, and the mean loss. Each
    range's layer is `div_value` times narrower than the last. `log_prob` scores every class.

    >>> layer = nn.AdaptiveLogSoftmaxWithLoss(16, 100, cutoffs=[10, 50])
    >>> output, loss = layer(tt.randn(3, 16), tt.tensor([0, 20, 99]))
    >>> output.shape, layer.log_prob(tt.randn(3, 16)).shape
    (typedtensor.Size([3]), typedtensor.Size([3, 100]))
    """

    in_features: Dim[In]
    n_classes: Dim[Out]

    def __init__(
        self,
        in_features: Dim[In],
        n_classes: Dim[Out],
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.cutoffs: list[int] = [*cutoffs, n_classes]
        bounds = list(itertools.pairwise([0, *self.cutoffs]))
        if len(bounds) < 2 or not all(at_most(start + 1, stop) for start, stop in bounds):
            raise ArgumentError(f"cutoffs must rise strictly between 0 and {n_classes}, not {list(cutoffs)}")
        self.in_features, self.n_classes = in_features, n_classes
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(bounds) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head: Linear = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail: ModuleList[Sequential] = ModuleList()
        for depth, (start, stop) in enumerate(bounds[1:], 1):
            # In integers, since the width may be a symbol.
            numerator, denominator = float(div_value**depth).as_integer_ratio()
            width = in_features * denominator // numerator
            widths = itertools.pairwise((in_features, width, stop - start))
            self.tail.append(Sequential(*(Linear(*each, False, device, dtype) for each in widths)))

    def reset_parameters(self) -> None:
        for each in self.modules():
            if isinstance(each, Linear):
                each.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> AdaptiveOutput:
        """The log-probability of each target, and the mean of their negatives."""
        require_rank(input_.shape, 1, 2)
        match_shapes(target_.shape, input_.shape[:-1], "the target")
        rows, targets = tt.atleast_2d(input_), target_.reshape(-1)
        if rows.device is META:
            scores = self.log_prob(rows).gather(1, targets[:, None])[:, 0]
        else:
            scores = self._score(rows, targets)
        return AdaptiveOutput(scores.reshape(target_.shape), -scores.mean())

    def _score(self, rows: Tensor, targets: Tensor) -> Tensor:
        if ((targets < 0) | (targets >= self.n_classes)).any():
            found = f"{targets.min().item()} to {targets.max().item()}"
            raise AxisError(f"the targets must be from 0 to {self.n_classes - 1}, not {found}")
        in_head, within = targets, []
        for cluster, (start, stop) in enumerate(itertools.pairwise(self.cutoffs)):
            members = ((start <= targets) & (targets < stop)).nonzero()[:, 0]
            if len(members):
                in_head = in_head.index_fill(0, members, self.shortlist_size + cluster)
                within.append((members, _picked(self.tail[cluster](rows[members]), targets[members] - start)))
        scores = _picked(self.head(rows), in_head)
        for members, more in within:
            scores = scores.index_add(0, members, more)
        return scores

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class."""
        head = self.head(input).log_softmax(-1)
        clusters = head[..., self.shortlist_size :]
        rare = [each(input).log_softmax(-1) + clusters[..., at, None] for at, each in enumerate(self.tail)]
        return tt.cat([head[..., : self.shortlist_size], *rare], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class. The rare ones are scored only for rows whose likeliest entry is a cluster."""
        if input.device is META:
            return self.log_prob(input).argmax(-1)
        best: Tensor = self.head(input).argmax(-1)
        undecided = best >= self.shortlist_size
        return best.masked_scatter(undecided, self.log_prob(input[undecided]).argmax(-1))


def _picked(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, classes[:, None])[:, 0]
