"""Records a primitive's call in the graph, and later runs the gradient that its plan declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..autograd.graph import Several, with_zeros
from ..autograd.saving import released_error, restored, save
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.nodes import Node, next_rank
from .fusing import call_fused
from .plan import Gradient

# Where a gradient function's argument comes from: an operand's position, or one of these.
_RESULT, _NEEDS = -1, -2

_Call: TypeAlias = tuple[Callable[..., Any], tuple[int, ...]]

_new = object.__new__


class Derivative:
    """A plan's gradient, worked out into what to save and what to call."""

    __slots__ = (
        "calls",
        "differentiable",
        "fuses",
        "gradient",
        "ignored",
        "lengths",
        "name",
        "operands",
        "saves",
        "whole",
    )

    def __init__(
        self, name: str, gradient: Gradient, operands: dict[str, Any], differentiable: list[bool]
    ) -> None:
        self.name = name
        self.gradient = gradient
        self.operands = operands
        self.differentiable = differentiable
        # Whether the operands are so large that the gradient's operators should run as one loop.
        self.fuses = False
        # The positions of what to save, each with the input whose gradient needs it, or None for any.
        self.saves: list[tuple[int, int | None]] | None = None

    def _prepare(self) -> list[tuple[int, int | None]]:
        """Most plans never record, so this waits until one does."""
        names, gradient = list(self.operands), self.gradient
        places = {name: position for position, name in enumerate(names)} | {
            "result": _RESULT,
            "needs": _NEEDS,
        }

        def call_of(function: Callable[..., Any]) -> _Call:
            code = function.__code__
            return function, tuple(places[name] for name in code.co_varnames[1 : code.co_argcount])

        # For each operand that is a list, how many inputs it stands for.
        lengths = [len(each) if isinstance(each, tuple) else None for each in self.operands.values()]
        self.lengths = None if all(each is None for each in lengths) else lengths
        self.whole: _Call | None = None
        self.calls: list[_Call | None] = []
        self.ignored: list[bool] | None = None
        if isinstance(gradient, Mapping):
            self.calls = [call_of(gradient[name]) if name in gradient else None for name in names]
            users = [(None if self.lengths else i, call) for i, call in enumerate(self.calls) if call]
            if None in self.calls:
                self.ignored = [
                    not call for call, n in zip(self.calls, lengths) for _ in range(1 if n is None else n)
                ]
        else:
            self.whole = call_of(gradient)
            users = [(None, self.whole)]
        self.saves = [(place, user) for user, call in users for place in call[1] if place != _NEEDS]
        return self.saves

    def saves_operands(self) -> bool:
        return any(place != _RESULT for place, _ in self.saves or self._prepare())

    def record(self, inputs: Sequence[Node | None], *values: Any) -> None:
        """Gives a result its history. `values` are the operands and then the result."""
        saves = self.saves if self.saves is not None else self._prepare()
        if self.ignored:
            inputs = [None if ignored else each for each, ignored in zip(inputs, self.ignored)]
            if not any(inputs):
                return
        saved: dict[int, Any] | None = None
        if saves:
            saved = {}
            for place, user in saves:
                if user is None or inputs[user] is not None:
                    value = values[place]
                    saved[place] = (
                        save(value, value._node) if isinstance(value, Tensor) else _save_each(value)
                    )
        result = values[_RESULT]
        if type(result) is tuple:
            several = _SeveralResults(
                inputs, [t._spec if on else None for t, on in zip(result, self.differentiable)]
            )
            several.derivative, several.saved = self, saved
            for position, each in enumerate(result):
                each._node = several.output(position)
            return
        # This is `Node.__init__`, without the cost of a call.
        result._node = node = _new(_OneResult)
        node.inputs = inputs
        node.spec = result._spec
        node.rank = next_rank()
        node.hooks = node.retainer = None
        node.derivative = self
        node.saved = saved

    def backward(self, node: _Recorded, grad: Any, needed: Sequence[Any]) -> Sequence[Any]:
        lengths = self.lengths
        needs = needed if lengths is None else _per_operand(needed, lengths)
        if self.whole:
            returned = _run(self.whole, node, grad, needs)
            grads: Sequence[Any] = returned if isinstance(returned, tuple) else (returned,)
        else:
            grads = [
                _run(call, node, grad, needs) if call and need else None
                for call, need in zip(self.calls, needs)
            ]
        if lengths is None:
            return grads
        flat: list[Tensor | None] = []
        for length, each in zip(lengths, grads):
            flat.extend([each] if length is None else [None] * length if each is None else each)
        return flat


def _save_each(value: Any) -> Any:
    """A number as it is, and several values as a list, which tells them from one saved tensor."""
    if type(value) is not tuple:
        return value
    return [save(each, each._node) if isinstance(each, Tensor) else each for each in value]


def _per_operand(needed: Sequence[Any], lengths: list[int | None]) -> list[bool]:
    needs, start = [], 0
    for length in lengths:
        stop = start + (1 if length is None else length)
        needs.append(any(needed[start:stop]))
        start = stop
    return needs


def _run(call: _Call, node: _Recorded, grad: Any, needs: Sequence[Any]) -> Any:
    function, places = call
    if not places:
        return function(grad)
    arguments = [grad]
    for place in places:
        if place == _NEEDS:
            arguments.append([bool(each) for each in needs])
            continue
        if node.saved is None:
            raise released_error(node)
        value = node.saved[place]
        if type(value) is tuple:
            value = restored(value, node, node if place == _RESULT else None)
        elif type(value) is list:
            output = node.output if isinstance(node, Several) and place == _RESULT else lambda _: None
            value = tuple(
                restored(v, node, output(i)) if type(v) is tuple else v for i, v in enumerate(value)
            )
        arguments.append(value)
    if node.derivative.fuses and not local.mode.grad:
        return call_fused(function, arguments)
    return function(*arguments)


class _Recorded(Node):
    """The node of a primitive's call. Its subclasses hold the slots, since `Several` has some too."""

    __slots__ = ()
    derivative: Derivative
    saved: dict[int, Any] | None

    def name(self) -> str:
        return f"{self.derivative.name.title().replace('_', '').replace('.', '')}Backward"

    def release(self) -> None:
        self.saved = None  # type: ignore[misc]


class _OneResult(_Recorded):
    __slots__ = ("derivative", "saved")

    def backward(self, grad: Tensor, needed: Sequence[Any]) -> Sequence[Any]:
        return self.derivative.backward(self, grad, needed)


class _SeveralResults(_Recorded, Several):
    __slots__ = ("derivative", "saved")

    def backward(self, grad: dict[int, Tensor], needed: Sequence[Any]) -> Sequence[Any]:
        return self.derivative.backward(self, tuple(with_zeros(grad, self.result_specs)), needed)
