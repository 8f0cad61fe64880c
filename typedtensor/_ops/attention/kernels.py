"""The kernels of attention. With a `diagonal`, query `i` sees the keys up to `i + diagonal`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.formulas.fusing import run_fused
from ..._backends.tiles import Key, block_size, key_for, overlaps, tiles, wide, working_dtype
from ..._rules.shapes import Shape, numel
from ..products.kernels import add_product, product
from ..reductions.summation import total

# The scores that are held at once, unless `ROWS` queries of one head have more.
BLOCK = 1 << 19
# Enough queries for an efficient product, and few enough to skip most of what a causal mask hides.
ROWS = 128


def _factor(query: Array, scale: float | None) -> float:
    return max(query.shape[-1], 1) ** -0.5 if scale is None else scale


def _softmax(
    xp: Backend,
    scores: Array,
    mask: Array | None,
    rows: Array | None,
    columns: Array | None,
    factor: float,
    axes: Shape,
) -> Array:
    scores = scores * factor
    if mask is not None:
        number = scores.dtype.type
        scores = scores + (
            xp.where(mask, number(0), number(-np.inf)) if mask.dtype == bool else wide(xp, mask)
        )
    if rows is not None:
        scores = xp.where(columns > rows, scores.dtype.type(-np.inf), scores)
    terms = xp.exp(scores - xp.maximum(scores.max(axes, keepdims=True), np.finfo(scores.dtype).min))
    # A row's largest term is 1, so only a fully masked row sums to less.
    return terms * (1 / xp.maximum(total(xp, terms, axes, True), 1))


def _through_softmax(xp: Backend, grad: Array, weights: Array, factor: float, axes: Shape) -> Array:
    weights = wide(xp, weights)
    return (grad - total(xp, grad * weights, axes, True)) * weights * factor


def _over(xp: Backend, formula: Callable[..., Array], dtype: Any, scores: Array, *operands: Any) -> Array:
    """A formula along the keys, whose result may take the place of `scores`, and may come as `dtype`."""
    axes = (scores.ndim - 1,)
    result = scores if dtype is None or dtype == scores.dtype else xp.empty(scores.shape, dtype)
    if not scores.size or run_fused(xp, formula, (scores, *operands, axes), (result,), axes):
        return result
    return formula(xp, scores, *operands, axes)


def _factor_dtype(xp: Backend, other: Array) -> Any:
    """What the weights are rounded to before they are multiplied with `other`, if to anything."""
    return other.dtype if xp.has_tensor_cores else None


def weights(
    xp: Backend,
    query: Array,
    key: Array,
    mask: Array | None,
    diagonal: int | None,
    scale: float | None,
    dtype: Any = None,
) -> Array:
    scores = product(xp, query, key.swapaxes(-1, -2))
    (queries, keys), rows, columns = scores.shape[-2:], None, None
    if diagonal is not None and diagonal + 1 < keys:
        # Parts of the positions take no arithmetic.
        ahead, behind = max(diagonal, 0), max(-diagonal, 0)
        rows, columns = xp.positions(queries + ahead, 1)[ahead:], xp.positions(keys + behind)[behind:]
    return _over(xp, _softmax, dtype, scores, mask, rows, columns, _factor(query, scale))


def _packed(xp: Backend, *arrays: Array) -> list[Array]:
    """Where a call costs more than a miss in the cache, one copy now saves one for each block's products."""
    stays = [xp.block_bytes or each.flags.c_contiguous or overlaps(each) for each in arrays]
    return [each if stay else xp.copied(each) for each, stay in zip(arrays, stays)]


def _part(array: Array, key: Key, whole_axes: int = 2) -> Array:
    """The part of `array` that broadcasts to `key` of the whole. The last `whole_axes` never broadcast."""
    own = key[len(key) - array.ndim :]
    cut = array.ndim - whole_axes
    return array[(*key_for(array.shape[:cut], own[:cut]), *own[cut:])]


def _in_blocks(
    xp: Backend,
    query: Array,
    key: Array,
    mask: Array | None,
    batch: Shape,
    diagonal: int | None,
    scale: float | None,
    least_rows: int = 1,
) -> Iterator[tuple[Key, Key, Array]]:
    """For a few queries at a time: where they are, where the keys that they see are, and `_exponentials`."""
    queries, keys, block, whole = query.shape[-2], key.shape[-2], block_size(xp, BLOCK), slice(None)
    if not (numel(batch) and queries and keys):
        return
    if diagonal is None:
        step = block // keys
    else:
        step = 0 if xp.block_bytes else block // (numel(batch) * keys * ROWS) * ROWS
    step = min(queries, max(step, ROWS))
    for heads in tiles(batch, block // (max(step, least_rows) * keys)):
        for start in range(0, queries, step):
            rows = slice(start, start + step)
            columns = slice(keys if diagonal is None else max(start + step + diagonal, 0))
            asking, seen = (*heads, rows, whole), (*heads, columns, whole)
            yield (
                asking,
                seen,
                weights(
                    xp,
                    _part(query, asking),
                    _part(key, seen),
                    None if mask is None else _part(mask, (*heads, rows, columns), whole_axes=0),
                    None if diagonal is None else diagonal + start,
                    scale,
                    _factor_dtype(xp, query),
                ),
            )


def attend(
    xp: Backend,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    shape: Shape,
    diagonal: int | None,
    scale: float | None,
) -> Array:
    """The weighted values, without ever holding all the weights of a large job."""
    if shape[-2] <= ROWS and numel(shape[:-1]) * key.shape[-2] <= block_size(xp, BLOCK):
        return product(xp, weights(xp, query, key, mask, diagonal, scale), value)
    query, key, value = _packed(xp, query, key, value)
    result = (xp.empty if key.shape[-2] else xp.zeros)(shape, query.dtype)
    for asking, seen, terms in _in_blocks(xp, query, key, mask, shape[:-2], diagonal, scale):
        add_product(xp, terms, _part(value, seen), result[asking], False)
        # Otherwise it would live on while the next block is computed.
        del terms
    return result


def gradients(
    xp: Backend,
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    diagonal: int | None,
    scale: float | None,
) -> list[Array]:
    """The gradients of query, key and value. Each block's weights are computed again."""
    batch, factor = grad.shape[:-2], _factor(query, scale)
    grad, query, key, value = _packed(xp, grad, query, key, value)
    results = [xp.zeros(each.shape, working_dtype(grad)) for each in (query, key, value)]
    for_query, for_key, for_value = results

    def add(gradient: Array, where: Key, left: Array, right: Array) -> None:
        add_product(xp, left, right, _part(gradient, where), True)

    # A block's gradients of the keys are as large as its scores would be with a row for each feature.
    features = max(key.shape[-1], value.shape[-1])
    for asking, seen, terms in _in_blocks(xp, query, key, mask, batch, diagonal, scale, features):
        add(for_value, seen, terms.swapaxes(-1, -2), grad[asking])
        scores = product(xp, grad[asking], _part(value, seen).swapaxes(-1, -2))
        scores = _over(xp, _through_softmax, _factor_dtype(xp, key), scores, terms, factor)
        add(for_query, asking, scores, _part(key, seen))
        add(for_key, seen, scores.swapaxes(-1, -2), _part(query, asking))
        del terms, scores
    return results
