import pytest

import typedtensor as tt
from typedtensor.autograd import Function, GradcheckError, gradcheck, gradgradcheck
from typedtensor.autograd.function import once_differentiable


def leaf(*values, dtype=tt.float64):
    return tt.tensor(values, dtype=dtype, requires_grad=True)


class ScaledExp(Function):
    @staticmethod
    def forward(x, scale=2.0):
        return (x * scale).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]
        ctx.save_for_backward(output)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].conj() * ctx.scale, None


class DoubleInPlace(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


def with_backward(backward, forward=lambda ctx, x: x):
    return type("Custom", (Function,), {"forward": staticmethod(forward), "backward": staticmethod(backward)})


@pytest.mark.parametrize("x", [leaf(0.1, -0.3), leaf(0.1 + 0.2j, -0.3j, dtype=tt.complex128)])
def test_a_saved_result_can_be_differentiated_twice(x):
    assert gradcheck(ScaledExp.apply, x)
    assert gradgradcheck(lambda x: ScaledExp.apply(x, scale=3.0), x)


def test_gradcheck_finds_a_wrong_gradient():
    wrong = with_backward(lambda ctx, grad: grad * 1.01).apply
    assert not gradcheck(wrong, leaf(1), raise_exception=False)
    with pytest.raises(GradcheckError, match="output 0 by input 0"):
        gradcheck(wrong, leaf(1))
    with pytest.raises(GradcheckError):
        gradcheck(lambda x: x.detach() * 2, leaf(1))


def test_gradcheck_finds_a_missing_conjugate():
    rotate = with_backward(lambda ctx, grad: grad * 1j, lambda ctx, x: x * 1j).apply
    assert not gradcheck(rotate, leaf(1j, dtype=tt.complex128), raise_exception=False)


def test_returning_the_argument_leaves_its_history_alone():
    x = leaf(1)
    y = with_backward(lambda ctx, grad: -grad).apply(x)
    y.backward()
    assert (x.is_leaf, x.grad.item(), y.grad_fn.name()) == (True, -1, "CustomBackward")
    with pytest.raises(tt.AutogradError, match="view of its argument"):
        y[0].add_(1)


@pytest.mark.parametrize("materialise", [True, False])
def test_several_results(materialise):
    seen = []

    def forward(ctx, x, y):
        results = x * 2, x * 3, x * 4, "text"
        ctx.mark_non_differentiable(results[2])
        ctx.set_materialize_grads(materialise)
        return results

    def backward(ctx, *grads):
        seen.extend([ctx.needs_input_grad, [each if each is None else each.item() for each in grads]])
        return grads[0] * 2, None

    first, _, constant, text = with_backward(backward, forward).apply(leaf(1), tt.ones(1))
    first.backward()
    assert (constant.requires_grad, text) == (False, "text")
    assert seen == [(True, False), [1, 0, 0, None] if materialise else [1, None, None, None]]


def test_a_dirty_view_changes_the_history_of_its_base():
    x = leaf(1, 2)
    y = x.clone()
    DoubleInPlace.apply(y[1:])
    DoubleInPlace.apply(y).sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([2, 8], [2, 4])


def test_saved_tensors_are_guarded():
    y = ScaledExp.apply(leaf(1))
    y.backward()
    with pytest.raises(tt.AutogradError, match="a second time"):
        y.backward()
    with pytest.raises(tt.AutogradError, match="inplace"):
        ScaledExp.apply(leaf(1)).add_(1).backward()


@pytest.mark.parametrize("returned", [(), (tt.ones(2), tt.ones(2)), tt.ones(3), 1.0])
def test_unfitting_gradients_are_refused(returned):
    with pytest.raises(tt.TensorError, match="CustomBackward returned"):
        with_backward(lambda ctx, grad: returned).apply(leaf(1, 2)).sum().backward()


def test_once_differentiable_refuses_a_second_derivative():
    x = leaf(1)
    y = with_backward(once_differentiable(lambda ctx, grad: grad * 2)).apply(x)
    (first,) = tt.autograd.grad(y, x, create_graph=True)
    with pytest.raises(tt.AutogradError, match="once_differentiable"):
        first.backward()


def test_backward_may_run_backward():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sin()

    def recomputing(ctx, grad):
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with tt.enable_grad():
            x.sin().backward(grad)
        return x.grad

    assert gradcheck(with_backward(recomputing, forward).apply, leaf(0.5, 1))
