from collections import OrderedDict

import pytest

import typedtensor as tt
from typedtensor import nn


@pytest.mark.parametrize(
    "make, item",
    [
        (lambda items: nn.Sequential(*items), nn.ReLU),
        (nn.ModuleList, nn.ReLU),
        (nn.ParameterList, nn.Parameter),
    ],
)
def test_sequences_behave_like_lists(make, item):
    a, b, c, d = (item() for _ in range(4))
    held, plain = make([a, b]), [a, b]
    for each in (held, plain):
        each.append(c)
        each.insert(1, d)
        each += [a, b]
        each[-2] = c
        del each[0:3:2]
        assert each.pop(1) is c
    assert list(map(id, held)) == list(map(id, plain)) and held[-1] is plain[-1] is getattr(held, "2")
    assert type(held[1:]) is type(held) and list(map(id, held[::-1])) == list(map(id, reversed(plain)))
    with pytest.raises(IndexError):
        held[3]
    for change in (lambda: held.extend([a, "b"]), lambda: held.insert(0, "b"), lambda: held.extend(a)):
        with pytest.raises(TypeError):
            change()
    assert len(held) == 3 and not hasattr(held, "3")


def test_a_sequential_keeps_names_and_repeats():
    chain = nn.Sequential(OrderedDict(up=nn.Linear(2, 3), act=nn.Tanh(), down=nn.Linear(3, 2)))
    assert chain[-1] is chain.down and list(chain[1:].state_dict()) == ["down.weight", "down.bias"]
    x = tt.randn(2)
    assert (2 * chain)(x).equal(chain(chain(x))) and (chain[:1] + chain[1:])(x).equal(chain(x))
    numbered = nn.Sequential(nn.Tanh(), nn.ReLU())[1:]
    assert len(numbered.append(nn.Tanh())) == 2


@pytest.mark.parametrize("make, item", [(nn.ModuleDict, nn.ReLU), (nn.ParameterDict, nn.Parameter)])
def test_mappings_behave_like_dicts(make, item):
    a, b = item(), item()
    held = make([("z", a)])
    held["y"] = b
    held.update(make({"x": a}))
    assert list(held) == list(held.keys()) == ["z", "y", "x"] and held["y"] is held.y is b
    assert held.pop("y") is b and "y" not in held and not hasattr(held, "y")
    for key in ("keys", "a.b", ""):
        with pytest.raises(tt.ArgumentError):
            held[key] = a
    held.clear()
    assert len(held) == 0


def test_parameter_containers_wrap_tensors():
    held = nn.ParameterDict({"b": tt.ones(1), "a": tt.ones(2)})
    assert list(held.state_dict()) == ["a", "b"] and isinstance(held["a"], nn.Parameter)
    assert isinstance(held.setdefault("c", tt.ones(3)), nn.Parameter) and held.get("d") is None
    assert held.copy().popitem()[0] == "c" and list(held | nn.ParameterDict({"d": tt.ones(1)})) == list(
        "abcd"
    )
    assert nn.ParameterList([tt.ones(1)]).double()[0].requires_grad
