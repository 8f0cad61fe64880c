"""Attention whose scores and mask are functions of position. It runs eagerly, and holds all scores."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import typedtensor as tt

from ..._backends.devices import DeviceLike
from ..._core.tensor.base import Tensor
from ..._rules.dtypes import widened
from ..._rules.shapes import match_shapes, require_rank
from ..modules._layer import require_split

if TYPE_CHECKING:
    from ..._porting.added.nn_attention_flex_attention import *  # noqa: F403

__all__ = [
    "BlockMask",
    "and_masks",
    "create_block_mask",
    "create_mask",
    "flex_attention",
    "noop_mask",
    "or_masks",
]

# Takes the numbers of the sample, the head, the query and the key, as tensors that broadcast together.
MaskMod: TypeAlias = Callable[[Any, Any, Any, Any], Any]
ScoreMod: TypeAlias = Callable[[Any, Any, Any, Any, Any], Any]


def _positions(sizes: Iterable[int], device: DeviceLike | None) -> list[Tensor]:
    return [tt.arange(size, device=device).view(-1, *[1] * (3 - axis)) for axis, size in enumerate(sizes)]


def noop_mask(batch: Tensor, head: Tensor, token_q: Tensor, token_kv: Tensor) -> Tensor:
    """Lets every query see every key."""
    return batch.new_ones((), dtype=tt.bool)


def _joined(join: Callable[[Any, Any], Any], start: bool, mods: Iterable[MaskMod], *place: Tensor) -> Any:
    return functools.reduce(
        join, (each(*place) for each in mods), place[0].new_full((), start, dtype=tt.bool)
    )


def and_masks(*mask_mods: MaskMod) -> MaskMod:
    """Allows what all the masks allow."""
    return functools.partial(_joined, operator.and_, True, mask_mods)


def or_masks(*mask_mods: MaskMod) -> MaskMod:
    """Allows what any of the masks allows."""
    return functools.partial(_joined, operator.or_, False, mask_mods)


def create_mask(
    mod_fn: MaskMod, B: int | None, H: int | None, Q_LEN: int, KV_LEN: int, device: DeviceLike | None = None
) -> Tensor:
    """Whether each query sees each key. None stands for a size of 1, which broadcasts."""
    sizes = (1 if B is None else B, 1 if H is None else H, Q_LEN, KV_LEN)
    return tt.as_tensor(mod_fn(*_positions(sizes, device)), tt.bool, device).expand(sizes)


@dataclass(frozen=True, eq=False)
class BlockMask:
    """What `create_block_mask` gives. It holds every element, and no blocks.

    >>> from typedtensor.nn.attention.flex_attention import create_block_mask, flex_attention
    >>> mask = create_block_mask(lambda batch, head, query, key: query >= key, None, None, 5, 5, "cpu")
    >>> flex_attention(*tt.randn(3, 2, 4, 5, 8), block_mask=mask).shape
    typedtensor.Size([2, 4, 5, 8])
    """

    mask_mod: MaskMod
    _allowed: Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._allowed.shape)

    @property
    def seq_lengths(self) -> tuple[int, ...]:
        return self.shape[2:]

    def to(self, device: DeviceLike) -> BlockMask:
        return replace(self, _allowed=self._allowed.to(device))


def create_block_mask(
    mask_mod: MaskMod,
    B: int | None,
    H: int | None,
    Q_LEN: int,
    KV_LEN: int,
    device: DeviceLike | None = None,
    BLOCK_SIZE: int | tuple[int, int] = 128,
    _compile: bool = False,
) -> BlockMask:
    """`create_mask` for `flex_attention`. The last two arguments are hints."""
    return BlockMask(mask_mod, create_mask(mask_mod, B, H, Q_LEN, KV_LEN, device))


def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: ScoreMod | None = None,
    block_mask: BlockMask | None = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: object = None,
) -> Any:
    """`softmax(score_mod(scores, *position)) @ value`. With `return_lse`, also each row's logsumexp."""
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require_rank(tensor.shape, 4, what=name)
    if enable_gqa:
        require_split(query.shape[1], "query heads", key.shape[1], "groups")
        key, value = (each.repeat_interleave(query.shape[1] // key.shape[1], 1) for each in (key, value))
    wide = widened(query.dtype)
    scores = query.to(wide) @ key.to(wide).mT * (query.shape[3] ** -0.5 if scale is None else scale)
    if score_mod:
        scores = score_mod(scores, *_positions(scores.shape, scores.device))
    if block_mask:
        match_shapes(block_mask.seq_lengths, scores.shape[2:], "the lengths of block_mask")
        scores = scores.masked_fill(~block_mask._allowed, -tt.inf)
    # A query that sees no key gives zeros.
    is_blind = scores.isneginf().all(-1, keepdim=True)
    scores = scores.masked_fill(is_blind, 0)
    result = scores.softmax(-1).masked_fill(is_blind, 0).to(value.dtype) @ value
    return (result, scores.logsumexp(-1).masked_fill(is_blind[..., 0], -tt.inf)) if return_lse else result
