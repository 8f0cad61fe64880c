"""An optimiser's update alone, with the gradients already there."""

from collections.abc import Iterator
from typing import Any

import typedtensor as tt

from ..measure import Case, Timer, rival, row, timer

MODELS: dict[str, list[tuple[int, ...]]] = {
    "784-256-10 MLP": [(256, 784), (256,), (10, 256), (10,)],
    "100 tensors of 64": [(64,)] * 100,
    "10 million weights": [(2500, 4000)],
}


def _stepping(library: Any, shapes: list[tuple[int, ...]]) -> Timer:
    parameters = [library.randn(shape, requires_grad=True) for shape in shapes]
    for parameter in parameters:
        parameter.grad = library.randn(parameter.shape)
    return timer(library.optim.AdamW(parameters).step)


@row("adamw", "PyTorch", 1.0)
def adamw_step() -> Iterator[Case]:
    """One AdamW step."""
    torch = rival("torch")
    for name, shapes in MODELS.items():
        yield Case(name, _stepping(tt, shapes), _stepping(torch, shapes))
