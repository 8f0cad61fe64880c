"""Layers and optimisers learn on the GPU what they learn on the CPU, and no array goes to the host."""

import copy
import importlib

import pytest

import typedtensor as tt
from benchmarks.rows import gpu
from examples import gpt2
from typedtensor import nn

from .devices import GPU, assert_matches

# A model and its input. The sizes are large enough for the kernels that work in blocks.
MODELS = {
    "mlp": lambda: (nn.Sequential(nn.Linear(20, 300), nn.GELU(), nn.LayerNorm(300)), tt.randn(16, 20)),
    "cnn": lambda: (
        nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"),
            nn.BatchNorm2d(8),
            nn.PReLU(8),
            nn.MaxPool2d(3, 2, 1),
            nn.Conv2d(8, 8, 3, groups=8),
            nn.GroupNorm(2, 8),
            nn.ConvTranspose2d(8, 4, 3, 2),
            nn.Upsample(scale_factor=1.5, mode="bilinear"),
            nn.InstanceNorm2d(4, track_running_stats=True),
            nn.AdaptiveAvgPool2d(5),
        ),
        tt.randn(4, 3, 24, 24),
    ),
    "transformer": lambda: (
        nn.Sequential(
            nn.Embedding(50, 16), nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
        ),
        tt.randint(50, (1, 140)),
    ),
    "bags": lambda: (nn.EmbeddingBag(50, 16, mode="max", max_norm=1.0), tt.randint(50, (40, 9))),
    "lstm": lambda: (nn.LSTM(5, 7, 2, bidirectional=True), tt.randn(6, 3, 5)),
    "gru": lambda: (nn.GRU(5, 7), tt.randn(6, 3, 5)),
}
OPTIMIZERS = {
    "sgd": lambda parameters: tt.optim.SGD(parameters, 0.1, momentum=0.9, nesterov=True, weight_decay=0.1),
    "adamw": lambda parameters: tt.optim.AdamW(parameters, 0.01),
    "rmsprop": lambda parameters: tt.optim.RMSprop(parameters, 0.01, momentum=0.5, centered=True),
    "adagrad": lambda parameters: tt.optim.Adagrad(parameters, 0.1),
}


def train(model, optimizer, x, steps=2):
    for _ in range(steps):
        optimizer.zero_grad()
        output = model(x)
        output = (output[0] if isinstance(output, tuple) else output).flatten(1)
        labels = tt.arange(len(output), device=x.device) % output.size(1)
        nn.functional.cross_entropy(output, labels, label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return list(model.state_dict().values())


@pytest.mark.parametrize(
    ("name", "optimizer"), [*((name, "sgd") for name in MODELS), *(("mlp", each) for each in OPTIMIZERS)]
)
def test_training(name, optimizer, machine):
    tt.manual_seed(0)
    model, x = MODELS[name]()
    model, x = model.double(), x.double() if x.is_floating_point() else x
    twin = copy.deepcopy(model).to(GPU)
    actual = train(twin, OPTIMIZERS[optimizer](twin.parameters()), x.to(GPU))
    assert machine is None or max(machine.downloads, default=0) <= 1
    assert all(each.device is GPU for each in actual)
    assert_matches(actual, train(model, OPTIMIZERS[optimizer](model.parameters()), x))


def test_a_checkpoint_from_the_cpu_resumes_on_the_gpu(tmp_path):
    tt.manual_seed(0)
    (model, x), twin = MODELS["mlp"](), MODELS["mlp"]()[0].to(GPU).double()
    optimizer, other = tt.optim.Adam(model.double().parameters()), tt.optim.Adam(twin.parameters())
    train(model, optimizer, x.double())
    tt.save([model.state_dict(), optimizer.state_dict()], tmp_path / "checkpoint")
    weights, state = tt.load(tmp_path / "checkpoint", map_location=GPU)
    twin.load_state_dict(weights)
    other.load_state_dict(state)
    assert_matches(train(twin, other, x.to(GPU).double()), train(model, optimizer, x.double()))


def test_mixed_precision():
    tt.manual_seed(0)
    model, x = nn.Linear(4, 1, device=GPU), tt.randn(32, 4, device=GPU)
    optimizer, scaler, losses = tt.optim.SGD(model.parameters(), 0.2), tt.amp.GradScaler(), []
    for _ in range(20):
        optimizer.zero_grad()
        with tt.autocast("cuda"):
            output = model(x)
            loss = nn.functional.mse_loss(output, x[:, :1])
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert (output.dtype, loss.dtype) == (tt.float16, tt.float32)
    assert losses[-1] < losses[0] / 100


def test_the_benchmark_runs(monkeypatch):
    """At a tiny size, and with this library in PyTorch's place."""
    monkeypatch.setattr(gpu, "SHAPE", (4, 8))
    monkeypatch.setattr(gpu, "rival", lambda name: tt if name == "torch" else importlib.import_module(name))
    model = gpt2.GPT2(gpt2.Config(vocabulary=11, width=8, heads=2, layers=1, context=9)).cuda()
    monkeypatch.setitem(gpu.GPT2_SIZES, "vocabulary", 11)
    sides = [
        side for row in (gpu.large, gpu.fused) for case in row.cases() for side in (case.ours, case.rival)
    ]
    assert all(side(1) > 0 for side in [*sides, gpu._reading(tt, model, (2, 5))])


@pytest.mark.parametrize(
    "call",
    [
        tt.exp,
        tt.sum,
        lambda x: x**2,
        lambda x: x.softmax(1),
        lambda x: nn.LayerNorm(3, device=x.device)(x),
        tt.norm,
    ],
)
def test_autocast_widens_more_operators_on_a_gpu(call):
    with tt.autocast("cuda", tt.bfloat16), tt.autocast("cpu"):
        dtypes = [call(tt.ones(2, 3, dtype=tt.bfloat16, device=each)).dtype for each in (GPU, "cpu")]
    assert dtypes == [tt.float32, tt.bfloat16]
