"""An attribute that is not there."""

from __future__ import annotations

import difflib
from typing import Any, Final

from typedtensor.nn import Module

from ..core.findings import fail, holds_tensor
from ..core.state import run
from ..core.values import OPAQUE, is_followed

# PyTorch's modules have these, and the library's may not.
_ONLY_IN_PYTORCH: Final = frozenset(
    {"T_destination", "call_super_init", "dump_patches", "ipu", "mtia", "xpu"}
)


def _names_of(owner: Any) -> list[str]:
    own = [name for cls in type(owner).__mro__ if is_followed(cls) for name in vars(cls)]
    return [name for name in (*vars(owner), *own) if name.isidentifier() and not name.startswith("__")]


def missing_attribute(owner: Any, name: str) -> Any:
    if not isinstance(owner, Module):
        is_mistake = holds_tensor(owner) or (owner is None and run.is_certain and name in _OF_TENSORS)
        message = f'"{"None" if owner is None else type(owner).__name__}" has no attribute "{name}"'
        return fail(AttributeError(), "attr-defined" if is_mistake else "", message)
    if name in _ONLY_IN_PYTORCH:
        return OPAQUE
    alike = difflib.get_close_matches(name, _names_of(owner), 1, 0.75)
    is_plain = all(is_followed(cls) or cls in Module.__mro__ for cls in type(owner).__mro__)
    if run.is_certain and is_plain:
        is_mistake = True
    else:
        # A subclass elsewhere, or PyTorch's own layer, may have an attribute that is not seen here.
        is_mistake = bool(alike) and is_followed(type(owner)) and not run.project.mentions(name)
    message = f'"{type(owner).__name__}" has no attribute "{name}"' + (
        f'; maybe "{alike[0]}"?' if alike else ""
    )
    return fail(AttributeError(), "attr-defined", message) if is_mistake or run.handlers else OPAQUE


_OF_TENSORS: Final = frozenset(
    {"shape", "size", "view", "reshape", "permute", "transpose", "dim", "unsqueeze"}
)
