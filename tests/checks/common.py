from typing import TypeVar, TypeVarTuple

import numpy as np
import pytest
from beartype.roar import BeartypeCallHintViolation

import typedtensor as tt

B, D, H, T, V = TypeVar("B"), TypeVar("D"), TypeVar("H"), TypeVar("T"), TypeVar("V")
Batch = TypeVarTuple("Batch")


def zeros(*shape, dtype="float32"):
    return tt.from_numpy(np.zeros(shape, dtype))


def violates(match=None):
    return pytest.raises(BeartypeCallHintViolation, match=match)
