"""One training step with AdamW: forward, backward and update. Both libraries run the same code."""

import os
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, TypeAlias

import typedtensor as tt

from ..measure import Case, Timer, peak_bytes, rival, row, timer

# Otherwise PyTorch's profiler prints a line when it starts and when it stops.
os.environ.setdefault("KINETO_LOG_LEVEL", "6")

# Gives a model, its input and the labels, in one library.
Task: TypeAlias = Callable[[Any], tuple[Any, Any, Any]]


def _mlp(library: Any) -> tuple[Any, Any, Any]:
    nn = library.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    return model, library.randn(128, 784), library.randint(10, (128,))


def _transformer(library: Any) -> tuple[Any, Any, Any]:
    nn = library.nn
    layers = [nn.TransformerEncoderLayer(128, 4, 512, activation="gelu", batch_first=True) for _ in range(2)]
    model = nn.Sequential(nn.Embedding(1000, 128), *layers, nn.Linear(128, 1000), nn.Flatten(0, 1))
    return model, library.randint(1000, (16, 64)), library.randint(1000, (16 * 64,))


def _cnn(library: Any) -> tuple[Any, Any, Any]:
    nn = library.nn
    stages = [
        nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )
        for inputs, outputs in ((3, 32), (32, 64))
    ]
    model = nn.Sequential(*stages, nn.Flatten(), nn.Linear(64 * 8 * 8, 10))
    return model, library.randn(32, 3, 32, 32), library.randint(10, (32,))


def _stepping(library: Any, task: Task) -> Timer:
    model, inputs, labels = task(library)
    # At a usual rate the model would memorise its one batch, and subnormal gradients would set the time.
    optimizer = library.optim.AdamW(model.parameters(), lr=1e-6)

    def step() -> None:
        library.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return timer(step)


def _pytorch_peak_bytes(torch: Any, side: Timer) -> int:
    """Like `peak_bytes`, for an allocator that Python cannot trace."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        side(1)
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    return int(max(accumulate(event.nbytes() for event in events if event.name() == "[memory]")))


def _case(name: str, task: Task) -> Case:
    torch = rival("torch")
    ours, theirs = _stepping(tt, task), _stepping(torch, task)
    our_peak, their_peak = peak_bytes(ours), _pytorch_peak_bytes(torch, theirs)
    return Case(name, ours, theirs, f"{our_peak / 1e6:.1f} MB at peak, {our_peak / their_peak:.2f}x")


@row("train-mlp", "PyTorch", goal=1.0)
def mlp_step() -> Iterator[Case]:
    """A training step of a 784-256-10 MLP."""
    yield _case("batch of 128", _mlp)


@row("train-transformer", "PyTorch", goal=1.5)
def transformer_step() -> Iterator[Case]:
    """A training step of two Transformer layers of 128 features, with dropout."""
    yield _case("16 x 64 tokens", _transformer)


@row("train-cnn", "PyTorch", goal=1.5)
def cnn_step() -> Iterator[Case]:
    """A training step of two convolutions with batch norm and pooling."""
    yield _case("32 images of 32 x 32", _cnn)
