"""Causal masks that take no memory unless their elements are read."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from ..._backends.devices import CPU
from ..._core.dispatch.declare import FUNCTION, composite, public
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.hierarchy import class_for
from ..._core.tensor.spec import spec_of
from ..._rules import dtypes
from ..._rules.errors import ArgumentTypeError
from ..._rules.shapes import require_sizes
from ..creation.filled import zeros


@public("nn.attention.bias.CausalVariant")
class CausalVariant(enum.IntEnum):
    """The corner of the mask that its diagonal runs through.

    With a cache of earlier keys, `LOWER_RIGHT` lets the last query see them all.

    >>> from typedtensor.nn.attention.bias import CausalBias, CausalVariant
    >>> CausalBias(CausalVariant.LOWER_RIGHT, 2, 3).tolist()
    [[True, True, False], [True, True, True]]
    """

    UPPER_LEFT = enum.auto()
    LOWER_RIGHT = enum.auto()


@public("nn.attention.bias.CausalBias")
class CausalBias(Tensor):
    """A read-only, lower-triangular bool mask, which attention applies without building it.

    >>> from typedtensor.nn.attention.bias import causal_lower_right
    >>> query, memory = tt.randn(2, 1, 8), tt.randn(2, 5, 8)
    >>> F.scaled_dot_product_attention(query, memory, memory, causal_lower_right(1, 5)).shape
    typedtensor.Size([2, 1, 8])
    """

    variant: CausalVariant
    seq_len_q: int
    seq_len_kv: int

    def __new__(cls, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> CausalBias:
        if not isinstance(variant, CausalVariant):
            raise ArgumentTypeError(f"variant must be a CausalVariant, not {type(variant).__name__}")
        spec = spec_of(_lengths(seq_len_q, seq_len_kv), dtypes.bool_, CPU)
        bias = object.__new__(class_for(cls, spec))
        assert isinstance(bias, CausalBias)
        bias._spec, bias._node, bias._base = spec, None, None
        bias.variant, (bias.seq_len_q, bias.seq_len_kv) = variant, spec.shape
        return bias

    def __init__(self, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> None:
        pass

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return CausalBias, (self.variant, self.seq_len_q, self.seq_len_kv)

    @property
    def _diagonal(self) -> int:
        return self.seq_len_kv - self.seq_len_q if self.variant is CausalVariant.LOWER_RIGHT else 0

    def __getattr__(self, name: str) -> Any:
        """Builds the elements when an operator first asks for them."""
        if name != "_data":
            raise AttributeError(f"'CausalBias' object has no attribute {name!r}")
        self._data = np.tri(self.seq_len_q, self.seq_len_kv, self._diagonal, bool)
        self._data.flags.writeable = False
        return self._data


@composite()
def _lengths(seq_len_q: int, seq_len_kv: int) -> tuple[int, ...]:
    return require_sizes((seq_len_q, seq_len_kv))


def _bias(variant: CausalVariant, queries: int, keys: int) -> Tensor:
    if local.mode.symbolic:
        return zeros((queries, keys), dtype=dtypes.bool_)
    return CausalBias(variant, queries, keys)


@composite(FUNCTION, "nn.attention.bias.causal_upper_left")
def causal_upper_left(seq_len_q: int, seq_len_kv: int) -> Tensor:
    """The mask in which the first query sees the first key, and each later query one more."""
    return _bias(CausalVariant.UPPER_LEFT, seq_len_q, seq_len_kv)


@composite(FUNCTION, "nn.attention.bias.causal_lower_right")
def causal_lower_right(seq_len_q: int, seq_len_kv: int) -> Tensor:
    """The mask in which the last query sees every key, and each earlier query one fewer."""
    return _bias(CausalVariant.LOWER_RIGHT, seq_len_q, seq_len_kv)
