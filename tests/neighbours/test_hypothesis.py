import subprocess
import sys
from typing import Any, Literal, NewType, TypeVar, TypeVarTuple

import pytest

import typedtensor as tt
from typedtensor import Add, Div, FloatTensor, FloatTensor1D, FloatTensor2D, Mul, Sub
from typedtensor.testing import tensors

from ..optional import require
from ..typing.running import environment

hypothesis = require("hypothesis", "to test the strategy")
given = hypothesis.given
briefly = hypothesis.settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)

N, M = TypeVar("N"), TypeVar("M")
Batch = TypeVarTuple("Batch")
Rows = NewType("Rows", int)


@pytest.mark.parametrize(
    "hint",
    [
        FloatTensor2D[N, Literal[3]],
        FloatTensor2D[N, N],
        tt.LongTensor3D[Sub[N, M], Div[N, Sub[M, Literal[1]]], M],
        tt.BoolTensor[*Batch, Any],
        tt.FloatingTensor2D[Rows, Mul[Literal[2], Rows]],
        tt.BFloat16Tensor0D,
        tt.CHalfTensor1D,
        tt.Tensor,
    ],
    ids=lambda hint: hint.__name__,
)
def test_every_draw_fits(hint):
    @briefly
    @given(tensors(hint))
    def check(x):
        assert tt.check(x, hint) is x

    check()


@briefly
@given(tensors(FloatTensor[*Batch, N]), tensors(FloatTensor[*Batch, M]), tensors(FloatTensor1D[Add[N, M]]))
def test_a_variable_has_one_value_in_an_example(left, right, total):
    assert tt.cat([left, right], -1).size(-1) == len(total)


@briefly
@given(
    tensors(
        tt.FloatingTensor2D[N, M],
        elements={"min_value": -1, "max_value": 1},
        sizes={N: 9},
        min_size=0,
        max_size=2,
        requires_grad=True,
    )
)
def test_options(x):
    assert x.shape in ((9, 0), (9, 1), (9, 2)) and x.requires_grad
    assert bool((x.abs() <= 1).all())


def test_sizes_and_dtypes_vary_and_shrink():
    strategy = tensors(tt.FloatingTensor2D[N, Literal[3]])
    smallest = hypothesis.find(strategy, lambda x: len(x) > 2, settings=briefly)
    assert (smallest.dtype, smallest.tolist()) == (tt.float32, [[0] * 3] * 3)
    assert len(hypothesis.find(strategy, lambda x: x.dtype is tt.bfloat16, settings=briefly)) == 1


@pytest.mark.parametrize(
    ("hint", "options"),
    [(int, {}), (tt.Dim[N], {}), (tt.LongTensor, {"requires_grad": True}), (FloatTensor, {"min_size": 9})],
)
def test_refusals(hint, options):
    with pytest.raises(tt.TensorError):
        tensors(hint, **options)


def test_hypothesis_is_imported_on_first_use():
    program = "import sys, typedtensor.testing; assert 'hypothesis' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], env=environment(), check=True)
