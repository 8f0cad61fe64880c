"""Values for the inputs. An annotation does not say what they mean, so a few styles are on offer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._rules.solver import Known
from .._rules.symbolic import Symbol
from .framework import Framework
from .inputs import Inputs, Slot

Array: TypeAlias = np.ndarray[Any, Any]
Numbers: TypeAlias = Literal["any", "small and positive", "lengths"]
Convention: TypeAlias = Literal["keeps", "hides", "adds"]

_MOST_CONVENTIONS = 16


class Style(NamedTuple):
    numbers: Numbers = "any"
    # What each mask does where it is set.
    masks: tuple[Convention, ...] = ()
    # Whether the inputs that have defaults are left out.
    omits: bool = False


class Values:
    def __init__(
        self,
        framework: Framework,
        inputs: Inputs,
        modules: list[Any],
        batch: Symbol | None,
        causal: Symbol | None,
    ) -> None:
        self.framework, self.inputs, self.batch, self.causal = framework, inputs, batch, causal
        api = framework.api
        held = [
            each for module in modules for each in (*module._parameters.values(), *module._buffers.values())
        ]
        tensors = [each for each in (*held, *(slot.real for slot in inputs.slots)) if each is not None]
        self.device = tensors[0].device if tensors else None
        floating = next(
            (each.dtype for each in tensors if each.dtype.is_floating_point), api.get_default_dtype()
        )
        self.dtypes = [self._dtype(slot, floating) for slot in inputs.slots]
        tables = (framework.nn.Embedding, framework.nn.EmbeddingBag)
        self.vocabulary = min(
            (each.num_embeddings for each in modules if isinstance(each, tables)), default=2
        )
        self.masks = [index for index in range(len(inputs.slots)) if self._is_mask(index)]

    def _dtype(self, slot: Slot, floating: Any) -> Any:
        if slot.real is not None:
            return slot.real.dtype
        if any(floating in each._dtypes for each in slot.classes):
            return floating
        return slot.classes[0]._default_dtype or self.framework.api.float32

    def _is_mask(self, index: int) -> bool:
        slot = self.inputs.slots[index]
        is_square = len(slot.axes_of(self.causal)) > 1
        return (
            is_square
            or "mask" in slot.name.lower().replace("masked", "")
            or self.dtypes[index] == self.framework.api.bool
        )

    def _is_integer(self, index: int) -> bool:
        return "int" in str(self.dtypes[index]).rpartition(".")[2]

    def _is_lengths(self, index: int, style: Style) -> bool:
        slot = self.inputs.slots[index]
        return (
            self._is_integer(index)
            and len(slot.sizes) == 1
            and (style.numbers == "lengths" or "len" in slot.name)
        )

    def conventions(self) -> list[tuple[Convention, ...]]:
        options: list[tuple[Convention, ...]] = []
        for index in self.masks:
            others: tuple[Convention, ...] = ("adds",) if self.dtypes[index].is_floating_point else ()
            options.append(
                ("keeps", *others, "hides") if self.inputs.slots[index].real is None else ("keeps",)
            )
        # One model's masks tend to be alike: all keep, or all hide as PyTorch's layers have it.
        alike = [tuple(each[min(place, len(each) - 1)] for each in options) for place in range(3)]
        every = itertools.islice(itertools.product(*options), _MOST_CONVENTIONS)
        return list(dict.fromkeys([*alike, *every]))

    def styles(self, masks: tuple[Convention, ...]) -> Iterator[Style]:
        made = [index for index, slot in enumerate(self.inputs.slots) if slot.real is None]
        numbers: list[Numbers] = ["any"]
        numbers += ["lengths"] if any(map(self._is_integer, made)) else []
        numbers += ["small and positive"] if made else []
        for omits in (False, True)[: 1 + bool(self.inputs.optional)]:
            yield from (Style(each, masks, omits) for each in numbers)

    def tensors(self, sizes: Known, style: Style, seed: int) -> list[Any]:
        return [self._tensor(index, sizes, style, seed) for index in range(len(self.inputs.slots))]

    def _tensor(self, index: int, sizes: Known, style: Style, seed: int) -> Any:
        slot, api = self.inputs.slots[index], self.framework.api
        shape = slot.shape(sizes)
        if slot.real is None:
            array = self._drawn(index, sizes, style, np.random.default_rng([seed, index]))
            return api.as_tensor(np.array(array)).to(
                self.device or api.get_default_device(), self.dtypes[index]
            )
        tensor = slot.real.detach().clone()
        for axis, (wanted, size) in enumerate(zip(shape, tensor.shape)):
            if wanted != size:
                tensor = tensor.index_select(axis, api.arange(wanted, device=tensor.device) % size)
        return tensor

    def _drawn(self, index: int, sizes: Known, style: Style, rng: np.random.Generator) -> Array:
        shape, dtype = self.inputs.slots[index].shape(sizes), self.dtypes[index]
        if index in self.masks:
            kept = self._kept(index, shape)
            convention = style.masks[self.masks.index(index)]
            return (
                kept
                if convention == "keeps"
                else ~kept
                if convention == "hides"
                else np.where(kept, 0, -np.inf)
            )
        if self._is_lengths(index, style):
            first = self.inputs.slots[0]
            steps = [
                size
                for axis, size in enumerate(first.shape(sizes))
                if axis not in (first.axes_of(self.batch) or [0])
            ]
            return np.maximum((steps or [1])[0] - np.arange(shape[0]), 1)
        if self._is_integer(index):
            low, high = self._range(index, style)
            return np.asarray(rng.integers(low, high, shape))
        if dtype.is_complex:
            return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape))
        return np.asarray(
            rng.standard_normal(shape) if style.numbers == "any" else rng.uniform(0.1, 0.9, shape)
        )

    def _range(self, index: int, style: Style) -> tuple[int, int]:
        high = min(self.vocabulary, self.framework.api.iinfo(self.dtypes[index]).max)
        if style.numbers == "small and positive":
            return 0, min(high, 2)
        # Token 0 is often padding.
        return int(high > 2 or (high == 2 and style.numbers == "lengths")), high

    def _kept(self, index: int, shape: tuple[int, ...]) -> Array:
        """A causal mask if it is square. Otherwise each row keeps a start of its own length."""
        sizes = self.inputs.slots[index].sizes
        if len(shape) < 2:
            return np.arange(math.prod(shape)).reshape(shape) < max(math.prod(shape) - 1, 1)
        rows = np.arange(math.prod(shape[:-1])).reshape(*shape[:-1], 1)
        if sizes[-1] == sizes[-2]:
            return np.asarray(np.arange(shape[-1]) <= rows % max(shape[-2], 1))
        return np.asarray(np.arange(shape[-1]) < max(shape[-1] - 1, 1) - rows % max(shape[-1] - 1, 1))

    def other(self, index: int, tensor: Any, sizes: Known, style: Style) -> Any:
        """Another tensor that could be this input. Masks and lengths stay, since they have a structure."""
        api = self.framework.api
        if index in self.masks or self._is_lengths(index, style) or tensor.layout != api.strided:
            return tensor
        if self.inputs.slots[index].real is None:
            other = self._tensor(index, sizes, style, seed=1)
            if not self._is_integer(index):
                # Larger values move a maximum too.
                return 2 * other if style.numbers == "any" else other
            low, high = self._range(index, style)
        elif self._is_integer(index):
            other, low, high = tensor, int(tensor.min()), int(tensor.max()) + 1
            low, high = (low, high) if high - low > 1 else (0, 2)
        else:
            # Its own values, in another order, are sure to be in range.
            rng = np.random.default_rng(index)
            order, share = (api.as_tensor(each(tensor.numel())) for each in (rng.permutation, rng.random))
            shuffled = tensor.reshape(-1)[order.to(tensor.device)].view(tensor.shape)
            return tensor + share.to(tensor).view(tensor.shape) if api.equal(shuffled, tensor) else shuffled
        return api.where(other == tensor, (tensor - low + 1) % (high - low) + low, other)
