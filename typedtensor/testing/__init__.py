"""Help for the tests of programs that use tensors."""

from typing import TYPE_CHECKING

from ._closeness import assert_close
from ._strategies import tensors

if TYPE_CHECKING:
    from .._porting.added.testing import *  # noqa: F403

__all__ = ["assert_close", "tensors"]
