"""The cost of checking a call at run time, and of verifying a model."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import typedtensor as tt
from examples import gpt2

from ..measure import Case, rival, row, timer

B, D, H = TypeVar("B"), TypeVar("D"), TypeVar("H")


def _annotated(x: Any, weight: Any, result: Any) -> Callable[..., Any]:
    def first(x: Any, weight: Any) -> Any:
        return x

    first.__annotations__ = {"x": x, "weight": weight, "return": result}
    return first


def _cases(library: Any, hints: Any) -> Iterator[Case]:
    torch, jaxtyping, beartype = rival("torch"), rival("jaxtyping"), rival("beartype")
    matrix = hints.FloatTensor2D
    ours = hints.checked(_annotated(matrix[B, D], matrix[D, H], matrix[B, D]))
    theirs = (jaxtyping.Float32[torch.Tensor, axes] for axes in ("b d", "d h", "b d"))
    jaxtyped = jaxtyping.jaxtyped(typechecker=beartype.beartype)(_annotated(*theirs))
    for name, call in (("by position", "f(x, weight)"), ("by keyword", "f(x=x, weight=weight)")):
        yield Case(
            name,
            timer(call, f=ours, x=library.ones(2, 3), weight=library.ones(3, 4)),
            timer(call, f=jaxtyped, x=torch.ones(2, 3), weight=torch.ones(3, 4)),
        )


@row("checked", "jaxtyping with beartype", 0.05)
def checked_call() -> Iterator[Case]:
    """`@tt.checked`, two shaped arguments and a shaped return."""
    yield from _cases(tt, tt)


@row("checked-torch", "jaxtyping with beartype", 0.05)
def checked_pytorch_call() -> Iterator[Case]:
    """The same with `typedtensor.torch`, on PyTorch's tensors."""
    yield from _cases(rival("torch"), importlib.import_module("typedtensor.torch"))


@row("verify", "one forward and backward pass", 30)
def verifying() -> Iterator[Case]:
    """`tt.verify` on GPT-2 (124M), with `batch` and `causal`."""
    model = gpt2.GPT2(gpt2.Config(vocabulary=50257, context=1024, width=768, heads=12, layers=12))
    tokens = tt.randint(50257, (2, 8))

    def step() -> None:
        model(tokens).sum().backward()
        model.zero_grad()

    yield Case(
        "against 2 x 8 tokens", timer(lambda: tt.verify(model, batch=gpt2.B, causal=gpt2.T)), timer(step)
    )
