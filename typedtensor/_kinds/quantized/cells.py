"""Recurrent cells with int8 weights. Their input and state are quantized to 8 bits for each product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._core.dispatch.declare import FUNCTION, composite
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._ops.products.affine import linear
from ..._ops.recurrent.cells import LSTM, SINGLE_STATE, Cell, State
from ..._rules.dtypes import float32, int8
from ..._rules.errors import ArgumentError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import match_shapes, require_rank
from .fake import _choose_qparams_per_tensor, fake_quantize_per_tensor_affine
from .schemes import require_scale, require_zero_point


class _Layer(NamedTuple):
    weight: Tensor
    bias: Tensor
    scale: float
    zero_point: int

    def __call__(self, input: Tensor) -> Tensor:
        require_dtype(input.dtype, (float32,))
        require_dtype(self.weight.dtype, (int8,), "a weight")
        if not local.mode.symbolic:
            require_scale(self.scale)
            require_zero_point(self.zero_point, -128, 127)
            if input.numel():
                input = fake_quantize_per_tensor_affine(input, *_choose_qparams_per_tensor(input), 0, 255)
        return linear(input, (self.weight.to(float32) - self.zero_point) * self.scale, self.bias)


def _step(cell: Cell, input: Tensor, state: State, first: _Layer, second: _Layer) -> State:
    require_rank(state[0].shape, 2, what="hx")
    batch, width = state[0].shape
    from_input, from_hidden = first(input), second(state[0])
    for each in (from_input, from_hidden):
        match_shapes(each.shape, (batch, cell.gates * width), "the gates")
    return cell.advance(from_input, from_hidden, state)


@composite(FUNCTION, kind="quantized")
def quantized_lstm_cell(
    input: Tensor,
    hx: Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor,
    b_hh: Tensor,
    scale_ih: float,
    scale_hh: float,
    zero_point_ih: int,
    zero_point_hh: int,
) -> tuple[Tensor, Tensor]:
    """`lstm_cell` with int8 weights, each with a scale and a zero point."""
    if len(hx) != 2:
        raise ArgumentError(f"hx must be a hidden state and a cell state, not {len(hx)} tensors")
    match_shapes(hx[1].shape, hx[0].shape, "the cell state")
    layers = _Layer(w_ih, b_ih, scale_ih, zero_point_ih), _Layer(w_hh, b_hh, scale_hh, zero_point_hh)
    hidden, memory = _step(LSTM, input, hx, *layers)
    return hidden, memory


def _declare_cell(name: str, cell: Cell) -> None:
    def step(
        input: Tensor,
        hx: Tensor,
        w_ih: Tensor,
        w_hh: Tensor,
        b_ih: Tensor,
        b_hh: Tensor,
        scale_ih: float,
        scale_hh: float,
        zero_point_ih: int,
        zero_point_hh: int,
    ) -> Tensor:
        layers = _Layer(w_ih, b_ih, scale_ih, zero_point_ih), _Layer(w_hh, b_hh, scale_hh, zero_point_hh)
        return _step(cell, input, (hx,), *layers)[0]

    step.__doc__ = f"`{name}` with int8 weights, each with a scale and a zero point."
    composite(FUNCTION, f"quantized_{name}", kind="quantized")(step)


for _name, _cell in SINGLE_STATE.items():
    _declare_cell(f"{_name}_cell", _cell)
