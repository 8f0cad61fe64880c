"""Calling a module that has hooks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from ..._core.autograd.hooks import Hooks, RemovableHandle, add_hook
from ..._core.dispatch.mutation import records
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError, warn
from ...autograd.function import Function

Event: TypeAlias = Literal[
    "before_forward", "forward", "before_backward", "backward", "before_save", "save", "before_load", "load"
]
Grads: TypeAlias = tuple[Tensor | None, ...]


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False
    # Whether a backward hook lets the module's arguments and results be written to, at the cost of copies.
    copies: bool = False


class HookTable(defaultdict[Event, Hooks]):
    def __init__(self, hooks: Iterable[tuple[Event, Hook]] = ()) -> None:
        super().__init__(Hooks)
        self.__setstate__(hooks)

    def _pairs(self) -> list[tuple[Event, Hook]]:
        return [(event, hook) for event, hooks in self.items() for hook in hooks.values()]

    def __copy__(self) -> HookTable:
        return HookTable(self._pairs())

    def __reduce__(self) -> tuple[Any, ...]:
        # The hooks get new ids, since those of another process could clash with this one's.
        return HookTable, (), self._pairs()

    def __setstate__(self, hooks: Iterable[tuple[Event, Hook]]) -> None:
        for event, hook in hooks:
            self.add(event, hook)

    def add(self, event: Event, hook: Hook, prepend: bool = False) -> RemovableHandle:
        if not callable(hook.function):
            raise ArgumentTypeError(f"a hook must be callable, not {type(hook.function).__name__}")
        handle = add_hook(self[event], hook)
        self[event].move_to_end(handle.id, last=not prepend)
        return handle

    def listed(self, event: Event) -> list[Hook]:
        return list(self[event].values()) if event in self else []


class Hooked(Protocol):
    """What hooks need of a module."""

    _hook_table: HookTable | None

    def forward(self, *args: Any, **kwargs: Any) -> Any: ...


# The hooks for every module, which run before a module's own.
GLOBAL = HookTable()


def hooks_of(module: Hooked, event: Event) -> list[Hook]:
    return GLOBAL.listed(event) + (module._hook_table.listed(event) if module._hook_table else [])


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


class _Relay(Function):
    """Passes tensors on unchanged, and hands all their gradients to a callback at once."""

    @staticmethod
    def forward(ctx: Any, callback: Callable[[Grads], Grads], *values: Any) -> tuple[Any, ...]:
        ctx.callback = callback
        # Zeros for an unused result would become NaN in a gradient that is infinite.
        ctx.set_materialize_grads(False)
        ctx.constants = [None if each.requires_grad else each.detach() for each in values]
        ctx.mark_non_differentiable(*(each for each in values if not each.requires_grad))
        return values

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Grads:
        filled = (
            grad if held is None else held.new_zeros(held.shape) for grad, held in zip(grads, ctx.constants)
        )
        return None, *ctx.callback(tuple(filled))


def _relayed(values: Sequence[Any], callback: Callable[[Grads], Grads], copies: bool) -> tuple[Any, ...]:
    """`callback` gets a gradient for each tensor among the values, and None for each other one."""
    places = [place for place, each in enumerate(values) if isinstance(each, Tensor)]
    if not any(records(values[place]) for place in places):
        return tuple(values)

    def spread(items: Sequence[Any], others: Sequence[Any]) -> tuple[Any, ...]:
        return tuple((dict(enumerate(others)) | dict(zip(places, items))).values())

    nothing = [None] * len(values)

    def on_grads(grads: Grads) -> Grads:
        changed = callback(spread(grads, nothing))
        return tuple(changed[place] for place in places)

    relayed = _Relay.apply(on_grads, *(values[place] for place in places))
    return spread([each.clone() for each in relayed] if copies else relayed, values)


class _BackwardHooks:
    """The backward hooks of one call."""

    def __init__(self, module: Hooked, arguments: Sequence[Any]) -> None:
        self.module, self.count = module, len(arguments)
        self.before, self.after = hooks_of(module, "before_backward"), hooks_of(module, "backward")
        self.reaches_inputs = any(isinstance(each, Tensor) and records(each) for each in arguments)
        self.copies = any(each.copies for each in self.after)
        self.grad_output: Grads | None = None

    def _through(self, hooks: list[Hook], grads: Grads, *others: Grads) -> Grads:
        for hook in hooks:
            if (changed := hook.function(self.module, grads, *others)) is not None:
                if len(changed := _as_tuple(changed)) != len(grads):
                    raise ArgumentError(f"a backward hook gave {len(changed)} gradients, not {len(grads)}")
                grads = changed
        return grads

    def at_outputs(self, grads: Grads) -> Grads:
        self.grad_output = grads = self._through(self.before, grads)
        if not self.reaches_inputs and any(each is not None for each in self.at_inputs((None,) * self.count)):
            raise ArgumentError("a backward hook gave a gradient, but no input of the module requires one")
        return grads

    def at_inputs(self, grads: Grads) -> Grads:
        # A second derivative can reach the inputs without passing the outputs.
        grad_output, self.grad_output = self.grad_output, None
        return grads if grad_output is None else self._through(self.after, grads, grad_output)

    def watching(self, result: Any) -> Any:
        if isinstance(result, Tensor):
            return _relayed((result,), self.at_outputs, self.copies)[0]
        if not isinstance(result, tuple):
            warn(f"backward hooks need a tensor or a tuple as the result, not {type(result).__name__}")
            return result
        items = _relayed(result, self.at_outputs, self.copies)
        return type(result)(*items) if hasattr(result, "_fields") else items


def call_with_hooks(module: Hooked, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    waiting, result, backward = hooks_of(module, "forward"), None, None

    def notify(hook: Hook) -> Any:
        return hook.function(module, args, *([kwargs] if hook.with_kwargs else []), result)

    try:
        for hook in hooks_of(module, "before_forward"):
            changed = hook.function(module, args, *([kwargs] if hook.with_kwargs else []))
            if changed is None:
                continue
            if hook.with_kwargs and not (isinstance(changed, tuple) and len(changed) == 2):
                raise ArgumentError("a forward pre-hook with kwargs must return None or (args, kwargs)")
            args, kwargs = changed if hook.with_kwargs else (_as_tuple(changed), kwargs)
        if hooks_of(module, "before_backward") or hooks_of(module, "backward"):
            backward = _BackwardHooks(module, args)
            args = _relayed(args, backward.at_inputs, backward.copies)
        waiting = hooks_of(module, "forward")
        result = module.forward(*args, **kwargs)
        while waiting:
            if (changed := notify(waiting.pop(0))) is not None:
                result = changed
    except Exception:
        for hook in (each for each in waiting if each.always_call):
            try:
                notify(hook)
            except Exception as error:
                warn(f"a forward hook failed while another error was being raised: {error!r}")
        raise
    return backward.watching(result) if backward else result
