"""Convolution and its two adjoints as matrix products with the input's windows, a block at a time."""

from __future__ import annotations

from collections.abc import Iterator

from ..._backends.backend import Array, Backend
from ..._rules.shapes import Shape, numel
from .sliding import Sliding

# The elements of the windows that are copied out at once.
BLOCK = 1 << 19
# A product with fewer columns than this spends too much of its time reading the weights.
MIN_COLUMNS = 640


class Convolution:
    """Arrays are handled as [outer, channels, *spatial, inner], with the batch on one of the two ends.

    Small images go on the inner end, which makes one product of many images, and long runs to copy.
    """

    def __init__(self, sliding: Sliding, weight_shape: Shape, groups: int) -> None:
        self.sliding = sliding
        self.weight_shape = weight_shape
        self.groups = groups

    def _blocks(self, xp: Backend, *arrays: Array) -> Iterator[list[Array]]:
        """Views of a few images of each array."""
        rank = self.sliding.rank
        arrays = tuple(each if each.ndim == rank + 2 else each[None] for each in arrays)
        positions = numel(self.sliding.count)
        is_small = positions < MIN_COLUMNS and len(arrays[0]) > 1
        step = max(self._columns() // positions, 1)
        if is_small:
            # Fewer images than this are slow to interleave.
            step = max(step, 8)
        batch_last = (*range(1, rank + 2), 0)
        for start in range(0, len(arrays[0]), step):
            parts = [each[start : start + step] for each in arrays]
            yield [part.transpose(batch_last)[None] if is_small else part[..., None] for part in parts]

    def _columns(self) -> int:
        return max(BLOCK // max(self.groups * numel(self.weight_shape[1:]), 1), MIN_COLUMNS)

    def _bands(self, windows: Array, output: Array) -> Iterator[tuple[Array, Array]]:
        """Matching parts of a block's windows and output, cut along the first spatial axis."""
        rows = output.shape[2]
        bands = max(output.shape[0] * numel(output.shape[2:]) // self._columns(), 1)
        step = -(-rows // bands)
        before = (slice(None),) * (2 + self.sliding.rank)
        for start in range(0, rows, step):
            band = slice(start, start + step)
            yield windows[(*before, band)], output[:, :, band]

    def _windows(self, xp: Backend, images: Array) -> Array:
        padded = self.sliding.pad(xp, images)
        return self.sliding.windows(xp, xp.ascontiguousarray(padded))

    def _matrices(self, xp: Backend, array: Array) -> Array:
        """Windows or an output as [outer, groups, rows, positions]."""
        positions = numel(array.shape[-1 - self.sliding.rank :])
        return xp.ascontiguousarray(array).reshape(len(array), self.groups, -1, positions)

    def _grouped(self, weight: Array) -> Array:
        return weight.reshape(self.groups, len(weight) // self.groups, -1)

    def _add_bias(self, array: Array, bias: Array | None) -> Array:
        if bias is not None:
            array += bias.reshape(-1, *[1] * self.sliding.rank)
        return array

    def forward(self, xp: Backend, input: Array, weight: Array, bias: Array | None) -> Array:
        shape = (*input.shape[: -1 - self.sliding.rank], len(weight), *self.sliding.count)
        if not (input.size and weight.size):
            return self._add_bias(xp.zeros(shape, input.dtype), bias)
        result, filters = xp.empty(shape, input.dtype), self._grouped(weight)
        for images, outputs in self._blocks(xp, input, result):
            for windows, output in self._bands(self._windows(xp, images), outputs):
                columns = self._matrices(xp, windows)
                target = xp.reshape_view(output, (*columns.shape[:2], -1, columns.shape[3]))
                if target is not None and target.strides[-1] == target.itemsize:
                    xp.matmul(filters, columns, out=target)
                else:
                    output[...] = xp.matmul(filters, columns).reshape(output.shape)
        return self._add_bias(result, bias)

    def transposed(self, xp: Backend, output: Array, weight: Array, bias: Array | None) -> Array:
        sliding = self.sliding
        shape = (*output.shape[: -1 - sliding.rank], weight.shape[1] * self.groups, *sliding.size)
        if not (output.size and weight.size):
            return self._add_bias(xp.zeros(shape, output.dtype), bias)
        result, filters = xp.empty(shape, output.dtype), self._grouped(weight).swapaxes(1, 2)
        # With one filter to a group there is nothing to sum, and BLAS is slow at that.
        product = xp.multiply if filters.shape[2] == 1 else xp.matmul
        for images, outputs in self._blocks(xp, result, output):
            padded = xp.zeros(sliding.padded_shape(images.shape), result.dtype)
            for windows, band in self._bands(sliding.windows(xp, padded), outputs):
                sliding.add_windows(windows, product(filters, self._matrices(xp, band)).reshape(windows.shape))
            images[...] = padded[sliding.interior]
        return self._add_bias(result, bias)

    def weight_gradient(self, xp: Backend, input: Array, output: Array) -> Array:
        result = xp.zeros(self.weight_shape, input.dtype)
        if input.size and output.size:
            total = self._grouped(result)
            for images, outputs in self._blocks(xp, input, output):
                for windows, band in self._bands(self._windows(xp, images), outputs):
                    parts = xp.matmul(self._matrices(xp, band), self._matrices(xp, windows).swapaxes(2, 3))
                    total += parts[0] if len(parts) == 1 else parts.sum(0)
        return result
