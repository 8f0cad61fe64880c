"""Connectionist temporal classification. Only the loop over time is in Python."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size
from ..._core.dispatch.declare import FUNCTION, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError
from ..._rules.promotion import FLOATING, INTEGER, REAL_NUMERIC
from ..._rules.shapes import at_most, match, numel, require_rank
from ..pointwise.rules import no_gradient, widen
from ..pointwise.selection import zeroed
from .classes import require_classes
from .common import choose_reduction, reduce_loss

# The states of all frames and samples that are held at once, unless the square root of the frames needs more.
_BLOCK = 1 << 17


class _Lattice:
    """The alignments of a batch. A sample's states are its labels, with a blank before and after each."""

    def __init__(self, xp: Backend, blank: int, log_probs: Array, targets: Array, *lengths: Array) -> None:
        self.xp = xp
        self.frames, counts = (each.reshape(-1).astype(xp.int64) for each in lengths)
        _require_lengths(self.frames, len(log_probs), "input_lengths")
        labels = _padded_labels(xp, targets, counts)
        require_classes(labels, 0, log_probs.shape[2])
        self.samples = xp.arange(len(counts))
        self.last_state = 2 * counts
        self.classes = xp.full((len(counts), 2 * labels.shape[1] + 1), blank, xp.int64)
        self.classes[:, 1::2] = labels
        self.log_probs = log_probs
        self.skip_cost = xp.where(self.classes[:, 3::2] != self.classes[:, 1:-2:2], 0, -math.inf)
        longest = int(self.frames.max())
        step = max(block_size(xp, _BLOCK) // self.classes.size, math.isqrt(longest), 1)
        self.stretches = [range(start, min(start + step, longest)) for start in range(0, longest or 1, step)]

    def _emissions(self, stretch: range) -> Array:
        return self.log_probs[stretch.start : stretch.stop, self.samples[:, None], self.classes]

    def _arrivals(self, first: Array, emissions: Array) -> Array:
        """For each frame of a stretch and one more, the log-probability of reaching each state."""
        xp = self.xp
        arrivals = xp.empty((len(emissions) + 1, *first.shape))
        arrivals[0] = first
        for frame in range(len(emissions)):
            held, reached = arrivals[frame] + emissions[frame], arrivals[frame + 1]
            reached[:, 0] = held[:, 0]
            xp.logaddexp(held[:, 1:], held[:, :-1], out=reached[:, 1:])
            reached[:, 3::2] = xp.logaddexp(reached[:, 3::2], held[:, 1:-2:2] + self.skip_cost)
        return arrivals

    def _forward(self) -> tuple[Array, list[Array], Array]:
        """The log-likelihoods, the arrivals at the start of each stretch, and all those of the last."""
        xp = self.xp
        totals, starts = xp.zeros(len(self.samples)), [xp.full(self.classes.shape, -math.inf)]
        starts[0][:, :2] = 0
        for stretch in self.stretches:
            arrivals = self._arrivals(starts[-1], self._emissions(stretch))
            ends = (self.frames - stretch.start).clip(0, len(stretch))
            totals = xp.where(
                self.frames >= stretch.start, arrivals[ends, self.samples, self.last_state], totals
            )
            starts.append(arrivals[-1].copy())
        return totals, starts, arrivals

    def losses(self) -> Array:
        return -self._forward()[0]

    def _departures(self, following: Array, emissions: Array, stretch: range) -> tuple[Array, Array]:
        """The log-probability of emitting in each state and then finishing, at all frames and the first."""
        xp, states = self.xp, self.xp.arange(self.classes.shape[1])
        to_go = self.last_state[:, None] - states
        at_end, exists = xp.where((to_go == 0) | (to_go == 1), 0, -math.inf), to_go >= 0
        departures = xp.empty(emissions.shape)
        for frame in reversed(range(len(stretch))):
            onward = following.copy()
            xp.logaddexp(following[:, :-1], following[:, 1:], out=onward[:, :-1])
            onward[:, 1:-2:2] = xp.logaddexp(onward[:, 1:-2:2], following[:, 3::2] + self.skip_cost)
            onward = xp.where((self.frames == stretch[frame] + 1)[:, None], at_end, onward)
            departures[frame] = following = xp.where(exists, onward + emissions[frame], -math.inf)
        return departures, following

    def slopes(self, zero_infinity: bool) -> Array:
        """The gradient of each loss, given that the log-probabilities come from `log_softmax`."""
        xp, samples = self.xp, self.samples[:, None]
        (totals, starts, arrivals), following = self._forward(), xp.full(self.classes.shape, -math.inf)
        slopes, exists = xp.exp(self.log_probs), xp.arange(self.classes.shape[1]) <= self.last_state[:, None]
        for number, stretch in reversed(list(enumerate(self.stretches))):
            emissions = self._emissions(stretch)
            if stretch is not self.stretches[-1]:
                arrivals = self._arrivals(starts[number], emissions)
            logs, following = self._departures(following, emissions, stretch)
            logs += arrivals[:-1] - totals[:, None]
            occupancy = zeroed(xp, xp.exp(logs).astype(slopes.dtype), exists)
            xp.add_at(
                slopes,
                (xp.arange(stretch.start, stretch.stop)[:, None, None], samples, self.classes),
                -occupancy,
            )
        impossible = (totals == -math.inf)[:, None]
        counted = xp.arange(len(slopes))[:, None, None] < self.frames[:, None]
        return zeroed(
            xp, xp.where(impossible, math.nan, slopes), counted & ~impossible if zero_infinity else counted
        )


def _require_lengths(lengths: Array, limit: int, what: str) -> None:
    for extreme in (int(lengths.min()), int(lengths.max())):
        if not 0 <= extreme <= limit:
            raise ArgumentError(f"{what} must be from 0 to {limit}, not {extreme}")


def _padded_labels(xp: Backend, targets: Array, counts: Array) -> Array:
    """The labels as [batch, longest], from rows or from one run of them all. The padding is 0."""
    _require_lengths(counts, targets.shape[-1], "target_lengths")
    places = xp.arange(int(counts.max()))
    present = places < counts[:, None]
    if targets.ndim == 2:
        return targets[:, : len(places)].astype(xp.int64) * present
    if int(counts.sum()) != len(targets):
        raise ArgumentError(
            f"target_lengths add up to {int(counts.sum())}, but there are {len(targets)} targets"
        )
    starts = counts.cumsum() - counts
    return targets[(starts[:, None] + places) * present].astype(xp.int64) * present


@primitive()
def _ctc_slopes(
    log_probs: Tensor, targets: Tensor, frames: Tensor, counts: Tensor, blank: int, zero_infinity: bool
) -> Plan:
    def kernel(xp: Backend, *arrays: Array) -> Array:
        return _Lattice(xp, blank, *arrays).slopes(zero_infinity)

    return Plan(log_probs.shape, log_probs.dtype, kernel, no_gradient("the second derivative of ctc_loss"))


@primitive()
def _ctc_losses(
    log_probs: Tensor, targets: Tensor, frames: Tensor, counts: Tensor, blank: int, zero_infinity: bool
) -> Plan:
    _, batch, classes = log_probs.shape
    if not (at_most(1, batch) and at_most(1, log_probs.shape[0])):
        raise ArgumentError("log_probs cannot be empty")
    if not (at_most(0, blank) and at_most(blank + 1, classes)):
        raise ArgumentError(f"blank is {blank}, which is not one of the {classes} classes")
    REAL_NUMERIC.require(targets.dtype, "targets")
    require_rank(targets.shape, 1, 2, what="targets")
    if targets.ndim == 2:
        match(targets.shape[0], batch, "as the batch size of targets")
    for what, lengths in (("input_lengths", frames), ("target_lengths", counts)):
        INTEGER.require(lengths.dtype, what)
        match(numel(lengths.shape), batch, f"as the number of {what}")

    def kernel(xp: Backend, *arrays: Array) -> Array:
        losses = _Lattice(xp, blank, *arrays).losses()
        return zeroed(xp, losses, losses != math.inf) if zero_infinity else losses

    def gradient(grad: Tensor, log_probs: Tensor, targets: Tensor, frames: Tensor, counts: Tensor) -> Tensor:
        return grad.unsqueeze(1) * _ctc_slopes(log_probs, targets, frames, counts, blank, zero_infinity)

    return Plan((batch,), FLOATING.require(log_probs.dtype, "log_probs"), kernel, {"log_probs": gradient})


@composite(FUNCTION, "nn.functional.ctc_loss", autocast="float32")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-probability of `targets`, over all alignments with `log_probs`, [time, batch, classes].

    The targets are padded rows, or all in one run. A mean first divides each loss by its target length.
    """
    reduction = choose_reduction(reduction)
    require_rank(log_probs.shape, 2, 3, what="log_probs")
    device, batched = log_probs.device, log_probs.ndim == 3
    frames, counts = (
        each.to(device) if isinstance(each, Tensor) else log_probs.new_tensor(each, dtype=dtypes.int64)
        for each in (input_lengths, target_lengths)
    )
    scores = widen(log_probs if batched else log_probs.unsqueeze(1))
    losses = _ctc_losses(scores, targets.to(device), frames, counts, blank, zero_infinity)
    if reduction == "mean":
        losses = losses / counts.reshape(-1).clamp(min=1)
    return reduce_loss(losses if batched else losses.squeeze(0), reduction, log_probs.dtype)
