"""Copies with a border added or cut off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..._backends.backend import Array, Backend, Widths
from ..._core.dispatch.declare import EVERYDAY, FUNCTION, OUT, composite, primitive
from ..._core.dispatch.plan import Plan
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ShapeError
from ..._rules.promotion import NUMERIC, Number
from ..._rules.shapes import Shape, at_most, is_literal, show
from .filling import as_element

_THIN = 6
_MODES = ("reflect", "replicate", "circular")


def _widths(pad: Sequence[int], rank: int) -> Widths:
    if len(pad) % 2 or len(pad) > 2 * rank:
        raise ShapeError(f"pad must hold two numbers for each of up to {rank} axes, not {show(pad)}")
    return (*[(0, 0)] * (rank - len(pad) // 2), *reversed(list(zip(pad[::2], pad[1::2]))))


def _padded_shape(shape: Shape, widths: Widths) -> Shape:
    return tuple(size + before + after for size, (before, after) in zip(shape, widths))


def _cuts(pad: Sequence[int]) -> Shape:
    return tuple(0 if at_most(0, width) else width for width in pad)


@primitive()
def _framed(input: Tensor, value: Tensor | Number, pad: Sequence[int]) -> Plan:
    widths, dtype = _widths(pad, input.ndim), input.dtype
    shape = _padded_shape(input.shape, widths)

    def kernel(xp: Backend, array: Array, fill: Number) -> Array:
        filler = as_element(xp, fill, dtype)
        if not array.size:
            return xp.full(shape, filler, array.dtype)
        if (result := xp.framed(array, widths, "constant", filler)) is not None:
            return result
        result = xp.empty(shape, array.dtype)
        inner, kept = result, array
        for axis, (before, after) in enumerate(widths):
            if before or after:
                lead, size = (slice(None),) * axis, shape[axis]
                start = min(max(before, 0), size)
                stop = max(size - max(after, 0), start)
                inner[(*lead, slice(start))] = inner[(*lead, slice(stop, None))] = filler
                inner = inner[(*lead, slice(start, stop))]
                kept = kept[(*lead, slice(start - before, stop - before))]
        xp.assign(inner, kept)
        return result

    return Plan(
        shape, dtype, kernel, lambda grad: _framed(grad, 0, tuple(-each for each in pad)), widen=False
    )


@composite(FUNCTION | EVERYDAY)
def constant_pad_nd(input: Tensor, pad: Sequence[int], value: Number = 0) -> Tensor:
    """Adds a border of one value. `pad` has two widths for each axis from the last; a negative one cuts."""
    if not all(at_most(0, size) for size in _padded_shape(input.shape, _widths(_cuts(pad), input.ndim))):
        raise ShapeError(f"the pad {show(pad)} cuts off more than there is")
    return _framed(input, value, pad)


@primitive()
def _extended(input: Tensor, widths: Widths, mode: str) -> Plan:
    shape = _padded_shape(input.shape, widths)

    def kernel(xp: Backend, array: Array) -> Array:
        if (result := xp.framed(array, widths, mode)) is not None:
            return result
        result = xp.empty(shape, array.dtype)
        if not array.size:
            return result
        key = [slice(before, before + size) for (before, _), size in zip(widths, array.shape)]
        xp.assign(result[tuple(key)], array)
        # Each axis takes its border from what is filled so far, corners included.
        for axis in reversed(range(array.ndim)):
            key[axis], (before, after) = slice(None), widths[axis]
            lines = result[tuple(key)].swapaxes(0, axis)
            head, body, tail = lines[:before], lines[before : len(lines) - after], lines[len(lines) - after :]
            if mode == "reflect":
                sources = body[1 : before + 1][::-1], body[::-1][1 : after + 1]
            elif mode == "circular":
                sources = body[len(body) - before :], body[:after]
            else:
                sources = body[:1], body[-1:]
            for border, source in zip((head, tail), sources):
                if xp.block_bytes and axis == array.ndim - 1 and 1 < len(border) <= _THIN < border[0].size:
                    # NumPy would loop over the few elements of each row innermost.
                    for column in range(len(border)):
                        border[column] = source[column % len(source)]
                else:
                    border[...] = source
        return result

    return Plan(shape, input.dtype, kernel, lambda grad: _folded(grad, widths, mode), widen=False)


@primitive()
def _folded(input: Tensor, widths: Widths, mode: str) -> Plan:
    """Adds each element of the border to the one that it is a copy of."""

    def kernel(xp: Backend, array: Array) -> Array:
        result = xp.copied(array)
        for axis, (before, after) in enumerate(widths):
            lines = result.swapaxes(0, axis)
            size = len(lines) - before - after
            head, body, tail = lines[:before], lines[before : before + size], lines[before + size :]
            if mode == "reflect":
                body[1 : before + 1] += head[::-1]
                body[::-1][1 : after + 1] += tail
            elif mode == "circular":
                body[size - before :] += head
                body[:after] += tail
            elif before or after:
                body[:1] += head.sum(0)
                body[-1:] += tail.sum(0)
            result = body.swapaxes(0, axis)
        return result

    shape = [size - before - after for size, (before, after) in zip(input.shape, widths)]
    return Plan(shape, input.dtype, kernel, lambda grad: _extended(grad, widths, mode))


def _pad_with_copies(input: Tensor, pad: Sequence[int], mode: str) -> Tensor:
    leading = input.ndim - len(pad) // 2
    cuts = _cuts(pad)
    widths = _widths([width - cut for width, cut in zip(pad, cuts)], input.ndim)
    if len(pad) not in (2, 4, 6) or leading not in (1, 2):
        raise ShapeError(
            f"{mode} padding takes 1 to 3 axes that follow 1 or 2 others, "
            f"not the last {len(pad) // 2} of {input.ndim}"
        )
    is_cut = not all(is_literal(cut, 0) for cut in cuts)
    if mode == "circular":
        source = constant_pad_nd(input, cuts) if is_cut else input
    else:
        NUMERIC.require(input.dtype)
        source = input
        if any(is_literal(size, 0) for size in input.shape[leading - 1 :]):
            raise ShapeError(f"only the batch axis may be empty in {mode} padding")
    if mode != "replicate":
        for axis in range(leading, input.ndim):
            size = source.shape[axis]
            for width in widths[axis]:
                if not at_most(width + (mode == "reflect"), size):
                    raise ShapeError(f"{mode} padding of {width} is too wide for axis {axis} of size {size}")
    result = _extended(source, widths, mode)
    if mode == "circular" or not is_cut:
        return result
    result = constant_pad_nd(result, cuts)
    if all(is_literal(size, 0) for size in result.shape[leading:]):
        raise ShapeError(f"the pad {show(pad)} leaves nothing")
    return result


@composite(FUNCTION | OUT | EVERYDAY, "nn.functional.pad")
def pad(
    input: Tensor,
    pad: Sequence[int],
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: Number | None = None,
) -> Tensor:
    """Adds a border to the last axes. `pad` has two widths for each, from the last; a negative one cuts.

    For images that is `(left, right, top, bottom)`. `mode` is "constant", which uses `value` or 0, "reflect",
    "replicate" or "circular".

    >>> F.pad(tt.tensor([1, 2]), (1, 2))
    LongTensor1D[5]([0, 1, 2, 0, 0])
    >>> F.pad(tt.randn(2, 3, 8, 8), (1, 1, 0, 4)).shape
    typedtensor.Size([2, 3, 12, 10])
    """
    if mode == "constant":
        return constant_pad_nd(input, pad, 0 if value is None else value)
    if value is not None and value != 0:
        raise ArgumentError(f"{mode} padding takes no value")
    return _pad_with_copies(input, pad, mode)
