"""Decides what an error of the library's says about the program."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Final

from typedtensor._rules.errors import ArgumentError, ArgumentTypeError, DTypeError, RangeError, ShapeError

from ..core.findings import are_exact, fail, lose
from ..core.state import run

# PyTorch takes some kinds of argument that the library does not, but none of these.
_SEQUENCE_FOR_TENSOR: Final = re.compile(r"must be Tensor, not (tuple|list) of \w*Tensor|a 0D tensor")
_WRONG_KIND: Final = re.compile(
    r"must be (a sequence of )?Tensor\b(?!.*\b(Opaque|ndarray)\b)(?!.*not (int|float|bool)$)"
    r"|input must be Tensor, not (int|float|bool)$|cannot be an index"
    r"|must be (a sequence of )?int\b[^,]*, not (?!.*\b(Opaque|bool|str)\b)"
    r"|(dilation|stride|kernel_size|groups|_channels|_features) must be int\b.*, not str$"
    r"|mode must be '.*', not (int|float|bool|tuple|list)$"
)
# What Python itself says, inside a layer's code or of an operator's symbol.
_WRONG_OPERAND: Final = re.compile(
    r"unsupported operand|not supported between|is not iterable|has no len"
    r"|\.forward\(\) (takes|missing)"
)
# A default such as -1 or 0 often stands for a size that every caller gives.
_PLACEHOLDER: Final = re.compile(r"-\d+ at axis .* is negative|has size 0 at axis")
INDEXING: Final = ("__getitem__", "__setitem__", "index_put", "index_put_")


def spoken(name: str) -> str:
    return "indexing" if name in INDEXING else name.strip("_") if name.startswith("__") else name


def failed(error: Exception, name: str, given: Sequence[Any], *, is_tentative: bool = False) -> Any:
    message = str(error) if getattr(error, "context", "") else f"{spoken(name)}: {error}"
    is_building = run.attempt.function is not None and any(f.name.endswith(".__init__") for f in run.stack)
    if is_building and _PLACEHOLDER.search(message):
        return lose(f"a default is no size: {message}", *given)
    if "there are no tensors" in message and not run.is_certain:
        return lose("a loop that fills this list may have had no turn", *given)
    function = run.attempt.function
    if isinstance(error, DTypeError) and "float16" in message and function and not function.has_shapes:
        return lose("a caller may have converted this model to halves", *given)
    if isinstance(error, DTypeError):
        return fail(error, "tensor-dtype", message)
    if isinstance(error, (ShapeError, ArgumentError)) and not isinstance(error, RangeError):
        return fail(error, "tensor-shape", message, is_tentative=is_tentative, is_exact=are_exact(given))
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
