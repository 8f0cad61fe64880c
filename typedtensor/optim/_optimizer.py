"""What every optimiser has: parameter groups, state and hooks."""

from __future__ import annotations

import copy
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar, overload

from .._core import modes
from .._core.autograd.graph import node_of
from .._core.autograd.hooks import Hooks, RemovableHandle, add_hook
from .._core.tensor.base import Tensor
from .._core.tensor.nodes import Leaf
from .._rules.errors import ArgumentError, ArgumentTypeError, type_name, warn

Loss = TypeVar("Loss")

Params: TypeAlias = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[str, Any]


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


# The default of an option that each group must set.
required = _Required()


class Optimizer:
    """The base of all optimisers. A subclass passes its options as `defaults` and defines `step`.

    `params` holds tensors, or dicts that give a group of them options of its own. Each round of training is
    `zero_grad()`, `backward()` and `step()`.

    >>> model = nn.Linear(3, 1)
    >>> groups = [{"params": [model.weight]}, {"params": [model.bias], "lr": 0.5}]
    >>> [group["lr"] for group in tt.optim.SGD(groups, lr=0.1).param_groups]
    [0.1, 0.5]
    """

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        self.defaults = defaults
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        if isinstance(params, Tensor):
            raise ArgumentTypeError("params must be an iterable of tensors or of dicts, not one tensor")
        given: list[Any] = _ordered(params)
        if not given:
            raise ArgumentError("the optimizer got no parameters")
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "step" in vars(cls):
            cls.step = _with_hooks(vars(cls)["step"])  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hook_table"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Subclasses extend this to complete an old state, so `load_state_dict` calls it too."""
        vars(self).update(state)

    # Made on demand, since a subclass that wraps another optimiser often skips `__init__`.
    @functools.cached_property
    def _hook_table(self) -> defaultdict[str, Hooks]:
        return defaultdict(Hooks)

    def _patch_step_function(self) -> None:
        """Wrappers written for PyTorch call this to get the hooks, which every subclass's `step` has here."""

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {number}")
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], Loss]) -> Loss: ...
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` recomputes the gradients first, and its result is returned."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops each parameter's gradient, or fills it with zeros."""
        for parameter in self._grouped_parameters():
            if set_to_none:
                parameter._grad = None
            elif parameter._grad is not None:
                if node_of(parameter._grad) is not None:
                    parameter._grad = parameter._grad.detach()
                parameter._grad.zero_()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds parameters with options of their own. The optimiser's defaults fill in the rest."""
        if not isinstance(param_group, dict) or "params" not in param_group:
            raise ArgumentTypeError("a parameter group is a dict with the key 'params'")
        given = param_group["params"]
        entries = [given] if isinstance(given, Tensor) else _ordered(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        parameters = [entry[-1] if isinstance(entry, tuple) else entry for entry in entries]
        named = {isinstance(entry, tuple) for entry in entries}
        if len(named | {"param_names" in group for group in self.param_groups if group["params"]}) > 1:
            raise ArgumentError("either every parameter has a name or none has")
        self._require_new_leaves(parameters)
        completed = {**self.defaults, **param_group, "params": parameters}
        if missing := [name for name, value in completed.items() if value is required]:
            raise ArgumentError(f"the parameter group needs a value for {missing[0]}")
        self._check_options(completed)
        param_group.update(completed | ({"param_names": names} if names else {}))
        self.param_groups.append(param_group)

    def _require_new_leaves(self, parameters: list[Any]) -> None:
        seen = set(map(id, self._grouped_parameters()))
        for position, parameter in enumerate(parameters):
            if not isinstance(parameter, Tensor):
                raise ArgumentTypeError(f"parameter {position} is a {type_name(parameter)}, not a tensor")
            node = node_of(parameter)
            if node is not None and type(node) is not Leaf and node.retainer is None:
                raise ArgumentError(f"parameter {position} is not a leaf tensor, so it gets no gradient")
            if id(parameter) in seen:
                raise ArgumentError(f"parameter {position} is in another group, and would be updated twice")
        if len(set(map(id, parameters))) < len(parameters):
            warn("a parameter is listed twice, and will be updated twice in each step")

    def _check_options(self, group: Group) -> None:
        """Refuses a group whose options make no sense."""

    def _check_state(self, parameter: Tensor, state: State) -> None:
        """Refuses a state that does not belong to the parameter."""

    def _grouped_parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def state_dict(self) -> dict[str, Any]:
        """The state and the options, with a number for each parameter. The tensors are not copies."""
        for hook in self._hooks_for_event("state_dict_pre"):
            hook(self)
        numbers = {parameter: number for number, parameter in enumerate(self._grouped_parameters())}
        result: dict[str, Any] = {
            "state": {numbers.get(key, key): state for key, state in self.state.items()},
            "param_groups": [
                {**group, "params": [numbers[each] for each in group["params"]]}
                for group in self.param_groups
            ],
        }
        return self._passed_through("state_dict_post", result)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes a copy of what `state_dict` gave. If that does not fit, nothing changes."""
        loaded = self._passed_through("load_pre", dict(state_dict))
        if not loaded.keys() >= {"state", "param_groups"}:
            raise ArgumentError("an optimizer's state dict has the keys 'state' and 'param_groups'")
        saved_groups = loaded["param_groups"]
        found, wanted = (
            [len(each["params"]) for each in groups] for groups in (saved_groups, self.param_groups)
        )
        if found != wanted:
            raise ArgumentError(
                f"the saved groups have {found} parameters, but the optimizer's have {wanted}"
            )
        parameters = dict(
            zip((key for group in saved_groups for key in group["params"]), self._grouped_parameters())
        )
        groups = [
            {**group, **copy.deepcopy(saved), "params": group["params"]}
            for group, saved in zip(self.param_groups, saved_groups)
        ]
        state: defaultdict[Tensor, State] = defaultdict(dict)
        for key, saved in loaded["state"].items():
            if key in parameters:
                state[parameters[key]] = _copied_for(parameters[key], saved)
                self._check_state(parameters[key], state[parameters[key]])
            else:
                state[key] = copy.deepcopy(saved)
        for group in groups:
            self._check_options(group)
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks_for_event("load_post"):
            hook(self)

    def _hooks_for_event(self, event: str) -> list[Callable[..., Any]]:
        return list(self._hook_table[event].values())

    def _passed_through(self, event: str, state_dict: dict[str, Any]) -> dict[str, Any]:
        for hook in self._hooks_for_event(event):
            replacement = hook(self, state_dict)
            state_dict = state_dict if replacement is None else replacement
        return state_dict

    def _register_for_event(
        self, event: str, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        hooks = self._hook_table[event]
        earlier = list(hooks) if prepend else []
        handle = add_hook(hooks, hook)
        for key in earlier:
            hooks[key] = hooks.pop(key)
        return handle

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` before each step. It may return new `args, kwargs`."""
        return self._register_for_event("step_pre", hook)

    def register_step_post_hook(self, hook: Callable[..., None]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` after each step."""
        return self._register_for_event("step_post", hook)

    def register_state_dict_pre_hook(
        self, hook: Callable[..., None], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(optimizer)` before `state_dict`."""
        return self._register_for_event("state_dict_pre", hook, prepend)

    def register_state_dict_post_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(optimizer, state_dict)` after `state_dict`. It may return another dict."""
        return self._register_for_event("state_dict_post", hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(optimizer, state_dict)` before `load_state_dict`. It may return another dict."""
        return self._register_for_event("load_pre", hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Callable[..., None], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(optimizer)` after `load_state_dict`."""
        return self._register_for_event("load_post", hook, prepend)


def options_of(arguments: dict[str, Any]) -> Group:
    """The defaults of an optimiser, from the `locals()` of its constructor."""
    return {name: value for name, value in arguments.items() if name not in ("self", "params", "__class__")}


def _with_hooks(step: Callable[..., Any]) -> Any:
    @functools.wraps(step)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        optimizer = args[0]
        # A step that calls its parent's runs the hooks once.
        if type(optimizer).step is not hooked:
            return step(*args, **kwargs)
        for hook in optimizer._hooks_for_event("step_pre"):
            args, kwargs = hook(optimizer, args, kwargs) or (args, kwargs)
        loss = step(*args, **kwargs)
        for hook in optimizer._hooks_for_event("step_post"):
            hook(optimizer, args, kwargs)
        return loss

    return hooked


def _ordered(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, (set, frozenset)):
        raise ArgumentTypeError("parameters in a set change order between runs; use a list")
    return list(params)


def _copied_for(parameter: Tensor, value: Any, name: object = None) -> Any:
    if isinstance(value, Tensor):
        with modes.using(grad=False):
            if name == "step":
                return value.to("cpu", copy=True)
            follows = parameter.dtype.is_floating_point and value.dtype.is_floating_point
            return value.to(parameter.device, parameter.dtype if follows else value.dtype, copy=True)
    if isinstance(value, dict):
        return {key: _copied_for(parameter, item, key) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied_for(parameter, item) for item in value)
    return copy.deepcopy(value)
