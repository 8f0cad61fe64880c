"""The cost of checking a call at run time."""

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


@row("checked", "jaxtyping with beartype", 0.1)
def checked_call() -> Iterator[Case]:
    """`@tt.checked`, two shaped arguments and a shaped return."""
    torch, jaxtyping, beartype = rival("torch"), rival("jaxtyping"), rival("beartype")
    matrix: Any = tt.FloatTensor2D
    ours = tt.checked(_annotated(matrix[B, D], matrix[D, H], matrix[B, D]))
    hints = (jaxtyping.Float32[torch.Tensor, axes] for axes in ("b d", "d h", "b d"))
    theirs = jaxtyping.jaxtyped(typechecker=beartype.beartype)(_annotated(*hints))
    for name, call in (("by position", "f(x, weight)"), ("by keyword", "f(x=x, weight=weight)")):
        yield Case(
            name,
            timer(call, f=ours, x=tt.ones(2, 3), weight=tt.ones(3, 4)),
            timer(call, f=theirs, x=torch.ones(2, 3), weight=torch.ones(3, 4)),
        )
