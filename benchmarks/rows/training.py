"""The memory of a training step with AdamW. The row `models` has its time."""

from collections.abc import Callable, Iterator
from typing import Any

import typedtensor as tt

from ..measure import Figures, Timer, memory, peak_bytes, pytorch_peak_bytes, rival, row, timer
from ..sweep import models

# Each takes a library, and a multiple of the usual batch.
TASKS: dict[str, Callable[[Any, int], models.Task]] = {
    "MLP": models.mlp,
    "Transformer": models.transformer,
    "CNN": models.cnn,
}


def stepping(library: Any, task: Callable[[Any, int], models.Task], scale: int = 1) -> Timer:
    return timer(models.stepping(library, task(library, scale)))


@row("train-memory", "PyTorch", goal=1.5, summary=max)
def step_memory() -> Iterator[Figures]:
    """The peak memory of three training steps, the largest ratio."""
    for name, task in TASKS.items():
        yield memory(name, peak_bytes(stepping(tt, task)), pytorch_peak_bytes(stepping(rival("torch"), task)))
