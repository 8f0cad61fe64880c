import copy
import pickle

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.nn.modules.lazy import LazyModuleMixin


def network():
    return nn.Sequential(nn.LazyConv1d(4, 3), nn.LazyBatchNorm1d(), nn.Flatten(), nn.LazyLinear(2))


@pytest.mark.parametrize("prepare", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_an_optimizer_made_before_the_first_call_trains_the_layers(prepare):
    model = prepare(network().double())
    optimizer = tt.optim.SGD(model.parameters(), 0.1)
    model(tt.randn(5, 3, 8, dtype=tt.float64)).square().sum().backward()
    assert [type(each) for each in model] == [nn.Conv1d, nn.BatchNorm1d, nn.Flatten, nn.Linear]
    assert (model[0].in_channels, model[1].num_features, model[3].in_features) == (3, 4, 24)
    assert isinstance(model[3].weight, tt.DoubleTensor2D) and 0 < model[3].weight.abs().max() <= 24**-0.5
    before = model[3].weight.detach().clone()
    optimizer.step()
    assert model[3].weight.allclose(before - 0.1 * model[3].weight.grad)


def test_a_state_dict_gives_the_shapes_and_keeps_its_values():
    trained, fresh, x = network(), network(), tt.randn(5, 3, 8)
    fresh.load_state_dict(network().state_dict())
    trained(x)
    with pytest.raises(tt.ArgumentError, match="unexpected"):
        fresh.load_state_dict({**trained.state_dict(), "extra": x})
    assert fresh[0].has_uninitialized_params()
    fresh.load_state_dict(trained.state_dict())
    assert fresh.eval()(x).equal(trained.eval()(x))


@pytest.mark.parametrize("use", [nn.init.normal_, nn.init.xavier_uniform_, tt.sum])
def test_a_weight_cannot_be_used_before_it_exists(use):
    with pytest.raises(tt.ArgumentError, match="no shape or values yet"):
        use(nn.LazyLinear(2).weight)


def test_the_data_of_a_weight_is_empty_before_it_exists():
    layer = nn.LazyLinear(2)
    assert layer.weight.data.zero_().shape == (0,)
    layer(tt.ones(3))
    assert layer.weight.data.shape == (2, 3)


def test_a_first_call_in_inference_mode_leaves_trainable_weights():
    layer = nn.LazyLinear(2)
    with tt.inference_mode():
        layer(tt.ones(3))
    layer(tt.ones(3)).sum().backward()
    tt.optim.SGD(layer.parameters()).step()
    assert layer.weight.grad.tolist() == [[1, 1, 1]] * 2


def test_a_lazy_module_of_ones_own():
    class Scale(LazyModuleMixin, nn.Module):
        def __init__(self):
            super().__init__()
            self.scale, self.seen = nn.UninitializedParameter(), nn.UninitializedBuffer()

        def initialize_parameters(self, x):
            for tensor in (self.scale, self.seen):
                tensor.materialize(x.shape[1:])
                tensor.fill_(2)

        def forward(self, x):
            return x * self.scale

    layer = Scale()
    assert layer(tt.ones(1, 3)).tolist() == layer(tt.ones(1, 3)).tolist() == [[2, 2, 2]]
    assert list(layer.state_dict()) == ["scale", "seen"]
