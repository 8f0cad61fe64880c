"""One training step with AdamW: forward, backward and update. Both libraries run the same code."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import typedtensor as tt

from ..measure import Case, Figures, Timer, memory, peak_bytes, pytorch_peak_bytes, rival, row, timer

# Gives a model, its input and the labels, in one library and for a multiple of the usual batch.
Task: TypeAlias = Callable[[Any, int], tuple[Any, Any, Any]]


def _mlp(library: Any, scale: int) -> tuple[Any, Any, Any]:
    nn = library.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    return model, library.randn(128 * scale, 784), library.randint(10, (128 * scale,))


def _transformer(library: Any, scale: int) -> tuple[Any, Any, Any]:
    nn = library.nn
    layers = [nn.TransformerEncoderLayer(128, 4, 512, activation="gelu", batch_first=True) for _ in range(2)]
    model = nn.Sequential(nn.Embedding(1000, 128), *layers, nn.Linear(128, 1000), nn.Flatten(0, 1))
    return model, library.randint(1000, (16 * scale, 64)), library.randint(1000, (16 * scale * 64,))


def _cnn(library: Any, scale: int) -> tuple[Any, Any, Any]:
    nn = library.nn
    stages = [
        nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )
        for inputs, outputs in ((3, 32), (32, 64))
    ]
    model = nn.Sequential(*stages, nn.Flatten(), nn.Linear(64 * 8 * 8, 10))
    return model, library.randn(32 * scale, 3, 32, 32), library.randint(10, (32 * scale,))


TASKS: dict[str, Task] = {"MLP": _mlp, "Transformer": _transformer, "CNN": _cnn}


def stepping(library: Any, task: Task, scale: int = 1) -> Timer:
    model, inputs, labels = task(library, scale)
    # At a usual rate the model would memorise its one batch, and subnormal gradients would set the time.
    optimizer = library.optim.AdamW(model.parameters(), lr=1e-6)

    def step() -> None:
        library.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return timer(step)


def _case(name: str, task: Task) -> Case:
    return Case(name, stepping(tt, task), stepping(rival("torch"), task))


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


@row("train-memory", "PyTorch", goal=1.5, summary=max)
def step_memory() -> Iterator[Figures]:
    """The peak memory of the three training steps, the largest ratio."""
    for name, task in TASKS.items():
        yield memory(name, peak_bytes(stepping(tt, task)), pytorch_peak_bytes(stepping(rival("torch"), task)))
