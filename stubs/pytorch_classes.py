"""Writes the stub of `typedtensor.torch`.

Each class is both a `torch.Tensor` and a protocol, so a plain `torch.Tensor` is assignable to it. Two of
them are compared by a tag, in a property that PyTorch declares as `Any`. The plugin reads all of them as
`torch.Tensor`, and leaves shapes to the follower.
"""

from __future__ import annotations

from plugin import names
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.hierarchy import CLASSES, Family, base_names, class_name

from .annotations import Module
from .classes import TENSOR_DUNDERS, applied, dtype_alias, protocol_members, type_variables
from .layout import docstring, indented, summary
from .tags import SIZES

DOC = "The tensor classes, size annotations and run-time checks, for PyTorch's own tensors."
_SHARED = ("Add", "Div", "Mul", "Sub", "VerificationError", "check", "checked")
_PREAMBLE = '''
_DTypes = TypeVar("_DTypes", covariant=True)
_Shape = TypeVar("_Shape", covariant=True)

Dim = TypeAliasType("Dim", int, type_params=(_S0,))

@type_check_only
class _Tag(Generic[_DTypes, _Shape]):
    """The dtypes that a tensor may have, and its sizes."""
'''
_CONSTRUCTOR = """
def __new__(
    cls,
    /,
    *args: Any,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    out: torch.Tensor | None = None,
    layout: torch.layout | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Self:"""


def _class(family: Family, rank: int | None) -> list[str]:
    name = class_name(family.name, rank)
    bases = [applied(base, rank) for base in base_names(family, rank)] or ["torch.Tensor", "_Protocols"]
    dtypes = f"Literal[{', '.join(repr(each.name) for each in family.dtypes)}]" if family.parent else "str"
    sizes = "*_Sizes" if rank is None else ", ".join(SIZES[:rank]) or "()"
    members = ["@property", f"def _grad_fn(self) -> _Tag[{dtypes}, tuple[{sizes}]]: ..."]
    if name == "Tensor":
        members += [*_CONSTRUCTOR.splitlines(), *docstring(Tensor.__new__.__doc__)]
    header = f"class {name}({', '.join(bases)}, {'Protocol' if rank == 0 else applied('Protocol', rank)}):"
    return ["@runtime_checkable", header, *summary(CLASSES[name].__doc__), *indented(members)]


def pytorch_classes(module: Module) -> list[str]:
    module.imports |= {
        "import torch",
        "from typing import Generic, Literal, Protocol, Self, runtime_checkable, type_check_only",
        "from typedtensor.torch._verify import verify as verify",
        *(f"from typedtensor import {name} as {name}" for name in _SHARED),
    }
    return [
        f"__all__ = {[*_SHARED, 'Dim', 'TensorOf', 'verify', *CLASSES]!r}",
        *type_variables(module),
        *dtype_alias(module, "torch.Tensor"),
        _PREAMBLE,
        *protocol_members("_Protocols", TENSOR_DUNDERS, "shape", "dtype", "ndim", "device"),
        *(line for each in names.DECLARED.values() for line in _class(*each)),
    ]
