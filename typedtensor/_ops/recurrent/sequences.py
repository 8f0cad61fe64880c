"""Stacks of recurrent layers over whole sequences.

A packed batch has a row for each step of each sequence that is still running, longest sequence first.
A padded batch is the case where all of them run to the end.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import Shape, is_literal, require_rank
from ..._rules.unknown import unknown_size
from ..products.affine import linear
from ..random.dropout import dropout
from ..views.joining import cat, stack
from ..views.reshaping import reshape_to
from .cells import LSTM, SINGLE_STATE, Cell, State, Weights, require_state
from .unrolling import can_unroll, unrolled


def _scan(
    cell: Cell, input: Tensor, batch_sizes: list[int], initial: State, weights: Weights, reverse: bool
) -> tuple[Tensor, State]:
    """The packed outputs of one layer in one direction, and each sequence's last state."""
    if batch_sizes[0] == batch_sizes[-1] and weights.w_hr is None and can_unroll(input, weights.w_hh):
        own, b_hh = weights.b_ih, weights.b_hh
        if cell.sums_gates and own is not None and b_hh is not None:
            own, b_hh = own + b_hh, None
        by_step = reshape_to(
            linear(input, weights.w_ih, own), (len(batch_sizes), batch_sizes[0], len(weights.w_hh))
        )
        found = unrolled(by_step, initial, weights.w_hh, b_hh, cell, reverse)
        return found[0].flatten(0, 1), found[1 : 1 + cell.states]
    steps = linear(input, weights.w_ih, weights.b_ih).split_with_sizes(batch_sizes)
    running = batch_sizes[-1 if reverse else 0]
    state: State = [each[:running] for each in initial]
    outputs, finished = [], []
    for from_input in reversed(steps) if reverse else steps:
        size = from_input.shape[0]
        if size < running:
            finished.append([each[size:] for each in state])
            state = [each[:size] for each in state]
        elif size > running:
            state = [cat([each, start[running:size]]) for each, start in zip(state, initial)]
        state, running = weights.advance(cell, from_input, state), size
        outputs.append(state[0])
    return cat(outputs[::-1] if reverse else outputs), [cat(parts) for parts in zip(state, *finished[::-1])]


class _Stack(NamedTuple):
    cell: Cell
    hx: State
    params: Sequence[Tensor]
    has_biases: bool
    layers: int
    dropout_p: float
    train: bool
    bidirectional: bool

    @property
    def _directions(self) -> int:
        return 2 if self.bidirectional else 1

    def _weights(self, input: Tensor, batch: int) -> list[Weights]:
        """The checked parameters of each layer in each direction."""
        if not 0 <= self.dropout_p <= 1:
            raise ArgumentError(f"dropout must be from 0 to 1, not {self.dropout_p}")
        if self.layers < 1:
            raise ArgumentError(f"num_layers must be at least 1, not {self.layers}")
        count, names = self.layers * self._directions, Weights._fields[: 4 if self.has_biases else 2]
        if self.cell is LSTM and len(self.params) == count * (len(names) + 1):
            names += ("w_hr",)
        if len(self.params) != count * len(names):
            raise ArgumentError(f"params must hold {count * len(names)} tensors, not {len(self.params)}")
        starts = range(0, len(self.params), len(names))
        groups = [Weights(**dict(zip(names, self.params[start:]))) for start in starts]
        for number, weights in enumerate(groups):
            if number == self._directions:
                input = input.new_empty(0, self._directions * self.hx[0].shape[2])
            require_state(self.cell, input, self.hx, weights, (count, batch))
        return groups

    def _run(self, data: Tensor, batch_sizes: list[int], groups: list[Weights]) -> tuple[Tensor, ...]:
        starts = list(zip(*(each.unbind() for each in self.hx)))
        finals: list[State] = []
        for first in range(0, len(groups), self._directions):
            if first:
                data = dropout(data, self.dropout_p, self.train)
            scans = [
                _scan(self.cell, data, batch_sizes, starts[number], groups[number], number > first)
                for number in range(first, first + self._directions)
            ]
            data = cat([outputs for outputs, _ in scans], 1) if self.bidirectional else scans[0][0]
            finals.extend(state for _, state in scans)
        return data, *(stack(states) for states in zip(*finals))

    def _output_shape(self, leading: Sequence[int]) -> Shape:
        return (*leading, self._directions * self.hx[0].shape[2])

    def _without_running(self, input: Tensor) -> tuple[Tensor, ...]:
        return input.new_empty(self._output_shape(input.shape[:-1])), *(each.clone() for each in self.hx)

    def padded(self, input: Tensor, batch_first: bool) -> tuple[Tensor, ...]:
        require_rank(input.shape, 3)
        by_step = input.transpose(0, 1) if batch_first else input
        length, batch, features = by_step.shape
        if is_literal(length, 0):
            raise ShapeError("the sequences of input are empty")
        groups = self._weights(input, batch)
        if local.mode.symbolic:
            return self._without_running(input)
        data, *finals = self._run(reshape_to(by_step, (length * batch, features)), [batch] * length, groups)
        output = reshape_to(data, self._output_shape((length, batch)))
        return output.transpose(0, 1) if batch_first else output, *finals

    def packed(self, data: Tensor, batch_sizes: Tensor) -> tuple[Tensor, ...]:
        require_rank(data.shape, 2, what="data")
        require_rank(batch_sizes.shape, 1, what="batch_sizes")
        require_dtype(batch_sizes.dtype, (dtypes.int64,), "batch_sizes")
        if local.mode.symbolic:
            self._weights(data, unknown_size())
            return self._without_running(data)
        sizes = batch_sizes.tolist()
        if not sizes or sizes[-1] < 0 or any(a < b for a, b in itertools.pairwise(sizes)):
            raise ArgumentError("batch_sizes must hold at least one size, and never grow")
        if sum(sizes) != data.shape[0]:
            raise ShapeError(f"data has {data.shape[0]} rows, but batch_sizes adds up to {sum(sizes)}")
        return self._run(data, sizes, self._weights(data, sizes[0]))


def _dispatch(cell: Cell, input: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    """Takes the arguments of either form. The packed one has `batch_sizes` second, and no `batch_first`."""
    is_packed = isinstance(rest[2], Sequence)
    hx, params, *options = rest[1:] if is_packed else rest[:-1]
    if isinstance(hx, Tensor) != (cell.states == 1):
        raise ArgumentTypeError(f"hx must be {'a tensor' if cell.states == 1 else 'a pair of tensors'}")
    if isinstance(params, Tensor) or (is_packed and not isinstance(rest[0], Tensor)):
        raise ArgumentTypeError("params must be a sequence of tensors, and batch_sizes one tensor")
    has_biases, count, dropout_p, train, bidirectional = options
    if isinstance(count, bool) or not isinstance(count, int):
        raise ArgumentTypeError(f"num_layers must be int, not {type(count).__name__}")
    state = (hx,) if isinstance(hx, Tensor) else hx
    layers = _Stack(cell, state, params, bool(has_biases), count, dropout_p, bool(train), bidirectional)
    return layers.packed(input, rest[0]) if is_packed else layers.padded(input, rest[-1])


@composite(FUNCTION, autocast="lower")
def lstm(
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    params: Sequence[Tensor],
    has_biases: bool | Sequence[Tensor],
    num_layers: int | bool,
    dropout: float,
    train: float,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """An LSTM's outputs and last states. For a packed input, put `batch_sizes` second, drop `batch_first`."""
    arguments = (hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
    output, hidden, memory = _dispatch(LSTM, input, *arguments)
    return output, hidden, memory


def _declare(name: str, cell: Cell) -> None:
    @composite(FUNCTION, name, autocast="lower")
    def recur(
        input: Tensor,
        hx: Tensor,
        params: Tensor | Sequence[Tensor],
        has_biases: bool | Sequence[Tensor],
        num_layers: int | bool,
        dropout: float,
        train: float,
        bidirectional: bool,
        batch_first: bool,
    ) -> tuple[Tensor, Tensor]:
        """The outputs and last state. For a packed input, put `batch_sizes` second, drop `batch_first`."""
        arguments = (hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
        output, hidden = _dispatch(cell, input, *arguments)
        return output, hidden


for _name, _cell in SINGLE_STATE.items():
    _declare(_name, _cell)
