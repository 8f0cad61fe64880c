"""A run-time error names the submodule, the operand and the axis at fault."""

import pickle

import pytest

import typedtensor as tt
from typedtensor import nn, ones
from typedtensor.nn import functional as F


class Block(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.attn = nn.ModuleDict({"proj": layer})

    def forward(self, x):
        return self.attn["proj"](x)


class Model(nn.Module):
    def __init__(self, last):
        super().__init__()
        self.blocks = nn.ModuleList([*(Block(nn.Identity()) for _ in range(3)), last])

    def forward(self, x):
        return self.generate(x)

    def generate(self, x):
        for block in self.blocks:
            x = block(x)
        return x


def raised(call, *arguments):
    with pytest.raises(Exception) as caught:
        call(*arguments)
    return caught.value


@pytest.mark.parametrize("way", ["call", "method", "hooked"])
def test_a_wrong_width_deep_in_a_model(way):
    model = Model(Block(nn.Linear(4, 3)))
    if way == "hooked":
        model.blocks[3].attn["proj"].register_forward_pre_hook(lambda *_: None)
    error = raised(model.generate if way == "method" else model, ones(2, 5))
    assert type(error) is tt.ShapeError and str(pickle.loads(pickle.dumps(error))) == (
        "blocks.3.attn.proj (Linear): linear: input [2, 5], weight [3, 4], bias [3]: "
        "5 does not match 4 at axis -1 of input"
    )


def test_a_layer_that_changes_its_input_says_what_it_was_given():
    error = raised(Model(nn.InstanceNorm2d(3, affine=True)), ones(5, 8, 8))
    assert str(error).startswith("blocks.3 (InstanceNorm2d, given [5, 8, 8]): ")


def test_a_layer_without_a_name_is_blamed_on_its_holder():
    block = Block(nn.Identity())
    block.forward = lambda x: nn.Linear(4, 3)(x)
    assert str(raised(Model(block), ones(5))).startswith("blocks.3 (Block): linear: ")
    assert str(raised(nn.Linear(4, 3), ones(5))).startswith("linear: ")


def test_any_other_exception_gets_one_note():
    class Checked(nn.Module):
        @tt.checked
        def forward(self, x: tt.FloatTensor1D):
            return x

    assert raised(Model(Block(Checked())), ones(2, 2)).__notes__ == [
        "In the submodule blocks.3.attn.proj (Checked)"
    ]


NINE = tt.tensor([9])


@pytest.mark.parametrize(
    ("call", "ending"),
    [
        (lambda: ones(2, 3, 4) @ ones(5, 4, 6), "[2, 3, 4] @ [5, 4, 6]: 2 does not match 5 at axis -3"),
        (lambda: ones(2, 7, 3, 4) @ ones(3, 7, 4, 6), "2 does not match 3 at axis -4"),
        (lambda: tt.cdist(ones(7, 2, 3), ones(6, 4, 3)), "x2 [6, 4, 3]: 7 does not match 6 at axis -3"),
        (lambda: tt.linalg.solve(ones(2, 3, 3), ones(5, 3, 1)), "2 does not match 5 at axis -3"),
        (lambda: F.scaled_dot_product_attention(ones(3, 7, 2), *[ones(4, 5, 2)] * 2), "4 at axis -3"),
        (lambda: F.linear(ones(2, 4), ones(3, 4), ones(5)), "5 does not match 3 at axis -1 of bias"),
        (lambda: ones(2, 3).expand(4, 2, 5), "3 does not match 5 at axis -1"),
        (
            lambda: tt.cat([ones(2, 3)] * 9 + [ones(2, 4)]),
            "..., [2, 4]: 3 does not match 4 at axis 1 of tensors[9]",
        ),
        (lambda: tt.stack([ones(3), ones(3), ones(4)]), "4 does not match 3 at axis 0 of tensors[2]"),
        (lambda: tt.vstack([ones(3), ones(4)]), "axis 1 of tensors[1], counting the axes that are added"),
        (lambda: ones(2, 3, 4)[0, :, NINE], "index 9 is out of range for axis 2 of size 4"),
        (lambda: ones(2, 3, 4)[None, True, NINE], "index 9 is out of range for axis 0 of size 2"),
        (lambda: ones(2, 3, 4)[0, ..., None, NINE], "index 9 is out of range for axis 2 of size 4"),
        (lambda: ones(2, 3, 4).__setitem__((1, NINE), 0), "index 9 is out of range for axis 1 of size 3"),
    ],
)
def test_the_operand_and_the_axis_are_the_callers_own(call, ending):
    assert str(raised(call)).endswith(ending)
