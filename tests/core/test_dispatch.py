"""Argument checks and plan caches. A cached plan must never change what a call does."""

from __future__ import annotations

import inspect
import math
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import typedtensor as tt
from typedtensor._core.dispatch import operator
from typedtensor._core.dispatch.declare import PUBLIC, primitive
from typedtensor._core.dispatch.plan import Plan
from typedtensor._core.tensor import spec
from typedtensor._core.tensor.base import Tensor


def test_every_entry_point_compiles_to_its_signature():
    members = {
        getattr(each, "fget", each) for each in PUBLIC.values() if callable(getattr(each, "fget", each))
    }
    for function in (each for each in members if hasattr(each, "_entry_point")):
        code = function.__globals__["_compile"]().__code__
        assert set(inspect.signature(function).parameters) <= set(code.co_varnames), function.__name__


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.unsqueeze(1.0),
        lambda x: x.unsqueeze(True),
        lambda x: x.unsqueeze(tt.tensor(True)),
        lambda x: x.view(2.0, 2),
        lambda x: x.view([2, 2.0]),
        lambda x: x.sum("0"),
        lambda x: x.cumsum(),
        lambda x: x.sum(0, axis=0),
        lambda x: tt.exp([1.0]),
        lambda x: tt.cat(x),
        lambda x: tt.cat([x, 1]),
    ],
)
def test_wrong_types_are_refused_even_after_an_equal_call(call):
    x = tt.ones(4)
    x.unsqueeze(1), x.view(2, 2)
    with pytest.raises(tt.ArgumentTypeError):
        call(x)


def test_other_spellings_of_an_argument():
    x = tt.ones(2, 3)
    for size in [[3, 2], tt.Size((3, 2)), (np.int64(3), tt.tensor(2)), range(3, 1, -1)]:
        assert x.view(size).shape == x.view(*size).shape == x.view(size=size).shape == (3, 2)
    assert x.sum(axis=0, keepdims=True, dtype="double").shape == (1, 3)
    assert x.cumsum(axis=1).tolist() == [[1, 2, 3]] * 2


def test_a_foreign_operand_gets_its_turn():
    class Foreign:
        def __radd__(self, other):
            return "reflected"

    assert tt.ones(1) + Foreign() == "reflected"
    assert isinstance(np.float32(2) * tt.ones(1), tt.FloatTensor1D)


def test_equal_numbers_get_their_own_plans():
    @primitive()
    def constant(input: Tensor, value: bool | int | float) -> Plan:
        dtype = {bool: tt.bool, int: tt.int64, float: tt.float64}[type(value)]
        return Plan((), dtype, lambda xp, array: value)

    results = [constant(tt.ones(()), each).item() for each in (0, 0.0, -0.0, False)]
    assert list(map(repr, results)) == ["0", "0.0", "-0.0", "False"]


def test_a_result_never_shares_memory_with_an_operand():
    @primitive()
    def lazy(input: Tensor, how: int) -> Plan:
        return Plan(input.shape, input.dtype, lambda xp, x: (x, x[:], np.broadcast_to(x, x.shape))[how])

    for x in (tt.ones(3), tt.ones(6)[::2]):
        for how in range(3):
            lazy(x, how).zero_()
        assert x.tolist() == [1, 1, 1]


def test_caches_stay_bounded(monkeypatch):
    monkeypatch.setattr(operator, "MAX_STEP_BYTES", 200_000)
    monkeypatch.setattr(spec, "MAX_SPECS", 50)
    spec.forget_plans()
    kept, limit = tt.ones(3), spec._limit
    for count in range(1, 2 * limit + 100):
        assert kept.add(kept, alpha=count / 2)[0].item() == 1 + count / 2
        tt.empty(count, 0)
    assert len(Tensor.add.__globals__["_steps"]) <= 50
    assert len(spec.known_specs) <= limit + 50
    assert tt.ones(3)._spec is kept._spec
    monkeypatch.undo()
    spec.forget_plans()


def test_threads_may_compile_plan_and_forget_at_once():
    @primitive()
    def shifted(input: Tensor, amount: int) -> Plan:
        return Plan(input.shape, input.dtype, lambda xp, array: array + amount)

    def work(number):
        if number % 50 == 49:
            spec.forget_plans()
        return (shifted(tt.zeros(1 + number % 7), number) * float(number))[0].item()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(300))) == [number**2 for number in range(300)]
    finally:
        sys.setswitchinterval(interval)


def test_an_error_names_the_operator_and_the_shapes():
    with pytest.raises(tt.ShapeError, match=r"^matmul: \[2, 3\] @ \[4, 5\]: 3 does not match 4"):
        tt.ones(2, 3) @ tt.ones(4, 5)


@pytest.mark.parametrize("size", [(1 << 50,), (1 << 40, 1 << 40), (1 << 62, 0, 1 << 62)])
def test_an_impossible_allocation(size):
    with pytest.raises(tt.OutOfMemoryError, match=r"^ones"):
        tt.ones(size)


@pytest.mark.parametrize(
    "call", [lambda x: x + (1 << 70), lambda x: x.sum(1 << 70), lambda x: x.mul_(-(1 << 70))]
)
def test_a_number_beyond_64_bits(call):
    x = tt.ones(2)
    x + 1, x.mul_(1)
    with pytest.raises(tt.RangeError):
        call(x)


def test_numpy_never_warns():
    x = tt.tensor([0.0, -1.0, 3e38, math.nan])
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        results = [x / 0, x.log(), x * 1e300, x.half(), x.long(), (x.half() + 6e4) * 2, x.clone().mul_(x)]
        tt.zeros(4, dtype=tt.float16).copy_(x)
    assert results[0][1].item() == -math.inf


def test_a_warning_points_at_the_caller():
    with pytest.warns(UserWarning, match="resized") as caught:
        tt.exp(tt.ones(2), out=tt.ones(3))
    assert caught[0].filename == __file__
