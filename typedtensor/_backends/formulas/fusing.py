"""Runs a kernel as one compiled loop, where it can be traced and its operands are large enough to gain."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..backend import Array, Backend
from .graph import HALVES, REDUCTIONS, Formula
from .tracing import Traced, Tracer, Untraceable

# The traces that are kept for a kernel. Each set of numbers has its own, with the same machine code.
_KEPT = 64
# No formula counts as more than this many simple steps, so small operands are never traced.
MOST_STEPS = 16


class Trace(NamedTuple):
    formula: Formula
    constants: list[float]
    # About how many passes NumPy would make, at most `MOST_STEPS`.
    steps: int
    # The operands that the kernel wrote to, whose new values are the last results.
    written: tuple[int, ...]
    makers: list[Callable[[Backend, list[Any]], Array]]

    def suits(self, xp: Backend, elements: int) -> bool:
        return xp.compiles(elements * self.steps) and xp.can_run(self.formula)

    def inputs(self, xp: Backend, operands: Sequence[Any]) -> Sequence[Any]:
        if not self.makers:
            return operands
        inputs = list(operands)
        for make in self.makers:
            inputs.append(make(xp, inputs))
        return inputs


def may_gain(xp: Backend, elements: int) -> bool:
    return elements > 0 and elements * MOST_STEPS >= xp.compiles_from


def key_of(xp: Backend, operands: Sequence[Any]) -> tuple[Any, ...]:
    """What a trace depends on: the arrays' dtypes, and everything else exactly."""
    array_type = xp.ndarray
    return tuple(
        [
            each.dtype
            if type(each) is array_type
            else repr(each)
            if isinstance(each, (float, complex))
            else (type(each), each)
            for each in operands
        ]
    )


def finished(tracer: Tracer, results: Sequence[Traced], written: tuple[int, ...] = ()) -> Trace:
    formula = tracer.formula(results)
    is_slow = any(node.dtype in HALVES or node.op in (*REDUCTIONS, "where") for node in formula.nodes)
    return Trace(
        formula, tracer.constants, min(formula.cost + 4 * is_slow, MOST_STEPS), written, tracer.makers
    )


class Fused:
    """`kernel(xp, *operands)`, which returns arrays or writes to its operands, and may work along `axes`."""

    def __init__(self, kernel: Callable[..., Any], axes: Sequence[int] = ()) -> None:
        self.kernel, self.axes = kernel, tuple(axes)
        self._traces: dict[Any, Trace | None] = {}

    def _traced(self, xp: Backend, operands: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> Trace | None:
        tracer = Tracer(len(operands), self.axes)
        try:
            given = [tracer.input(i, a.dtype) if type(a) is xp.ndarray else a for i, a in enumerate(operands)]
            before = {i: each.node for i, each in enumerate(given) if type(each) is Traced}
            found = self.kernel(tracer, *given)
            found = () if found is None else found if isinstance(found, (tuple, list)) else (found,)
            written = tuple(i for i, node in before.items() if given[i].node != node)
            results = [tracer.scalar(each, dtype) for each, dtype in zip(found, dtypes, strict=True)]
            return finished(tracer, results + [given[i] for i in written], written)
        # A real array may take arguments that a traced one does not.
        except (Untraceable, TypeError):
            return None

    def trace(
        self, xp: Backend, operands: Sequence[Any], dtypes: Sequence[np.dtype[Any]], elements: int
    ) -> Trace | None:
        """The formula for results of these dtypes, if there is one and it is worth running."""
        key = (*key_of(xp, operands), *dtypes)
        try:
            trace = self._traces[key]
        except KeyError:
            if len(self._traces) >= _KEPT:
                self._traces.clear()
            trace = self._traces[key] = self._traced(xp, operands, dtypes)
        return trace if trace and trace.suits(xp, elements) else None

    def run(self, xp: Backend, operands: Sequence[Any], outputs: Sequence[Array] = ()) -> bool:
        """Puts the results in `outputs`, which overlap nothing. False if the caller must run the kernel."""
        elements = max([each.size for each in (*outputs, *operands) if type(each) is xp.ndarray])
        trace = may_gain(xp, elements) and self.trace(
            xp, operands, [each.dtype for each in outputs], elements
        )
        if not trace:
            return False
        inputs, outputs = trace.inputs(xp, operands), [*outputs, *[operands[i] for i in trace.written]]
        shape = _broadcast(
            *[each.shape for each in outputs], *[inputs[i].shape for i in trace.formula.inputs]
        )
        if not (outputs and math.prod(shape)):
            return False
        xp.run_formula(trace.formula, trace.constants, inputs, outputs, shape, self.axes)
        return True


_fused = lru_cache(1024)(Fused)


def run_fused(
    xp: Backend,
    kernel: Callable[..., Any],
    operands: Sequence[Any],
    outputs: Sequence[Array] = (),
    axes: tuple[int, ...] = (),
) -> bool:
    """`Fused.run` for a plain function, whose traces are kept. So it takes its numbers as operands."""
    return _fused(kernel, axes).run(xp, operands, outputs)


def evaluate(
    xp: Backend,
    kernel: Callable[..., Any],
    operands: Sequence[Any],
    outputs: Sequence[Array],
    axes: tuple[int, ...] = (),
) -> None:
    """`run_fused`, or else the same on whole arrays."""
    if not run_fused(xp, kernel, operands, outputs, axes):
        found = kernel(xp, *operands)
        for output, value in zip(outputs, found if type(found) is tuple else (found,), strict=True):
            output[...] = value


_broadcast = lru_cache(1024)(np.broadcast_shapes)


def empty_in_order(
    xp: Backend, shape: tuple[int, ...], dtype: np.dtype[Any], operands: Sequence[Any]
) -> Array:
    """A pointwise result, whose axes lie in memory as those of its operands do."""
    arrays = [each for each in operands if type(each) is xp.ndarray and each.ndim > 1]
    if all(each.flags.c_contiguous for each in arrays):
        return xp.empty(shape, dtype)
    for each in arrays:
        if each.shape == shape and all(step or size == 1 for step, size in zip(each.strides, shape)):
            return xp.empty_like(each, dtype)
    return xp.empty(shape, dtype)
