import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.nn.modules import module as everywhere


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(tt.ones(2))
        self.count = nn.Buffer(tt.zeros((), dtype=tt.int64))
        self.cache = nn.Buffer(tt.zeros(2), persistent=False)
        self.first = nn.Linear(2, 2)
        self.second = nn.Linear(2, 2, bias=False)
        self.second.weight = self.first.weight

    def forward(self, x, shift=0):
        return self.second(self.first(x)) * self.scale + shift


def names(named):
    return [name for name, _ in named]


def negated(module, args, result):
    return -result


def test_members_are_sorted_by_kind():
    net = Net()
    assert names(net.named_parameters()) == ["scale", "first.weight", "first.bias"]
    assert names(net.named_parameters("net", remove_duplicate=False))[-1] == "net.second.weight"
    assert names(net.named_parameters(recurse=False)) == ["scale"]
    assert names(net.named_buffers()) == ["count", "cache"]
    assert names(net.named_modules()) == ["", "first", "second"]
    assert list(net.state_dict()) == ["scale", "count", "first.weight", "first.bias", "second.weight"]
    assert net.get_parameter("first.bias") is net.first.bias and net.get_buffer("cache") is net.cache
    assert isinstance(net.cache, nn.Buffer) and not isinstance(net.scale, nn.Buffer)
    assert isinstance(net.scale, tt.FloatTensor1D) and not isinstance(net.scale + 1, nn.Parameter)


def test_members_can_be_replaced_and_removed():
    net = Net()
    net.cache, net.count = tt.ones(3), nn.Parameter(tt.ones(1))
    net.first = None
    net.set_submodule("second", nn.ReLU(), strict=True)
    del net.scale
    assert list(net.state_dict()) == names(net.named_parameters()) == ["count"]
    assert net.get_buffer("cache").shape == (3,) and not hasattr(net, "scale")
    net._modules["third"] = third = nn.Tanh()
    assert net.third is third and names(net.named_children()) == ["second", "third"]


@pytest.mark.parametrize(
    "error, action",
    [
        (TypeError, lambda net: setattr(net, "scale", tt.ones(2))),
        (TypeError, lambda net: setattr(net, "first", tt.ones(2))),
        (TypeError, lambda net: setattr(net, "cache", 3)),
        (TypeError, lambda net: net.add_module("third", tt.relu)),
        (TypeError, lambda net: net.to(tt.int64)),
        (TypeError, lambda net: net.register_forward_hook(3)),
        (TypeError, lambda net: nn.Parameter([1.0])),
        (tt.ArgumentError, lambda net: net.register_buffer("scale", None)),
        (tt.ArgumentError, lambda net: net.register_buffer("train", None)),
        (tt.ArgumentError, lambda net: net.register_parameter("a.b", None)),
        (tt.ArgumentError, lambda net: net.train("no")),
        (tt.DTypeError, lambda net: net.type(tt.int64)),
        (AttributeError, lambda net: net.get_submodule("first.weight")),
        (AttributeError, lambda net: net.set_submodule("third", nn.ReLU(), strict=True)),
        (AttributeError, lambda net: setattr(Net.__new__(Net), "first", net)),
        (NotImplementedError, lambda net: nn.Module()(1)),
    ],
)
def test_misuse_is_refused(error, action):
    with pytest.raises(error):
        action(Net())


def test_a_failing_property_keeps_its_own_error():
    class Broken(nn.Module):
        width = property(lambda self: self.missing)

    with pytest.raises(AttributeError, match="missing"):
        _ = Broken().width


def test_a_dropped_model_is_freed_at_once():
    gc.disable()
    try:
        scale = weakref.ref(Net().scale)
        assert scale() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "convert, dtype",
    [
        (Net.double, tt.float64),
        (Net.half, tt.float16),
        (Net.bfloat16, tt.bfloat16),
        (lambda net: net.to("float64").float().cpu(), tt.float32),
        (lambda net: net.to("cpu", tt.float64), tt.float64),
        (lambda net: net.to(tt.zeros(1).half()), tt.float16),
    ],
)
def test_conversions_keep_parameters_and_integers(convert, dtype):
    net = Net()
    net(tt.ones(2)).sum().backward()
    scale = net.scale
    assert convert(net) is net and net.scale is scale and net.second.weight is net.first.weight
    assert (scale.dtype, scale.grad.dtype, net.cache.dtype, net.count.dtype) == (
        dtype,
        dtype,
        dtype,
        tt.int64,
    )
    net(tt.ones(2, dtype=dtype)).sum().backward()


def test_a_model_built_on_meta_can_be_filled():
    source, net = Net(), Net().to("meta")
    assert net.count.is_meta and net(tt.ones(5, 2, device="meta")).shape == (5, 2)
    net.to_empty(device="cpu").load_state_dict(source.state_dict())
    assert net(tt.ones(2)).equal(source(tt.ones(2))) and net.second.weight is net.first.weight


def test_memory_format_applies_to_kernels():
    conv = nn.Conv2d(2, 3, 2).to(memory_format=tt.channels_last)
    assert conv.weight.is_contiguous(memory_format=tt.channels_last)


def test_training_switches():
    net, visited = Net(), []
    assert not any(each.training for each in net.eval().modules())
    assert net.apply(visited.append) is net and visited == [net.first, net.second, net]
    net(tt.ones(2)).sum().backward()
    net.zero_grad(set_to_none=False)
    assert net.scale.grad.tolist() == [0, 0]
    net.zero_grad()
    assert net.scale.grad is None and not net.requires_grad_(False)(tt.ones(2)).requires_grad


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_copies_are_whole_and_apart(duplicate):
    net, x = Net(), tt.ones(2)
    handle = net.register_forward_hook(negated)
    twin = duplicate(net)
    handle.remove()
    assert twin(x).equal(-net(x)) and list(twin.state_dict()) == list(net.state_dict())
    assert twin.second.weight is twin.first.weight is twin.get_parameter("first.weight")
    twin.scale = nn.Parameter(tt.zeros(2))
    nn.init.zeros_(twin.first.weight)
    assert twin.state_dict()["scale"].tolist() == [0, 0] and net.scale.all() and net.first.weight.all()


def test_forward_hooks_run_in_order_and_change_values():
    net, x, order = Net(), tt.ones(2), []
    plain = net(2 * x, shift=1)
    with (
        net.register_forward_pre_hook(lambda module, args: 2 * args[0]),
        net.register_forward_pre_hook(lambda module, args, kwargs: (args, {"shift": 1}), with_kwargs=True),
        net.register_forward_hook(negated),
        net.register_forward_hook(lambda *given: order.append(given[2]), prepend=True, with_kwargs=True),
        everywhere.register_module_forward_hook(lambda module, *given: order.append(module)),
    ):
        assert net(x).equal(-plain)
    assert net(2 * x, shift=1).equal(plain) and order == [net.first, net.second, net, {"shift": 1}]


def test_only_chosen_hooks_outlast_an_error():
    net, seen = Net(), []
    net.register_forward_hook(lambda *given: seen.append("plain"))
    net.register_forward_hook(lambda module, args, result: seen.append(result), always_call=True)
    with pytest.raises(tt.ShapeError):
        net(tt.ones(3))
    assert seen == [None]


def test_repr_shows_the_tree():
    layers = nn.ModuleList([nn.Conv1d(1, 2, 3, bias=False), nn.ELU(0.5), nn.ELU(0.5)])
    assert repr(nn.Sequential(layers)).splitlines() == [
        "Sequential(",
        "  (0): ModuleList(",
        "    (0): Conv1d(in_channels=1, out_channels=2, kernel_size=(3,), bias=False)",
        "    (1-2): 2 x ELU(alpha=0.5)",
        "  )",
        ")",
    ]


class KeepsItsOwnState(nn.Module):
    """Written as published subclasses are: with short private names, and its own way to be copied."""

    def __init__(self):
        super().__init__()
        self._computed, self._hooks, self._compute, self._register = None, [], 1, 2
        self.register_buffer("total", tt.zeros(2))
        self.inner = nn.Linear(2, 2)

    def __getstate__(self):
        return dict(self.__dict__)

    def __setstate__(self, state):
        self.__dict__.update(state)

    def forward(self, x):
        return self.inner(x) + self.total


def negate(module, arguments, result):
    return -result


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_subclass_with_private_names_and_copying_of_its_own(duplicate):
    module, x = KeepsItsOwnState(), tt.ones(2)
    module.register_forward_hook(negate)
    twin = duplicate(module).double()
    assert (module.total.dtype, twin.total.dtype) == (tt.float32, tt.float64)
    assert twin(x.double()).allclose(-module.forward(x).double()) and twin._hooks == []
    twin._buffers["total"] = None
    assert twin.total is None and module.total is not None


def test_surgery_through_the_dicts_of_members():
    model = nn.Sequential(OrderedDict(first=nn.Identity(), second=nn.ReLU()))
    model._modules = OrderedDict(third=nn.Tanh(), second=model._modules.copy()["second"])
    model._modules.move_to_end("third")
    assert list(reversed(model._modules)) == ["third", "second"] and not hasattr(model, "first")
    assert model[1] is model.third and model._modules.popitem()[0] == "third"


def test_a_parameter_under_the_name_of_a_property_that_fails():
    class Curved(nn.Module):
        k = property(lambda self: self.c * 2)

    module = Curved()
    module.k = parameter = nn.Parameter(tt.ones(1))
    assert module.k is parameter


def test_calling_the_constructor_again_resets_a_module():
    layer = nn.BatchNorm1d(3)
    layer.__init__(5, affine=False)
    assert layer.weight is None
    assert [each.shape for each in layer.state_dict().values()] == [(5,), (5,), ()]
    nn.Module.__init__(layer)
    assert not hasattr(layer, "running_mean")
