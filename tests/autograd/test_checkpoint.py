import gc
import tracemalloc

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.utils.checkpoint import CheckpointError, checkpoint, checkpoint_sequential


def directly(function, *args, **kwargs):
    return function(*args, **kwargs)


def nested(function, *args, **kwargs):
    return checkpoint(lambda *inner: checkpoint(function, *inner, **kwargs).sin().asin(), *args)


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("needs_grad", [False, True])
def test_gradients_and_draws_are_those_of_a_plain_call(needs_grad, is_mixed):
    block, attention = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.5), nn.MultiheadAttention(4, 2)
    x = tt.randn(5, 2, 4, requires_grad=needs_grad)

    def function(query, key, scale, *, mask):
        return {"result": block(attention(query, key, key)[0], mask).relu_() * scale}

    def run(call):
        tt.manual_seed(0)
        with tt.autocast("cpu", enabled=is_mixed):
            result = call(function, x, x, 2, mask=tt.ones(5, 5).triu(1).bool())["result"]
        loss, leaves = (result * tt.rand(4)).sum(), [*block.parameters(), *attention.parameters()]
        first = tt.autograd.grad(loss, leaves + [x] * needs_grad, retain_graph=True)
        return [result, *first, *tt.autograd.grad(loss, leaves), tt.rand(3)]

    tt.testing.assert_close(run(checkpoint), run(directly), rtol=0, atol=0)


def with_inner_gradient(x):
    return tt.autograd.grad(x.sin().square().sum(), x, create_graph=True)[0].tanh()


@pytest.mark.parametrize("call", [checkpoint, nested])
@pytest.mark.parametrize("function", [lambda x: (x.tanh() * x.cos()).sigmoid(), with_inner_gradient])
def test_second_derivatives(function, call):
    x = tt.randn(3, dtype=tt.float64, requires_grad=True)
    assert tt.autograd.gradcheck(lambda x: call(function, x), x)
    assert tt.autograd.gradgradcheck(lambda x: call(function, x), x)


def test_memory_is_saved_without_the_garbage_collector():
    model = nn.Sequential(*(nn.Sequential(nn.Linear(16, 16), nn.Tanh()) for _ in range(36)))
    x = tt.randn(2048, 16)

    def peak(run):
        run().sum().backward()
        gc.disable()
        tracemalloc.start()
        try:
            run().sum().backward()
            left, most = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
        assert left < x.nbytes
        return most / x.nbytes

    # Six segments keep their inputs, and one at a time its six activations.
    assert peak(lambda: model(x)) > 36 and peak(lambda: checkpoint_sequential(model, 6, x)) < 18


def test_the_function_runs_once_more_and_no_further_than_needed():
    calls = []

    def function(x):
        calls.append("start")
        y = x.exp().sin()
        calls.append("end")
        return y + 1

    checkpoint(function, tt.ones(2, requires_grad=True), use_reentrant=False).sum().backward()
    assert calls == ["start", "end", "start"]


def test_what_would_give_a_wrong_gradient_is_refused():
    x = tt.ones(3, requires_grad=True)
    result = checkpoint(tt.sin, argument := x * 2)
    argument.add_(1)
    with pytest.raises(tt.AutogradError, match="inplace"):
        result.sum().backward()
    with pytest.raises(tt.AutogradError, match="inplace"):
        checkpoint(lambda x: x.sigmoid().mul_(2).sin(), x).sum().backward()
    lengths = [2, 3]
    with pytest.raises(CheckpointError, match=r"float32\[3\], but float32\[2\]"):
        checkpoint(lambda x: x[: lengths.pop()].sin(), x).sum().backward()
