"""Convolution and its two adjoints as matrix products with the input's windows, a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._backends.backend import Array, Backend
from ..._backends.tiles import block_size, in_double
from ..._rules.shapes import Shape, numel
from ..products.kernels import product as careful_product
from .sliding import Sliding, reach

# The elements of the windows that are copied out at once.
BLOCK = 1 << 19
# A product with fewer columns than this spends too much of its time reading the weights.
MIN_COLUMNS = 640
# Fewer images than this are slow to interleave.
MIN_INTERLEAVED = 8
# A sum over more parts than this is kept in double precision.
MANY_PARTS = 64


class Convolution:
    """Arrays are handled as [outer, channels, *spatial, inner], with the batch on one of the two ends.

    Small images go on the inner end, which makes one product of many images, and long runs to copy.
    The windows of a 1x1 kernel are the input itself, and are not copied.
    """

    def __init__(self, sliding: Sliding, weight_shape: Shape, groups: int) -> None:
        self.sliding = sliding
        self.weight_shape = weight_shape
        self.groups = groups

    def _columns(self, xp: Backend) -> int:
        return max(block_size(xp, BLOCK) // (self.groups * numel(self.weight_shape[1:])), MIN_COLUMNS)

    def _blocks(self, xp: Backend, *arrays: Array) -> Iterator[list[Array]]:
        """Views of a few images of each array."""
        rank, positions = self.sliding.rank, numel(self.sliding.count)
        arrays = tuple(each if each.ndim == rank + 2 else each[None] for each in arrays)
        interleaves = positions < MIN_COLUMNS and len(arrays[0]) > 1
        step = max(self._columns(xp) // positions, MIN_INTERLEAVED if interleaves else 1)
        batch_last = (*range(1, rank + 2), 0)
        for start in range(0, len(arrays[0]), step):
            parts = [each[start : start + step] for each in arrays]
            yield [part.transpose(batch_last)[None] if interleaves else part[..., None] for part in parts]

    def _parts(self, xp: Backend, windows: Array, output: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Some groups, with matching parts of a block's windows and output."""
        columns = len(output) * numel(output.shape[2:])
        per_channel = columns * numel(self.sliding.kernel)
        if self.weight_shape[:2] == (self.groups, 1) and per_channel <= block_size(xp, BLOCK):
            # A depthwise product reads each window once, so it is fast only while they are still in cache.
            step = max(block_size(xp, BLOCK) // 8 // per_channel, 1)
            for start in range(0, self.groups, step):
                some = slice(start, start + step)
                yield some, windows[:, some], output[:, some]
            return
        rows, before = output.shape[2], (slice(None),) * (2 + self.sliding.rank)
        step = -(-rows // max(columns // self._columns(xp), 1))
        for start in range(0, rows, step):
            band = slice(start, start + step)
            yield slice(None), windows[(*before, band)], output[:, :, band]

    def _windows(self, xp: Backend, images: Array) -> Array:
        return self.sliding.windows(xp, xp.ascontiguousarray(self.sliding.pad(xp, images)))

    def _matrices(self, xp: Backend, array: Array, groups: int) -> Array:
        """Windows or an output as [outer, groups, rows, positions]."""
        positions = numel(array.shape[-1 - self.sliding.rank :])
        matrices = array.reshape(len(array), groups, -1, positions)
        is_dense = matrices.strides[3] == matrices.itemsize <= matrices.strides[2] // positions
        return matrices if is_dense else xp.ascontiguousarray(matrices)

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
        result, grouped = xp.empty(shape, input.dtype), self._grouped(weight)
        for images, outputs in self._blocks(xp, input, result):
            for some, windows, output in self._parts(xp, self._windows(xp, images), outputs):
                filters = grouped[some]
                columns = self._matrices(xp, windows, len(filters))
                target = xp.reshape_view(output, (*columns.shape[:2], -1, columns.shape[3]))
                if target is not None and target.strides[-1] == target.itemsize:
                    xp.matmul(filters, columns, out=target)
                else:
                    output[...] = xp.matmul(filters, columns).reshape(output.shape)
        return self._add_bias(result, bias)

    def _mirror(self) -> Convolution | None:
        """The plain convolution that is this one's adjoint, where that is faster than adding up windows."""
        sliding, groups = self.sliding, self.groups
        outputs, inputs = self.weight_shape[0], self.weight_shape[1] * groups
        axes = zip(sliding.kernel, sliding.dilation, sliding.padding)
        padding = tuple(reach(k, d) - 1 - p for k, d, p in axes)
        if max(sliding.stride) > 1 or min(padding) < 0 or outputs > inputs:
            return None
        mirrored = replace(sliding, size=sliding.count, count=sliding.size, padding=padding)
        return Convolution(mirrored, (inputs, outputs // groups, *sliding.kernel), groups)

    def transposed(self, xp: Backend, output: Array, weight: Array, bias: Array | None) -> Array:
        sliding = self.sliding
        shape = (*output.shape[: -1 - sliding.rank], weight.shape[1] * self.groups, *sliding.size)
        if not (output.size and weight.size):
            return self._add_bias(xp.zeros(shape, output.dtype), bias)
        if mirror := self._mirror():
            exchanged = weight.reshape(self.groups, -1, *weight.shape[1:]).swapaxes(1, 2)
            flipped = xp.flip(exchanged, tuple(range(3, exchanged.ndim))).copy()
            return mirror.forward(xp, output, flipped.reshape(mirror.weight_shape), bias)
        result, grouped = xp.empty(shape, output.dtype), self._grouped(weight).swapaxes(1, 2)
        # With one filter to a group there is nothing to sum, and BLAS is slow at that.
        product = xp.multiply if grouped.shape[2] == 1 else xp.matmul
        for images, outputs in self._blocks(xp, result, output):
            padded = xp.zeros(sliding.padded_shape(images.shape), result.dtype)
            for some, windows, part in self._parts(xp, sliding.windows(xp, padded), outputs):
                filters = grouped[some]
                values = product(filters, self._matrices(xp, part, len(filters)))
                sliding.add_windows(windows, values.reshape(windows.shape))
            images[...] = padded[sliding.interior]
        return self._add_bias(result, bias)

    def weight_gradient(self, xp: Backend, input: Array, output: Array) -> Array:
        result = xp.zeros(self.weight_shape, input.dtype)
        if not (input.size and output.size):
            return result
        if output.size // self.weight_shape[0] > MANY_PARTS * self._columns(xp):
            result = xp.convert(result, in_double(result.dtype))
        for images, outputs in self._blocks(xp, input, output):
            for some, windows, part in self._parts(xp, self._windows(xp, images), outputs):
                total = self._grouped(result)[some]
                left, right = (self._matrices(xp, each, len(total)) for each in (part, windows))
                products = careful_product(xp, left, right.swapaxes(2, 3))
                total += products[0] if len(products) == 1 else products.sum(0)
        return result
