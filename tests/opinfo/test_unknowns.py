"""However much of a valid call is hidden, the checker reports nothing, and what it infers is true."""

import warnings

import pytest

import typedtensor as tt
from plugin.abstract.evaluation import Call, outcome_of
from plugin.abstract.values import ANY_RUN, EVERY_DTYPE, Constant, Either, Items, Many, Number, TensorValue

from ..oracle import ours, torch
from .adapters import CALLS
from .checks import tensors_in
from .database import OPERATORS, adapter, function, samples

SAMPLES_EACH = 4
HIDDEN = ("sizes", "ints", "rank", "dtype")


def abstract(value, hidden):
    if isinstance(value, tt.Tensor):
        shape = {"sizes": (None,) * value.ndim, "rank": (ANY_RUN,)}.get(hidden, tuple(value.shape))
        return TensorValue(EVERY_DTYPE if hidden == "dtype" else frozenset([value.dtype]), shape)
    if isinstance(value, (tuple, list, slice)):
        items = (value.start, value.stop, value.step) if isinstance(value, slice) else value
        return Items(type(value), tuple(abstract(item, hidden) for item in items))
    return Number(type(value)) if hidden == "ints" and type(value) in (bool, int, float) else Constant(value)


def is_true_of(value, result):
    if isinstance(value, TensorValue):
        sizes_fit = len(value.shape) == result.ndim and all(
            a in (None, b) for a, b in zip(value.shape, result.shape)
        )
        return result.dtype in value.dtypes and (ANY_RUN in value.shape or sizes_fit)
    if isinstance(value, Items):
        return len(value.items) == len(result) and all(map(is_true_of, value.items, result))
    if isinstance(value, Many):
        return all(is_true_of(value.item, each) for each in result)
    return not isinstance(value, Either) or any(
        is_true_of(each, result)
        for each in value.options
        if isinstance(each, TensorValue) == tt.is_tensor(result)
    )


def faults(op):
    every = list(samples(op, torch.float32)) or list(samples(op, torch.int64))
    # PyTorch waives some checks for an empty tensor, which the checker does not suppose a tensor to be.
    every = [arguments for arguments in every if all(each.numel() for each in tensors_in(arguments))]
    operator = function(tt, op)
    for arguments in every[:: len(every) // SAMPLES_EACH + 1]:
        args, kwargs = ours(arguments)
        with warnings.catch_warnings(action="ignore"):
            result = operator(*ours(arguments[0]), **kwargs)
        for hidden in HIDDEN:
            keywords = tuple((name, abstract(value, hidden)) for name, value in kwargs.items())
            call = Call(operator, abstract(args, hidden).items, keywords)
            try:
                outcome = outcome_of(call)
            except Exception as error:
                yield f"{hidden}: {error!r} in {call}"
                continue
            if outcome.error or not is_true_of(outcome.value, result):
                yield f"{hidden}: {outcome.error or outcome.value} for {call}"


@pytest.mark.parametrize("name", [name for name, op in OPERATORS.items() if not adapter(CALLS, op)])
def test_unknown_is_never_an_error(name, monkeypatch):
    monkeypatch.setenv("TYPEDTENSOR_DEBUG", "1")
    assert list(faults(OPERATORS[name])) == []
