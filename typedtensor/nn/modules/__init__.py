"""The layers, by topic. `typedtensor.nn` exports them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..._porting.added.nn_modules import *  # noqa: F403
