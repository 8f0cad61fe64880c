"""Tools around training."""

from typing import TYPE_CHECKING

from . import checkpoint, data

if TYPE_CHECKING:
    from .._porting.added.utils import *  # noqa: F403

__all__ = ["checkpoint", "data"]
