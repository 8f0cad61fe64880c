"""The kernels of attention. With a `diagonal`, query `i` sees the keys up to `i + diagonal`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from ..._backends.backend import Array, Backend
from ..._rules.shapes import Shape, numel
from ..normalization.statistics import row_sums
from ..spatial.blocking import block_size

# The scores that are held at once, unless `ROWS` queries of one head have more.
BLOCK = 1 << 17
# Enough queries for an efficient product, and few enough to skip most of what a causal mask hides.
ROWS = 128


def _exponentials(
    xp: Backend, query: Array, key: Array, mask: Array | None, diagonal: int | None, scale: float | None
) -> tuple[Array, Array]:
    """The weights before they are divided by their sums, and those sums. A fully masked row is zeros."""
    factor = max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    scores = xp.matmul(query * factor, key.swapaxes(-1, -2))
    queries, keys = scores.shape[-2:]
    if not scores.size:
        return scores, xp.ones((*scores.shape[:-1], 1), scores.dtype)
    if mask is not None:
        number = scores.dtype.type
        scores += xp.where(mask, number(0), number(-np.inf)) if mask.dtype == bool else mask
    if diagonal is not None and diagonal + 1 < keys:
        seen = max(diagonal + 1, 0)
        hidden = xp.arange(seen, keys) > xp.arange(diagonal, diagonal + queries)[:, None]
        xp.copyto(scores[..., seen:], -np.inf, where=hidden)
    scores -= xp.maximum(scores.max(-1, keepdims=True), np.finfo(scores.dtype).min)
    xp.exp(scores, out=scores)
    # A row's largest term is 1, so only a fully masked row sums to less.
    return scores, xp.maximum(row_sums(xp, scores), 1)[..., None]


def weights(
    xp: Backend, query: Array, key: Array, mask: Array | None, diagonal: int | None, scale: float | None
) -> Array:
    terms, sums = _exponentials(xp, query, key, mask, diagonal, scale)
    terms /= sums
    return terms


def _batch_blocks(batch: Shape, limit: int) -> Iterator[tuple[slice, ...]]:
    """Keys that cut the batch axes into blocks of at most `limit` matrices."""
    steps = [max(limit // numel(batch[axis + 1 :]), 1) for axis in range(len(batch))]
    return itertools.product(
        *([slice(i, i + step) for i in range(0, size, step)] for size, step in zip(batch, steps))
    )


def _part(array: Array, key: tuple[slice, ...]) -> Array:
    """The part of `array` that broadcasts to `key` of the whole."""
    own = key[len(key) - array.ndim :]
    return array[tuple(slice(None) if size == 1 else each for size, each in zip(array.shape, own))]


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
    """The weighted values, from a few queries at a time."""
    queries, keys, block = shape[-2], key.shape[-2], block_size(xp, BLOCK)
    if queries <= ROWS and numel(shape[:-1]) * keys <= block:
        terms, sums = _exponentials(xp, query, key, mask, diagonal, scale)
        return xp.matmul(terms, value) / sums
    result, whole = xp.zeros(shape, query.dtype), slice(None)
    if not (result.size and keys):
        return result
    step = min(queries, ROWS if diagonal is not None else max(block // keys, ROWS))
    for heads in _batch_blocks(shape[:-2], block // (step * keys)):
        own_key, own_value = (_part(each, (*heads, whole, whole)) for each in (key, value))
        for start in range(0, queries, step):
            rows = slice(start, start + step)
            seen = slice(keys if diagonal is None else max(start + step + diagonal, 0))
            terms, sums = _exponentials(
                xp,
                _part(query, (*heads, rows, whole)),
                own_key[..., seen, :],
                None if mask is None else _part(mask, (*heads, rows, seen)),
                None if diagonal is None else diagonal + start,
                scale,
            )
            xp.divide(xp.matmul(terms, own_value[..., seen, :]), sums, out=result[(*heads, rows)])
    return result
