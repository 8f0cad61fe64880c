"""A module's members. The library's own layers are real, and are called as they are."""

from __future__ import annotations

import copy
from functools import cache, partial
from types import FunctionType
from typing import Any, Final

import typedtensor as tt
from typedtensor import nn
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import FLOATING
from typedtensor.nn import Module
from typedtensor.nn.modules.lazy import LazyModuleMixin

from ..core.findings import fail, lose
from ..core.forgetting import doubt_names, forget, forget_data, replace
from ..core.memory import remembered
from ..core.natives import ADMITTERS, MEMBERS, Native, method
from ..core.state import run
from ..core.values import (
    ATOMS,
    MISSING,
    OPAQUE,
    Array,
    Opaque,
    Stream,
    current,
    is_followed,
    unknown_bool,
    unknown_rest,
)
from ..objects.attributes import (
    Names,
    find_attribute,
    find_plain_attribute,
    set_plain_attribute,
    touch_module,
)
from ..objects.calls import call
from ..objects.comparing import identical, truth
from ..objects.lookup import Foreign, is_dunder, kept_apart
from ..objects.mappings import pairs_of
from ..objects.misuse import misused
from .catalogue import initializer, operator
from .invoking import invoke
from .layouts import note_layout
from .packing import Packed, recur
from .tensors import dtype_among

# The methods of the library's layers that only compute.
_COMPUTING: Final = frozenset({"_conv_forward", "log_prob", "predict", "flatten_parameters", "_get_name"})
_BEFORE, _AFTER = "hooks before", "hooks after"


def _has_forgotten_parts(layer: Module) -> bool:
    members = [each for module in _tree(layer) for each in vars(module).values()]
    return any(id(each) in run.replaced and isinstance(each, (Tensor, Module)) for each in members)


def _forward(function: Any, layer: Module, /, *arguments: Any, **keywords: Any) -> Any:
    name = next(each for each in type(layer).__mro__ if not is_followed(each)).__name__
    if run.replaced and _has_forgotten_parts(layer):
        return lose(f"this {name} has changed out of sight", *arguments)
    if arguments and type(arguments[0]) is Opaque and not (layer._parameters or layer._modules):
        return OPAQUE
    if arguments and isinstance(arguments[0], Packed) and isinstance(layer, nn.RNNBase):
        others = arguments[1:]
        return recur(lambda x: _forward(function, layer, x, *others, **keywords), layer, arguments[0])
    if (
        arguments
        and isinstance(arguments[0], (Array, Packed))
        and layer._parameters
        and "einops" not in function.__module__
    ):
        given = "a NumPy array" if isinstance(arguments[0], Array) else "a PackedSequence"
        return fail(TypeError(), "arg-type", f"{name}: the input must be a tensor, not {given}")
    if arguments and type(arguments[0]) in (*ATOMS, dict) and layer._parameters:
        return misused("arg-type", f"{name}: the input must be a tensor, not {{}}", arguments[0])
    if isinstance(layer, LazyModuleMixin) and layer.has_uninitialized_params():
        if is_followed(type(layer)) or not all(isinstance(each, Tensor) for each in arguments):
            return lose(
                f"this {name} takes its size from an input that is unknown", *arguments, forget(layer)
            )
        # The journal cannot undo what the first call does to it, so that is done to a copy.
        replace(layer, layer := copy.deepcopy(layer))
    return invoke(function, name, (layer, *arguments), keywords, "layer")


@cache
def _admit(holder: type, name: str) -> Any:
    member = vars(holder)[name]
    if type(member) is FunctionType:
        if name == "__init__":
            return initializer(member, holder)
        if name == "forward":
            return Native(partial(_forward, member), name, holder)
        if name in _COMPUTING:
            return operator(member, holder)
        if name.startswith("reset_"):
            return Native(lambda layer: None, name, holder)
    if name == "generate_square_subsequent_mask":
        return operator(member.__func__)
    return (
        member
        if type(member) in ATOMS and not name.startswith("_")
        else MISSING
        if is_dunder(name)
        else OPAQUE
    )


ADMITTERS[Module] = _admit
method(nn.Identity, "forward")(lambda layer, input: input)


def _pretrained(cls: type, embeddings: Any, freeze: Any = True, **options: Any) -> Any:
    if is_followed(cls) or not isinstance(embeddings, Tensor) or embeddings.dtype not in FLOATING:
        raise TypeError
    forget_data(embeddings)
    rows, width = embeddings.shape
    return call(cls, (rows, width), {"dtype": embeddings.dtype, **options})


for _holder in (nn.Embedding, nn.EmbeddingBag):
    MEMBERS[_holder, "from_pretrained"] = classmethod(Native(_pretrained, "from_pretrained"))


@method(Module, "__init__")
def _initialize(module: Module, /, *arguments: Any, **keywords: Any) -> None:
    """The arguments are for a base class that is not followed."""
    touch_module(module)
    Module.__init__(module)
    for registry in (module._parameters, module._buffers, module._modules):
        run.journal.born(registry._items)


@method(Module, "__call__")
def _call(module: Module, /, *arguments: Any, **keywords: Any) -> Any:
    run.layers.append(id(module))
    given = (module, *arguments, *keywords, *keywords.values(), len(keywords))
    result = remembered(given, partial(_call_with_hooks, module, arguments, keywords))
    if not is_followed(type(module)) and vars(module).keys().isdisjoint((_BEFORE, _AFTER, "forward")):
        note_layout(None, type(module).__name__, arguments, keywords, result)
    return result


def _call_with_hooks(module: Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    names = vars(module)
    if any(isinstance(current(names.get(kind)), Opaque) for kind in (_BEFORE, _AFTER)):
        return lose("a hook of this module is unknown", *arguments, forget(*arguments))
    for hook in list(names.get(_BEFORE, {}).values()):
        if identical(changed := call(hook, (module, arguments)), None) is not True:
            if type(changed) is Opaque:
                return lose("a hook changes the arguments", *arguments)
            arguments = changed if type(changed) is tuple else (changed,)
    result = call(find_attribute(module, "forward"), arguments, keywords)
    for hook in list(names.get(_AFTER, {}).values()):
        changed = call(hook, (module, arguments, result))
        result = result if changed is None else changed
    return result


class Handle(Opaque):
    hooks: dict[int, Any]


def _add_hook(kind: str, module: Module, hook: Any, **options: Any) -> Handle:
    touch_module(module)
    hooks = vars(module).setdefault(kind, {})
    handle = Handle(hooks=hooks, holds=(hooks,))
    if options or current(hooks) is not hooks:
        forget(hook, hooks)
    else:
        run.journal.touch(hooks)
        hooks[id(handle)] = hook
    return handle


method(Module, "register_forward_pre_hook")(partial(_add_hook, _BEFORE))
method(Module, "register_forward_hook")(partial(_add_hook, _AFTER))


@method(Handle, "remove")
def _remove_hook(handle: Handle) -> None:
    run.journal.touch(handle.hooks)
    handle.hooks.pop(id(handle), None)


@method(
    Module,
    """register_full_backward_hook register_backward_hook register_full_backward_pre_hook zero_grad compile
    extra_repr""",
)
def _without_effect(module: Module, *arguments: Any, **keywords: Any) -> Any:
    return forget(*(each for each in arguments if callable(each) and not isinstance(each, Module)))


@method(nn.Sequential, "forward")
def _in_turn(sequence: Module, input: Any) -> Any:
    for module in list(sequence._modules.values()):
        input = call(module, (input,))
    return input


method(Module, "__setattr__")(set_plain_attribute)


@method(Module, "__getattr__")
def _member(module: Module, name: str) -> Any:
    found = vars(module).get(kept_apart((type(module),), name), MISSING)
    return (
        current(found)
        if found is not MISSING
        else OPAQUE
        if id(module) in run.unsure
        else fail(AttributeError())
    )


def _register(kind: str, module: Module, name: Any, value: Any = None, *flags: Any, **keywords: Any) -> None:
    value = next((keywords[key] for key in ("tensor", "param", "module") if key in keywords), value)
    if type(name) is not str:
        # It has a member of some name, and a container has one more item.
        doubt_names(module)
        forget(value, module if hasattr(type(module), "__len__") else None)
        return
    key = kept_apart((type(module),), name)
    touch_module(module)
    try:
        module._register_member(kind, key, value)
    except (RuntimeError, AttributeError):
        set_plain_attribute(module, name, value)


method(Module, "register_buffer")(partial(_register, "_buffers"))
method(Module, "register_parameter")(partial(_register, "_parameters"))
method(Module, "add_module register_module")(partial(_register, "_modules"))


def _named_tree(module: Module) -> list[tuple[str, Any]]:
    """Each module once, parents first. One that is unknown stands for all below it."""
    found: dict[int, tuple[str, Any]] = {}
    waiting = [("", module)]
    while waiting:
        path, held = waiting.pop()
        if id(held) not in found and held is not None:
            found[id(held)] = path[-500:], current(held)
            children = vars(current(held)).get("_modules", {}).items()
            waiting += [(f"{path}.{name}" if path else name, each) for name, each in children][::-1]
    run.spend(len(found) // 2)
    return list(found.values())


def _tree(module: Module) -> list[Any]:
    return [each for _, each in _named_tree(module)] if module._modules else [module]


def members(kind: str, module: Module, recurse: Any = True) -> list[tuple[str, Any]]:
    found: dict[int, tuple[str, Any]] = {}
    for path, owner in _named_tree(module) if truth(recurse) else [("", module)]:
        for name, each in vars(owner).get(kind, {}).items():
            if each is not None:
                found.setdefault(id(each), (f"{path}.{name}" if path else name, current(each)))
    return list(found.values())


def _walk(kind: str, is_named: bool, module: Module, *arguments: Any, **keywords: Any) -> Stream:
    if kind == "modules":
        pairs = _named_tree(module)
    elif kind == "children":
        pairs = members("_modules", module, False)
    else:
        pairs = members(f"_{kind}", module, keywords.pop("recurse", True))
    found: list[Any] = pairs if is_named else [each for _, each in pairs]
    is_partial = isinstance(module, Foreign) or "has unknown members" in vars(module)
    if arguments or keywords or (is_partial and kind == "children"):
        doubt_names(module)
        return Stream(iter([unknown_rest()]), Opaque(holds=(module,)))
    if kind in ("parameters", "buffers"):
        # A stack of layers builds only one for the checker, so there may be more than are seen.
        found.append(unknown_rest()._replace(item=(OPAQUE, OPAQUE) if is_named else OPAQUE))
    return Stream(iter(found))


for _kind in ("modules", "children", "parameters", "buffers"):
    method(Module, _kind)(partial(_walk, _kind, False))
    method(Module, f"named_{_kind}")(partial(_walk, _kind, True))


@method(Module, "get_submodule get_parameter get_buffer")
def _at_path(module: Any, target: str) -> Any:
    for name in filter(None, str.split(target, ".")):
        module = find_attribute(module, name)
        if module is MISSING:
            return OPAQUE
    return module


@method(Module, "apply")
def _apply(module: Module, fn: Any) -> Module:
    for _, child in members("_modules", module, False):
        if not isinstance(child, Opaque):
            call(find_attribute(child, "apply"), (fn,))
    if type(fn) is not Opaque:
        call(fn, (module,))
    return module


@method(Module, "train")
def _train(module: Module, mode: Any = True) -> Module:
    run.journal.touch(vars(module), module)
    vars(module)["training"] = mode
    for _, child in members("_modules", module, False):
        if is_followed(type(child)) and not isinstance(child, Opaque):
            call(find_attribute(child, "train"), (mode,))
        elif not isinstance(child, Opaque):
            _train(child, mode)
    return module


method(Module, "eval")(lambda module: call(find_attribute(module, "train"), (False,)))
method(Module, "cpu cuda to_empty share_memory requires_grad_")(lambda module, *arguments, **keywords: module)


def _convert(dtype: Any, module: Module) -> Module:
    run.events += dtype is not None
    if dtype in FLOATING and not run.branch and id(module) in run.attempt.built:
        for layer in _tree(module):
            if not isinstance(layer, Opaque):
                touch_module(layer)
                layer._apply(lambda x: x.to(dtype) if x.is_floating_point() else x, recurse=False)
    elif dtype is not None:
        # The journal does not record tensors.
        run.doubts_precision = True
    return module


@method(Module, "to type")
def _to(module: Module, *arguments: Any, **keywords: Any) -> Module:
    return _convert(dtype_among(arguments, keywords), module)


for _name, _dtype in {
    "float": tt.float32,
    "double": tt.float64,
    "half": tt.float16,
    "bfloat16": tt.bfloat16,
}.items():
    method(Module, _name)(partial(_convert, _dtype))


@method(Names, "__contains__")
def _has_name(names: Names, name: Any) -> Any:
    """PyTorch keeps a module's parameters, buffers and children out of its `__dict__`."""
    module = current(names.module)
    if type(name) is not str or isinstance(module, Opaque):
        return unknown_bool()
    if name in vars(module) and (id(module) not in run.unsure or isinstance(module, Foreign)):
        return module._registry_of(name) is None
    return id(module) in run.unsure and unknown_bool()


@method(Names, "__getitem__ get")
def _named(names: Names, name: Any, default: Any = None) -> Any:
    if (is_there := truth(_has_name(names, name))) is None:
        return OPAQUE
    return find_plain_attribute(current(names.module), name) if is_there else default


@method(Names, "__setitem__")
def _set_name(names: Names, name: Any, value: Any) -> None:
    set_plain_attribute(current(names.module), str.strip(name), value)


@method(Names, "update")
def _set_names(names: Names, given: Any = MISSING, /, **named: Any) -> None:
    pairs = [] if given is MISSING else pairs_of(given)
    if pairs is None:
        raise ValueError
    for name, value in [*pairs, *named.items()]:
        _set_name(names, name, value)
