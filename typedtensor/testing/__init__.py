"""Help for the tests of programs that use tensors."""

from ._closeness import assert_close
from ._strategies import tensors

__all__ = ["assert_close", "tensors"]
