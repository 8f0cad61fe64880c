"""Autocast and the gradient scaler, against PyTorch."""

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

CALLS = [
    lambda t, x: x @ x,
    lambda t, x: x.double() @ x.double(),
    lambda t, x: t.nn.functional.linear(x, x.bfloat16(), x[0]),
    lambda t, x: t.nn.functional.mse_loss(x @ x, x),
    lambda t, x: t.cat([x @ x, x]),
    lambda t, x: t.stack([x @ x, x @ x]),
    lambda t, x: (x @ x).relu(),
    lambda t, x: x.clone().addmm_(x, x),
    lambda t, x: t.mm(x, x, out=t.empty(0)),
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dtype", [None, torch.float16])
def test_autocast_gives_the_same_dtypes(call, dtype):
    x = torch.eye(3) * 1.5
    with torch.autocast("cpu", dtype), tt.autocast("cpu", ours(dtype)):
        assert_same(call(tt, ours(x)), call(torch, x))


def test_autocast_nests_by_device_type():
    x = tt.ones(2, 2, requires_grad=True)
    with tt.amp.autocast("cpu"):
        with tt.autocast("cuda", enabled=False):
            y = x @ x
        with tt.autocast("cpu", enabled=False):
            assert (x @ x).dtype is tt.float32
        assert tt.is_autocast_enabled("cpu") and not tt.is_autocast_enabled("cuda")
        y.sum().backward()
    assert (y.dtype, x.grad.dtype, (x @ x).dtype) == (tt.bfloat16, tt.float32, tt.float32)


class Descent:
    """All that a scaler needs of an optimiser. PyTorch's own take seconds to import."""

    def __init__(self, weight):
        self.weight, self.param_groups = weight, [{"params": [weight]}]

    def step(self):
        self.weight.data -= 0.125 * self.weight.grad


def scaled_training(library):
    weight = library.ones(2, requires_grad=True)
    optimizer = Descent(weight)
    scaler, history = library.amp.GradScaler("cpu", init_scale=2.0**17, growth_interval=2), []
    for step in range(10):
        weight.grad = None
        scaler.scale((weight.half() ** 2).float().sum()).backward()
        if step % 2:
            scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        history.append((weight.tolist(), scaler.state_dict()))
    return history


def test_the_scaler_skips_shrinks_and_grows_in_step():
    assert scaled_training(tt) == scaled_training(torch)


def test_the_scaler_refuses_calls_out_of_order():
    scaler, optimizer = tt.amp.GradScaler("cpu"), tt.optim.SGD([tt.ones(1, requires_grad=True)], lr=1)
    with pytest.raises(tt.AutogradError, match="must follow"):
        scaler.update()
    scaler.step(optimizer)
    for misuse in (scaler.step, scaler.unscale_):
        with pytest.raises(tt.AutogradError, match="already"):
            misuse(optimizer)


def test_the_scaler_state_round_trips():
    restored = tt.amp.GradScaler("cpu")
    restored.load_state_dict(tt.amp.GradScaler("cpu", 8.0, growth_interval=3).state_dict())
    assert (restored.scale(tt.ones(())).item(), restored.get_growth_interval()) == (8, 3)
    assert tt.amp.GradScaler("cpu", enabled=False).scale(tt.ones(())).item() == 1
