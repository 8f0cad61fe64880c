"""Help for the tests of programs that use tensors."""

from ._closeness import assert_close

__all__ = ["assert_close"]
