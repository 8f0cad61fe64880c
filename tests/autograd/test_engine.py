import gc
import threading
import weakref

import pytest

import typedtensor as tt


def leaf(*values):
    return tt.tensor(values, dtype=tt.float64, requires_grad=True)


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_gradients_add_up_over_paths_and_calls():
    x = leaf(1, 2)
    (x * x + x).sum().backward()
    first = x.grad
    (3 * x).sum().backward()
    assert x.grad is first
    assert x.grad.tolist() == [6, 8]


def test_a_gradient_never_shares_memory():
    x, y, seed = leaf(1, 2), leaf(3, 4), tt.ones(2, dtype=tt.float64)
    (x + y).backward(seed)
    x.grad.zero_()
    assert y.grad.tolist() == seed.tolist() == [1, 1]
    x.grad = y.grad = None
    ((x + y).view(2, 1) * 2).sum().backward()
    x.grad.zero_()
    assert y.grad.tolist() == [2, 2]


def test_a_gradient_that_a_hook_kept_is_not_written_to():
    x, kept = leaf(1, 2), []
    x.register_hook(kept.append)
    for _ in range(2):
        (x * 2).sum().backward()
    assert kept[0].tolist() == [2, 2]


def test_a_gradient_has_the_strides_of_its_leaf():
    x = tt.ones(2, 3).t().requires_grad_()
    (x * tt.ones(3, 2)).sum().backward()
    assert x.grad.stride() == x.stride()


@pytest.mark.parametrize("step", [lambda x: x * 1.0, lambda x: x.add_(1), lambda x: x[:]])
def test_a_long_chain_goes_backward_and_is_dropped(step):
    x = leaf(1)
    y = x.clone()
    for _ in range(100_000):
        y = step(y)
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == 1


class Keep(tt.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        result = x.exp()
        ctx.save_for_backward(x, result)
        return result


def written_through_a_view(x):
    y = x * 2
    y[:1].mul_(y[1:].clone())
    return y


@pytest.mark.parametrize(
    "build",
    [tt.exp, lambda x: (x * 2).exp_(), lambda x: x.sort().values, written_through_a_view, Keep.apply],
)
def test_refcounts_alone_free_a_graph(build, no_collector):
    x = leaf(1, 2)
    y = build(x * 3)
    y.retain_grad()
    watched = [weakref.ref(each) for each in (x, x._data, y, y._data)]
    del x, y
    assert [each() for each in watched] == [None] * 4


def test_backward_frees_what_was_saved(no_collector):
    hidden = leaf(1, 2) * 2
    watched, loss = weakref.ref(hidden._data), hidden.sin().sum()
    del hidden
    loss.backward()
    assert watched() is None
    with pytest.raises(tt.AutogradError, match="a second time"):
        loss.backward()


@pytest.mark.parametrize(
    "write",
    [
        lambda y: y.add_(1),
        lambda y: y[0].zero_(),
        lambda y: y.detach().mul_(2),
        lambda y: y.__setitem__([0], 1.0),
        lambda y: tt.add(y.detach(), 1, out=y.detach()),
    ],
)
def test_overwriting_a_saved_tensor_is_noticed(write):
    y = leaf(1, 2) * 2
    loss = y.sin().sum()
    write(y)
    with pytest.raises(tt.AutogradError, match="modified by an inplace operation"):
        loss.backward()


def test_writes_to_data_go_unnoticed():
    x = leaf(1, 2)
    loss = (x * x).sum()
    x.data.mul_(2)
    loss.backward()
    assert x.grad.tolist() == [4, 8]


def test_assigning_data_keeps_the_leaf_and_leaves_old_views_behind():
    x = leaf(1, 2)
    with tt.no_grad():
        old = x[1:]
    x.data = tt.ones(2, 2)
    assert isinstance(x, tt.FloatTensor2D)
    loss = (x * x).sum()
    old.zero_()
    loss.backward()
    assert x.grad.tolist() == [[2, 2], [2, 2]]
    assert not old.requires_grad
    with pytest.raises(tt.DTypeError):
        x.data = tt.ones(2, dtype=tt.int64)


def test_a_view_as_another_dtype_shares_writes_but_not_history():
    y = leaf(1, 2).clone()
    bits = y.view(tt.int64)
    loss = y.mul_(2).sin().sum()
    assert not bits.zero_().requires_grad
    with pytest.raises(tt.AutogradError, match="modified"):
        loss.backward()


def test_a_leaf_is_written_to_only_without_recording():
    x = leaf(1, 2)
    for target in (x, x[0]):
        with pytest.raises(tt.AutogradError, match="leaf"):
            target.add_(1)
    with tt.no_grad():
        x -= 1
    assert x.tolist() == [0, 1]
    assert x.is_leaf and x.requires_grad


def test_hooks_run_in_order_until_removed():
    x, seen = leaf(1), []
    y = x * 2
    y.retain_grad()
    y.register_hook(lambda grad: grad + 1)
    handle = y.register_hook(lambda grad: grad * 10)
    x.register_post_accumulate_grad_hook(lambda tensor: seen.append(tensor.grad.item()))
    y.backward(retain_graph=True)
    handle.remove()
    y.backward()
    assert seen == [40, 44]
    assert y.grad.item() == 22 and y.retains_grad and not x.retains_grad


def test_a_hook_stays_with_the_old_value_and_retention_moves_to_the_new():
    y, seen = leaf(1) * 2, []
    y.retain_grad()
    y.register_hook(lambda grad: seen.append(grad.item()))
    y.mul_(3).backward()
    assert (seen, y.grad.item()) == ([3], 1)


def test_a_hook_cannot_change_the_shape():
    x = leaf(1, 2)
    x.register_hook(tt.sum)
    with pytest.raises(tt.AutogradError, match=r"float64\[2\] on cpu into float64\[\]"):
        x.sum().backward()


def test_history_attributes():
    x = leaf(2, 1)
    values = x.sort().values
    assert (x.is_leaf, x.grad_fn, values.is_leaf, values.output_nr) == (True, None, False, 0)
    assert (x * 2).grad_fn.next_functions[0][0].variable is x
    assert x.unbind()[1].output_nr == 1
    assert values.detach_().is_leaf and not values.requires_grad
    with pytest.raises(tt.AutogradError, match="view"):
        x[0].detach_()


@pytest.mark.parametrize("grad", [tt.ones(3, dtype=tt.float64), tt.ones(2), [1.0, 1.0]])
def test_an_unfitting_grad_is_refused(grad):
    with pytest.raises(tt.TensorError):
        leaf(1, 2).grad = grad


def test_grad_returns_and_does_not_accumulate():
    x, unused = leaf(1, 2), leaf(3)
    y = x * x
    loss = (y * y).sum()
    by_x, by_y = tt.autograd.grad(loss, [x, y], retain_graph=True)
    assert (by_x.tolist(), by_y.tolist(), x.grad) == ([4, 32], [2, 8], None)
    with pytest.raises(tt.AutogradError, match="allow_unused"):
        tt.autograd.grad(loss, unused)
    assert tt.autograd.grad(loss, unused, allow_unused=True) == (None,)
    assert tt.autograd.grad(loss, unused, materialize_grads=True)[0].tolist() == [0]
    (rows,) = tt.autograd.grad(y, x, tt.eye(2, dtype=tt.float64), is_grads_batched=True)
    assert rows.tolist() == [[2, 0], [0, 4]]


def test_backward_reaches_only_the_inputs_named():
    x, y = leaf(1), leaf(2)
    tt.autograd.backward([x * y, x * 3], inputs=[x])
    assert (x.grad.item(), y.grad) == (5, None)


def test_backward_needs_a_history_and_a_fitting_gradient():
    with pytest.raises(tt.AutogradError, match="does not require grad"):
        tt.ones(1).backward()
    with pytest.raises(tt.AutogradError, match="scalar"):
        leaf(1, 2).backward()
    with pytest.raises(tt.ShapeError):
        leaf(1, 2).backward(tt.ones(3))


def test_anomaly_detection_names_the_operator():
    with tt.autograd.detect_anomaly(), pytest.raises(tt.AutogradError, match="SqrtBackward"):
        leaf(-1).sqrt().backward()
    assert not tt.autograd.is_anomaly_enabled()


def test_threads_accumulate_into_one_leaf():
    x = tt.ones(1000, requires_grad=True)

    def work():
        for _ in range(100):
            (x * 2).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert x.grad.tolist() == [800] * 1000
