import pytest

from ..optional import require
from ..oracle import assert_same, ours, torch

einx = require("einx", "to test its backend")

CALLS = {
    "id": lambda x, at: einx.id("b t (h d) -> (b h) t d 2", x, h=2),
    "mean": lambda x, at: einx.mean("b [t] d", x),
    "where": lambda x, at: einx.where("b t, b t d, -> b t d", at > 0, x, 0.5),
    "add": lambda x, at: einx.add("b i d, b j d -> b i j d", x, x),
    "dot": lambda x, at: einx.dot("b i [d], b j [d] -> b i j", x, x),
    "softmax": lambda x, at: einx.softmax("b [t d]", x),
    "get_at": lambda x, at: einx.get_at("b [t] d, b n -> b n d", x, at),
    "add_at": lambda x, at: einx.add_at("b [t] d, b n, b n d -> b [t] d", x * 1, at, x),
}


@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_are_pytorchs(name):
    theirs, at = torch.randn(2, 3, 4, requires_grad=True), torch.randint(3, (2, 3))
    mine = ours(theirs)
    actual, expected = CALLS[name](mine, ours(at)), CALLS[name](theirs, at)
    assert_same(actual, expected)
    actual.square().sum().backward()
    expected.square().sum().backward()
    assert_same(mine.grad, theirs.grad)
