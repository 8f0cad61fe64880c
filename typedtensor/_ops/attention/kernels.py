"""The kernels of attention. With a `diagonal`, query `i` sees the keys up to `i + diagonal`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._backends.backend import Array, Backend
from ..._backends.tiles import Key, block_size, key_for, tiles
from ..._rules.shapes import Shape, numel
from ..activations.rows import is_moderate, row_max
from ..reductions.summation import row_sums, total

# The scores that are held at once, unless `ROWS` queries of one head have more.
BLOCK = 1 << 17
# Enough queries for an efficient product, and few enough to skip most of what a causal mask hides.
ROWS = 128


def _factor(query: Array, scale: float | None) -> float:
    return max(query.shape[-1], 1) ** -0.5 if scale is None else scale


def _exponentials(
    xp: Backend, query: Array, key: Array, mask: Array | None, diagonal: int | None, scale: float | None
) -> tuple[Array, Array]:
    """The weights before they are divided by their sums, and those sums. A fully masked row is zeros."""
    scores = xp.matmul(query * _factor(query, scale), key.swapaxes(-1, -2))
    queries, keys = scores.shape[-2:]
    if not scores.size:
        return scores, xp.ones((*scores.shape[:-1], 1), scores.dtype)
    is_masked = mask is not None or diagonal is not None
    if mask is not None:
        number = scores.dtype.type
        scores += xp.where(mask, number(0), number(-np.inf)) if mask.dtype == bool else mask
    if diagonal is not None and diagonal + 1 < keys:
        seen = max(diagonal + 1, 0)
        hidden = xp.arange(seen, keys) > xp.arange(diagonal, diagonal + queries)[:, None]
        xp.copyto(scores[..., seen:], -np.inf, where=hidden)
    # Under a mask every row is shifted, so that what it hides has no effect even on rounding.
    if not is_masked and is_moderate(xp, scores):
        xp.exp(scores, out=scores)
        return scores, row_sums(xp, scores)[..., None]
    scores -= xp.maximum(row_max(xp, scores, scores.ndim - 1), np.finfo(scores.dtype).min)
    xp.exp(scores, out=scores)
    # A row's largest term is 1, so only a fully masked row sums to less.
    return scores, xp.maximum(row_sums(xp, scores), 1)[..., None]


def weights(
    xp: Backend, query: Array, key: Array, mask: Array | None, diagonal: int | None, scale: float | None
) -> Array:
    terms, sums = _exponentials(xp, query, key, mask, diagonal, scale)
    terms /= sums
    return terms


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
) -> Iterator[tuple[Key, Key, tuple[Array, Array]]]:
    """For a few queries at a time: where they are, where the keys that they see are, and `_exponentials`."""
    queries, keys, block, whole = query.shape[-2], key.shape[-2], block_size(xp, BLOCK), slice(None)
    if not (numel(batch) and queries and keys):
        return
    step = min(queries, ROWS if diagonal is not None else max(block // keys, ROWS))
    for heads in tiles(batch, block // (max(step, least_rows) * keys)):
        for start in range(0, queries, step):
            rows = slice(start, start + step)
            columns = slice(keys if diagonal is None else max(start + step + diagonal, 0))
            asking, seen = (*heads, rows, whole), (*heads, columns, whole)
            yield (
                asking,
                seen,
                _exponentials(
                    xp,
                    _part(query, asking),
                    _part(key, seen),
                    None if mask is None else _part(mask, (*heads, rows, columns), whole_axes=0),
                    None if diagonal is None else diagonal + start,
                    scale,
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
        terms, sums = _exponentials(xp, query, key, mask, diagonal, scale)
        return xp.matmul(terms, value) / sums
    result = (xp.empty if key.shape[-2] else xp.zeros)(shape, query.dtype)
    for asking, seen, (terms, sums) in _in_blocks(xp, query, key, mask, shape[:-2], diagonal, scale):
        xp.divide(xp.matmul(terms, _part(value, seen)), sums, out=result[asking])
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
    results = [xp.zeros(each.shape, grad.dtype) for each in (query, key, value)]
    for_query, for_key, for_value = results

    def add(gradient: Array, where: Key, found: Array) -> None:
        target = _part(gradient, where)
        if target.size < found.size:
            own = (1,) * (found.ndim - target.ndim) + target.shape
            found = total(xp, found, tuple(axis for axis, size in enumerate(own) if size == 1))
        target += found.reshape(target.shape)

    # A block's gradients of the keys are as large as its scores would be with a row for each feature.
    features = max(key.shape[-1], value.shape[-1])
    for asking, seen, (terms, sums) in _in_blocks(xp, query, key, mask, batch, diagonal, scale, features):
        # Dividing the few gradients by the sums spares dividing the many terms.
        incoming = grad[asking] / sums
        add(for_value, seen, xp.matmul(terms.swapaxes(-1, -2), incoming))
        scores = xp.matmul(incoming, _part(value, seen).swapaxes(-1, -2))
        scores -= row_sums(xp, scores, terms)[..., None] / sums
        scores *= terms
        add(for_query, asking, xp.matmul(scores, _part(key, seen)) * factor)
        add(for_key, seen, xp.matmul(scores.swapaxes(-1, -2), _part(query, asking) * factor))
        del terms, scores
    return results
