"""Recurrent layers over sequences, and their single steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeAlias, cast

import typedtensor as tt

from ..._backends.devices import DeviceLike
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.trees import tree_map
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError, warn
from ..._rules.shapes import at_most, match_shapes, require_rank, show
from ..._rules.size_types import Dim
from .. import init
from ..parameter import Parameter
from ..utils.rnn import PackedSequence, reordered, require_packed
from ._layer import (
    Hidden,
    In,
    Layer,
    Settings,
    add_parameter,
    layers_to_build,
    new_parameter,
    require_choice,
    require_probability,
)

State: TypeAlias = Tensor | tuple[Tensor, Tensor]

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def _mode_for(nonlinearity: str) -> str:
    return f"RNN_{require_choice(nonlinearity, 'nonlinearity', 'tanh', 'relu').upper()}"


class _Recurrent(Layer, Generic[In, Hidden, Settings]):
    input_size: Dim[In]
    hidden_size: Dim[Hidden]
    mode: str

    def __init__(self, input_size: Dim[In], hidden_size: Dim[Hidden], bias: bool) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    @property
    def _operator_name(self) -> str:
        # A file can set the mode, and must not pick any other function by it.
        return require_choice(self.mode, "mode", *_GATES).lower()

    def _weight_shapes(self, inputs: int, outputs: int, chunks: int) -> dict[str, tuple[int, ...]]:
        gates = chunks * self.hidden_size
        weights = {"weight_ih": (gates, inputs), "weight_hh": (gates, outputs)}
        return weights | ({"bias_ih": (gates,), "bias_hh": (gates,)} if self.bias else {})

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            init._uniform_for_fan(parameter, self.hidden_size)

    def _first_states(
        self, hx: State | None, like: Tensor, leading: Sequence[int], width: int
    ) -> list[Tensor]:
        """The hidden state, and an LSTM's cell state. They start at zero."""
        widths = (width, self.hidden_size) if self.mode == "LSTM" else (width,)
        if hx is None:
            return [like.new_zeros((*leading, each)) for each in widths]
        states = list(hx) if isinstance(hx, (tuple, list)) else [hx]
        if len(states) != len(widths) or not all(isinstance(each, Tensor) for each in states):
            raise ArgumentTypeError(
                f"hx must be {'a pair of tensors' if self.mode == 'LSTM' else 'a tensor'}"
            )
        for state, each in zip(states, widths):
            match_shapes(state.shape, (*leading, each), "hx")
        return states


def _as_hx(states: Sequence[Tensor]) -> Any:
    return states[0] if len(states) == 1 else tuple(states)


class RNNBase(_Recurrent[In, Hidden, Settings]):
    """What `RNN`, `LSTM` and `GRU` share.

    Use it to find recurrent layers of any kind.

    >>> isinstance(nn.GRU(3, 8), nn.RNNBase)
    True
    """

    weight_ih_l0: Parameter
    weight_hh_l0: Parameter
    bias_ih_l0: Parameter
    bias_hh_l0: Parameter

    def __init__(
        self,
        mode: str,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self.mode = require_choice(mode, "mode", *_GATES)
        counts = (input_size, hidden_size, num_layers)
        if not all(at_most(1, each) for each in counts):
            raise ShapeError(f"the sizes and num_layers must be positive, not {show(counts)}")
        if not (at_most(0, proj_size) and at_most(proj_size + 1, hidden_size)):
            raise ShapeError(f"proj_size must be from 0 to {hidden_size - 1}, not {proj_size}")
        if proj_size != 0 and mode != "LSTM":
            raise ArgumentError("only an LSTM takes a proj_size")
        self.num_layers, self.batch_first = num_layers, batch_first
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self.dropout = require_probability(dropout, "dropout")
        if not local.mode.symbolic and dropout and num_layers == 1:
            warn("dropout acts between layers, so it does nothing when num_layers is 1")
        self._names: list[list[str]] = []
        for layer in range(layers_to_build(num_layers)):
            inputs = self._directions * self._width if layer else input_size
            shapes = self._weight_shapes(inputs, self._width, _GATES[mode])
            shapes |= {} if proj_size == 0 else {"weight_hr": (proj_size, hidden_size)}
            for suffix in ("", "_reverse")[: self._directions]:
                self._names.append([f"{name}_l{layer}{suffix}" for name in shapes])
                for name, shape in zip(self._names[-1], shapes.values()):
                    self.register_parameter(name, new_parameter(shape, device, dtype))
        self.reset_parameters()

    @property
    def _directions(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def _width(self) -> int:
        return self.hidden_size if self.proj_size == 0 else self.proj_size

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each layer in each direction."""
        return [[getattr(self, name) for name in names] for names in self._names]

    @property
    def _all_weights(self) -> list[list[str]]:
        return self._names

    @property
    def _flat_weights_names(self) -> list[str]:
        return [name for names in self._names for name in names]

    def permute_hidden(self, hx: State, permutation: Tensor | None) -> Any:
        """The states with their batch in another order."""
        return _as_hx([reordered(each, 1, permutation) for each in ([hx] if isinstance(hx, Tensor) else hx)])

    def flatten_parameters(self) -> None:
        """Does nothing: the kernels take the parameters wherever they lie."""

    def _run_layers(
        self, input: Tensor, batch_sizes: Tensor | None, states: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        built, count = len(self._names), states[0].shape[0]
        hx = _as_hx([each.narrow(0, 0, built) for each in states] if local.mode.symbolic else states)
        weights = [each for group in self.all_weights for each in group]
        common = (
            hx,
            weights,
            self.bias,
            built // self._directions,
            self.dropout,
            self.training,
            self.bidirectional,
        )
        arguments = (*common, self.batch_first) if batch_sizes is None else (batch_sizes, *common)
        output, *finals = getattr(tt, self._operator_name)(input, *arguments)
        return output, [
            each.new_empty(count, *each.shape[1:]) for each in finals
        ] if local.mode.symbolic else finals

    def _forward_dense(self, input: Tensor | PackedSequence, hx: State | None) -> tuple[Any, Any]:
        count = self.num_layers * self._directions
        if not isinstance(input, Tensor):
            return self._forward_packed(input, hx, count)
        require_rank(input.shape, 2, 3)
        axis = 0 if self.batch_first else 1
        if input.ndim == 3:
            output, finals = self._run_layers(
                input, None, self._first_states(hx, input, (count, input.shape[axis]), self._width)
            )
            return output, _as_hx(finals)
        states = [each.unsqueeze(1) for each in self._first_states(hx, input, (count,), self._width)]
        output, finals = self._run_layers(input.unsqueeze(axis), None, states)
        return output.squeeze(axis), _as_hx([each.squeeze(1) for each in finals])

    def _forward_packed(
        self, input: PackedSequence, hx: State | None, count: int
    ) -> tuple[PackedSequence, Any]:
        data, batch_sizes, order, inverse = require_packed(input)
        states = self._first_states(hx, data, (count, int(batch_sizes[0])), self._width)
        output, finals = self._run_layers(data, batch_sizes, [reordered(each, 1, order) for each in states])
        return input._replace(data=output), _as_hx([reordered(each, 1, inverse) for each in finals])


class RNN(RNNBase[In, Hidden, Settings]):
    """Layers of `h = tanh(W x + U h + b)`, or the same with a ReLU.

    [T, B, input_size], or [B, T, input_size] if `batch_first`, gives the last layer's state at each step, and
    the last state of each layer, [num_layers, B, hidden_size]. `bidirectional` doubles the output's width and
    the number of states. A second argument is the first state, which is zero by default.

    >>> output, h = nn.RNN(3, 8, num_layers=2)(tt.randn(5, 4, 3))
    >>> output.shape, h.shape
    (typedtensor.Size([5, 4, 8]), typedtensor.Size([2, 4, 8]))
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__(_mode_for(nonlinearity), input_size, hidden_size, *options, 0, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor | PackedSequence, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        return self._forward_dense(input, hx)


class GRU(RNNBase[In, Hidden, Settings]):
    """Layers of gated recurrent units.

    [T, B, input_size], or [B, T, input_size] if `batch_first`, gives the last layer's state at each step, and
    the last state of each layer, [num_layers, B, hidden_size]. `bidirectional` doubles the output's width and
    the number of states. `dropout` acts between layers.

    >>> output, h = nn.GRU(3, 8, batch_first=True, bidirectional=True)(tt.randn(4, 5, 3))
    >>> output.shape, h.shape
    (typedtensor.Size([4, 5, 16]), typedtensor.Size([2, 4, 8]))
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__("GRU", input_size, hidden_size, *options, 0, device, dtype)

    def forward(self, input: Tensor | PackedSequence, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        return self._forward_dense(input, hx)


class LSTM(RNNBase[In, Hidden, Settings]):
    """Layers of long short-term memory, whose hidden state can be projected to `proj_size`.

    [T, B, input_size], or [B, T, input_size] if `batch_first`, gives the last layer's hidden state at each
    step, and the pair `(h, c)` of last states. Those are [num_layers, B, hidden_size], whatever `batch_first`
    is, and such a pair may be passed in to go on from. `bidirectional` doubles the output's width and the
    number of states. `dropout` acts between layers.

    >>> output, (h, c) = nn.LSTM(3, 8, num_layers=2, batch_first=True)(tt.randn(4, 5, 3))
    >>> output.shape, h.shape
    (typedtensor.Size([4, 5, 8]), typedtensor.Size([2, 4, 8]))
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__("LSTM", input_size, hidden_size, *options, proj_size, device, dtype)

    def forward(
        self, input: Tensor | PackedSequence, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Any, tuple[Tensor, Tensor]]:
        return self._forward_dense(input, hx)


class RNNCellBase(_Recurrent[In, Hidden, Settings]):
    """The weights of a cell with `num_chunks` gates.

    >>> nn.RNNCellBase(3, 8, bias=True, num_chunks=4).weight_ih.shape
    typedtensor.Size([32, 3])
    """

    weight_ih: Parameter
    weight_hh: Parameter
    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        bias: bool,
        num_chunks: int,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        shapes = self._weight_shapes(input_size, hidden_size, num_chunks)
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            add_parameter(self, name, shapes.get(name, ()), device, dtype, name in shapes)
        self.reset_parameters()

    def _run_cell(self, input: Tensor, hx: State | None) -> Any:
        require_rank(input.shape, 1, 2)
        states = self._first_states(hx, input, input.shape[:-1], self.hidden_size)
        rows, *states = [each.unsqueeze(0) if input.ndim == 1 else each for each in (input, *states)]
        step = getattr(tt, f"{self._operator_name}_cell")
        result = step(rows, _as_hx(states), self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return tree_map(lambda each: each.squeeze(0), result) if input.ndim == 1 else result


class RNNCell(RNNCellBase[In, Hidden, Settings]):
    """One step of an `RNN`.

    [B, input_size] and a state of [B, hidden_size], by default zero, give the next state.

    >>> nn.RNNCell(3, 8)(tt.randn(4, 3), tt.zeros(4, 8)).shape
    typedtensor.Size([4, 8])
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.mode, self.nonlinearity = _mode_for(nonlinearity), nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return cast(Tensor, self._run_cell(input, hx))


class GRUCell(RNNCellBase[In, Hidden, Settings]):
    """One step of a `GRU`.

    [B, input_size] and a state of [B, hidden_size], by default zero, give the next state.

    >>> nn.GRUCell(3, 8)(tt.randn(4, 3), tt.zeros(4, 8)).shape
    typedtensor.Size([4, 8])
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["GRU"], device, dtype)
        self.mode = "GRU"

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return cast(Tensor, self._run_cell(input, hx))


class LSTMCell(RNNCellBase[In, Hidden, Settings]):
    """One step of an `LSTM`.

    [B, input_size] and a pair of states of [B, hidden_size], by default zero, give the next pair.

    >>> cell = nn.LSTMCell(3, 8)
    >>> h, c = cell(tt.randn(4, 3))
    >>> h, c = cell(tt.randn(4, 3), (h, c))
    >>> h.shape
    typedtensor.Size([4, 8])
    """

    def __init__(
        self,
        input_size: Dim[In],
        hidden_size: Dim[Hidden],
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["LSTM"], device, dtype)
        self.mode = "LSTM"

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        hidden, memory = self._run_cell(input, hx)
        return hidden, memory
