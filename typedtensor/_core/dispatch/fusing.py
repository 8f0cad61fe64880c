"""Runs a function of several operators, such as a gradient, as one compiled loop.

The function is called on tensors whose arrays are traced. An operator that a formula cannot hold, such as a
view, may still be applied to the arguments: it is noted, and runs before the loop each time.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.cpu import quiet
from ..._backends.devices import META, backend_of
from ..._backends.formulas.fusing import empty_in_order, finished, key_of, may_gain
from ..._backends.formulas.tracing import Traced, Tracer, Untraceable
from ..._rules.shapes import numel, reduced
from .. import modes
from ..tensor.base import Tensor, wrap
from ..tensor.hierarchy import DENSE
from ..tensor.spec import Spec, dependent_caches
from .plan import Plan, Plans

_KEPT = 512
_fusions: dict[Any, Fusion | None] = {}
dependent_caches.append(_fusions)


class _Current(threading.local):
    fusion: Fusion


_current = _Current()


class Fusion:
    """A function, traced for arguments of given specs and values."""

    def __init__(self, function: Callable[..., Any], arguments: Sequence[Any]) -> None:
        tensors = [each for each in arguments if isinstance(each, Tensor)]
        self.function, self.xp = function, backend_of(tensors[0].device)
        self.shape = max((each._spec.shape for each in tensors), key=numel)
        self._tracer, self.operators = Tracer(len(tensors)), 0
        # The arguments, with each tensor's spec in its place.
        self.template = [each._spec if isinstance(each, Tensor) else each for each in arguments]
        arrays = (self._tracer.input(slot, each.dtype._numpy) for slot, each in enumerate(tensors))
        given = [wrap(next(arrays), each) if type(each) is Spec else each for each in self.template]
        _current.fusion = self
        with modes.using(tracing=True, grad=False):
            found = function(*given)
        self.is_one = not isinstance(found, tuple)
        found = (found,) if self.is_one else found
        self.specs = [None if each is None else each._spec for each in found]
        self._axes = self._tracer.axes
        self._lines = reduced(self.shape, self._axes, True)
        shapes = {self.shape, self._lines, *[()] * (numel(self._lines) == 1)}
        results = [each._data for each in found if each is not None]
        fits = all(spec is None or spec.shape in shapes for spec in self.specs)
        if not fits or any(type(each) is not Traced for each in results):
            raise Untraceable("the results are not those of one loop")
        self.trace = finished(self._tracer, results)

    def _holds(self, plan: Plan, spec: Spec, shapes: Sequence[tuple[int, ...]]) -> bool:
        """Whether an operator can be part of the loop."""
        if plan.tiling is None or not plan.tiling.axes:
            return (plan.tiling is not None or not shapes) and _fits(spec.shape, self.shape)
        self._tracer.axes = self._tracer.axes or tuple(plan.tiling.axes)
        keeps_axes = spec.ndim == len(self.shape) or numel(spec.shape) == 1
        return keeps_axes and bool(self.shape) and np.broadcast_shapes(*shapes) == self.shape

    def note(
        self,
        plan: Plan,
        spec: Spec,
        shapes: Sequence[tuple[int, ...]],
        formula: Callable[..., Any],
        run: Callable[..., Array],
        arrays: Sequence[Any],
    ) -> Traced:
        """The result of one operator, which is `formula` if traced and `run` on real arrays."""
        if any(isinstance(each, (list, self.xp.ndarray)) for each in arrays):
            raise Untraceable("a tensor comes from outside the function")
        nodes = {
            i: self._tracer.nodes[each.node or 0] for i, each in enumerate(arrays) if type(each) is Traced
        }
        can_run_before = bool(nodes) and all(each.op == "input" for each in nodes.values())
        is_small = all(numel(each) < numel(self.shape) for each in (spec.shape, *shapes))
        if not (can_run_before and is_small) and self._holds(plan, spec, shapes):
            self.operators += 1
            return self._tracer.scalar(formula(self._tracer, *arrays), spec.dtype._numpy)
        if not can_run_before:
            raise Untraceable("an operator has no formula")
        slots = {position: node.slot for position, node in nodes.items()}
        numbers = [None if i in slots else each for i, each in enumerate(arrays)]

        def make(xp: Backend, inputs: list[Array]) -> Array:
            return quiet().run(run, *[inputs[slots[i]] if i in slots else n for i, n in enumerate(numbers)])

        return self._tracer.made_input(make, spec.dtype._numpy)

    def unfused(self, *tensors: Tensor) -> Any:
        """The function itself, on other tensors and with the rest of its arguments as they were."""
        given = iter(tensors)
        return self.function(*[next(given) if type(each) is Spec else each for each in self.template])

    def run(self, arrays: Sequence[Array], results: list[Array] | None = None) -> list[Array]:
        """The results that are not None."""
        xp, inputs = self.xp, self.trace.inputs(self.xp, arrays)
        results = results or [
            empty_in_order(xp, spec.shape, spec.dtype._numpy, inputs) for spec in self.specs if spec
        ]
        quiet().run(
            xp.run_formula, self.trace.formula, self.trace.constants, inputs, results, self.shape, self._axes
        )
        return results


def _fits(shape: Sequence[int], whole: Sequence[int]) -> bool:
    return len(shape) <= len(whole) and all(size in (1, own) for size, own in zip(shape[::-1], whole[::-1]))


def traced_kernel(
    plan: Plan | Plans,
    spec: Spec,
    operands: Sequence[Any],
    formula: Callable[..., Any],
    run: Callable[..., Array],
) -> Callable[..., Traced]:
    """What a step runs while a function is traced."""
    if not isinstance(plan, Plan):
        raise Untraceable("an operator has several results")
    shapes = [each._spec.shape for each in operands if isinstance(each, Tensor)]
    return lambda *arrays: _current.fusion.note(plan, spec, shapes, formula, run, arrays)


def fusion_of(function: Callable[..., Any], arguments: Sequence[Any]) -> Fusion | None:
    """The fused form of a function without side effects, if it has one and the arguments are large enough."""
    mode, tensors = modes.local.mode, [each for each in arguments if isinstance(each, Tensor)]
    if mode.symbolic or mode.tracing or mode.autocast or not tensors:
        return None
    device = tensors[0]._spec.device
    if device is META or not all(type(each) in DENSE and each._spec.device is device for each in tensors):
        return None
    xp: Backend = backend_of(device)
    elements = max([each._data.size for each in tensors])
    if not may_gain(xp, elements) or any(
        type(each) is tuple and Tensor in map(_kind, each) for each in arguments
    ):
        return None
    described = [a._spec if isinstance(a, Tensor) else tuple(a) if type(a) is list else a for a in arguments]
    key = (function, mode, *key_of(xp, described))
    try:
        fusion = _fusions[key]
    except KeyError:
        try:
            fusion = Fusion(function, arguments)
        except (Untraceable, TypeError):
            fusion = None
        if len(_fusions) >= _KEPT:
            _fusions.clear()
        _fusions[key] = fusion
    return fusion if fusion and fusion.operators > 1 and fusion.trace.suits(xp, elements) else None


def _kind(value: Any) -> type:
    return Tensor if isinstance(value, Tensor) else type(value)


def call_fused(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """`function(*arguments)`, for when autograd records nothing."""
    fusion = fusion_of(function, arguments)
    if fusion is None:
        return function(*arguments)
    arrays = iter(fusion.xp.bind(fusion.run)([each._data for each in arguments if isinstance(each, Tensor)]))
    results = [spec and wrap(next(arrays), spec) for spec in fusion.specs]
    return results[0] if fusion.is_one else tuple(results)
