"""Decides what an error or a suspicion of the library's says about the program."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ArgumentError, ArgumentTypeError, DTypeError, RangeError, ShapeError
from typedtensor._rules.shapes import is_literal, show
from typedtensor._rules.suspicion import Suspicion

from ..core.findings import fail, lose, report, users_frames
from ..core.state import run

# PyTorch takes some kinds of argument that the library does not, but none of these.
_SEQUENCE_FOR_TENSOR: Final = re.compile(r"must be Tensor, not (tuple|list) of \w*Tensor|a 0D tensor")
_WRONG_KIND: Final = re.compile(
    r"must be (a sequence of )?Tensor\b(?!.*\b(Opaque|ndarray)\b)(?!.*not (int|float|bool)$)"
    r"|input must be Tensor, not (int|float|bool)$|cannot be an index"
    r"|must be (a sequence of )?int\b[^,]*, not (?!.*\b(Opaque|bool|str)\b)"
)
# What Python itself says, inside a layer's code or of an operator's symbol.
_WRONG_OPERAND: Final = re.compile(r"unsupported operand|not supported between|is not iterable|has no len")
_INDEXING: Final = ("__getitem__", "__setitem__", "index_put", "index_put_")


def spoken(name: str) -> str:
    return "indexing" if name in _INDEXING else name.strip("_") if name.startswith("__") else name


def failed(error: Exception, name: str, given: Sequence[Any], *, is_tentative: bool = False) -> Any:
    message = str(error) if getattr(error, "context", "") else f"{spoken(name)}: {error}"
    if isinstance(error, DTypeError):
        return fail(error, "tensor-dtype", message)
    if isinstance(error, (ShapeError, ArgumentError)) and not isinstance(error, RangeError):
        return fail(error, "tensor-shape", message, is_tentative=is_tentative)
    if isinstance(error, ArgumentTypeError) and (
        _SEQUENCE_FOR_TENSOR.search(message) or (run.is_certain and _WRONG_KIND.search(message))
    ):
        return fail(error, "arg-type", message)
    if (
        type(error) is TypeError
        and run.is_certain
        and _WRONG_OPERAND.search(message)
        and "Opaque" not in message
    ):
        return fail(error, "arg-type", message)
    return lose(f"the library cannot follow this call: {message}", *given)


def note_columns(result: Any, given: Sequence[Tensor], *, is_layer: bool) -> None:
    is_column = isinstance(result, Tensor) and result.ndim == 2 and is_literal(result.shape[1], 1)
    if is_column and (is_layer or any(id(each) in run.columns for each in given)):
        run.columns[id(result)] = result


def suspect(name: str, suspicions: Sequence[Suspicion], given: Sequence[Tensor]) -> None:
    """Sizes that agree by chance, and axes that are lined up on purpose, look the same as a mistake.

    So legal code is reported only where annotations name the sizes, in a loss, and for a layer's scores.
    """
    for kind, message, shapes in suspicions[:1]:
        frames, run.events = users_frames(), run.events + 1
        function = frames[-1].function if frames else None
        has_names = run.attempt.function is not None and function is not None and function.has_shapes
        has_scores = "loss" in message or any(id(each) in run.columns for each in given)
        # Indices that broadcast against each other are a mesh.
        if (has_names or (kind == "broadcast" and has_scores)) and name not in _INDEXING:
            report(f"tensor-{kind}", f"{spoken(name)}: {', '.join(map(show, shapes))}: {message}")
