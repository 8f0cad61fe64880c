import io
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor._files.native import container, versions


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(5, 4), nn.Linear(4, 5)
        self.head.weight = self.table.weight
        block = nn.TransformerEncoderLayer(4, 2, 8)
        self.blocks, self.recurrent = nn.Sequential(block, block), nn.LSTM(4, 4)
        self.register_buffer("shift", tt.randn(4), persistent=False)
        self.activation, self.owners = tt.tanh, [self]

    def forward(self, ids):
        return self.head(self.activation(self.recurrent(self.blocks(self.table(ids)))[0]) + self.shift)


def saved(value):
    tt.save(value, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def test_a_model_comes_back_whole():
    model, ids = Model().eval(), tt.randint(5, (3, 2))
    model.register_forward_hook(print).remove()
    with tt.serialization.safe_globals([Model]):
        trusted = tt.load(saved(model))
    for loaded in (trusted, tt.load(saved({"model": model}), weights_only=False)["model"]):
        assert loaded(ids).equal(model(ids)) and list(loaded.state_dict()) == list(model.state_dict())
        assert loaded.head.weight is loaded.table.weight and loaded.blocks[0] is loaded.blocks[1]
        assert loaded.owners == [loaded] and loaded.double().shift.dtype is tt.float64


def test_only_our_own_layers_need_no_trust():
    assert tt.load(saved(nn.Sequential(nn.Conv1d(1, 2, 3))))[0].kernel_size == (3,)
    with pytest.raises(tt.FileFormatError, match=r"test_whole_modules\.Model.*weights_only=False"):
        tt.load(saved(Model()))


def test_what_would_be_lost_is_refused():
    hooked, holding = nn.ReLU(), nn.ReLU()
    hooked.register_forward_hook(print)
    holding.function = tt.save
    for module in (hooked, holding, nn.utils.weight_norm(nn.Linear(2, 2))):
        with pytest.raises(tt.ArgumentTypeError, match=r"hooks or computed|no saved form"):
            saved(nn.Sequential(module))


@dataclass(frozen=True)
class Settings:
    width: int
    more: object = None


class Closing:
    def __del__(self): ...


def test_plain_objects_need_trust():
    layer = nn.ReLU()
    layer.settings = settings = Settings(3, SimpleNamespace(rate=0.1))
    found, again = tt.load(saved([layer, settings]), weights_only=False)
    assert found.settings is again and again == settings
    with pytest.raises(tt.FileFormatError, match=r"test_whole_modules\.Settings.*weights_only=False"):
        tt.load(saved(settings))
    with pytest.raises(tt.ArgumentTypeError, match="no saved form"):
        saved(Closing())


def test_a_data_set_comes_back():
    data = tt.utils.data
    assert tt.load(saved(data.Subset(data.TensorDataset(tt.arange(5)), [3, 1])))[0][0] == 3


@pytest.mark.parametrize("name", ["SGD", "AdamW", "Adafactor"])
def test_training_goes_on_from_whole_objects(name):
    def train(model, optimizer, schedule):
        optimizer.zero_grad()
        model(tt.ones(2)).square().sum().backward()
        optimizer.step()
        schedule.step()
        return model.weight

    optimizer = getattr(tt.optim, name)((model := nn.Linear(2, 2)).parameters(), lr=0.1)
    whole = model, optimizer, tt.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    for _ in range(3):
        loaded = tt.load(saved(whole))
        assert train(*loaded).equal(train(*whole))


def instance(name, **state):
    return {"instance": {"object": 0, "class": name, "state": list(state.items())}}


def module(name, **state):
    members = {"_parameters": {"dict": []}, "_buffers": {"dict": []}, "_modules": {"dict": []}}
    return {"module": {"object": 0, "class": name, "state": list((members | state).items())}}


@pytest.mark.parametrize(
    "description",
    [
        module("subprocess.Popen"),
        module("typedtensor.nn.Parameter"),
        module("typedtensor.nn.ReLU", _modules=3),
        module("typedtensor.nn.ReLU", _parameters={"dict": [["weight", 1]]}),
        module("typedtensor.nn.ReLU", _hook_table=[1]),
        {"module": {"object": 4}},
        instance("subprocess.Popen"),
        instance("string.Template"),
        instance("os.system"),
        instance("this.Zen"),
        instance(f"{__name__}.Closing"),
        instance(f"{__name__}.Model"),
        instance("typedtensor.optim.SGD", state=3),
        {"operator": "load"},
        {"operator": "from_file"},
    ],
    ids=str,
)
def test_a_file_that_was_made_up_is_refused(description):
    entries = {"version": "2", "contents": versions._as_json(description), "overlaps": "[]"}
    container.write(file := io.BytesIO(), {}, {f"typedtensor.{key}": each for key, each in entries.items()})
    with pytest.raises(tt.FileFormatError, match=r"class|damaged: |state of|no value|not an operator"):
        tt.load(io.BytesIO(file.getvalue()), weights_only=False)
