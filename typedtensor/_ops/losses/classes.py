"""Class indices as targets: checking them, and moving values between samples and their classes."""

from __future__ import annotations

from collections.abc import Sequence

from ..._backends.backend import Array, Backend
from ..._core.dispatch.declare import primitive
from ..._core.dispatch.plan import Plan, Plans
from ..._core.tensor.base import Tensor
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..._rules.errors import AxisError
from ..._rules.promotion import require_dtype, same_dtype
from ..._rules.shapes import match_shapes, replaced
from ..activations.rows import folded
from ..pointwise.selection import zeroed
from .common import require_constant


def class_axis(rank: int) -> int:
    """Scores are [classes] or [batch, classes, ...]."""
    return 0 if rank == 1 else 1


def _require_class(target: int, low: int, count: int) -> None:
    if not low <= target < count:
        raise AxisError(f"the target {target} is out of range for {count} classes")


def require_classes(indices: Array, low: int, count: int) -> None:
    # Finding where the extremes are takes a third as long to start as reducing to them.
    flat = indices.ravel()
    if flat.size:
        for extreme in (int(flat[flat.argmin()]), int(flat[flat.argmax()])):
            _require_class(extreme, low, count)


def require_class_weight(weight: Tensor | None, count: int) -> None:
    if weight is not None:
        match_shapes(weight.shape, (count,), "weight")


def require_class_target(input: Tensor, target: Tensor) -> None:
    match_shapes(target.shape, replaced(input.shape, class_axis(input.ndim)), "target")
    require_dtype(target.dtype, (dtypes.int64, dtypes.uint8), "target")


def counted_classes(xp: Backend, classes: Array, ignored: int | None) -> tuple[Array, Array]:
    """The classes with 0 in the place of `ignored`, and where they are not `ignored`."""
    classes = classes.astype(xp.int64, copy=False)
    counted = xp.ones(classes.shape, bool) if ignored is None else classes != ignored
    return classes * counted, counted


def _screened(xp: Backend, classes: Array, count: int, ignored: int | None) -> tuple[Array, ...]:
    classes = classes.astype(xp.int64)
    counted = xp.asarray(True) if ignored is None else classes != ignored
    is_within = (classes >= 0) & (classes < count)
    return xp.where(counted & is_within, classes, 0), counted, xp.where(counted & ~is_within, classes, 0)


def _checked_classes(
    xp: Backend, classes: Array, count: int, ignored: int | None, dtype: DType
) -> tuple[Array, Array]:
    """`counted_classes`, which are all in range. Where they are counted may come as `dtype`."""
    if count and not xp.reads_at_once:
        found = xp.empty(classes.shape, xp.int64), xp.empty(classes.shape, dtype._numpy)
        if xp.screen(_screened, (classes, count, ignored), found, (_require_class, 0, count)):
            return found
    index, counted = counted_classes(xp, classes, ignored)
    require_classes(index, 0, count)
    return index, counted


@primitive()
def _look_up(target: Tensor, weight: Tensor | None, count: int, ignored: int | None, dtype: DType) -> Plans:
    def kernel(xp: Backend, classes: Array, weights: Array) -> tuple[Array, Array]:
        index, counted = _checked_classes(
            xp, classes, count, ignored, dtype if weights is None else dtypes.bool_
        )
        return index, counted if weights is None else zeroed(xp, weights[index], counted)

    return Plans([(target.shape, dtypes.int64), (target.shape, dtype)], kernel)


def look_up_classes(
    input: Tensor, target: Tensor, weight: Tensor | None, ignored: int | None = None
) -> tuple[Tensor, ...]:
    """Each sample's class index and weight. Both are 0 for a sample whose target is `ignored`."""
    axis = class_axis(input.ndim)
    require_class_target(input, target)
    require_class_weight(weight, input.shape[axis])
    require_constant(weight, "weight")
    return _look_up(target, weight, input.shape[axis], ignored, dtypes.widened(same_dtype(input, weight)))


def positions(xp: Backend, scores: Array, index: Array) -> tuple[Array, Array, Array]:
    """Where each sample's class is in `scores`, which is folded around its class axis."""
    count, _, trailing = scores.shape
    return xp.arange(count)[:, None], index.reshape(count, trailing), xp.arange(trailing)


@primitive()
def picked(scores: Tensor, index: Tensor) -> Plan:
    """Each sample's score for the class in `index`, which has been checked."""
    shape, axis = scores.shape, class_axis(scores.ndim)

    def kernel(xp: Backend, array: Array, classes: Array) -> Array:
        array = folded(array, axis)
        return array[positions(xp, array, classes)].reshape(classes.shape)

    return Plan(
        index.shape, scores.dtype, kernel, lambda grad, index: placed(grad, index, shape), widen=False
    )


@primitive()
def placed(values: Tensor, index: Tensor, shape: Sequence[int]) -> Plan:
    """Scores that are 0, except for each sample's value at its class."""

    def kernel(xp: Backend, array: Array, classes: Array) -> Array:
        result = xp.zeros(shape, array.dtype)
        scores = folded(result, class_axis(len(shape)))
        key = positions(xp, scores, classes)
        scores[key] = array.reshape(key[1].shape)
        return result

    return Plan(shape, values.dtype, kernel, lambda grad, index: picked(grad, index), widen=False)
