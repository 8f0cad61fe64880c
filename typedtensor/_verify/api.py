"""The public face of `verify`. The rest is imported when it is first used."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._core.dispatch.declare import public

if TYPE_CHECKING:
    from .report import Report


@public(verbatim=True)
def verify(
    model: Callable[..., Any],
    /,
    *inputs: Any,
    kwargs: Mapping[str, Any] | None = None,
    batch: Any = None,
    causal: Any = None,
    dtypes: Iterable[Any] = (),
    sizes: Mapping[Any, int | tuple[int, ...]] | None = None,
    skip: Iterable[str] = (),
) -> Report:
    """Runs a module or a function a few times, and raises one `VerificationError` for all that is wrong.

    Each input, and each value in `kwargs`, is an annotation or a real value. With none, the model's own
    annotations are used. `batch` names the size whose samples must not affect each other, and `causal` the
    one whose later steps must not affect earlier ones. `dtypes` are others that the model must run in,
    `sizes` fixes size variables, and `skip` names checks to leave out. The model is left as it was.

    >>> from typing import TypeVar
    >>> B, D = TypeVar("B"), TypeVar("D")
    >>> report = tt.verify(lambda x: x.softmax(1), tt.FloatTensor2D[B, D], batch=B)
    >>> tt.verify(lambda x: x.softmax(0), tt.FloatTensor2D[B, D], batch=B)
    Traceback (most recent call last):
    VerificationError: 1 fault in <lambda>(x: float32[B, D]) with B = 3, D = 7 ...
    """
    return run(
        f"{__package__}.framework", model, inputs, kwargs or {}, batch, causal, dtypes, sizes or {}, skip
    )


def run(library: str, *arguments: Any) -> Report:
    """`library` names the module of a `FRAMEWORK`. mypy would follow an import statement for every user."""
    framework = importlib.import_module(library).FRAMEWORK()
    report: Report = importlib.import_module(f"{__package__}.verification").verify(framework, *arguments)
    return report
