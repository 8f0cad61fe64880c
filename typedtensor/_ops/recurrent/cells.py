"""One step of each kind of recurrent layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import INEXACT, same_dtype
from ..._rules.shapes import Shape, require_rank, show
from ..products.affine import linear

# The hidden state, followed in an LSTM by the cell state.
State: TypeAlias = Sequence[Tensor]


class Cell(NamedTuple):
    gates: int
    states: int
    # The next state, from the projections of the input and of the hidden state, and the present state.
    step: Callable[[Tensor, Tensor, State], State]


def _lstm_step(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    admit, keep, candidate, emit = (from_input + from_hidden).split_with_sizes([state[1].shape[1]] * 4, 1)
    memory = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * memory.tanh(), memory


def _gru_step(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    width = state[0].shape[1]
    input_gates, input_candidate = from_input.split_with_sizes([2 * width, width], 1)
    hidden_gates, hidden_candidate = from_hidden.split_with_sizes([2 * width, width], 1)
    reset, keep = (input_gates + hidden_gates).sigmoid().split_with_sizes([width, width], 1)
    candidate = (input_candidate + reset * hidden_candidate).tanh()
    return (candidate + keep * (state[0] - candidate),)


LSTM = Cell(4, 2, _lstm_step)
SINGLE_STATE = {
    "gru": Cell(3, 1, _gru_step),
    "rnn_tanh": Cell(1, 1, lambda from_input, from_hidden, state: ((from_input + from_hidden).tanh(),)),
    "rnn_relu": Cell(1, 1, lambda from_input, from_hidden, state: ((from_input + from_hidden).relu(),)),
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
        state = cell.step(from_input, linear(state[0], self.w_hh, self.b_hh), state)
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
