"""An attribute that is not there."""

from __future__ import annotations

import difflib
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor.nn import Module

from ..core.exits import is_handled
from ..core.findings import fail, holds_tensor
from ..core.state import run
from ..core.values import OPAQUE, is_followed, names_of
from .misuse import is_plain, kind_name

# PyTorch's modules have these, and the library's may not.
_ONLY_IN_PYTORCH: Final = frozenset(
    {"T_destination", "call_super_init", "dump_patches", "ipu", "mtia", "xpu"}
)


def _names_of(owner: Any) -> list[str]:
    own = [name for cls in type(owner).__mro__ if is_followed(cls) for name in names_of(cls)]
    return [name for name in (*vars(owner), *own) if name.isidentifier() and not name.startswith("__")]


def missing_attribute(owner: Any, name: str) -> Any:
    if not isinstance(owner, Module):
        is_mistake = (holds_tensor(owner) and not isinstance(owner, Tensor)) or (
            run.is_certain and is_plain(owner)
        )
        message = f'"{kind_name(owner)}" has no attribute "{name}"'
        return fail(AttributeError(), "attr-defined" if is_mistake else "", message)
    if name in _ONLY_IN_PYTORCH:
        return OPAQUE
    alike = difflib.get_close_matches(name, _names_of(owner), 1, 0.75)
    is_wholly_seen = all(is_followed(cls) or cls in Module.__mro__ for cls in type(owner).__mro__)
    if run.is_certain and is_wholly_seen:
        is_mistake = True
    else:
        # A subclass elsewhere, or PyTorch's own layer, may have an attribute that is not seen here.
        is_mistake = bool(alike) and is_followed(type(owner)) and not run.project.mentions(name)
    message = f'"{type(owner).__name__}" has no attribute "{name}"' + (
        f'; maybe "{alike[0]}"?' if alike else ""
    )
    error = AttributeError()
    return fail(error, "attr-defined", message) if is_mistake or is_handled(error) else OPAQUE
