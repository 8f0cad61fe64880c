"""`autograd.functional`, `func` and `vmap` give what PyTorch's do."""

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch


def pair(a, b):
    return (a @ b).sin(), a.exp().sum(0) * b


def scalar(a, b):
    return (a @ b).tanh().sum() * b.prod()


def functional(library):
    return library.autograd.functional


CASES = {
    "jacobian": lambda t, a, b: functional(t).jacobian(pair, (a, b)),
    "lone jacobian": lambda t, a, b: functional(t).jacobian(t.exp, a),
    "hessian": lambda t, a, b: functional(t).hessian(scalar, (a, b)),
    "lone hessian": lambda t, a, b: functional(t).hessian(t.prod, b),
    "vjp": lambda t, a, b: functional(t).vjp(pair, (a, b), (b[:2], b)),
    "jvp": lambda t, a, b: functional(t).jvp(pair, (a, b), (a, b)),
    "vhp": lambda t, a, b: functional(t).vhp(scalar, (a, b), (a, b)),
    "hvp": lambda t, a, b: functional(t).hvp(scalar, (a, b), (a, b)),
    "grad": lambda t, a, b: t.func.grad(scalar, (1, 0))(a, b),
    "grad of a dict": lambda t, a, b: list(t.func.grad(lambda p: scalar(**p))({"a": a, "b": b}).values()),
    "grad with aux": lambda t, a, b: t.func.grad_and_value(lambda x: (x.prod(), x * 2), has_aux=True)(b),
    "grad of grad": lambda t, a, b: t.func.grad(t.func.grad(t.sin))(b[0]),
    "closure": lambda t, a, b: t.func.grad(lambda x: x * t.func.grad(lambda y: x * y * y)(x))(b[0]),
    "func vjp": lambda t, a, b: t.func.vjp(pair, a, b)[1]((b[:2], b)),
    "func jvp": lambda t, a, b: t.func.jvp(pair, (a, b), (a, b)),
    "jacrev": lambda t, a, b: t.func.jacrev(pair, (0, 1))(a, b),
    "func hessian": lambda t, a, b: t.func.hessian(scalar, 1)(a, b),
    "vmap": lambda t, a, b: t.vmap(t.dot, (0, None))(a, b),
    "vmap axes": lambda t, a, b: t.vmap(lambda x, y: (x * y, y), (1, 0), (1, 0))(a, b),
    "nested vmap": lambda t, a, b: t.vmap(t.vmap(t.mul), (0, None))(a, b),
    "empty vmap": lambda t, a, b: t.vmap(t.exp)(a[:0]),
    "per-sample gradients": lambda t, a, b: t.vmap(t.func.grad(scalar, 1), (0, None))(a, b),
}


def tracked(value):
    return [tracked(each) for each in value] if isinstance(value, (tuple, list)) else value.requires_grad


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_pytorch(name, requires_grad):
    torch.manual_seed(0)
    point = [torch.randn(shape, dtype=torch.float64, requires_grad=requires_grad) for shape in [(2, 3), (3,)]]
    actual, expected = CASES[name](tt, *ours(point)), CASES[name](torch, *point)
    assert_same(actual, expected)
    assert tracked(actual) == tracked(expected)


def test_strict_refuses_an_unused_input():
    with pytest.raises(tt.AutogradError, match="strict"):
        tt.autograd.functional.jacobian(lambda a, b: a * 2, (tt.ones(1), tt.ones(1)), strict=True)


def test_vmap_randomness():
    def draw(randomness):
        return tt.vmap(lambda x: x + tt.rand(()), randomness=randomness)(tt.zeros(3)).tolist()

    tt.manual_seed(0)
    assert len(set(draw("different"))) == 3
    assert len({*draw("same"), *draw("same")}) == 2
    with pytest.raises(tt.ArgumentError, match="random"):
        draw("error")


def test_vmap_refuses_unequal_batches():
    with pytest.raises(tt.ShapeError, match="3 does not match 2"):
        tt.vmap(tt.add)(tt.ones(2), tt.ones(3))
