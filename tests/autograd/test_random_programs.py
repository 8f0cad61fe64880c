"""Random programs of views and in-place writes give PyTorch's values and gradients."""

import random

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

VIEWS = [
    lambda x, k: x[k % len(x)],
    lambda x, k: x[1:],
    lambda x, k: x[..., ::2],
    lambda x, k: x[..., : 1 + k % 3],
    lambda x, k: x.transpose(0, -1),
    lambda x, k: x.unsqueeze(k % (x.ndim + 1)),
    lambda x, k: x.squeeze(),
    lambda x, k: x.reshape(-1) if x.is_contiguous() else x.view_as(x),
    lambda x, k: x.diagonal(k % 2),
    lambda x, k: x.narrow(-1, k % 2, 2),
    lambda x, k: x.real,
]
PURE = [
    lambda x, y: x + y,
    lambda x, y: x * y.clone(),
    lambda x, y: x.clone().sin(),
    lambda x, y: x.clone() * 0.5 - y.sum(),
    lambda x, y: x.cumsum(-1),
    lambda x, y: x.detach().clone(),
]
WRITES = [
    lambda x, y: x.add_(y),
    lambda x, y: x.sub_(y, alpha=2),
    lambda x, y: x.mul_(0.5),
    lambda x, y: x.mul_(y.clone()),
    lambda x, y: x.mul_(x),
    lambda x, y: x.copy_(y),
    lambda x, y: x.zero_(),
    lambda x, y: x.fill_(y.sum()),
    lambda x, y: x.sin_(),
    lambda x, y: x.neg_(),
    lambda x, y: x.addcmul_(y.clone(), y.clone(), value=0.25),
    lambda x, y: x.masked_fill_(y.real > 0.1, 2.0),
    lambda x, y: x.__setitem__(0, y.sum()),
    lambda x, y: x.__setitem__([0], y.mean()),
    lambda x, y: x.transpose_(0, -1),
    lambda x, y: x.unsqueeze_(0),
]


def attempt(action, tensors):
    try:
        return action(tensors), None
    except (RuntimeError, IndexError, TypeError) as error:
        return None, error


def random_action(choices, reference):
    first, second, number = (choices.randrange(each) for each in (len(reference), len(reference), 12))
    table = choices.choice([VIEWS, VIEWS, PURE, WRITES, WRITES])
    function = choices.choice(table)
    if table is VIEWS:
        return lambda tensors: function(tensors[first], number)
    # Where the operands overlap, PyTorch's result depends on the order of its loops.
    storages = {reference[each].untyped_storage().data_ptr() for each in (first, second)}
    overlaps = first != second and len(storages) == 1
    return lambda tensors: function(tensors[first], tensors[second].clone() if overlaps else tensors[second])


def weighted_total(tensors, weights):
    return sum((each * weight).real.sum() for each, weight in zip(tensors, weights))


def run_program(seed, dtype):
    """The leaves and the tensors made from them, in PyTorch and here."""
    choices = random.Random(seed)
    torch.manual_seed(seed)
    leaves = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in [(3, 3), (3,), (2, 3, 3)]]
    our_leaves = ours(leaves)
    theirs = [*(each.clone() for each in leaves), torch.ones(3, 3, dtype=dtype)]
    mine = [*(each.clone() for each in our_leaves), ours(theirs[-1])]
    for _ in range(25):
        action = random_action(choices, theirs)
        # Reading this brings a view's history up to date. Otherwise PyTorch can mistake it for a leaf.
        assert [each.grad_fn is None for each in mine] == [each.grad_fn is None for each in theirs], seed
        expected, refusal = attempt(action, theirs)
        actual, error = attempt(action, mine)
        assert (error is None) == (refusal is None), (seed, error, refusal)
        if expected is not None and expected.numel() and not any(expected is each for each in theirs):
            theirs.append(expected)
            mine.append(actual)
    return leaves, theirs, our_leaves, mine


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_values_and_two_orders_of_gradient(dtype):
    compared = 0
    for seed in range(100):
        leaves, theirs, our_leaves, mine = run_program(seed, dtype)
        assert_same(mine, theirs)
        for _ in range(2):
            weights = [torch.randn(each.shape, dtype=dtype) for each in theirs]
            options = {"create_graph": True, "materialize_grads": True}
            try:
                theirs = torch.autograd.grad(weighted_total(theirs, weights), leaves, **options)
            except RuntimeError:
                # PyTorch has overwritten something that it needs, or the gradient is constant.
                break
            mine = tt.autograd.grad(weighted_total(mine, ours(weights)), our_leaves, **options)
            assert_same(mine, theirs)
            compared += 1
    assert compared > 50
