"""Random programs that change histories give PyTorch's gradient, or a refusal, and never another."""

import copy
import random
from functools import cache

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

FAILURES = (RuntimeError, IndexError, TypeError)


@cache
def reversal(library):
    class Reversal(library.autograd.Function):
        @staticmethod
        def forward(ctx, x, part):
            return x[1:] if part else x

        @staticmethod
        def backward(ctx, grad):
            return -grad if grad.shape == ctx.shape else library.cat([grad[:1] * 0, -grad]), None

        @classmethod
        def of(cls, x, part):
            result = cls.apply(x, part and len(x) > 1)
            if result.grad_fn is not None:
                getattr(result.grad_fn, "context", result.grad_fn).shape = x.shape
            return result

    return Reversal


def unrecorded(function):
    def run(library, x, y):
        with library.no_grad():
            return function(library, x, y)

    return run


def watched(library, x, y):
    module = library.nn.Identity()
    module.register_full_backward_hook(lambda *_: None)
    return module(x)


def hooked(library, x, y):
    result = x * 1
    result.register_hook(lambda grad: grad * 2)
    return result + 0


def swap_data(library, x, y):
    held = x.data
    x.data = held.clone()
    x.data = held


ACTIONS = {
    "slice": lambda library, x, y: x[1:],
    "all": lambda library, x, y: x[:],
    "transpose": lambda library, x, y: x.transpose(0, -1),
    "conj": lambda library, x, y: x.conj(),
    "unrecorded view": unrecorded(lambda library, x, y: x[:2]),
    "scale": lambda library, x, y: x * 2 + y.sum(),
    "square": lambda library, x, y: x * x,
    "clone": lambda library, x, y: x.clone(),
    "detach": lambda library, x, y: x.detach(),
    "shallow copy": lambda library, x, y: copy.copy(x.detach()).clone(),
    "deep copy": lambda library, x, y: copy.deepcopy(x),
    "detach_": lambda library, x, y: x.detach_(),
    "requires_grad_": lambda library, x, y: x.requires_grad_(),
    "freeze": lambda library, x, y: x.requires_grad_(False),
    "same data": lambda library, x, y: setattr(x, "data", x.data),
    "data and back": swap_data,
    "reversal": lambda library, x, y: reversal(library).of(x, False),
    "part reversal": lambda library, x, y: reversal(library).of(x, True),
    "module hook": watched,
    "hook": hooked,
    "mul_": lambda library, x, y: x.mul_(3),
    "add_": lambda library, x, y: x.add_(y.sum()),
    "setitem": lambda library, x, y: x.__setitem__(0, y.mean()),
    "unrecorded write": unrecorded(lambda library, x, y: x.mul_(0.5)),
}
# A conjugate view stops being a view when it is given a history of its own.
OWN_HISTORY = {
    "requires_grad_",
    "detach_",
    "same data",
    "data and back",
    "reversal",
    "part reversal",
    "module hook",
}


def refused(library, action, *tensors):
    try:
        result = action(library, *tensors)
        # Reading this brings a view's history up to date, and is where PyTorch refuses some.
        getattr(result, "grad_fn", None)
    except FAILURES:
        return True, None
    return False, result


def run_program(seed, dtype):
    """The tensors in both libraries, up to the first step that either refuses."""
    choices, steps = random.Random(seed), []
    torch.manual_seed(seed)
    theirs = [torch.randn(3, 3, dtype=dtype, requires_grad=True), torch.randn(3, 3, dtype=dtype)]
    mine = ours(theirs)
    for tensors in (theirs, mine):
        tensors.append(tensors[0] * 2)
    for _ in range(choices.randrange(3, 9)):
        name, first, second = choices.choice(list(ACTIONS)), *choices.choices(range(len(theirs)), k=2)
        if theirs[first].is_conj() and name in OWN_HISTORY:
            continue
        # PyTorch says that a view made under no_grad requires grad, though no gradient ever reaches it.
        if name == "deep copy" and theirs[first].requires_grad != mine[first].requires_grad:
            continue
        # All the views of a written tensor follow it here, and in PyTorch only those older than the write.
        is_viewed = any(each._base is theirs[first] for each in theirs)
        if name == "requires_grad_" and is_viewed and theirs[first]._version:
            continue
        steps.append((name, first, second))
        they_refuse, expected = refused(torch, ACTIONS[name], theirs[first], theirs[second])
        if they_refuse:
            steps.pop()
            if name in ("mul_", "add_", "setitem", "unrecorded write"):
                return None
            continue
        we_refuse, actual = refused(tt, ACTIONS[name], mine[first], mine[second])
        if we_refuse:
            return None
        if expected is not None and expected.numel() and not any(expected is each for each in theirs):
            theirs.append(expected)
            mine.append(actual)
        try:
            [each.grad_fn for each in (*theirs, *mine)]
        except RuntimeError:
            return None
    return theirs, mine, steps


def gradients(tensors, weights):
    sum((each * weight).real.sum() for each, weight in zip(tensors, weights)).backward()
    return [each.grad if each.is_leaf and each.grad is not None else each.detach() * 0 for each in tensors]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients_are_pytorchs_or_refused(dtype, count=600):
    compared = 0
    for seed in range(count):
        if (program := run_program(seed, dtype)) is None:
            continue
        theirs, mine, steps = program
        weights = [torch.randn(each.shape, dtype=dtype) for each in theirs]
        try:
            expected = gradients(theirs, weights)
            actual = gradients(mine, ours(weights))
        except RuntimeError:
            continue
        try:
            assert_same([each.detach() for each in mine], [each.detach() for each in theirs])
            assert_same(actual, expected)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {steps}") from error
        compared += 1
    assert compared > count // 2
