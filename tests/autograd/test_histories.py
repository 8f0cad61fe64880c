"""Changes of history that are not operators: each gives the true gradient or an error."""

import copy
import gc
import weakref

import pytest

import typedtensor as tt
from typedtensor.autograd.graph import save_on_cpu, saved_tensors_hooks


class Reversal(tt.autograd.Function):
    @staticmethod
    def forward(ctx, x, twice=False):
        return (x + 0,) * 2 if twice else x

    @staticmethod
    def backward(ctx, grad, *others):
        return -grad, None


def leaf():
    return tt.ones(3, requires_grad=True)


def test_views_keep_their_history_when_the_base_is_detached_until_it_is_written_to():
    x = leaf()
    hidden = x * 2
    view = hidden[:2]
    hidden.detach_()
    inner = view[:1]
    (view.sum() + inner.sum()).backward()
    assert x.grad.tolist() == [4, 2, 0]
    hidden.zero_()
    assert not (view.requires_grad or inner.requires_grad)


def test_detaching_in_place_frees_the_graph():
    saved = leaf() * 2
    hidden, array = saved.sin(), weakref.ref(saved._data)
    del saved
    hidden.detach_()
    assert array() is None


@pytest.mark.parametrize("filled", [False, True])
def test_an_older_view_can_be_a_leaf_beside_its_base(filled):
    base = tt.ones(3).mul_(2) if filled else tt.ones(3)
    view = base[:2]
    base.requires_grad_()
    (view.requires_grad_() * 2).sum().backward()
    assert view.grad.tolist() == [2, 2] and base.grad is None


def test_the_views_of_a_filled_buffer_follow_it():
    flat = tt.zeros(3)
    part = flat[:2]
    flat += 1
    flat.requires_grad_()
    part.sum().backward()
    assert flat.grad.tolist() == [1, 1, 0]


def test_a_view_made_under_no_grad_never_gives_a_gradient():
    hidden = leaf() * 2
    with tt.no_grad():
        view = hidden[:2]
    for write in (lambda: view.mul_(3), lambda: view[0].zero_(), lambda: view.__setitem__([0], 1.0)):
        with pytest.raises(tt.AutogradError, match="made under no_grad"):
            write()
    hidden.mul_(3)
    assert view.tolist() == [6, 6]
    with pytest.raises(tt.AutogradError, match="made under no_grad"):
        view.sum().backward()


def test_a_result_in_an_arguments_memory_is_good_until_a_write():
    x = leaf()
    hidden = x.clone()
    result = Reversal.apply(hidden)
    part, before = result[:1], result.sum()
    hidden.mul_(3)
    before.backward(retain_graph=True)
    assert x.grad.tolist() == [-1] * 3
    for stale in (result, part):
        with pytest.raises(tt.AutogradError, match="a result of Reversal shares memory"):
            stale.sum().backward()


def test_one_tensor_returned_twice_is_not_written_to():
    first, _ = Reversal.apply(leaf(), True)
    with pytest.raises(tt.AutogradError, match="clone"):
        first.mul_(2)


def test_a_watching_hook_sends_nothing_through_an_unused_result():
    class Two(tt.nn.Module):
        def forward(self, x):
            return x * 2, (x - 1).sqrt()

    module, x, seen = Two(), leaf(), []
    module.register_full_backward_hook(lambda module, inputs, outputs: seen.append(outputs[1]))
    module(x)[0].sum().backward()
    assert x.grad.tolist() == [2] * 3 and seen == [None]


@pytest.mark.parametrize("through", ["itself", "a view left behind"])
def test_a_write_to_saved_memory_is_noticed_after_data_is_assigned(through):
    weight = leaf()
    view, held, loss = weight[:1], weight.data, (weight * weight).sum()
    weight.data = tt.zeros(3)
    if through == "itself":
        weight.data = held
    with tt.no_grad():
        (weight if through == "itself" else view).mul_(3)
    with pytest.raises(tt.AutogradError, match="inplace"):
        loss.backward()


def test_a_view_that_missed_a_write_before_its_base_moved_is_refused():
    hidden = leaf() * 2
    view = hidden[:2]
    hidden.mul_(3)
    hidden.data = tt.zeros(3)
    with pytest.raises(tt.AutogradError, match="other memory"):
        view.sum().backward()


def test_a_copy_keeps_the_gradient_of_a_tensor_but_not_of_a_parameter():
    x, weight = leaf(), tt.nn.Parameter(tt.ones(3))
    (x * weight).sum().backward()
    assert copy.deepcopy(x).grad is not None and copy.deepcopy(weight).grad is None


def test_saved_tensors_go_through_the_innermost_hooks():
    x, packed = leaf(), []

    def pack(tensor):
        packed.append(tensor.tolist())
        return len(packed) - 1

    with save_on_cpu(), saved_tensors_hooks(pack, lambda place: tt.tensor(packed[place])):
        hidden = x * 3
        loss, array = (hidden * hidden).sum(), weakref.ref(hidden._data)
    del hidden
    gc.collect()
    assert packed == [[3] * 3] * 2 and array() is None
    (grad,) = tt.autograd.grad(loss, x, create_graph=True)
    assert grad.tolist() == tt.autograd.grad(grad.sum(), x)[0].tolist() == [18] * 3


def test_an_unpack_hook_that_returns_something_else_is_refused():
    with saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor[:1]):
        loss = leaf().sin().sum()
    with pytest.raises(tt.ShapeError, match="unpack hook"):
        loss.backward()


@pytest.mark.parametrize(
    "operator",
    [
        tt.unique,
        tt.unique_consecutive,
        lambda x: tt.arange(3).bincount(x),
        lambda x: x.histogram(2, weight=x)[0],
    ],
)
def test_a_gradient_that_is_not_written_is_refused_rather_than_left_out(operator):
    x = leaf()
    with pytest.raises(tt.UnsupportedError, match="has no gradient"):
        (operator(x).sum() + x.sum()).backward()


def test_heaviside_passes_a_gradient_to_its_values():
    values = leaf()
    tt.heaviside(tt.tensor([-1.0, 0, 1]), values).sum().backward()
    assert values.grad.tolist() == [0, 1, 0]
