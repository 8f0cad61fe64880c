"""The size of the blocks in which a kernel bounds its temporary arrays."""

from __future__ import annotations

from ..._backends.backend import Backend


def block_size(xp: Backend, elements: int) -> int:
    """`elements`, tuned for a CPU's cache, or far more on a device where each call costs more than a miss."""
    return elements if xp.block_bytes else elements << 7
