"""Sends small tensors down the paths that large ones take without compiled kernels."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from typedtensor._backends import tiles
from typedtensor._backends.cpu import NumPyBackend
from typedtensor._core.tensor.spec import forget_plans
from typedtensor._ops import pieces
from typedtensor._ops.indexing import accumulating
from typedtensor._ops.products import kernels
from typedtensor._ops.reductions import scans
from typedtensor._ops.spatial import resampling

from .compiling import never_compiled

_LIMITS = [
    (NumPyBackend, {"block_bytes": 32}),
    (tiles, {"_SHORT_LINE": 2, "_FEW_TILES": 1, "_HARMLESS_TILES": 0}),
    (pieces, {"_HARMLESS": 0, "_FEW": 0}),
    (accumulating, {"_FLATTEN_FROM": 0, "_MANY": 1}),
    (kernels, {"TILE": 0, "_VECTOR_TERMS": 2, "_MATRIX_TERMS": 2, "_SLACK": 1, "_FEWEST_TERMS": 2}),
    (scans, {"_SHORT_AXIS": 2}),
    (resampling, {"RUN": 3, "MANY_PASSES": 0}),
]


@contextmanager
def tiny_tiles():
    with ExitStack() as stack:
        stack.enter_context(never_compiled())
        for owner, limits in _LIMITS:
            stack.enter_context(mock.patch.multiple(owner, **limits))
        forget_plans()
        yield
