import copy
import pickle

import numpy as np
import pytest

import typedtensor as tt
from typedtensor import optim
from typedtensor.optim import lr_scheduler


def leaf(*shape):
    parameter = tt.ones(*shape, requires_grad=True)
    parameter.grad = tt.ones(*shape)
    return parameter


def test_a_closure_minimises():
    x = tt.zeros(3, requires_grad=True)
    optimizer = optim.SGD([x], lr=tt.tensor(0.25))

    def closure():
        optimizer.zero_grad()
        loss = ((x - 2) * (x - 2)).sum()
        loss.backward()
        return loss

    with tt.no_grad():
        losses = [optimizer.step(closure).item() for _ in range(3)]
    assert losses == [12, 3, 0.75]


def test_backward_notices_a_step():
    x = leaf(2)
    loss = (x * x).sum()
    optim.SGD([x]).step()
    with pytest.raises(tt.AutogradError, match="modified"):
        loss.backward()


def test_zero_grad():
    x = leaf(2)
    optimizer = optim.SGD([x])
    optimizer.zero_grad(set_to_none=False)
    assert x.grad.tolist() == [0, 0]
    optimizer.zero_grad()
    assert x.grad is None


def test_a_failed_step_changes_nothing():
    array = np.ones(2, "float32")
    array.flags.writeable = False
    first, second = leaf(2), tt.from_numpy(array)
    second.grad = tt.ones(2)
    optimizer = optim.Adam([first, second])
    with pytest.raises(tt.ArgumentError, match="read-only"):
        optimizer.step()
    assert first.tolist() == [1, 1] and not optimizer.state


def test_extreme_gradients_raise_no_warning():
    x = leaf(3)
    x.grad = tt.tensor([float("inf"), 3e38, 0.0])
    optim.Adam([x], eps=0).step()
    assert np.isnan(x.tolist()).tolist() == [True, False, True]


def test_loading_copies_converts_and_checks():
    source = optim.Adam([("weight", leaf(2))], lr=0.5)
    source.step()
    target = optim.Adam([tt.ones(2, dtype=tt.float64)])
    target.load_state_dict(source.state_dict())
    source.step()
    (state,) = target.state.values()
    assert state["step"].item() == 1 and state["exp_avg"].dtype is tt.float64
    assert target.param_groups[0]["param_names"] == ["weight"]
    for misfit, message in [([leaf(3)], "exp_avg"), ([leaf(2), leaf(2)], r"\[1\] parameters")]:
        other = optim.Adam(misfit)
        with pytest.raises(ValueError, match=message):
            other.load_state_dict(source.state_dict())
        assert not other.state and other.param_groups[0]["lr"] == 1e-3


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_an_optimizer_copies(duplicate):
    optimizer = optim.Adam([leaf(2)])
    optimizer.register_step_pre_hook(lambda *_: None)
    optimizer.step()
    twin = duplicate(optimizer)
    assert twin.state[twin.param_groups[0]["params"][0]]["step"].item() == 1


def test_hooks_and_subclasses():
    class Twice(optim.SGD):
        def step(self, closure=None):
            super().step()
            return super().step(closure)

    events, x = [], leaf(1)
    optimizer = Twice([x], lr=0.25)
    optimizer.register_step_pre_hook(lambda *_: events.append(x.item()))
    with optimizer.register_step_post_hook(lambda *_: events.append(x.item())):
        optimizer.step()
    optimizer.step()
    assert events == [1, 0.5, 0.5]
    events.clear()
    optimizer.register_state_dict_pre_hook(lambda _: events.append("second"))
    optimizer.register_state_dict_pre_hook(lambda _: events.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda _, state: {"wrapped": state})
    optimizer.register_load_state_dict_pre_hook(lambda _, state: state["wrapped"])
    optimizer.register_load_state_dict_post_hook(lambda _: events.append("loaded"))
    optimizer.load_state_dict(optimizer.state_dict())
    assert events == ["first", "second", "loaded"]


def sgd():
    return optim.SGD([leaf(1)], lr=1.0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: optim.SGD([]), "no parameters"),
        (lambda: optim.SGD(leaf(2)), "not one tensor"),
        (lambda: optim.SGD({leaf(2)}), "set"),
        (lambda: optim.SGD([1.0]), "not a tensor"),
        (lambda: optim.SGD([leaf(2) * 2]), "not a leaf"),
        (lambda: optim.SGD([{"params": each} for each in [leaf(2)] * 2]), "twice"),
        (lambda: optim.SGD([("a", leaf(2)), leaf(2)]), "name"),
        (lambda: optim.SGD([leaf(2)], nesterov=True), "nesterov"),
        (lambda: optim.SGD([{"params": leaf(2), "lr": -1}]), "lr must not be negative"),
        (lambda: optim.SGD([leaf(2)], lr="1e-3"), "lr must be a number"),
        (lambda: optim.RMSprop([leaf(2)], eps=float("nan")), "eps"),
        (lambda: optim.Adam([leaf(2)], betas=(0.9, 1.0)), "betas"),
        (lambda: optim.Adam([leaf(2)], differentiable=True), "not supported"),
        (lambda: optim.AdamW([leaf(2)], capturable=True), "not supported"),
        (lambda: lr_scheduler.StepLR(None, 1), "expected an Optimizer"),
        (lambda: lr_scheduler.StepLR(sgd(), 0), "step_size"),
        (lambda: lr_scheduler.StepLR(sgd(), 1, last_epoch=3), "initial_lr"),
        (lambda: lr_scheduler.LambdaLR(sgd(), [abs, abs]), "2 values for 1"),
        (lambda: lr_scheduler.OneCycleLR(sgd(), 1.0), "total_steps"),
        (lambda: lr_scheduler.OneCycleLR(sgd(), 1.0, 5).step(6), "past the end"),
        (lambda: lr_scheduler.CyclicLR(optim.Adagrad([leaf(1)]), 0.1, 1.0), "no momentum"),
        (lambda: lr_scheduler.SequentialLR(sgd(), [lr_scheduler.StepLR(sgd(), 1)], []), "another optimizer"),
        (lambda: lr_scheduler.ChainedScheduler([lr_scheduler.ReduceLROnPlateau(sgd())]), "needs a metric"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(tt.TensorError, match=message):
        make()


def test_a_tensor_rate_is_updated_in_place():
    rate = tt.tensor(1.0)
    lr_scheduler.ExponentialLR(optim.SGD([leaf(1)], rate), 0.5).step()
    assert rate.item() == 0.5


@pytest.mark.parametrize(
    ("order", "expected"), [(1, [0.1, 0.1, 0.5, 0.25, 0.25]), (-1, [0.5, 0.25, 0.1, 0.1, 0.1])]
)
def test_a_chain_in_a_sequence_gives_the_rates_it_gives_alone(order, expected):
    optimizer = sgd()
    chain = [lr_scheduler.ExponentialLR(optimizer, 0.5), lr_scheduler.ConstantLR(optimizer, 0.5, 2)]
    parts = [lr_scheduler.ConstantLR(optimizer, 0.1, 9), lr_scheduler.ChainedScheduler(chain)]
    scheduler, rates = lr_scheduler.SequentialLR(optimizer, parts[::order], [2]), []
    for _ in range(5):
        rates += scheduler.get_last_lr()
        scheduler.step()
    assert rates == expected


def test_a_sequence_in_a_sequence_keeps_its_milestones():
    optimizer = sgd()
    first, second, third = (lr_scheduler.ConstantLR(optimizer, factor, 9) for factor in (0.1, 0.2, 0.3))
    inner = lr_scheduler.SequentialLR(optimizer, [first, second], [2])
    scheduler, rates = lr_scheduler.SequentialLR(optimizer, [inner, third], [4]), []
    for _ in range(5):
        rates += scheduler.get_last_lr()
        scheduler.step()
    assert rates == [0.1, 0.1, 0.2, 0.2, 0.3]


def test_warm_restarts_resume_where_they_were():
    optimizer = sgd()
    scheduler = lr_scheduler.CosineAnnealingWarmRestarts(optimizer, 2, 2)
    for _ in range(9):
        scheduler.step()
    resumed = lr_scheduler.CosineAnnealingWarmRestarts(optimizer, 2, 2, last_epoch=8)
    assert resumed.get_last_lr() == scheduler.get_last_lr()


def test_a_parameter_listed_twice_in_a_group_is_updated_twice_as_in_pytorch():
    weight = tt.zeros(1, requires_grad=True)
    with pytest.warns(UserWarning, match="twice"):
        optimizer = optim.SGD([weight, weight], lr=1, momentum=0.5)
    weight.grad = tt.ones(1)
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    assert weight.item() == -2.5 and optimizer.state[weight]["momentum_buffer"].item() == 1.5
