import importlib
import pickle
import subprocess
import sys

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.symbolic import symbol

from ..optional import require
from ..oracle import assert_same, ours, torch
from ..typing.running import environment

einops = require("einops", "to test its backend")

CALLS = {
    "heads": lambda x: einops.rearrange(x, "b t (h d) -> (b h) t d", h=2),
    "ellipsis": lambda x: einops.rearrange(x, "b ... -> (...) 1 b"),
    "list": lambda x: einops.rearrange([x, 2 * x], "n b t d -> b (t n) d"),
    "repeat": lambda x: einops.repeat(x, "b t d -> 2 b (t copies) d", copies=3),
    "einsum": lambda x: einops.einsum(x, x, "batch i d, batch j d -> batch i j"),
    "pack": lambda x: einops.pack([x, x[:, 0]], "b *")[0],
    "unpack": lambda x: einops.unpack(x, [[1], [2]], "b * d")[1],
    **{
        name: lambda x, name=name: einops.reduce(x, "b t (d 2) -> t d", name)
        for name in ("min", "max", "sum", "mean", "prod")
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_are_pytorchs(name):
    torch.manual_seed(0)
    theirs = torch.randn(2, 3, 4, requires_grad=True)
    mine = ours(theirs)
    actual, expected = CALLS[name](mine), CALLS[name](theirs)
    assert_same(actual, expected)
    actual.square().sum().backward()
    expected.square().sum().backward()
    assert_same(mine.grad, theirs.grad)


def test_the_rest_of_the_interface():
    x = tt.tensor([[True, False], [True, True]])
    assert einops.reduce(x, "a b -> a", "all").tolist() == [False, True]
    assert einops.reduce(x, "a b -> ", "any").item() is True
    assert einops.parse_shape(x, "a b") == {"a": 2, "b": 2}
    assert einops.asnumpy(tt.ones(2, requires_grad=True)).tolist() == [1, 1]
    with pytest.raises(einops.EinopsError):
        einops.rearrange(x, "(a b) c -> a b c", a=3)


def test_symbolic_sizes():
    B, H, E = map(symbol, "BHE")

    def split():
        return einops.rearrange(abstract_tensor((B, H * E), tt.float32), "b (h e) -> h (b e)", h=H).shape

    assert evaluate(split) == [(H, B * E)]


@pytest.mark.parametrize(
    "imports",
    [
        "import einops, typedtensor",
        "import sys, typedtensor; assert 'einops' not in sys.modules; import einops",
    ],
)
def test_either_may_be_imported_first(imports):
    program = f"{imports}; assert einops.rearrange(typedtensor.ones(2, 3), 'a b -> b a').shape == (3, 2)"
    subprocess.run([sys.executable, "-c", program], env=environment(), check=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda layers: layers.Rearrange("b t (h d) -> (b h) t d", h=2),
        lambda layers: layers.Reduce("b t (d 2) -> b d", "max"),
        lambda layers: layers.EinMix("b t (h d) -> b (t e) h", "h d e", "e", h=2, d=2, e=5),
    ],
)
def test_layers(make):
    mine, theirs = make(tt.einops), make(importlib.import_module("einops.layers.torch"))
    mine.load_state_dict(ours(theirs.state_dict()))
    x, mine = torch.randn(2, 3, 4), pickle.loads(pickle.dumps(mine.eval()))
    assert_same(mine(ours(x)), theirs(x))
    assert repr(mine) == repr(theirs) and not mine.training
    with pytest.raises(einops.EinopsError) as caught:
        mine(tt.ones(2, 3, 5))
    assert isinstance(caught.value, tt.ShapeError)
