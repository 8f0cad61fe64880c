"""Runs a function of tensors a piece at a time, where its intermediates would dwarf its operands and result.

The last axes of an operand are its *core*, which the function needs whole. The axes before those broadcast
among the operands, and are cut into pieces. The gradient runs each piece again, so nothing of it is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._backends.backend import Array, Backend
from .._backends.tiles import block_size, key_for, tiles
from .._core.autograd.engine import run_backward
from .._core.dispatch.declare import primitive
from .._core.dispatch.mutation import records
from .._core.dispatch.plan import Plans
from .._core.dispatch.step import common_device
from .._core.modes import using
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.spec import spec_of
from .._rules.dtypes import DType, widened
from .._rules.shapes import Shape, broadcast, numel

# Intermediates are let be up to this many elements, or this many times those of the operands and results.
_HARMLESS = 1 << 21
_FEW = 4
# The intermediate elements of one piece.
_PIECE = 1 << 19


class Result(NamedTuple):
    """What the pieces add up to. It is summed over each axis before its core that it lacks or has as 1."""

    shape: Shape
    dtype: DType
    core: int = 0


@dataclass(frozen=True)
class Job:
    """`function(*operands, *options)`, which gives a tensor for each of `results`."""

    function: Callable[..., Any]
    cores: tuple[int, ...]
    results: tuple[Result, ...]
    # The intermediate elements for each position before the cores.
    cost: int
    options: tuple[Any, ...] = ()

    def __call__(self, *operands: Tensor) -> Sequence[Tensor]:
        found = self.function(*operands, *self.options)
        return (found,) if isinstance(found, Tensor) else tuple(found)


def _outer(shape: Sequence[int], core: int) -> Shape:
    return tuple(shape[: len(shape) - core])


def dwarfs(intermediates: int, operands: Sequence[Tensor], results: int = 0) -> bool:
    """Whether intermediates of so many elements are too large. Without data they take no room."""
    if any(each._data is None for each in operands) or intermediates <= _HARMLESS:
        return False
    return intermediates > _FEW * (sum(numel(each.shape) for each in operands) + results)


def in_pieces(job: Job, *operands: Tensor) -> Sequence[Tensor]:
    """The results of a job, which runs whole unless that takes too much memory."""
    positions = numel(broadcast(*(_outer(each.shape, core) for each, core in zip(operands, job.cores))))
    if dwarfs(positions * job.cost, operands, sum(numel(each.shape) for each in job.results)):
        return by_pieces(operands, job)
    return job(*operands)


@primitive()
def by_pieces(operands: Sequence[Tensor], job: Job) -> Plans:
    """The results of a job, each in its declared shape."""
    device, kinds = common_device(operands), [each.dtype for each in operands]
    described = [
        *zip([each.shape for each in operands], job.cores),
        *((each.shape, each.core) for each in job.results),
    ]
    outer = broadcast(*(_outer(*each) for each in described))
    # Each piece may go through a whole core, so it must have more to do than that.
    largest_core = max(numel(shape[len(shape) - core :]) for shape, core in described)

    def kernel(xp: Backend, arrays: Sequence[Array]) -> list[Array]:
        totals = [xp.zeros(each.shape, widened(each.dtype)._numpy) for each in job.results]
        limit = max(block_size(xp, _PIECE), _FEW * largest_core) // max(job.cost, 1)
        with using(grad=False, inference=False, autocast=None):
            for key in tiles(outer, limit):
                parts = [
                    array[(*key_for(_outer(shape, core), key), ...)]
                    for array, (shape, core) in zip([*arrays, *totals], described)
                ]
                found = job(
                    *[wrap(each, spec_of(each.shape, kind, device)) for each, kind in zip(parts, kinds)]
                )
                for total, value in zip(parts[len(arrays) :], found):
                    total += xp.convert(value.sum_to_size(total.shape)._data, total.dtype)
        return totals

    def gradient(grad: Sequence[Tensor], operands: Sequence[Tensor]) -> tuple[list[Tensor | None]]:
        wanted = tuple(place for place, each in enumerate(operands) if each.requires_grad)
        results = tuple(Result(tuple(operands[i].shape), operands[i].dtype, job.cores[i]) for i in wanted)
        cores = (*job.cores, *(each.core for each in job.results))
        found = by_pieces([*operands, *grad], Job(_pulled_back, cores, results, job.cost, (job, wanted)))
        by_place = dict(zip(wanted, found))
        return ([by_place.get(place) for place in range(len(operands))],)

    return Plans([(each.shape, each.dtype) for each in job.results], kernel, gradient, widen=False)


def _pulled_back(*arguments: Any) -> list[Tensor]:
    """The gradients of some of a job's operands, from the operands and the gradients of its results."""
    *tensors, job, wanted = arguments
    operands, grads, is_nested = tensors[: len(job.cores)], tensors[len(job.cores) :], records(*tensors)
    with using(grad=True):
        for place in wanted:
            own = operands[place]
            operands[place] = own.view_as(own) if own.requires_grad else own.detach().requires_grad_()
        inputs = [operands[place] for place in wanted]
        pairs = [(value, grad) for value, grad in zip(job(*operands), grads) if value.requires_grad]
        found: Sequence[Tensor | None] = [None] * len(inputs)
        if pairs:
            found = run_backward(
                [value for value, _ in pairs],
                [grad.expand(value.shape) for value, grad in pairs],
                retain_graph=None,
                create_graph=is_nested,
                inputs=inputs,
                accumulate=False,
            )
    return [own.new_zeros(own.shape) if grad is None else grad for own, grad in zip(inputs, found)]
