"""Loading a state dict wholly or not at all."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import typedtensor as tt

from ..._core import modes
from ..._core.dispatch.mutation import require_writable
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError, TensorError, type_name, warn
from ..._rules.shapes import show
from ..parameter import Parameter, is_lazy
from ._hooks import hooks_of
from ._members import Registry

# The class is built on this file.
Module: TypeAlias = Any

EXTRA_STATE = "_extra_state"
# The entries of `local_metadata`. The first has the name that overrides written for PyTorch look for.
ASSIGN, CHECK_ONLY = "assign_to_params_buffers", "check_only"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def saved_tensors(module: Module) -> dict[str, Tensor]:
    members = (*module._parameters.items(), *module._buffers.items())
    skipped = module._non_persistent_buffers_set
    return {name: tensor for name, tensor in members if tensor is not None and name not in skipped}


def _require_loadable(target: Tensor, value: object, assign: bool) -> Tensor:
    if not isinstance(value, Tensor):
        raise ArgumentTypeError(f"expected a tensor, found {type_name(value)}")
    # Old checkpoints hold a scalar as a vector of one element.
    source = value[0] if target.ndim == 0 and value.shape == (1,) else value
    if source.shape != target.shape:
        raise ShapeError(f"the shape is {show(source.shape)}, but the module's is {show(target.shape)}")
    if assign:
        return Parameter(source, target.requires_grad) if isinstance(target, Parameter) else source
    if source.is_meta and not target.is_meta:
        raise ArgumentError("a meta tensor has no values to copy")
    if source.layout is not target.layout:
        raise ArgumentError(f"the layout is {source.layout}, but the module's is {target.layout}")
    if target.layout is tt.strided and not (target.is_quantized or target.is_nested):
        require_writable(target)
    return source


def load_tensor(module: Module, name: str, key: str, value: object, options: Mapping[str, Any]) -> str | None:
    """What is wrong with `value`, or None once it is loaded."""
    target, assign = getattr(module, name), options.get(ASSIGN, False)
    if is_lazy(target) and isinstance(value, Tensor):
        if is_lazy(value) or options.get(CHECK_ONLY):
            return None
        target.materialize(value.shape)
    try:
        source = _require_loadable(target, value, assign)
    except TensorError as error:
        return f"{key!r}: {error}"
    if options.get(CHECK_ONLY):
        if target.is_meta and not (assign or source.is_meta):
            warn(f"{key!r} is on the meta device, where copying does nothing; pass assign=True")
    elif assign:
        setattr(module, name, source)
    else:
        target.copy_(source)
    return None


def _is_customised(module: Module) -> bool:
    """Whether loading runs the user's code, which cannot be tried out beforehand."""
    return bool(
        module._overrides_base("_load_from_state_dict")
        or module._overrides_base("set_extra_state")
        or hooks_of(module, "before_load")
        or hooks_of(module, "load")
    )


@contextmanager
def _undone_on_error(root: Module) -> Iterator[None]:
    modules = list(root.modules())
    registries: list[Registry[Any]] = [
        each for module in modules for each in (module._parameters, module._buffers)
    ]
    members = [(each, dict(each)) for each in registries]
    values = {each: each.clone() for each in (*root.parameters(), *root.buffers()) if not is_lazy(each)}
    extras = [
        (module, copy.deepcopy(module.get_extra_state()))
        for module in modules
        if module._overrides_base("get_extra_state") and module._overrides_base("set_extra_state")
    ]
    versions = {tensor: tensor._version for tensor in values}
    try:
        yield
    except BaseException:
        for registry, items in members:
            registry.clear()
            registry.update(items)
        for tensor, value in values.items():
            if tensor._version != versions[tensor]:
                tensor.copy_(value)
        for module, extra in extras:
            module.set_extra_state(extra)
        raise


def _load(root: Module, state: Mapping[str, Any], strict: bool, options: dict[str, Any]) -> IncompatibleKeys:
    keys, faults = IncompatibleKeys([], []), list[str]()

    def visit(module: Module, entries: dict[str, Any], prefix: str) -> None:
        module._load_from_state_dict(entries, prefix, dict(options), True, *keys, faults)
        by_child: dict[str, dict[str, Any]] = {}
        for key, value in entries.items():
            by_child.setdefault(key.removeprefix(prefix).partition(".")[0], {})[key] = value
        for name, child in module._modules.items():
            if child is not None:
                visit(child, by_child.get(name, {}), f"{prefix}{name}.")
        for hook in hooks_of(module, "load"):
            hook.function(module, keys)

    visit(root, dict(state), "")
    listed = zip(("missing", "unexpected"), keys) if strict else ()
    lines = [f"{kind} keys: {', '.join(map(repr, names))}" for kind, names in listed if names] + faults
    if lines:
        raise ArgumentError("\n  ".join([f"the state dict does not fit {type(root).__name__}:", *lines]))
    return keys


def load_state(root: Module, state: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    if not (isinstance(state, Mapping) and all(isinstance(key, str) for key in state)):
        raise ArgumentTypeError(
            f"a state dict maps strings to tensors, and this {type(state).__name__} does not"
        )
    with modes.using(grad=False):
        if any(map(_is_customised, root.modules())):
            with _undone_on_error(root):
                return _load(root, state, strict, {ASSIGN: assign})
        _load(root, state, strict, {ASSIGN: assign, CHECK_ONLY: True})
        return _load(root, state, strict, {ASSIGN: assign})
