"""Runs a step on tensors, and records it for autograd."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import CodeType
from typing import Any

from .._backends.backend import Array
from .._backends.cpu import quiet
from .graph import Node, Output, Saved, node_of, released_error
from .spec import Spec, spec_of
from .step import Step
from .tensor import Tensor, wrap


def _unwrapped(operand: Any) -> Any:
    if isinstance(operand, Tensor):
        return operand._data
    return [_unwrapped(item) for item in operand] if isinstance(operand, (tuple, list)) else operand


def wrap_view(data: Array, spec: Spec, source: Tensor) -> Tensor:
    view = object.__new__(spec.cls)
    view._data = data
    view._spec = spec
    view._node = None
    view._base = base = source if source._base is None else source._base
    view._base_node = base._node
    return view


def run_view(step: Step, source: Tensor) -> Tensor:
    array = source._data
    data = step.run(array)
    if step.view is True or data is None or data.base is array or data.base is array.base is not None:
        return wrap_view(data, step.spec, source)
    return wrap(data, step.spec)


def _wrap_result(step: Step, data: Array, spec: Spec) -> Tensor:
    return wrap(data, spec_of(data.shape, spec.dtype, spec.device) if step.sized_by_data else spec)


def execute(step: Step, operands: Sequence[Any]) -> Any:
    result: Any
    if step.view:
        result = run_view(step, operands[0])
    else:
        data = quiet().run(step.run, *map(_unwrapped, operands))
        if step.several:
            result = tuple(_wrap_result(step, array, spec) for array, spec in zip(data, step.specs))
        else:
            result = _wrap_result(step, data, step.spec)
    if step.records:
        _record(step, operands, result)
    return result


def _record(step: Step, operands: Sequence[Any], result: Any) -> None:
    gradient = step.gradient
    inputs: list[Node | None] = []
    # For each operand, how many inputs it stands for if it is a list.
    lengths: list[int | None] = []
    functions = []
    for name, operand in zip(step.operand_names, operands):
        function = gradient.get(name) if isinstance(gradient, Mapping) else gradient
        is_list = isinstance(operand, (tuple, list))
        lengths.append(len(operand) if is_list else None)
        for item in operand if is_list else (operand,):
            node = node_of(item) if function and isinstance(item, Tensor) else None
            inputs.append(node)
            if node is not None and function is not None:
                functions.append(function)
    if not functions:
        return
    node = StepNode(inputs, None if step.several else result._spec)
    node.step, node.lengths = step, lengths
    node.saved = saved = {}
    for function in functions:
        for name in _wanted(function.__code__):
            if name == "result":
                saved[name] = _save(result)
            elif name != "needs" and name not in saved:
                saved[name] = _save(operands[step.operand_names.index(name)])
    if step.several:
        node.result_specs = [each._spec for each in result]
        for position, each in enumerate(result):
            each._node = node.output(position)
    else:
        result._node = node


@cache
def _wanted(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[1 : code.co_argcount]


def _save(value: Any) -> Any:
    if isinstance(value, Tensor):
        return Saved(value, node_of(value))
    return tuple(map(_save, value)) if isinstance(value, (tuple, list)) else value


class StepNode(Node):
    __slots__ = ("lengths", "result_specs", "saved", "step")
    step: Step
    lengths: list[int | None]
    result_specs: list[Spec]
    saved: dict[str, Any] | None

    def name(self) -> str:
        return f"{self.step.name.title().replace('_', '').replace('.', '')}Backward"

    def output(self, position: int) -> Node | None:
        differentiable = self.step.differentiable[position]
        return Output(self, position, self.result_specs[position]) if differentiable else None

    def release(self) -> None:
        if self.saved:
            self.saved = None

    def backward(self, grad: Any, needed: Sequence[bool]) -> Sequence[Any]:
        step = self.step
        if step.several:
            like = next(iter(grad.values()))
            grad = tuple(
                grad[i] if i in grad else like.new_zeros(spec.shape, dtype=spec.dtype) if wanted else None
                for i, (spec, wanted) in enumerate(zip(self.result_specs, step.differentiable))
            )
        needs, start = [], 0
        for length in self.lengths:
            stop = start + (1 if length is None else length)
            needs.append(any(needed[start:stop]))
            start = stop
        if isinstance(step.gradient, Mapping):
            gradient = step.gradient
            grads = [
                self._call(gradient[n], grad, needs) if w else None for n, w in zip(step.operand_names, needs)
            ]
        else:
            assert step.gradient is not None
            returned = self._call(step.gradient, grad, needs)
            grads = list(returned) if isinstance(returned, tuple) else [returned]
        flat: list[Tensor | None] = []
        for length, each in zip(self.lengths, grads):
            flat.extend([each] if length is None else [None] * length if each is None else each)
        return flat

    def _call(self, function: Callable[..., Any], grad: Any, needs: list[bool]) -> Any:
        names = _wanted(function.__code__)
        return function(grad, *[needs if name == "needs" else self._load(name) for name in names])

    def _load(self, name: str) -> Any:
        if self.saved is None:
            raise released_error(self)
        value = self.saved[name]
        if name == "result":
            if self.step.several:
                return tuple(each.load(self, self.output(i)) for i, each in enumerate(value))
            return value.load(self, self)
        if isinstance(value, tuple):
            return tuple(each.load(self) if isinstance(each, Saved) else each for each in value)
        return value.load(self) if isinstance(value, Saved) else value
