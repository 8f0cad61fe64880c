"""A layer over sequences of one length as a single operator, for a backend that compiles its steps.

Each step is one product and one formula, forwards and backwards, and the gradient of the weight is one
product over all the steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from ..._backends.backend import Array, Backend, Pointwise, Product
from ..._backends.devices import META, backend_of
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.fusing import Fusion
from ..._core.dispatch.mutation import records
from ..._core.dispatch.plan import Plans
from ..._core.modes import using
from ..._core.tensor.base import Tensor, wrap
from ..._core.tensor.spec import Spec, spec_of
from ..fusible import pulled_back
from ..views.joining import stack
from .cells import Cell, Weights

# With fewer sequences than this, a step is a few products with a vector.
_FEW_ROWS = 4


def can_unroll(input: Tensor, w_hh: Tensor) -> bool:
    work = len(input) * len(w_hh) * 8
    return input.device is not META and backend_of(input.device).contracts(input.dtype._numpy, work)


def _step_back(cell: Cell, from_output: Tensor, *tensors: Tensor) -> tuple[Tensor | None, ...]:
    """The hidden state has a gradient as an output, beside that from the next step."""
    count = cell.operands
    hidden = tensors[count] + from_output
    return pulled_back(cell.step, (True,) * count, *tensors[:count], hidden, *tensors[count + 1 :])


@lru_cache(64)
def _formula(cell: Cell, spec: Spec, backwards: bool) -> Fusion:
    count = cell.operands + (cell.states + 1) * backwards
    with using(inference=False):
        return Fusion(partial(_step_back, cell) if backwards else cell.step, [wrap(None, spec)] * count)


def _by_gate(cell: Cell, *arrays: Array) -> list[Array]:
    """Arrays of [steps, batch, gates * width] as one of [steps, batch, width] for each gate."""
    width = arrays[0].shape[2] // cell.gates
    return [each[..., start : start + width] for each in arrays for start in range(0, each.shape[2], width)]


def _laid_out(xp: Backend, matrix: Array, rows: int) -> Array:
    """In the order in which it is read fastest, since every step reads all of it."""
    turned = matrix.T if rows < _FEW_ROWS else matrix
    turned = turned if turned.flags.c_contiguous else xp.copied(turned)
    return turned.T if rows < _FEW_ROWS else turned


def _product(xp: Backend, rows: Array, matrix: Array, out: Array, addend: Array | None) -> Product:
    """For arrays of [steps, batch, width], and one matrix. The addend may be a single row."""
    if addend is not None:
        addend = xp.broadcast_to(addend, out.shape)[:, :, None]
    return Product(
        rows[..., None], xp.broadcast_to(matrix, (len(rows), *matrix.shape)), (1,), out[:, :, None], addend
    )


def _pointwise(fusion: Fusion, inputs: list[Array], outputs: list[Array]) -> Pointwise:
    assert not fusion.trace.makers
    return Pointwise(fusion.trace.formula, fusion.trace.constants, inputs, outputs)


def _in_order(reverse: bool, *arrays: Array) -> list[Array]:
    return [each[::-1] if reverse else each for each in arrays]


@primitive()
def unrolled(
    from_input: Tensor,
    initial: Sequence[Tensor],
    w_hh: Tensor,
    b_hh: Tensor | None,
    cell: Cell,
    reverse: bool,
) -> Plans:
    """The outputs and the last states. Then, for the gradient, the gates and the states before each step."""
    (steps, batch, _), width, dtype = from_input.shape, w_hh.shape[1], from_input.dtype
    state, history, count = (batch, width), (steps, batch, width), cell.states
    spec = spec_of(state, dtype, from_input.device, False)

    def kernel(
        xp: Backend, given: Array, starts: list[Array], weight: Array, bias: Array | None
    ) -> list[Array]:
        formula, matrix = _formula(cell, spec, False), _laid_out(xp, weight.T, batch)
        gates = xp.empty(given.shape, given.dtype)
        states = [xp.empty((steps + 1, *state), given.dtype) for _ in starts]
        own, made, *held = _in_order(reverse, given, gates, *states)
        operands = _by_gate(cell, made) if cell.sums_gates else _by_gate(cell, own, made)
        for each, start in zip(held, starts):
            each[0] = start
        xp.recur(
            steps,
            _product(xp, held[0][:-1], matrix, made, own if cell.sums_gates else bias),
            _pointwise(formula, operands + [each[:-1] for each in held], [each[1:] for each in held]),
        )
        after, before = (slice(-1), slice(1, None)) if reverse else (slice(1, None), slice(-1))
        finals = [each[-1].copy() for each in held]
        return [xp.copied(states[0][after]), *finals, gates, *[each[before] for each in states]]

    def stepwise(given: Tensor, weight: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        current: Sequence[Tensor] = rest[:count]
        weights, outputs = Weights(weight, weight, None, *rest[count:]), []
        for each in given.unbind()[:: -1 if reverse else 1]:
            current = weights.advance(cell, each, current)
            outputs.append(current[0])
        return stack(outputs[:: -1 if reverse else 1]), *current

    def gradient(
        grad: tuple[Tensor, ...],
        from_input: Tensor,
        initial: Sequence[Tensor],
        w_hh: Tensor,
        b_hh: Tensor | None,
        result: tuple[Tensor, ...],
    ) -> tuple[Any, ...]:
        operands = [from_input, w_hh, *initial, *([] if b_hh is None else [b_hh])]
        if records(grad[: 1 + count], operands):
            found = pulled_back(stepwise, [records(each) for each in operands], *operands, *grad[: 1 + count])
            return found[0], found[2 : 2 + count], found[1], *found[2 + count :]
        gates, *before = result[1 + count :]
        found = _backwards(grad[0], grad[1 : 1 + count], from_input, w_hh, gates, before, cell, reverse)
        for_hidden = found[-1] if not cell.sums_gates else found[count]
        for_weight = for_hidden.flatten(0, 1).mT @ before[0].flatten(0, 1)
        return found[count], found[:count], for_weight, for_hidden

    shapes = [history, *[state] * count, from_input.shape, *[history] * count]
    saved = range(1 + count, len(shapes))
    return Plans([(shape, dtype) for shape in shapes], kernel, gradient, widen=False, constant=saved)


@primitive()
def _backwards(
    for_outputs: Tensor,
    for_finals: Sequence[Tensor],
    from_input: Tensor,
    w_hh: Tensor,
    gates: Tensor,
    before: Sequence[Tensor],
    cell: Cell,
    reverse: bool,
) -> Plans:
    """The gradients of the first states, of the input's projection and, if apart, the hidden one's."""
    state, dtype, sides = for_finals[0].shape, gates.dtype, 1 if cell.sums_gates else 2
    spec = spec_of(tuple(state), dtype, gates.device, False)

    def kernel(
        xp: Backend,
        incoming: Array,
        carried: list[Array],
        given: Array,
        weight: Array,
        made: Array,
        states: list[Array],
    ) -> list[Array]:
        formula, results = (
            _formula(cell, spec, True),
            [xp.empty(made.shape, made.dtype) for _ in range(sides)],
        )
        operands = _in_order(not reverse, incoming, *_by_gate(cell, *(given, made)[-sides:]), *states)
        for_hidden, *targets = _in_order(not reverse, results[-1], *_by_gate(cell, *results))
        # A state that the formula does not read has no gradient from it.
        is_read = [each is not None for each in formula.specs[-cell.states :]]
        flows = [xp.empty((len(made) + 1, *state), made.dtype) for _ in carried]
        for each, last in zip(flows, carried):
            each[0] = last
        later, earlier = [each[:-1] for each in flows], [each[1:] for each in flows]
        xp.recur(
            len(made),
            _pointwise(
                formula, operands + later, targets + [each for each, read in zip(earlier, is_read) if read]
            ),
            _product(
                xp,
                for_hidden,
                _laid_out(xp, weight, state[0]),
                earlier[0],
                earlier[0] if is_read[0] else None,
            ),
        )
        return [each[-1].copy() for each in flows] + results

    return Plans([(state, dtype)] * cell.states + [(gates.shape, dtype)] * sides, kernel, widen=False)
