"""What the backend calls, once an operand is large enough for these modules to be loaded."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ...backend import Array, Backend, Pointwise, Product
from ...formulas.fusing import evaluate
from ...formulas.graph import Formula
from ...formulas.tracing import Tracer
from ...tiles import wide, working_dtype
from . import pool, running
from .compiler import find_processor
from .filtering import filter_planes
from .framing import framed
from .pool import run_python
from .products import pieces_for, product_job
from .running import formula_job
from .scattering import scatter
from .selecting import top_places
from .transposing import copy_transposed, is_turned

__all__ = [
    "contract",
    "copy_transposed",
    "filter_planes",
    "find_processor",
    "framed",
    "recur",
    "run_formula",
    "run_python",
    "scatter",
    "top_places",
]

_broadcast = lru_cache(1024)(np.broadcast_shapes)


def _summed(
    xp: Backend, left: Array, right: Array | None, addend: Array | None, axes: tuple[int, ...]
) -> Array:
    terms = wide(xp, left) if right is None else wide(xp, left) * wide(xp, right)
    total = terms.sum(axes, keepdims=True)
    return total if addend is None else total + wide(xp, addend)


def contract(
    xp: Backend, left: Array, right: Array, axes: tuple[int, ...], out: Array, addend: Array | None
) -> None:
    shape, arrays = _broadcast(left.shape, right.shape, out.shape), [left, right, out]
    pieces = pieces_for(shape, axes, tuple([(each.shape, each.strides, each.dtype) for each in arrays]))
    if not pieces:
        evaluate(xp, _summed, (left, right, addend, axes), (out,), axes)
    elif pieces == 1:
        pool.run(*product_job(arrays if addend is None else [*arrays, addend], shape, axes, 1))
    else:
        parts = np.empty((pieces, *out.shape), working_dtype(out))
        pool.run(*product_job([left, right, parts[0]], shape, axes, pieces))
        evaluate(xp, _summed, (parts, None, addend, (0,)), (out[None],), (0,))


@cache
def _summing(axes: tuple[int, ...], *dtypes: np.dtype[Any]) -> Formula:
    tracer: Any = Tracer(len(dtypes), axes)
    left, right, addend, *_ = *(tracer.input(slot, dtype) for slot, dtype in enumerate(dtypes)), None
    return tracer.formula([_summed(tracer, left, right, addend, axes)])  # type: ignore[no-any-return]


def _first_step(job: Product | Pointwise) -> tuple[pool.Job, list[int]]:
    """And how far each of its arrays moves from one step to the next."""
    if isinstance(job, Pointwise):
        arrays = [*[job.inputs[slot] for slot in job.formula.inputs], *job.outputs]
    else:
        arrays = [each for each in (job.left, job.right, job.addend, job.out) if each is not None]
    firsts = [each[0] for each in arrays]
    shape = _broadcast(*[each.shape for each in firsts])
    if isinstance(job, Pointwise):
        first = formula_job(job.formula, job.constants, firsts, shape, ())
    else:
        left, right, *addend, out = firsts
        if pieces_for(shape, job.axes, tuple([(a.shape, a.strides, a.dtype) for a in (left, right, out)])):
            first = product_job([left, right, out, *addend], shape, job.axes, 1)
        else:
            first = formula_job(
                _summing(job.axes, *[a.dtype for a in firsts[:-1]]), (), firsts, shape, job.axes
            )
    strides = {id(view): whole.strides[0] for view, whole in zip(firsts, arrays)}
    return first, [strides[id(each)] for each in first.arrays]


def recur(steps: int, jobs: Sequence[Product | Pointwise]) -> None:
    """The loop over the steps is compiled too, since a small step takes less time than a call from Python."""
    firsts, strides = zip(*map(_first_step, jobs))
    pool.repeat(steps, firsts, strides)


def run_formula(
    formula: Formula,
    constants: Sequence[float],
    inputs: Sequence[Any],
    outputs: Sequence[Array],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
) -> None:
    """An input whose axes lie in another order than the first result's is turned first, which is quicker."""
    model = outputs[0]
    for slot in formula.inputs:
        array = inputs[slot]
        if array.strides != model.strides and array.shape == model.shape == shape and is_turned(array, model):
            inputs = list(inputs)
            inputs[slot] = np.empty_like(model, array.dtype)
            copy_transposed(inputs[slot], array)
    running.run_formula(formula, constants, inputs, outputs, shape, axes)
