"""The hierarchy for PyTorch's tensors, which belong to a class by their dtype and rank alone."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch.fx import _symbolic_trace

from .._checks import hints, libraries
from .._core.tensor.hierarchy import CLASSES as CLASSES_OF_OURS
from .._core.tensor.hierarchy import FAMILIES, RANKS, Family, base_names, class_name
from .._rules.runs import ANY_RUN, Axis
from ._constructors import construct

_EVERY_DTYPE = frozenset(each for each in vars(torch).values() if isinstance(each, torch.dtype))


class TensorClass(type(torch.Tensor)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        # A user's subclass has instances of its own.
        if not (
            isinstance(value, torch.Tensor) and ("_is_built_in" in vars(cls) or cls in type(value).__mro__)
        ):
            return False
        return value.dtype in cls._dtypes and cls._rank in (None, value.ndim)

    def __subclasscheck__(cls, other: type) -> bool:
        if cls is not CLASSES["Tensor"]:
            _refuse_to_be_compiled(cls)
        return (
            issubclass(other, torch.Tensor)
            if cls is CLASSES["Tensor"]
            else type.__subclasscheck__(cls, other)
        )


def _refuse_to_be_compiled(cls: type) -> None:
    """`torch.compile` answers `isinstance` with `issubclass`, which would say no. Python must answer."""
    frame: Any = sys._getframe(1)
    while frame.f_code.co_name == "__subclasscheck__":
        frame = frame.f_back
    if frame.f_globals.get("__name__") == "torch._dynamo.variables.builtin":
        sys.modules["torch._dynamo.exc"].unimplemented(
            gb_type="isinstance with a class of typedtensor.torch",
            context=cls.__name__,
            explanation="torch.compile cannot tell whether a tensor belongs to this class.",
            hints=["Use check(), or test the tensor's dtype and ndim."],
        )


def _dtypes_of(family: Family) -> frozenset[torch.dtype]:
    if family.parent is None:
        return _EVERY_DTYPE
    if family.name == "FloatingTensor":
        # PyTorch has floats of eight bits too.
        return frozenset(each for each in _EVERY_DTYPE if each.is_floating_point)
    return frozenset(getattr(torch, each.name) for each in family.dtypes)


def _build() -> dict[str, type]:
    root = {
        "__new__": construct,
        "__class_getitem__": classmethod(hints.subscript),
        # As with a `Parameter`, an operator on an instance of a subclass gives a plain tensor.
        "__torch_function__": torch._C._disabled_torch_function_impl,
    }
    classes: dict[str, type] = {}
    for family in FAMILIES:
        dtypes = _dtypes_of(family)
        for rank in (None, *RANKS):
            name, bases = class_name(family.name, rank), tuple(classes[b] for b in base_names(family, rank))
            namespace = {
                "__module__": __package__,
                "__doc__": (CLASSES_OF_OURS[name].__doc__ or "").partition("\n")[0],
                "_is_built_in": True,
                "_dtypes": dtypes,
                "_default_dtype": family.default and getattr(torch, family.default.name),
                "_rank": rank,
            }
            classes[name] = TensorClass(name, bases or (torch.Tensor,), namespace | ({} if bases else root))
    return classes


CLASSES = _build()


class TensorOf(hints.TensorOf):
    __doc__ = (hints.TensorOf.__doc__ or "").partition("\n")[0]
    root = CLASSES["Tensor"]


class PyTorch(libraries.Library):
    home = "typedtensor.torch"
    tensor = torch.Tensor
    root = CLASSES["Tensor"]
    fingerprints = "$.__class__, $.dtype, $.shape", "$.__class__, $.dtype, $.ndim"

    def summary(self, tensor: Any) -> Any:
        if torch.nn.parameter.is_lazy(tensor):
            return tensor.dtype, (ANY_RUN,)
        if tensor.is_nested and tensor.layout is torch.strided:
            return tensor.dtype, (tensor.size(0), *[None] * (tensor.ndim - 1))
        # A ragged or a traced size is no int.
        return tensor.dtype, tuple(size if type(size) is int else None for size in tensor.shape)

    def observer(self, cls: Any, refuse: Callable[[object], NoReturn]) -> Callable[[Any], Any]:
        def observe_any(value: Any) -> Any:
            is_member = isinstance(value, cls) or (
                torch.nn.parameter.is_lazy(value) and "_is_built_in" in vars(cls)
            )
            return self.summary(value) if is_member else refuse(value)

        if "_is_built_in" not in vars(cls):
            return observe_any
        dtypes, rank, plain = cls._dtypes, cls._rank, (torch.Tensor, torch.nn.Parameter)

        def observe(value: Any) -> Any:
            if type(value) in plain:
                try:
                    dtype, shape = seen = value.dtype, value.shape
                except RuntimeError:
                    return observe_any(value)
                if dtype in dtypes and (len(shape) == rank or rank is None):
                    return seen
            return observe_any(value)

        return observe

    def read(self, summary: Any) -> tuple[str, Sequence[Axis]]:
        dtype, shape = summary
        sizes = [size if type(size) is int or size is ANY_RUN else None for size in shape]
        return str(dtype).removeprefix("torch."), sizes


def _is_tracing() -> bool:
    return torch.compiler.is_compiling() or torch._C._is_tracing() or _symbolic_trace._is_fx_tracing_flag


libraries.LIBRARIES.append(PYTORCH := PyTorch())
libraries.is_compiling, libraries.is_tracing = torch.compiler.is_dynamo_compiling, _is_tracing
libraries.before_issubclass = _refuse_to_be_compiled
# What `torch.compiler.assume_constant_result` does, without loading the compiler.
vars(hints.subscript)["_dynamo_marked_constant"] = True
