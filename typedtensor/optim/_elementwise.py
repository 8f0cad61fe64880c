"""Runs an update rule on the raw arrays, in place and in blocks that stay in the cache between passes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from .._backends.backend import Array, Backend, is_writable
from .._backends.cpu import quiet
from .._backends.devices import backend_of
from .._backends.formulas.fusing import Fused, may_gain
from .._backends.tiles import wide
from .._core.dispatch.mutation import count_write
from .._core.tensor.base import Tensor
from .._rules.dtypes import widened
from ._optimizer import Group, State
from ._separable import SeparableOptimizer, Work

BLOCK_BYTES = 1 << 19

# `rule(xp, weights, gradient, scratch, *buffers)`, all flat and real. It must not write to the gradient.
Rule: TypeAlias = Callable[..., None]


class ElementwiseOptimizer(SeparableOptimizer):
    """An optimiser whose state is a few numbers and some buffers of each parameter's shape."""

    def _buffer_names(self, group: Group) -> tuple[str, ...]:
        """The buffers that the rule takes."""
        raise NotImplementedError

    def _update_rule(self, group: Group, state: State) -> Rule:
        """The next update. It is asked for before any missing buffer is made."""
        raise NotImplementedError

    def _decay_in_gradient(self, group: Group) -> float:
        return 0.0 if group.get("decoupled_weight_decay") else float(group.get("weight_decay", 0))

    def _new_buffer(self, group: Group, parameter: Tensor, name: str) -> Tensor:
        return parameter.new_zeros(parameter.shape)

    def _update_all(self, work: list[Work]) -> None:
        scratch: dict[object, Array] = {}
        # A rule's numbers change with each step, and tracing it anew costs more than a tiny model gains.
        total = sum([each._data.size for _, each, _ in work if each._data is not None])
        for group, parameter, gradient in work:
            dense = gradient.to_dense() if gradient.is_sparse else gradient
            self._run_rule(group, parameter, dense, scratch, total)

    def _run_rule(
        self, group: Group, parameter: Tensor, gradient: Tensor, scratch: dict[object, Array], total: int
    ) -> None:
        names = self._buffer_names(group)
        state = self.state[parameter] if names else {}
        update = self._update_rule(group, state), self._decay_in_gradient(group), bool(group["maximize"])
        for name in names:
            if state.get(name) is None:
                state[name] = self._new_buffer(group, parameter, name)
        written = [parameter, *(state[name] for name in names)]
        if parameter._data is not None:
            xp = backend_of(parameter.device)
            if not (xp.compiles(total) and _run_compiled(xp, update, written, gradient, scratch)):
                quiet().run(
                    xp.bind(_run_in_blocks), xp, _on_adjusted_gradient(*update), written, gradient, scratch
                )
        for tensor in written:
            count_write(tensor)


def _on_adjusted_gradient(rule: Rule, decay: float, maximize: bool) -> Rule:
    """`rule`, given one of the two scratch arrays, and a gradient that heeds the two options."""

    def adjusted(
        xp: Backend, gradient: Array, spare: Array, scratch: Array, weights: Array, *rest: Array
    ) -> None:
        if decay:
            xp.multiply(weights, decay, spare)
            gradient = (xp.subtract if maximize else xp.add)(spare, gradient, spare)
        elif maximize:
            gradient = xp.negative(gradient, spare)
        rule(xp, weights, gradient, scratch, *rest)

    return adjusted


def _numbers_in(rule: Rule) -> tuple[object, ...]:
    """What tells a rule from another. Most parameters have the same one, which is then traced once."""
    if isinstance(rule, partial):
        function, values = rule.func, [*rule.args, *rule.keywords.values()]
    else:
        function, values = rule, [cell.cell_contents for cell in rule.__closure__ or ()]
    return (
        (function.__code__, *values) if all(type(each) in (int, float, bool) for each in values) else (rule,)
    )


def _as_formula(rule: Rule, xp: Backend, gradient: Array, *written: Array) -> None:
    working = [wide(xp, each).copy() for each in written]
    rule(xp, wide(xp, gradient), xp.empty_like(working[0]), xp.empty_like(working[0]), *working)
    for array, value in zip(written, working):
        array[...] = value


def _run_compiled(
    xp: Backend,
    update: tuple[Rule, float, bool],
    written: list[Tensor],
    gradient: Tensor,
    kept: dict[object, Any],
) -> bool:
    arrays = [each._data for each in (gradient, *written)]
    if not may_gain(xp, arrays[1].size) or any(each.shape != arrays[1].shape for each in arrays):
        return False
    if not all(map(is_writable, arrays[1:])):
        return False
    key = (*_numbers_in(update[0]), *update[1:])
    if key not in kept:
        kept[key] = Fused(partial(_as_formula, _on_adjusted_gradient(*update)))
    return bool(xp.bind(kept[key].run)(xp, arrays))


def _run_in_blocks(
    xp: Backend, rule: Rule, written: list[Tensor], gradient: Tensor, scratch: dict[object, Array]
) -> None:
    # Halves are updated in single precision, and a complex number as two real ones.
    dtype = widened(written[0].dtype)
    real = dtype.to_real()._numpy
    arrays = [
        each._data
        if each.dtype is dtype and each._data.flags.c_contiguous
        else xp.ascontiguousarray(xp.convert(each._data, dtype._numpy))
        for each in (gradient, *written)
    ]
    flat = [array.ravel().view(real) if dtype.is_complex else array.ravel() for array in arrays]
    size = flat[0].size
    block = max(min(size, BLOCK_BYTES // real.itemsize) if xp.block_bytes else size, 1)
    spares = scratch.get((xp, real))
    if spares is None or spares.shape[1] < block:
        spares = scratch[xp, real] = xp.empty((2, block), real)
    for start in range(0, size, block):
        piece, *pieces = [array[start : start + block] for array in flat]
        rule(xp, piece, spares[0, : piece.size], spares[1, : piece.size], *pieces)
    for tensor, array in zip(written, arrays[1:]):
        if array is not tensor._data:
            xp.copyto(tensor._data, xp.convert(array, tensor.dtype._numpy).reshape(tensor.shape))


def filled_like(parameter: Tensor, value: float) -> Tensor:
    """A buffer that starts at `value`, in both parts of a complex number."""
    return parameter.new_full(parameter.shape, complex(value, value) if parameter.dtype.is_complex else value)


def blend(xp: Backend, average: Array, value: Array, keep: float, scratch: Array) -> None:
    """`average = keep * average + (1 - keep) * value`."""
    xp.subtract(value, average, scratch)
    scratch *= 1 - keep
    average += scratch


def blend_square(xp: Backend, average: Array, value: Array, keep: float, scratch: Array) -> None:
    """`average = keep * average + (1 - keep) * value ** 2`."""
    xp.multiply(value, 1 - keep, scratch)
    scratch *= value
    average *= keep
    average += scratch


def divide_by_root(xp: Backend, value: Array, square: Array, eps: float, out: Array) -> Array:
    """`out = value / (sqrt(square) + eps)`."""
    xp.sqrt(square, out)
    out += eps
    return xp.divide(value, out, out)


def descend(xp: Backend, weights: Array, direction: Array, rate: float, scratch: Array) -> None:
    """`weights -= rate * direction`."""
    weights -= xp.multiply(direction, rate, scratch)
