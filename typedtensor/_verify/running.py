"""Runs the model once, from the state that it came in."""

from __future__ import annotations

import contextlib
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._rules.solver import Known
from .framework import Framework, name_of
from .inputs import Inputs
from .state import State, Variant, converted
from .values import Style, Values
from .watching import Event, Spot, Watcher, definition, label, spot_in, stack


class Trial(NamedTuple):
    sizes: Known
    style: Style
    # The seeds of the inputs, and of the model's own random numbers.
    seed: int = 0
    noise: int = 0
    training: bool = False
    variant: Variant = Variant()
    # Whether batch norms first take their statistics from these inputs, before any edit.
    calibrated: bool = False
    # Gives the tensor to use in place of each input, by its index.
    edit: Callable[[int, Any], Any] | None = None


@dataclass
class Call:
    module: Any
    # The dtype and shape of each tensor in the result.
    results: dict[str, tuple[str, tuple[int, ...]]] | None = None


@dataclass
class Result:
    trial: Trial
    outputs: dict[str, Any] = field(default_factory=dict)
    # By the module's id, and how often it was called before.
    calls: dict[tuple[int, int], Call] = field(default_factory=dict)
    events: dict[tuple[Any, ...], Event] = field(default_factory=dict)
    error: Exception | None = None
    spot: Spot = field(default_factory=Spot)

    def first(
        self, is_faulty: Callable[[Event, Event | None], object], other: Result | None = None
    ) -> Spot | None:
        """Where the first event is that is faulty, given its counterpart in another run."""
        found = (
            e for key, e in self.events.items() if is_faulty(e, other.events.get(key) if other else None)
        )
        return next((event.spot for event in found), None)


class Runner:
    """`module` is the model if that is a module, and None for a function."""

    def __init__(self, model: Any, module: Any, state: State, inputs: Inputs, values: Values) -> None:
        self.model, self.module, self.state, self.inputs, self.values = model, module, state, inputs, values
        self.framework: Framework = state.framework
        # Whether the first call makes parameters, and so draws other random numbers than later ones.
        self.is_lazy = False
        self._late: list[Any] = []

    @property
    def home(self) -> Spot:
        """Where the model begins."""
        name = getattr(self.model, "__name__", type(self.model).__name__)
        return definition(name, self.inputs.signature.inner)

    def parent_of(self, path: str) -> Spot:
        """The `forward` that should use a member."""
        parents = [each for each in self.state.modules if path.startswith(self.state.paths[id(each)] + ".")]
        spots = [definition(label(self.state, each), each.forward) for each in parents]
        return next((each for each in reversed(spots) if each.file), self.home)

    def met_late(self, module: Any) -> bool:
        return any(module is each for each in self._late)

    def run(self, trial: Trial, *, watch: bool = False, again: bool = False) -> Result:
        """With `again`, the model goes on from where the last run left it."""
        result = Result(trial)
        try:
            if not again:
                self._prepare(trial)
            self._run(result, Watcher(self.framework, self.state) if watch else None)
        except Exception as error:
            self.blame(result, error)
        return result

    def blame(self, result: Result, error: Exception) -> None:
        spot = spot_in(self.state, reversed(list(traceback.walk_tb(error.__traceback__))))
        result.error, result.spot = error, spot if any(spot) else self.home

    def _prepare(self, trial: Trial) -> None:
        self.state.lend(trial.variant)
        # As with `Module.train`, a layer that the model does not register keeps its mode.
        for module in self.state.modules[::-1] if self.module is None else [self.module]:
            module.train(trial.training)
        norms = self.norms() if trial.calibrated else []
        for norm in norms:
            norm.train().momentum = 1.0
        if self.is_lazy or norms:
            self.framework.seed(0)
            self._call(*self._arguments(trial._replace(edit=None)))
        for norm in norms:
            norm.train(trial.training)

    def norms(self) -> list[Any]:
        return [each for each in self.state.modules if getattr(each, "track_running_stats", False)]

    def _arguments(self, trial: Trial) -> tuple[tuple[Any, ...], dict[str, Any]]:
        tensors = self.values.tensors(trial.sizes, trial.style, trial.seed)
        tensors = [converted(each, trial.variant.target) for each in tensors]
        if trial.edit is not None:
            tensors = [trial.edit(index, each) for index, each in enumerate(tensors)]
        return self.inputs.build(tensors, trial.sizes, omits=trial.style.omits)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`spot_in` looks no further out than this."""
        return self.model(*args, **kwargs)

    def _run(self, result: Result, watcher: Watcher | None) -> None:
        trial, framework = result.trial, self.framework
        args, kwargs = self._arguments(trial)
        hold = self.inputs.signature.holder(args, kwargs)
        before = self._count_parameters()
        framework.seed(trial.noise)
        with contextlib.ExitStack() as contexts:
            contexts.enter_context(self._hooks(result, watcher))
            if trial.variant.target == "meta":
                contexts.enter_context(framework.minding_devices())
            if watcher is not None:
                result.events = watcher.events
                contexts.enter_context(watcher.tracing())
            value = self._call(args, kwargs)
        self.is_lazy |= self._count_parameters() > before
        result.outputs = framework.tensors_in(value)
        if trial.variant.target is None:
            hold(value)

    def _count_parameters(self) -> int:
        modules = self.state.modules if self.module is None else [self.module]
        is_lazy = self.framework.nn.parameter.is_lazy
        return sum(
            not is_lazy(each)
            for module in modules
            if not self.met_late(module)
            for each in module.parameters()
        )

    @contextlib.contextmanager
    def _hooks(self, result: Result, watcher: Watcher | None) -> Iterator[None]:
        thread, state = threading.get_ident(), self.state
        counts: Counter[int] = Counter()
        running: dict[int, list[Call]] = {}

        def before(module: Any, args: Any) -> None:
            if threading.get_ident() == thread:
                if not state.knows(module):
                    self._meet(module, result.trial)
                result.calls[id(module), counts[id(module)]] = call = Call(module)
                running.setdefault(id(module), []).append(call)
                counts[id(module)] += 1
                if watcher is not None and (spot := self._callers_spot(module)).file:
                    watcher.note(spot, f"the input of {label(state, module)}", args)

        def after(module: Any, args: Any, value: Any) -> None:
            if threading.get_ident() == thread and running.get(id(module)):
                tensors = self.framework.tensors_in(value).items()
                running[id(module)].pop().results = {
                    k: (name_of(v.dtype), tuple(v.shape)) for k, v in tensors
                }
                if watcher is not None:
                    watcher.note(spot_in(state, stack(sys._getframe()), module), "its result", value)

        hooks = self.framework.nn.modules.module
        with hooks.register_module_forward_pre_hook(before), hooks.register_module_forward_hook(after):
            yield

    def _callers_spot(self, module: Any) -> Spot:
        frames = stack(sys._getframe())
        return spot_in(self.state, (each for each in frames if each[0].f_locals.get("self") is not module))

    def _meet(self, module: Any, trial: Trial) -> None:
        """A module that the model makes as it runs, or finds among globals."""
        known = len(self.state.modules)
        self.state.adopt_while_running(module)
        self._late += self.state.modules[known:]
        if self.module is None:
            module.train(trial.training)
