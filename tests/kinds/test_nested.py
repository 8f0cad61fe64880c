import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

SHAPES = {"rows": [(2, 4), (0, 4), (3, 4)], "both": [(2, 3), (1, 4), (3, 2)], "vectors": [(2,), (5,), (1,)]}


def items(shapes):
    generator = tt.Generator().manual_seed(0)
    return [tt.randn(shape, generator=generator, requires_grad=True) for shape in shapes]


def assert_per_item(program, shapes, nested_program=None):
    parts = items(shapes)
    actual = (nested_program or program)(tt.nested.as_nested_tensor(parts)).unbind()
    expected = [program(each) for each in parts]
    tt.testing.assert_close(list(actual), expected)
    gradients = [
        tt.autograd.grad(sum(each.sin().sum() for each in results), parts) for results in (actual, expected)
    ]
    tt.testing.assert_close(*gradients)


@pytest.mark.parametrize("shapes", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    "program",
    [
        lambda x: F.gelu(x) * x - 2 / x.exp(),
        lambda x: tt.where(x > 0, x, 0.5).masked_fill(x < -1, 3).double(),
        lambda x: x.clone().mul_(x).add_(1),
        lambda x: x.softmax(-1),
        lambda x: x * tt.tensor([2.0]),
    ],
)
def test_operators_apply_to_each_item(program, shapes):
    assert_per_item(program, shapes)


def test_operators_on_the_last_axes():
    weight = tt.arange(12.0).view(3, 4)
    assert_per_item(lambda x: F.layer_norm(F.linear(x + weight[0], weight), [3]), SHAPES["rows"])
    assert_per_item(lambda x: (x @ x.transpose(-1, -2)).log_softmax(-2), SHAPES["both"])
    assert_per_item(lambda x: x @ weight.T, SHAPES["rows"])


def test_a_dense_batch_meets_each_item():
    x = tt.nested.nested_tensor([[1.0, 2], [3]])
    assert (x * tt.tensor([[10], [100]])).to_padded_tensor(-1).tolist() == [[10, 20], [300, -1]]


def test_padding_and_sizes():
    x = tt.nested.nested_tensor([tt.ones(1, 2), tt.ones(2, 2)], layout=tt.jagged, requires_grad=True)
    assert isinstance(x, tt.FloatTensor3D) and x.is_nested and (len(x), x.size(-1), x.numel()) == (2, 2, 6)
    assert x.offsets().tolist() == [0, 1, 3] and x.values().shape == (3, 2) and x[1, 0].shape == (2,)
    padded = tt.nested.to_padded_tensor(x, 7, (3, 2, 3))
    assert padded[0].tolist() == [[1, 1, 7], [7, 7, 7]] and (padded[2] == 7).all()
    (3 * padded).sum().backward()
    assert x.grad.is_nested and x.grad.equal(3 * x.detach())
    assert tt.nested.nested_tensor([]).unbind() == ()
    assert tt.nested.nested_tensor([1, 2]).to_padded_tensor(0).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: x.shape, "no one size"),
        (lambda x: x.sum(), "unbind"),
        (lambda x: x + tt.nested.nested_tensor([[1.0], [2, 3]]), "differ in size"),
        (lambda x: x.to_padded_tensor(0, (2, 1)), "cut off"),
        (lambda x: tt.nested.nested_tensor([[1], [[2]]]), "must be 1D"),
        (lambda x: tt.nested.nested_tensor([tt.ones(1, 2), tt.ones(1, 3)], layout=tt.jagged), "jagged"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(tt.TensorError, match=message):
        make(tt.nested.nested_tensor([[1.0, 2], [3]]))
