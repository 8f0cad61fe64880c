"""Batches of sequences of different lengths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError, type_name
from ..._rules.shapes import match_shapes, require_min_rank

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class PackedSequence(NamedTuple):
    """A row for each step of each sequence, step by step and longest sequence first.

    `batch_sizes` counts the sequences at each step, and stays on the CPU.

    Recurrent layers take one, and then skip the padding.

    >>> packed = nn.utils.rnn.pack_sequence([tt.tensor([1, 2, 3]), tt.tensor([10])])
    >>> packed.data, packed.batch_sizes
    (LongTensor1D[4]([ 1, 10,  2,  3]), LongTensor1D[3]([2, 1, 1]))
    """

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None = None
    unsorted_indices: Tensor | None = None

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Converts the data as `Tensor.to` does. The indices follow it to its device."""
        data = self.data.to(*args, **kwargs)
        indices = (None if each is None else each.to(data.device) for each in self[2:])
        return self if data is self.data else PackedSequence(data, self.batch_sizes, *indices)

    def cpu(self) -> PackedSequence:
        return self.to("cpu")

    def cuda(self) -> PackedSequence:
        return self.to("cuda")

    def float(self) -> PackedSequence:
        return self.to(tt.float32)

    def double(self) -> PackedSequence:
        return self.to(tt.float64)

    def half(self) -> PackedSequence:
        return self.to(tt.float16)

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The order that undoes a permutation."""
    return None if permutation is None else permutation.argsort()


def require_packed(sequence: object) -> PackedSequence:
    """One that was built by hand may lack the inverse of its order."""
    if not isinstance(sequence, PackedSequence):
        raise ArgumentTypeError(f"expected a PackedSequence, not {type_name(sequence)}")
    if sequence.unsorted_indices is None:
        return sequence._replace(unsorted_indices=invert_permutation(sequence.sorted_indices))
    return sequence


def reordered(tensor: Tensor, axis: int, order: Tensor | None) -> Tensor:
    return tensor if order is None else tensor.index_select(axis, order.to(tensor.device))


def _counts_above(descending: Tensor) -> Tensor:
    """For each `i` below the first number, how many exceed it: lengths give batch sizes, and vice versa."""
    return descending.bincount()[1:].flip(0).cumsum(0).flip(0)


def _places(batch_sizes: Tensor) -> tuple[Tensor, Tensor]:
    """The step, and the rank of the sequence, of each packed row."""
    steps = batch_sizes.repeat_interleave()
    return steps, tt.arange(len(steps), device="cpu") - (batch_sizes.cumsum(0) - batch_sizes)[steps]


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Drops the padding of [steps, batch, ...]. With `enforce_sorted`, the lengths must never grow."""
    require_min_rank(input.shape, 2)
    by_step = input.transpose(0, 1) if batch_first else input
    sizes = tt.as_tensor(lengths, dtype=tt.int64, device="cpu")
    match_shapes(sizes.shape, by_step.shape[1:2], "lengths")
    if not sizes.numel() or sizes.min() < 1 or sizes.max() > len(by_step):
        raise ShapeError(
            f"there must be at least one sequence, and each length must be from 1 to {len(by_step)}"
        )
    descending, order = sizes.sort(descending=True, stable=True)
    if enforce_sorted and not descending.equal(sizes):
        raise ArgumentError("the lengths must never grow; sort them, or pass enforce_sorted=False")
    batch_sizes = _counts_above(descending)
    steps, ranks = _places(batch_sizes)
    data = by_step[steps.to(input.device), order[ranks].to(input.device)]
    return require_packed(
        PackedSequence(data, batch_sizes, None if enforce_sorted else order.to(input.device))
    )


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch in its first order, and its lengths."""
    data, batch_sizes, order, inverse = require_packed(sequence)
    length = len(batch_sizes) if total_length is None else total_length
    if length < len(batch_sizes):
        raise ShapeError(f"total_length is {length}, but the longest sequence has {len(batch_sizes)} steps")
    steps, ranks = (each.to(data.device) for each in _places(batch_sizes))
    match_shapes(data.shape[:1], steps.shape, "the packed rows")
    members, batch = ranks if order is None else order[ranks], int(batch_sizes[0])
    padded = data.new_full(
        (*((batch, length) if batch_first else (length, batch)), *data.shape[1:]), padding_value
    )
    padded[(members, steps) if batch_first else (steps, members)] = data
    return padded, reordered(_counts_above(batch_sizes), 0, inverse)


def pad_sequence(
    sequences: Tensor | Sequence[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences, padded to the length of the longest."""
    if padding_side not in ("left", "right"):
        raise ArgumentError(f"padding_side must be 'left' or 'right', not {padding_side!r}")
    items = list(sequences)
    if not items:
        raise ArgumentError("there are no sequences to pad")
    for each in items:
        require_min_rank(each.shape, 1, "a sequence")
    length, rows = max(map(len, items)), []
    for each in items:
        parts = [
            each.to(items[0].dtype),
            items[0].new_full((length - len(each), *each.shape[1:]), padding_value),
        ]
        rows.append(tt.cat(parts if padding_side == "right" else parts[::-1]))
    return tt.stack(rows, 0 if batch_first else 1)


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """The sequences of a padded batch."""
    rows = padded_sequences.unbind(0 if batch_first else 1)
    match_shapes(lengths.shape, (len(rows),), "lengths")
    return [row.narrow(0, 0, length).clone() for row, length in zip(rows, lengths.tolist())]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    return pack_padded_sequence(
        pad_sequence(sequences), [len(each) for each in sequences], enforce_sorted=enforce_sorted
    )


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The sequences of a packed batch."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
