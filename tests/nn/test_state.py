import copy

import pytest

import typedtensor as tt
from typedtensor import nn


class Counter(nn.Module):
    def __init__(self, count=0):
        super().__init__()
        self.count = count

    def get_extra_state(self):
        return self.count

    def set_extra_state(self, state):
        self.count = state


def model(*others):
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1), *others)


def values(state):
    return {key: each.tolist() if isinstance(each, tt.Tensor) else each for key, each in state.items()}


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("has_extra_state", [False, True])
def test_a_failed_load_lists_every_fault_and_changes_nothing(has_extra_state, assign):
    net = model(Counter(1)) if has_extra_state else model()
    state = (model(Counter(2)) if has_extra_state else model()).state_dict()
    del state["0.bias"], state["1.weight"]
    state |= {
        "2.weight": tt.ones(3, 1),
        "2.bias": [1.0],
        "9.weight": tt.ones(1),
        "0.weight.x": tt.ones(1),
        "0": 1,
    }
    before, parameters = values(net.state_dict()), list(map(id, net.parameters()))
    with pytest.raises(RuntimeError) as caught:
        net.load_state_dict(state, assign=assign)
    assert str(caught.value).splitlines() == [
        "the state dict does not fit Sequential:",
        "  missing keys: '0.bias', '1.weight'",
        "  unexpected keys: '9.weight', '0', '0.weight.x'",
        "  '2.weight': the shape is [3, 1], but the module's is [1, 3]",
        "  '2.bias': expected a tensor, found list",
    ]
    assert values(net.state_dict()) == before and list(map(id, net.parameters())) == parameters


@pytest.mark.parametrize(
    "spoil",
    [
        lambda net, state: state.update({"2.bias": tt.ones(1, device="meta")}),
        lambda net, state: setattr(net[2], "weight", nn.Parameter(tt.ones(1).expand(1, 3))),
        lambda net, state: net.register_load_state_dict_post_hook(lambda module, keys: tt.ones(2).view(3)),
    ],
)
def test_late_failures_change_nothing_either(spoil):
    net, state = model(), model().state_dict()
    spoil(net, state)
    before = values(net.state_dict())
    with pytest.raises(tt.TensorError):
        net.load_state_dict(state)
    assert values(net.state_dict()) == before


def test_loading_copies_and_converts():
    net, state = model(Counter()), model(Counter(7)).double().state_dict()
    weight = net[0].weight
    assert net.load_state_dict(state) == ([], []) and net[3].count == 7
    assert net[0].weight is weight and weight.equal(state["0.weight"].float())


def test_a_lenient_load_reports_the_keys():
    net = nn.Linear(1, 1)
    keys = net.load_state_dict({"weight": tt.ones(1, 1), "other": tt.ones(1)}, strict=False)
    assert (keys.missing_keys, keys.unexpected_keys, net.weight.item()) == (["bias"], ["other"], 1)


def test_assign_takes_the_memory():
    net, state = model().to("meta").requires_grad_(False), model().double().state_dict()
    with pytest.warns(UserWarning, match="assign=True"):
        net.load_state_dict(state)
    net.load_state_dict(state, assign=True)
    assert net[0].weight.data_ptr() == state["0.weight"].data_ptr() and not net[0].weight.requires_grad


def test_the_batch_count_may_be_absent():
    state = {key: value for key, value in model().state_dict().items() if "tracked" not in key}
    assert model().load_state_dict(state) == ([], [])


def test_hooks_can_rename_and_forgive_keys():
    def rename(old, new):
        return lambda module, state, prefix, *others: state.update({prefix + new: state.pop(prefix + old)})

    source, net, prefixes = model(), model(), []
    source[0].register_state_dict_pre_hook(lambda module, prefix, keep_vars: prefixes.append(prefix))
    source[0].register_state_dict_post_hook(rename("weight", "kernel"))
    net[0].register_load_state_dict_pre_hook(rename("kernel", "weight"))
    net.register_load_state_dict_post_hook(lambda module, keys: keys.unexpected_keys.remove("old"))
    state = source.state_dict() | {"old": 1}
    net.load_state_dict(state)
    assert net[0].weight.equal(source[0].weight) and "0.kernel" in state and prefixes == ["0."]


def test_a_checkpoint_restores_a_model(tmp_path):
    source, net = model(Counter(3)), model(Counter())
    source[:3](tt.randn(4, 2))
    tt.save(source.state_dict(), tmp_path / "model.safetensors")
    net.load_state_dict(tt.load(tmp_path / "model.safetensors"))
    assert values(net.state_dict()) == values(source.state_dict())


@pytest.mark.parametrize(
    "add, remove",
    [
        (nn.utils.weight_norm, nn.utils.remove_weight_norm),
        (nn.utils.parametrizations.weight_norm, nn.utils.parametrize.remove_parametrizations),
    ],
)
def test_weight_norm_loads_copies_and_comes_off(add, remove):
    source = nn.utils.weight_norm(nn.Linear(3, 2))
    net = add(nn.Linear(3, 2))
    net.load_state_dict(source.state_dict())
    twin = copy.deepcopy(net).double()
    net.weight = tt.ones(2, 3)
    tt.testing.assert_close(net.weight, tt.ones(2, 3))
    assert set(remove(twin, "weight").state_dict()) == {"weight", "bias"}
    tt.testing.assert_close(twin.weight.float(), source.weight)


def test_parametrisations_chain_and_keep_the_parameter():
    layer, parametrize = nn.Linear(2, 2), nn.utils.parametrize
    weight = layer.weight
    with pytest.raises(tt.ShapeError):
        parametrize.register_parametrization(layer, "weight", nn.Flatten(0))
    assert layer.weight is weight and not parametrize.is_parametrized(layer)
    for each in (nn.Tanh(), nn.Sigmoid()):
        parametrize.register_parametrization(layer, "weight", each)
    assert layer.weight.equal(weight.tanh().sigmoid())
    assert layer.get_parameter("parametrizations.weight.original") is weight
    assert parametrize.remove_parametrizations(layer, "weight", leave_parametrized=False).weight is weight


def test_parameters_as_a_vector():
    source, net = model(), model()
    vector = nn.utils.parameters_to_vector(source.parameters())
    with pytest.raises(tt.ShapeError):
        nn.utils.vector_to_parameters(vector[1:], net.parameters())
    nn.utils.vector_to_parameters(vector, net.parameters())
    assert values(net.state_dict()) == values(source.state_dict())
