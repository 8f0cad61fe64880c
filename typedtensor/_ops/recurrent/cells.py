"""One step of each kind of recurrent layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import INEXACT, same_dtype
from ..._rules.shapes import Shape, require_rank, show
from ..fusible import fusible
from ..products.affine import linear

# The hidden state, followed in an LSTM by the cell state.
State: TypeAlias = Sequence[Tensor]


@dataclass(frozen=True)
class Cell:
    gates: int
    states: int
    # The next states, from each gate and then each present state.
    step: Callable[..., tuple[Tensor, ...]]
    # Whether a gate is the sum of the input's projection and the hidden state's. If not, the step takes both.
    sums_gates: bool = True

    @property
    def operands(self) -> int:
        return self.gates * (1 if self.sums_gates else 2) + self.states

    def advance(self, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
        """The next states, from the projections of the input and of the hidden state."""
        sides = [from_input + from_hidden] if self.sums_gates else [from_input, from_hidden]
        if self.gates > 1:
            widths = [from_hidden.shape[1] // self.gates] * self.gates
            sides = [gate for side in sides for gate in side.split_with_sizes(widths, 1)]
        return self.step(*sides, *state)


@fusible
def _lstm_step(
    admit: Tensor, keep: Tensor, candidate: Tensor, emit: Tensor, _: Tensor, memory: Tensor
) -> tuple[Tensor, ...]:
    memory = keep.sigmoid() * memory + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * memory.tanh(), memory


@fusible
def _gru_step(reset: Tensor, keep: Tensor, candidate: Tensor, *from_hidden: Tensor) -> tuple[Tensor, ...]:
    reset, keep = (reset + from_hidden[0]).sigmoid(), (keep + from_hidden[1]).sigmoid()
    candidate = (candidate + reset * from_hidden[2]).tanh()
    return (candidate + keep * (from_hidden[3] - candidate),)


LSTM = Cell(4, 2, _lstm_step)
SINGLE_STATE = {
    "gru": Cell(3, 1, _gru_step, sums_gates=False),
    "rnn_tanh": Cell(1, 1, lambda gate, _: (gate.tanh(),)),
    "rnn_relu": Cell(1, 1, lambda gate, _: (gate.relu(),)),
}


class Weights(NamedTuple):
    """The parameters of one layer in one direction. `w_hr` projects an LSTM's hidden state."""

    w_ih: Tensor
    w_hh: Tensor
    b_ih: Tensor | None = None
    b_hh: Tensor | None = None
    w_hr: Tensor | None = None

    def state_widths(self, cell: Cell, features: int) -> Shape:
        """The width of each state, after checking the parameters against each other and the input."""
        require_rank(self.w_ih.shape, 2, what="w_ih")
        require_rank(self.w_hh.shape, 2, what="w_hh")
        if features != self.w_ih.shape[1]:
            raise ShapeError(f"input has {features} features, but w_ih expects {self.w_ih.shape[1]}")
        hidden = self.w_hh.shape[1]
        inner = hidden if self.w_hr is None else self.w_hh.shape[0] // cell.gates
        rows = cell.gates * inner
        shapes = ((rows, features), (rows, hidden), (rows,), (rows,), (hidden, inner))
        for name, each, shape in zip(self._fields, self, shapes):
            if each is not None and tuple(each.shape) != shape:
                raise ShapeError(f"{name} has the shape {show(each.shape)}, not {show(shape)}")
        return (hidden, inner)[: cell.states]

    def advance(self, cell: Cell, from_input: Tensor, state: State) -> State:
        state = cell.advance(from_input, linear(state[0], self.w_hh, self.b_hh), state)
        return state if self.w_hr is None else (linear(state[0], self.w_hr), state[1])


def require_state(cell: Cell, input: Tensor, state: State, weights: Weights, leading: Shape) -> None:
    """Checks that each state has the sizes `leading`, followed by its width."""
    if len(state) != cell.states:
        raise ArgumentError(f"hx must hold {cell.states} tensors, not {len(state)}")
    INEXACT.require(same_dtype(input, *state, *weights))
    for number, (each, width) in enumerate(zip(state, weights.state_widths(cell, input.shape[-1]))):
        if tuple(each.shape) != (*leading, width):
            name = f"hx[{number}]" if cell.states > 1 else "hx"
            raise ShapeError(f"{name} has the shape {show(each.shape)}, not {show((*leading, width))}")


def _step(cell: Cell, input: Tensor, state: State, weights: Weights) -> State:
    require_rank(input.shape, 2)
    require_state(cell, input, state, weights, input.shape[:1])
    return weights.advance(cell, linear(input, weights.w_ih, weights.b_ih), state)


@composite(FUNCTION, autocast="lower")
def lstm_cell(
    input: Tensor,
    hx: Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The hidden and cell states of an LSTM after one step on an input of [batch, features]."""
    hidden, memory = _step(LSTM, input, hx, Weights(w_ih, w_hh, b_ih, b_hh))
    return hidden, memory


def _declare(name: str, cell: Cell) -> None:
    @composite(FUNCTION, f"{name}_cell", autocast="lower")
    def step(
        input: Tensor,
        hx: Tensor,
        w_ih: Tensor,
        w_hh: Tensor,
        b_ih: Tensor | None = None,
        b_hh: Tensor | None = None,
    ) -> Tensor:
        """The hidden state after one step on an input of [batch, features]."""
        return _step(cell, input, (hx,), Weights(w_ih, w_hh, b_ih, b_hh))[0]


for _name, _cell in SINGLE_STATE.items():
    _declare(_name, _cell)
