"""The base class of layers and models."""

from __future__ import annotations

import copy
import textwrap
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import typedtensor as tt

from ..._backends.cuda import without_waiting
from ..._backends.devices import DeviceLike
from ..._core.autograd.hooks import RemovableHandle
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import MemoryFormat
from ..._rules.dtypes import DTypeLike
from ..._rules.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from ..parameter import Parameter
from ._blame import blame
from ._conversion import convert_tensors, converter_to
from ._hook_views import HooksFor
from ._hooks import GLOBAL, Event, Hook, HookTable, call_with_hooks, hooks_of
from ._members import Members, distinct, dotted
from ._state import EXTRA_STATE, IncompatibleKeys, load_state, load_tensor, saved_tensors

if TYPE_CHECKING:
    from ..._porting.added.nn_modules_module import *  # noqa: F403

__all__ = [
    "Module",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
]


def _no_forward(self: Module, *args: Any, **kwargs: Any) -> Any:
    raise UnsupportedError(f"{type(self).__name__} defines no forward")


def _from_first_release(state: dict[str, Any]) -> dict[str, Any]:
    """The state in a pickle of release 0.1.0, with today's names."""
    renamed = {"_computed": "_computed_members", "_hooks": "_hook_table"}
    state = {renamed.get(name, name): value for name, value in state.items()}
    return state | {"_hook_table": HookTable(state["_hook_table"]) if state.get("_hook_table") else None}


def _without_module(hook: Callable[..., Any], module: Module, *arguments: Any) -> Any:
    return hook(*arguments)


class Module(Members):
    """A function with state. Call `super().__init__()`, assign its parts, and define `forward`.

    Parameters, buffers and modules that are assigned to it are registered, so that `parameters`,
    `state_dict`, `to`, `train` and `eval` reach them. Call the module itself, not `forward`, or its hooks do
    not run.

    >>> class Residual(nn.Module):
    ...     def __init__(self, width):
    ...         super().__init__()
    ...         self.linear = nn.Linear(width, width)
    ...
    ...     def forward(self, x):
    ...         return x + self.linear(x).relu()
    >>> block = Residual(4)
    >>> block(tt.randn(2, 4)).shape, list(block.state_dict())
    (typedtensor.Size([2, 4]), ['linear.weight', 'linear.bias'])
    """

    # Users' subclasses take short private names such as `_hooks` or `_compute`, so ours are long.
    training: bool
    _version = 1
    forward: Callable[..., Any] = _no_forward
    _hook_table: HookTable | None = None
    _forward_pre_hooks, _forward_hooks = HooksFor("before_forward"), HooksFor("forward")
    _backward_pre_hooks, _backward_hooks = HooksFor("before_backward"), HooksFor("backward")
    _state_dict_pre_hooks, _state_dict_hooks = HooksFor("before_save"), HooksFor("save")
    _load_state_dict_pre_hooks, _load_state_dict_post_hooks = HooksFor("before_load"), HooksFor("load")
    # The tensors that a state dict may leave out.
    _optional_state: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:
        # Each subclass takes its own arguments, so a `type[Module]` may be called with any.
        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
    else:

        def __init__(self) -> None:
            super().__init__()
            self.training = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self._hook_table is None and not (GLOBAL and any(GLOBAL.values())):
                return self.forward(*args, **kwargs)
            return call_with_hooks(self, args, kwargs)
        except Exception as error:
            blame(error, self, args)
            raise

    def __setstate__(self, state: dict[str, Any]) -> None:
        if type(state["_modules"]) is dict and "_hook_table" not in state:
            state = _from_first_release(state)
        super().__setstate__(state)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_hook_table": copy.copy(self._hook_table)}

    def _overrides_base(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Module, method)

    # The tree of modules

    def add_module(self, name: str, module: Module | None) -> None:
        """Adds a child."""
        self._register_member("_modules", name, module)

    register_module = add_module

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return distinct(self._modules.items())

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first. Those in `memo` are skipped."""
        seen = set() if memo is None else memo
        if self not in seen:
            if remove_duplicate:
                seen.add(self)
            yield prefix, self
            for name, child in self._modules.items():
                if child is not None:
                    yield from child.named_modules(seen, dotted(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def _named_members(
        self,
        get_members_fn: Callable[[Module], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        members = ((path, each) for path, owner in owners for each in get_members_fn(owner))
        return distinct(((dotted(path, name), value) for path, (name, value) in members), remove_duplicate)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named_members(lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named_members(lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def _member_at_path(self, kind: str, target: str) -> Any:
        path, _, name = target.rpartition(".")
        members = vars(self.get_submodule(path))[kind]
        if members.get(name) is None:
            raise AttributeError(f"{target!r} is not among the {kind[1:]} of {type(self).__name__}")
        return members[name]

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, where the empty path is this one."""
        module: Module = self._member_at_path("_modules", target) if target else self
        return module

    def get_parameter(self, target: str) -> Parameter:
        parameter: Parameter = self._member_at_path("_parameters", target)
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        buffer: Tensor = self._member_at_path("_buffers", target)
        return buffer

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Puts `module` at a dotted path. With `strict`, it must replace one."""
        if strict:
            self.get_submodule(target)
        path, _, name = target.rpartition(".")
        self.get_submodule(path).add_module(name, module)

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Sets `training` on every module, which dropout and batch normalisation heed."""
        if not isinstance(mode, bool):
            raise ArgumentError(f"mode must be a bool, not {type(mode).__name__}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            grad = parameter.grad
            parameter.grad = None if set_to_none or grad is None else grad.detach_().zero_()

    # Conversions. Each parameter stays the same object, so optimisers and tied weights are unaffected.

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        convert_tensors(self.modules() if recurse else [self], fn)
        return self

    def to(
        self,
        device: Tensor | DeviceLike | DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        non_blocking: bool = False,
        *,
        memory_format: MemoryFormat | None = None,
    ) -> Self:
        """Moves all tensors to a device, and converts the floating and complex ones to a dtype."""
        with without_waiting() if non_blocking else nullcontext():
            return self._apply(converter_to(device, dtype, memory_format))

    def to_empty(self, *, device: DeviceLike | None, recurse: bool = True) -> Self:
        """Moves to a device without copying the values, as a module built on `meta` must."""
        return self._apply(lambda tensor: tt.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        return self._apply(Tensor.cpu)

    def cuda(self, device: DeviceLike | None = None) -> Self:
        return self._apply(lambda tensor: tensor.cuda(device))

    def share_memory(self) -> Self:
        return self._apply(Tensor.share_memory_)

    def _floating_to(self, dtype: DTypeLike) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Self:
        return self._floating_to(tt.float32)

    def double(self) -> Self:
        return self._floating_to(tt.float64)

    def half(self) -> Self:
        return self._floating_to(tt.float16)

    def bfloat16(self) -> Self:
        return self._floating_to(tt.bfloat16)

    def type(self, dst_type: DTypeLike) -> Self:
        """Converts every tensor, integers too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    # State

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep something other than tensors in the state dict."""
        raise UnsupportedError(f"{type(self).__name__} defines no get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        raise UnsupportedError(f"{type(self).__name__} defines no set_extra_state")

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, tensor in saved_tensors(self).items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if self._overrides_base("get_extra_state"):
            destination[prefix + EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share the module's memory."""
        state: dict[str, Any] = OrderedDict() if destination is None else destination
        for hook in hooks_of(self, "before_save"):
            hook.function(self, prefix, keep_vars)
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in hooks_of(self, "save"):
            returned = hook.function(self, state, prefix, {})
            if returned is not None and returned is not state:
                raise ArgumentTypeError("a state dict hook must change the dict in place and return None")
        return state

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Loads this module's own entries, and adds what does not fit to the three lists."""
        for hook in hooks_of(self, "before_load"):
            hook.function(
                self, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
            )
        own = [*saved_tensors(self), *([EXTRA_STATE] if self._overrides_base("set_extra_state") else [])]
        for name in own:
            if (key := prefix + name) not in state_dict:
                missing_keys += [key] if strict and name not in self._optional_state else []
            elif name == EXTRA_STATE:
                self.set_extra_state(state_dict[key])
            elif fault := load_tensor(self, name, key, state_dict[key], local_metadata):
                error_msgs.append(fault)
        known = set(own)
        if strict:
            for key in state_dict:
                name, dot, _ = key.removeprefix(prefix).partition(".")
                if key.startswith(prefix) and (self._modules.get(name) is None if dot else name not in known):
                    unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copies in the values, or with `assign` takes the tensors. If it fails, nothing has changed."""
        return load_state(self, state_dict, strict, assign)

    # Hooks

    def _add_module_hook(self, event: Event, hook: Hook, prepend: bool = False) -> RemovableHandle:
        if self._hook_table is None:
            self._hook_table = HookTable()
        return self._hook_table.add(event, hook, prepend)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """`hook(module, args[, kwargs])` runs before `forward`, and may return other arguments."""
        return self._add_module_hook("before_forward", Hook(hook, with_kwargs), prepend)

    def register_forward_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """`hook(module, args[, kwargs], result)` runs after `forward`, and may return another result."""
        return self._add_module_hook("forward", Hook(hook, with_kwargs, always_call), prepend)

    def register_full_backward_pre_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """`hook(module, grad_output)` may return other gradients for the results."""
        return self._add_module_hook("before_backward", Hook(hook), prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """`hook(module, grad_input, grad_output)` may return other gradients for the positional arguments."""
        return self._add_module_hook("backward", Hook(hook), prepend)

    def register_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """`register_full_backward_hook`, on copies, so that this layer or the next may work in place."""
        return self._add_module_hook("backward", Hook(hook, copies=True))

    def register_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """`hook(module, prefix, keep_vars)` runs before the module's entries are collected."""
        return self._add_module_hook("before_save", Hook(hook))

    def register_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """`hook(module, state_dict, prefix, local_metadata)` may change the dict in place."""
        return self._add_module_hook("save", Hook(hook))

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """`hook` gets the module and the arguments of `_load_from_state_dict`, and may change the entries."""
        return self._add_module_hook("before_load", Hook(hook))

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """`hook(module, incompatible_keys)` may edit the lists of keys before `strict` judges them."""
        return self._add_module_hook("load", Hook(hook))

    def _register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], with_module: bool = False
    ) -> RemovableHandle:
        return self.register_load_state_dict_pre_hook(hook if with_module else partial(_without_module, hook))

    _register_state_dict_hook = register_state_dict_post_hook

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """A hint. The module goes on running eagerly."""

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Override this to show a module's settings in its `repr`."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = textwrap.indent("\n".join(filter(None, [settings, *children])), "  ")
        return f"{self._get_name()}(\n{body}\n)"


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Module.register_forward_pre_hook` for every module."""
    return GLOBAL.add("before_forward", Hook(hook))


def register_module_forward_hook(
    hook: Callable[..., Any], *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """`Module.register_forward_hook` for every module."""
    return GLOBAL.add("forward", Hook(hook, with_kwargs, always_call))


def register_module_full_backward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Module.register_full_backward_pre_hook` for every module."""
    return GLOBAL.add("before_backward", Hook(hook))


def register_module_full_backward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Module.register_full_backward_hook` for every module."""
    return GLOBAL.add("backward", Hook(hook))
