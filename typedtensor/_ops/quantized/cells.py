"""Recurrent cells with int8 weights. Their input and state are quantized to 8 bits for each product."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._core.declare import FUNCTION, composite
from ..._core.modes import local
from ..._core.tensor import Tensor
from ..._rules.dtypes import float32, int8
from ..._rules.errors import ArgumentError
from ..._rules.promotion import require_dtype
from ..._rules.shapes import match_shapes, require_rank
from ..products.affine import linear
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


def _gates(input: Tensor, state: Tensor, first: _Layer, second: _Layer, count: int) -> tuple[Tensor, Tensor]:
    """What the input and the state each add to `count` gates, which lie along the first axis."""
    require_rank(state.shape, 2, what="hx")
    batch, width = state.shape
    parts = first(input), second(state)
    for each in parts:
        match_shapes(each.shape, (batch, count * width), "the gates")
    return parts[0].view(batch, count, width).transpose(0, 1), parts[1].view(batch, count, width).transpose(
        0, 1
    )


@composite(FUNCTION)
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
    admit, forget, candidate, emit = Tensor.add(*_gates(input, hx[0], *layers, 4)).unbind()
    cell = forget.sigmoid() * hx[1] + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


def _gru(given: Tensor, held: Tensor, hx: Tensor) -> Tensor:
    reset, keep = (given[:2] + held[:2]).sigmoid().unbind()
    return (given[2] + reset * held[2]).tanh().lerp(hx, keep)


def _declare_cell(name: str, count: int, step: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
    def cell(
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
        return step(*_gates(input, hx, *layers, count), hx)

    cell.__doc__ = f"`{name}` with int8 weights, each with a scale and a zero point."
    composite(FUNCTION, f"quantized_{name}")(cell)


_declare_cell("gru_cell", 3, _gru)
_declare_cell("rnn_relu_cell", 1, lambda given, held, hx: (given + held)[0].relu())
_declare_cell("rnn_tanh_cell", 1, lambda given, held, hx: (given + held)[0].tanh())
