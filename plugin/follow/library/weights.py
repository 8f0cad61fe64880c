"""A script's state dicts, from the model that gives one, through a file, to the model that loads it."""

from __future__ import annotations

from typing import Any, Final

from typedtensor import nn
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.errors import ArgumentError, ShapeError
from typedtensor._rules.shapes import show
from typedtensor.nn import Module
from typedtensor.nn.modules.lazy import LazyModuleMixin

from ..core.findings import fail
from ..core.forgetting import forget, forget_data
from ..core.natives import method, models
from ..core.state import MAX_DEPTH, run
from ..core.values import OPAQUE, Opaque, current, is_followed, names_of
from ..objects.attributes import touch_module
from ..objects.calls import call_unknown
from ..objects.lookup import Foreign, kept_apart
from .layers import members
from .tensors import are_apart

# With these a program makes what it likes of a state dict.
_OVERRIDES: Final = ("_load_from_state_dict", "_save_to_state_dict", "state_dict")
_HOOKED: Final = "has hooks for its state"
# For the checker these build only their first layer.
_STACKS: Final = (nn.RNNBase, nn.TransformerEncoder, nn.TransformerDecoder)
# The key that stands for all which were not seen.
_OTHERS: Final = ""


class Weights(Opaque):
    """A state dict. Whatever may change it forgets `entries`."""

    # The shape of each parameter, where it is known. A buffer has None, since it may be left out.
    entries: dict[str, Any]


class Checkpoint(Opaque):
    """A dict from a file, of which only the state dicts are known."""

    entries: dict[str, Any]


def _is_out_of_sight(module: Any) -> bool:
    if isinstance(module, (Opaque, Foreign, LazyModuleMixin)) or id(module) in run.unsure:
        return True
    names, own = vars(module), [names_of(cls) for cls in type(module).__mro__ if is_followed(cls)]
    if any(kept_apart((Module,), name) in each for each in own for name in _OVERRIDES):
        return True
    return current(names) is not names or "_modules" not in names or _HOOKED in names


@method(
    Module,
    """register_state_dict_pre_hook register_state_dict_post_hook register_load_state_dict_pre_hook
    register_load_state_dict_post_hook _register_load_state_dict_pre_hook _register_state_dict_hook""",
)
def _add_hook(module: Module, hook: Any, **options: Any) -> Any:
    touch_module(module)
    vars(module)[_HOOKED] = True
    return forget(hook)


def _entries(module: Any, prefix: str = "") -> dict[str, Any]:
    run.spend(2)
    if _is_out_of_sight(module) or prefix.count(".") > MAX_DEPTH:
        return {_OTHERS: None}
    entries: dict[str, Any] = dict.fromkeys(prefix + name for name in module._buffers)
    if isinstance(module, _STACKS) or any(
        isinstance(current(each), Opaque) for each in vars(module).values()
    ):
        entries[_OTHERS] = None
    for name, held in module._parameters.items():
        if (parameter := current(held)) is not None:
            is_exact = isinstance(parameter, Tensor) and all(type(n) is int for n in parameter.shape)
            entries[prefix + name] = tuple(parameter.shape) if is_exact else None
    for name, child in module._modules.items():
        if child is not None:
            entries |= _entries(current(child), f"{prefix}{name}.")
    return entries


def _can_tell(module: Module) -> bool:
    for _, buffer in members("_buffers", module):
        forget_data(buffer)
    # Elsewhere a model may have been built from defaults that no caller uses.
    return run.attempt.function is None


@method(Module, "state_dict")
def _state_dict(module: Module, *arguments: Any, **keywords: Any) -> Any:
    if not _can_tell(module) or arguments or keywords:
        return OPAQUE
    entries = run.journal.born(_entries(module))
    return Weights(entries=entries, holds=(entries,))


@method(Module, "load_state_dict")
def _load_state_dict(module: Module, state_dict: Any, strict: Any = True, assign: Any = False) -> Any:
    if not (_can_tell(module) and isinstance(state_dict, Weights)):
        return OPAQUE
    given, wanted = current(state_dict.entries), _entries(module)
    if isinstance(given, Opaque):
        return OPAQUE
    for name, shape in wanted.items():
        # A parameter without axes also takes a vector of one number.
        if shape and given.get(name) is not None and are_apart(shape, given[name]):
            text = f"{name} is {show(given[name])} in the state dict, and {show(shape)} in the model"
            return fail(ShapeError(f"load_state_dict: {text}"), "tensor-shape")
    for side, has, other in (("model", wanted, given), ("state dict", given, wanted)):
        alone = [name for name, shape in has.items() if shape is not None and name not in other]
        if alone and strict is True and _OTHERS not in other:
            return fail(ArgumentError(f"load_state_dict: only the {side} has {alone[0]}"), "tensor-shape")
    return OPAQUE


def _stored(value: Any, depth: int = 2) -> Any:
    value = current(value)
    if type(value) is dict and depth:
        return {key: _stored(each, depth - 1) for key, each in value.items() if type(key) is str}
    entries = current(value.entries) if isinstance(value, Weights) else OPAQUE
    return None if isinstance(entries, Opaque) else tuple(entries.items())


def _restored(stored: Any) -> Any:
    if stored is None:
        return OPAQUE
    is_nested = type(stored) is dict
    entries = run.journal.born({key: _restored(stored[key]) for key in stored} if is_nested else dict(stored))
    return (Checkpoint if is_nested else Weights)(entries=entries, holds=(entries,))


@method(Checkpoint, "__getitem__")
def _entry(checkpoint: Checkpoint, key: Any) -> Any:
    entries = current(checkpoint.entries)
    return entries.get(key, OPAQUE) if type(entries) is dict and type(key) is str else OPAQUE


def _place(file: Any) -> Any:
    """A path or a buffer that is not followed is still known by its identity."""
    return file if type(file) is str else None if file is OPAQUE or type(file) is not Opaque else id(file)


@models("torch.save")
def _save(obj: Any, f: Any, *arguments: Any, **keywords: Any) -> None:
    files, place, stored = run.attempt.files, _place(f), _stored(obj)
    for other in files:
        if other != place and not (type(other) is type(place) is str):
            # They may be one file.
            files[other] = None, None
    if place is not None:
        # The journal does not record files, so one that is written in two ways is unknown.
        files[place] = f, stored if files.get(place, (f, stored))[1] == stored else None
    run.events += 1
    call_unknown(Opaque(path="torch.save"), (), {})


@models("torch.load")
def _load(f: Any, *arguments: Any, **keywords: Any) -> Any:
    run.events += 1
    unknown = call_unknown(Opaque(path="torch.load"), arguments, keywords)
    # Under a condition, such as that the file exists, it may be another file.
    _, stored = run.attempt.files.get(_place(f), (f, None))
    return _restored(stored) if run.is_certain and stored is not None else unknown
