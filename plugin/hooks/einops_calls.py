"""The types of calls to einops."""

from __future__ import annotations

from mypy.erasetype import erase_typevars
from mypy.plugin import FunctionContext, FunctionSigContext
from mypy.types import CallableType, Instance, Type, get_proper_type

from ..abstract.einops_functions import with_our_errors
from ..abstract.values import Items, Many, TensorValue, any_item
from ..translate.writing import write, write_tensor
from .operators import run
from .sites import Site, arguments_of

FUNCTIONS = frozenset(f"einops.einops.{name}" for name in ("rearrange", "reduce", "repeat", "einsum"))


def signature(hook: FunctionSigContext) -> CallableType:
    """einops declares that the result has the type of the input, which is untrue of its shape."""
    erased = get_proper_type(erase_typevars(hook.default_signature))
    assert isinstance(erased, CallableType)
    return erased.copy_modified(variables=[])


def call(fullname: str, hook: FunctionContext) -> Type:
    site, arguments = Site.of(hook), arguments_of(hook)
    if not arguments:
        return hook.default_return_type
    first = site.value(arguments[0])
    if isinstance(any_item(first) if isinstance(first, (Items, Many)) else first, TensorValue):
        outcome = run(site, with_our_errors(fullname.rpartition(".")[2]), arguments)
        return write(outcome.value) or write_tensor(TensorValue())
    # Another library's array keeps its type, as einops declares.
    held = get_proper_type(arguments[0].type)
    return held.args[0] if isinstance(held, Instance) and held.type.fullname == "builtins.list" else held
