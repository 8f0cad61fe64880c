"""Asking which family a tensor is of."""

from __future__ import annotations

from collections.abc import Iterator

import typedtensor as tt

from ..measure import Case, rival, row, timer


@row("isinstance", "torchoutil", goal=0.1)
def family_check() -> Iterator[Case]:
    """`isinstance` with a family class."""
    torch, classes = rival("torch"), rival("torchoutil.types")
    for name, family in {"hit": "FloatingTensor", "miss": "SignedIntegerTensor"}.items():
        yield Case(
            name,
            timer("isinstance(x, cls)", x=tt.ones(4, 4), cls=getattr(tt, family)),
            timer("isinstance(x, cls)", x=torch.ones(4, 4), cls=getattr(classes, family)),
        )
