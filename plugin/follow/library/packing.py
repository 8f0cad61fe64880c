"""Sequences of different lengths. The library packs them by values, which are unknown here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import show
from typedtensor._rules.unknown import unknown_size
from typedtensor.nn.utils import rnn

from ..core.findings import fail, lose
from ..core.natives import attribute, method, models, models_class
from ..core.sizes import Verdict, judge
from ..core.values import OPAQUE, Many, Opaque, current
from ..objects.comparing import truth
from ..objects.iteration import any_item, collect
from .invoking import invoke


class Packed(Opaque):
    # The batch as [steps, batch, ...], where the longest sequence may not have filled the steps.
    padded: Tensor


def _flag(value: Any) -> bool:
    if (answer := truth(value)) is None:
        raise TypeError
    return answer


def _in_layout(by_step: Tensor, batch_first: Any) -> Tensor:
    first, second, *others = by_step.shape
    return abstract_tensor([second, first, *others], by_step.dtype) if _flag(batch_first) else by_step


def _with_steps(by_step: Tensor, steps: Any) -> Tensor:
    return abstract_tensor([steps, *by_step.shape[1:]], by_step.dtype)


@models("torch.nn.utils.rnn.pad_sequence")
def _pad(sequences: Any, batch_first: Any = False, padding_value: Any = 0.0, padding_side: Any = "") -> Any:
    found = collect(sequences)
    if not isinstance(found, Many):
        return invoke(rnn.pad_sequence, "pad_sequence", (found, _flag(batch_first)), {})
    if not (isinstance(item := any_item(found), Tensor) and item.ndim):
        raise TypeError
    return _in_layout(abstract_tensor([item.shape[0], found.count, *item.shape[1:]], item.dtype), batch_first)


@models("torch.nn.utils.rnn.pack_padded_sequence")
def _pack(input: Any, lengths: Any, batch_first: Any = False, enforce_sorted: Any = True) -> Any:
    if not (isinstance(input, Tensor) and input.ndim > 1):
        raise TypeError
    by_step, found = _in_layout(input, batch_first), collect(lengths)
    count = found.count if isinstance(found, Many) else len(found)
    # PyTorch lets fewer lengths pass, and then packs only a part of the batch.
    if judge(count, by_step.shape[1]) is Verdict.MISTAKE and count != by_step.shape[1]:
        text = f"pack_padded_sequence: {show(input.shape)}: {count} lengths for a batch of {by_step.shape[1]}"
        return fail(ShapeError(text), "tensor-shape")
    return Packed(padded=_with_steps(by_step, unknown_size()))


@models("torch.nn.utils.rnn.pack_sequence")
def _pack_list(sequences: Any, enforce_sorted: Any = True) -> Any:
    return Packed(padded=padded) if isinstance(padded := _pad(sequences), Tensor) else OPAQUE


@models("torch.nn.utils.rnn.pad_packed_sequence")
def _unpack(
    sequence: Any, batch_first: Any = False, padding_value: Any = 0.0, total_length: Any = None
) -> Any:
    if not isinstance(sequence, Packed):
        raise TypeError
    steps = total_length if isinstance(total_length, int) else unknown_size()
    padded = _with_steps(sequence.padded, steps)
    return _in_layout(padded, batch_first), abstract_tensor([padded.shape[1]], tt.int64)


models_class(Packed, "torch.nn.utils.rnn.PackedSequence")(lambda *arguments, **keywords: OPAQUE)


@attribute(Packed, "data")
def _rows(sequence: Packed) -> Tensor:
    return abstract_tensor([unknown_size(), *sequence.padded.shape[2:]], sequence.padded.dtype)


@method(Packed, "__getitem__")
def _field(sequence: Packed, index: Any) -> Any:
    return _rows(sequence) if type(index) is int and index == 0 else OPAQUE


@method(Packed, "__getattr__")
def _other(sequence: Packed, name: str) -> Any:
    # PyTorch's has more of a tensor's conversions than the library's.
    is_shared = hasattr(rnn.PackedSequence, name) or name in [
        "pin_memory",
        "is_pinned",
        "long",
        "int",
        "short",
        "char",
        "byte",
    ]
    if is_shared or not hasattr(Tensor, name):
        return OPAQUE
    return fail(AttributeError(), "attr-defined", f'"PackedSequence" has no attribute "{name}"; pad it first')


def recur(forward: Callable[[Tensor], Any], layer: Any, sequence: Packed) -> Any:
    """What a recurrent layer gives, where `forward` calls it on a padded batch."""
    result = forward(_in_layout(sequence.padded, layer.batch_first))
    if type(result) is not tuple or not isinstance(output := current(result[0]), Tensor):
        return lose("the result for a packed sequence is unknown", sequence.padded)
    return Packed(padded=_in_layout(output, layer.batch_first)), result[1]
