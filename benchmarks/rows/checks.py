"""The cost of checking a call at run time."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import typedtensor as tt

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
