"""Trades time for memory: what a function would save for its backward pass is computed again then."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

import typedtensor as tt

from .._core import modes
from .._core.autograd.graph import node_of
from .._core.autograd.saving import Saved, restored, save
from .._core.tensor.base import Tensor
from .._core.tensor.nodes import Node
from .._core.tensor.spec import Spec
from .._core.trees import leaves_of
from .._ops.random.generator import Generator, defaults
from .._rules.errors import ArgumentError, AutogradError, UnsupportedError
from .._rules.shapes import show
from ..autograd.graph import saved_tensors_hooks

__all__ = [
    "CheckpointError",
    "checkpoint",
    "checkpoint_sequential",
    "detach_variable",
    "get_device_states",
    "set_device_states",
]

R = TypeVar("R")
Context: TypeAlias = AbstractContextManager[Any]


class CheckpointError(AutogradError):
    """A checkpointed function did something else when it was run again.

    >>> from typedtensor.utils.checkpoint import CheckpointError, checkpoint
    >>> lengths, x = [3, 2], tt.ones(3, requires_grad=True)
    >>> y = checkpoint(lambda x: x[: lengths.pop()].exp(), x, use_reentrant=False)
    >>> try:
    ...     y.sum().backward()
    ... except CheckpointError:
    ...     print("the second run saved another shape")
    the second run saved another shape
    """


class _Finished(BaseException):
    """Ends a second run that has made all that is needed. The function's own handlers let it pass."""


class _Slot:
    """The place of one saved tensor. Its node alone holds it, so the backward pass frees it as it goes."""

    __slots__ = ("__weakref__", "spec", "tensor", "version")

    def __init__(self, first: Tensor) -> None:
        self.spec, self.version = first._spec, 0
        self.tensor: Tensor | None = None


@contextmanager
def _drawing_from(states: dict[Generator, Tensor]) -> Iterator[None]:
    present = {generator: generator.get_state() for generator in states}
    try:
        for generator, state in states.items():
            generator.set_state(state)
        yield
    finally:
        for generator, state in present.items():
            generator.set_state(state)


def _random_states(values: object) -> dict[Generator, Tensor]:
    # A GPU's generator may not have been made yet.
    reached = [defaults.of(each.device) for each in leaves_of(values) if isinstance(each, Tensor)]
    return {each: each.get_state() for each in (defaults.cpu, *reached, *defaults.gpus.values())}


class CheckpointedCall(Node):
    """One call, with all that it takes to repeat it. It is a node only to be named in errors."""

    def __init__(
        self, function: Callable[..., Any], args: Sequence[Any], again: Context, stops_early: bool
    ) -> None:
        self.function, self.again, self.stops_early = function, again, stops_early
        self.mode = modes.local.mode
        self.states: dict[Generator, Tensor] = {}
        self.slots: list[weakref.ref[_Slot]] = []
        # Saved as an operator would save them, so that a write is noticed and an outer checkpoint drops them.
        plain = {id(each): each for each in args if isinstance(each, Tensor) and _is_plain(each)}
        self.saved: dict[int, Saved] = {key: save(each, node_of(each)) for key, each in plain.items()}
        self.args = [(id(each), None if id(each) in plain else each) for each in args]

    def pack(self, tensor: Tensor) -> _Slot:
        slot = _Slot(tensor)
        self.slots.append(weakref.ref(slot))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        if slot.tensor is None:
            self._repeat()
        if slot.tensor is None:
            raise CheckpointError("a checkpointed function saved fewer tensors when it was run again")
        if slot.tensor._version != slot.version:
            raise AutogradError(
                f"a {_described(slot.spec)} tensor that a checkpointed function saved has been modified "
                "by an inplace operation; clone it before writing to it"
            )
        return slot.tensor

    def _refill(self, remaining: list[weakref.ref[_Slot]], tensor: Tensor) -> Tensor:
        if not remaining:
            raise CheckpointError("a checkpointed function saved more tensors when it was run again")
        if slot := remaining.pop()():
            if _described(tensor._spec) != _described(slot.spec):
                raise CheckpointError(
                    f"a checkpointed function saved {_described(slot.spec)}, "
                    f"but {_described(tensor._spec)} when it was run again"
                )
            slot.tensor, slot.version = tensor, tensor._version
        if self.stops_early and not remaining:
            raise _Finished
        return tensor

    def _repeat(self) -> None:
        tensors = {key: restored(each, self) for key, each in self.saved.items()}
        with (
            suppress(_Finished),
            _drawing_from(self.states),
            modes.using(grad=True, inference=False, autocast=self.mode.autocast, device=self.mode.device),
            saved_tensors_hooks(partial(self._refill, self.slots[::-1]), lambda tensor: tensor),
            self.again,
        ):
            self.function(*(tensors.get(key, value) for key, value in self.args))


def _is_plain(tensor: Tensor) -> bool:
    """Saving would lose a subclass or a kind."""
    return type(tensor) is tensor._spec.cls and not tensor.is_inference()


def _described(spec: Spec) -> str:
    return f"{spec.dtype.name}{show(spec.shape)}"


def checkpoint(
    function: Callable[..., R],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] | None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> R:
    """`function(*args, **kwargs)`, keeping only the arguments. The backward pass calls it once more.

    One implementation serves for both values of `use_reentrant`, and shapes are always checked.
    `context_fn` gives a context for the first run and one for the second.
    """
    if debug:
        raise UnsupportedError("debug=True is not supported; the error names the tensor that differs")
    if determinism_check not in ("default", "none"):
        raise ArgumentError(f"determinism_check must be 'default' or 'none', not {determinism_check!r}")
    first, again = context_fn() if context_fn else (nullcontext(), nullcontext())
    with first:
        if not modes.local.mode.grad or modes.local.mode.symbolic:
            return function(*args, **kwargs)
        call = CheckpointedCall(partial(function, **kwargs), args, again, early_stop)
        if preserve_rng_state:
            call.states = _random_states((args, kwargs))
        with saved_tensors_hooks(call.pack, call.unpack):
            return function(*args, **kwargs)


def _chained(functions: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    for function in functions:
        value = function(value)
    return value


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Runs layers in turn, in `segments` parts of which all but the last are checkpointed."""
    layers = list(functions)
    if not 1 <= segments <= len(layers):
        raise ArgumentError(f"segments must be from 1 to {len(layers)}, not {segments}")
    length = len(layers) // segments
    last = length * (segments - 1)
    for start in range(0, last, length):
        input = checkpoint(
            _chained, layers[start : start + length], input, preserve_rng_state=preserve_rng_state
        )
    return _chained(layers[last:], input)


# Reversible networks do their own recomputing with these.


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Each tensor as a new leaf that keeps its `requires_grad`."""
    return tuple(
        each.detach().requires_grad_(each.requires_grad) if isinstance(each, Tensor) else each
        for each in inputs
    )


def get_device_states(*args: Any) -> tuple[list[int], list[Tensor]]:
    """The GPUs that the tensors are on, and their random states."""
    gpus = sorted(
        {each.get_device() for each in leaves_of(args) if isinstance(each, Tensor) and each.is_cuda}
    )
    return gpus, [tt.cuda.get_rng_state(each) for each in gpus]


def set_device_states(devices: Iterable[int], states: Iterable[Tensor]) -> None:
    """Returns to what `get_device_states` gave."""
    for gpu, state in zip(devices, states, strict=True):
        tt.cuda.set_rng_state(state, gpu)
