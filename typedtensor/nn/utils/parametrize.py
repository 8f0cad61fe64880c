"""Replaces a module's tensor by a function of other tensors, which is computed whenever it is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import typedtensor as tt

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, DTypeError
from ..._rules.shapes import match_shapes
from ..modules.container import ModuleDict, ModuleList
from ..modules.module import Module
from ..parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]

M = TypeVar("M", bound=Module)


_cache: ContextVar[dict[Module, Tensor] | None] = ContextVar("cache", default=None)


@contextmanager
def cached() -> Iterator[None]:
    """Within this block, each parametrised tensor is computed only once."""
    held = _cache.get()
    token = _cache.set({} if held is None else held)
    try:
        yield
    finally:
        _cache.reset(token)


def _inverted(modules: Sequence[Module], value: Any, *skipped: type[Exception]) -> Sequence[Tensor]:
    with tt.no_grad():
        for module in reversed(modules):
            with suppress(*skipped):
                value = module.right_inverse(value) if hasattr(module, "right_inverse") else value
    return [value] if isinstance(value, Tensor) else list(value)


def _require_alike(result: Tensor, tensor: Tensor) -> None:
    match_shapes(result.shape, tensor.shape, "the parametrised tensor")
    if result.dtype is not tensor.dtype:
        raise DTypeError(f"the parametrisation gives {result.dtype.name}, not {tensor.dtype.name}")


def _keep(module: Module, name: str, value: Tensor, like: Tensor) -> None:
    """Registers `value` as the kind of member that `like` is."""
    if isinstance(like, Parameter):
        module.register_parameter(name, value if value is like else Parameter(value, like.requires_grad))
    else:
        module.register_buffer(name, value)


class ParametrizationList(ModuleList):
    """A chain of functions, with their input: `original`, or `original0`, `original1` and so on.

    >>> layer = nn.utils.parametrize.register_parametrization(nn.Linear(3, 2), "weight", nn.Softplus())
    >>> layer.parametrizations.weight.original.shape, bool((layer.weight > 0).all())
    (typedtensor.Size([2, 3]), True)
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        super().__init__(modules)
        parts = _inverted(modules, original, NotImplementedError)
        self._names = ["original"] if len(parts) == 1 else [f"original{place}" for place in range(len(parts))]
        for name, part in zip(self._names, parts):
            _keep(self, name, part, original)
        if not unsafe:
            _require_alike(self(), original)
        if len(parts) == 1:
            # An optimiser may hold this object already.
            original.data = parts[0]
            self.original = original

    def _originals(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._names]

    def forward(self) -> Tensor:
        values = self._originals()
        for module in self:
            values = [module(*values)]
        return values[0]

    def right_inverse(self, value: Tensor) -> None:
        """Sets the originals so that the chain gives `value`."""
        if not all(hasattr(module, "right_inverse") for module in self):
            raise ArgumentError("a tensor can be assigned only if each parametrisation has a right_inverse")
        for original, part in zip(self._originals(), _inverted(list(self), value)):
            original.data = part


class _Parametrized(NamedTuple):
    name: str

    def read(self, module: Any) -> Any:
        chain, known = module.parametrizations[self.name], _cache.get()
        if known is None:
            return chain()
        if chain not in known:
            known[chain] = chain()
        return known[chain]

    def write(self, module: Any, value: Tensor) -> None:
        module.parametrizations[self.name].right_inverse(value)


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor of the module, or any, has a parametrisation."""
    names = [name for name, each in module._computed_members.items() if isinstance(each, _Parametrized)]
    return bool(names) if tensor_name is None else tensor_name in names


def type_before_parametrizations(module: M) -> type[M]:
    """The module's class, which a parametrisation does not change here."""
    return type(module)


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """Makes the tensor `parametrization(original)`. Unless `unsafe`, that must keep its shape and dtype."""
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            tensor = getattr(module, tensor_name)
            _require_alike(parametrization(tensor), tensor)
        module.parametrizations[tensor_name].append(parametrization)
        return module
    original = module._parameters.get(tensor_name, module._buffers.get(tensor_name))
    if original is None:
        raise ArgumentError(f"{type(module).__name__} has no parameter or buffer {tensor_name!r}")
    chain = ParametrizationList([parametrization], original, unsafe)
    if not is_parametrized(module):
        module.add_module("parametrizations", ModuleDict())
    module.parametrizations[tensor_name] = chain
    module._compute_member(tensor_name, _Parametrized(tensor_name))
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Makes the tensor an ordinary one again, with its present value or else with the original's."""
    if not is_parametrized(module, tensor_name):
        raise ArgumentError(f"{type(module).__name__} has no parametrisation of {tensor_name!r}")
    originals, value = (
        module.parametrizations[tensor_name]._originals(),
        getattr(module, tensor_name).detach(),
    )
    if len(originals) == 1:
        if leave_parametrized:
            originals[0].data = value
        value = originals[0]
    elif not leave_parametrized:
        raise ArgumentError(f"{tensor_name!r} is made from several tensors, so it has no one original")
    delattr(module, tensor_name)
    del module.parametrizations[tensor_name]
    if not is_parametrized(module):
        delattr(module, "parametrizations")
    _keep(module, tensor_name, value, originals[0])
    return module
