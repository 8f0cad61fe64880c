"""The GPU, beside raw CuPy and PyTorch. Each turn ends by waiting for the work that it queued."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import typedtensor as tt
from examples import gpt2

from ..measure import Case, Timer, Unavailable, rival, row, settings, timer
from ..sweep.models import gpt2_task, stepping
from .inference import GPT2_SIZES, REFERENCES
from .large import STATEMENTS

SHAPE = (50_000, 1000)
FUSED = {
    "softmax": "x.softmax(-1)",
    "layer norm": "F.layer_norm(x, x.shape[1:], row, row)",
    "GELU": "F.gelu(x)",
    "AdamW step": "optimizer.step()",
}


def _require_gpu(*libraries: Any) -> None:
    for library in (tt, *libraries):
        if not library.cuda.is_available():
            raise Unavailable(f"{library.__name__} finds no GPU")


def _synchronized(work: str | Callable[[], object], library: Any = tt, **names: Any) -> Timer:
    queue = timer(work, **names)

    def run(count: int) -> float:
        library.cuda.synchronize()
        start = settings.clock()
        queue(count)
        library.cuda.synchronize()
        return settings.clock() - start

    return run


@row("gpu-large", "CuPy", goal=1.1, summary=max)
def large() -> Iterator[Case]:
    """Pointwise operators, reductions and matmul on 50 million elements, the slowest of them."""
    _require_gpu()
    cupy = rival("cupy")
    shapes = {"a": SHAPE, "b": SHAPE, "w": (SHAPE[1], 64)}
    tensors = {name: tt.rand(shape, device="cuda") for name, shape in shapes.items()}
    arrays = {name: cupy.asarray(tensor) for name, tensor in tensors.items()}
    for statement, equivalent in STATEMENTS.items():
        yield Case(
            statement, _synchronized(statement, **tensors), _synchronized(equivalent, np=cupy, **arrays)
        )


def _fused_names(library: Any) -> dict[str, Any]:
    x = library.randn(SHAPE, device="cuda")
    weights = x.clone().requires_grad_()
    weights.grad = x
    return {"x": x, "row": x[0], "F": library.nn.functional, "optimizer": library.optim.AdamW([weights])}


@row("gpu-fused", "PyTorch", goal=1.5)
def fused() -> Iterator[Case]:
    """The fused kernels on 50 million elements."""
    torch = rival("torch")
    _require_gpu(torch)
    ours, theirs = _fused_names(tt), _fused_names(torch)
    for name, statement in FUSED.items():
        yield Case(name, _synchronized(statement, **ours), _synchronized(statement, torch, **theirs))


def _reading(library: Any, model: Any, shape: tuple[int, int]) -> Timer:
    text = library.randint(GPT2_SIZES["vocabulary"], shape, device="cuda")

    def read() -> None:
        with library.no_grad(), library.device("cuda"):
            model(text)

    return _synchronized(read, library)


@row("gpu-gpt2", "PyTorch", goal=1.2, summary=max)
def language_model() -> Iterator[Case]:
    """GPT-2 with random weights and no gradient on two batches, and a training step; the slowest."""
    torch = rival("torch")
    _require_gpu(torch)
    ours = gpt2.GPT2(gpt2.Config(**GPT2_SIZES)).cuda()
    theirs = rival(REFERENCES).GPT2(**GPT2_SIZES).cuda()
    for shape in ((1, 128), (8, 512)):
        yield Case(
            f"{shape[0]} x {shape[1]} tokens", _reading(tt, ours, shape), _reading(torch, theirs, shape)
        )
    yield Case("a training step on 8 x 512 tokens", _training(tt), _training(torch))


def _training(library: Any) -> Timer:
    with library.device("cuda"):
        return _synchronized(stepping(library, gpt2_task(library, (8, 512))), library)
