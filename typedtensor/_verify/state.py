"""Lends a model stand-ins for its tensors, and puts back all that a run has changed.

The model itself is run, since a copy would not be the one that its closures and hooks refer to.
"""

from __future__ import annotations

import copy
import dis
import functools
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..nn.modules._members import Registry
from .framework import Framework, leaves_behind

Put: TypeAlias = Callable[[Any], object]

# How many objects that are no modules may lie between a module and its state.
_REACH = 4
_LARGEST_ARRAY = 1 << 20
# A parameter that starts below this is a gate, which hides the branch behind it.
_CLOSED = 1e-3


class Variant(NamedTuple):
    """How the stand-ins differ from the model's tensors."""

    # A device or a dtype, as for `Module.to`.
    target: Any = None
    # Whether parameters that start at zero, or nearly, get other values.
    opens_gates: bool = False
    # If not 0, the seed of noise that is added to every parameter.
    shake: int = 0


class Held(NamedTuple):
    tensor: Any
    put: Put
    path: str


class Way(NamedTuple):
    """How something was reached."""

    path: str
    # Whether it is the model's own. A list in a closure is the user's, and keeps what is added to it.
    is_owned: bool = True
    # Whether its tensors are converted, although `Module.to` does not know of them.
    moves: bool = False
    reach: int = _REACH

    def to(self, step: str, **changes: Any) -> Way:
        return self._replace(path=(self.path + step).removeprefix("."), **changes)


class State:
    def __init__(self, framework: Framework) -> None:
        self.framework = framework
        self.modules: list[Any] = []
        # The way to each module, and to each stand-in, by its id.
        self.paths: dict[int, str] = {}
        self._held: list[Held] = []
        self._rollbacks: list[Callable[[], object]] = []
        self._seen: dict[int, Any] = {}
        self._moving: set[int] = set()
        self._registered: set[int] = set()
        self._variant = Variant()
        self._lent: dict[int, Any] = {}
        # Stand-ins for parameters are large, so they serve until a run writes to them.
        self._kept: dict[tuple[int, Variant], tuple[Any, list[Any]]] = {}

    def knows(self, value: object) -> bool:
        return id(value) in self._seen

    def tensors(self) -> list[Any]:
        return [each.tensor for each in self._held]

    def adopt(self, value: Any, way: Way) -> None:
        """Notes the state of all that `value` holds."""
        # A registered path is the better name for a module that is also in a list.
        if isinstance(value, self.framework.nn.Module):
            self.paths |= {
                id(each): way.to(f".{name}" * bool(name)).path for name, each in value.named_modules()
            }
        waiting: deque[tuple[Any, Put, Way]] = deque([(value, id, way)])
        while waiting:
            waiting += self._visit(*waiting.popleft())

    def adopt_while_running(self, module: Any) -> None:
        start = len(self._held)
        self.adopt(module, Way(type(module).__name__))
        # It may be new in each run, and noise would then make the runs differ.
        self._variant = Variant(self._variant.target)
        self._lend(self._held[start:])

    def _visit(self, value: Any, put: Put, way: Way) -> Iterable[tuple[Any, Put, Way]]:
        if isinstance(value, self.framework.Tensor):
            self._held.append(Held(value, put, way.path))
            self._moving |= {id(value)} if way.moves else set()
            return ()
        if isinstance(value, tuple):
            return _tuple_parts(value, put, way)
        if id(value) in self._seen or isinstance(value, (str, int, float, type, type(None))):
            return ()
        self._seen[id(value)] = value
        if isinstance(value, self.framework.nn.Module):
            return self._module_parts(value, way._replace(is_owned=True, moves=False, reach=_REACH))
        if way.is_owned and (rollback := self._rollback_of(value)):
            self._rollbacks.append(rollback)
        if isinstance(value, (dict, Registry)):
            # Tensors in a dict are a cache, as a rule.
            return [(v, _setter(value, k), way.to(f"[{k!r}]", moves=True)) for k, v in _nested(value.items())]
        if isinstance(value, (list, deque)):
            return [(v, _setter(value, k), way.to(f"[{k}]")) for k, v in _nested(enumerate(value))]
        return self._object_parts(value, way._replace(reach=way.reach - 1)) if way.reach else ()

    def _module_parts(self, module: Any, way: Way) -> Iterable[tuple[Any, Put, Way]]:
        way = way._replace(path=self.paths.setdefault(id(module), way.path))
        self.modules.append(module)
        self._registered.update(map(id, module._parameters.values()))
        attributes, caches = vars(module), _assigned_after_construction(module.__class__)
        # A lazy module changes its class.
        self._rollbacks.append(functools.partial(object.__setattr__, module, "__class__", type(module)))
        self._rollbacks.append(functools.partial(_refill, attributes, dict(attributes)))
        for name, value in attributes.items():
            yield value, _setter(attributes, name), way.to(f".{name}", moves=name in caches)

    def _object_parts(self, value: Any, way: Way) -> Iterable[tuple[Any, Put, Way]]:
        if isinstance(value, MethodType):
            yield value.__self__, id, way
        elif isinstance(value, functools.partial):
            yield from ((each, id, way) for each in (value.func, value.args, value.keywords))
        elif isinstance(value, FunctionType):
            outside = way._replace(is_owned=False)
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                try:
                    yield (
                        cell.cell_contents,
                        functools.partial(setattr, cell, "cell_contents"),
                        outside._replace(path=name),
                    )
                except ValueError:
                    continue
            for name in value.__globals__.keys() & value.__code__.co_names if way.moves else set():
                yield value.__globals__[name], _setter(value.__globals__, name), outside._replace(path=name)
        elif _is_users(value) and isinstance(attributes := getattr(value, "__dict__", None), dict):
            if way.is_owned:
                self._rollbacks.append(functools.partial(_refill, attributes, dict(attributes)))
            yield from (
                (v, _setter(attributes, k), way.to(f".{k}", moves=True)) for k, v in attributes.items()
            )

    def _rollback_of(self, value: Any) -> Callable[[], object] | None:
        if isinstance(value, (dict, Registry)):
            return functools.partial(_refill, value, dict(value.items()))
        if isinstance(value, (list, deque, set)):
            return functools.partial(_refill_items, value, list(value))
        if isinstance(value, np.ndarray) and value.flags.writeable and value.nbytes <= _LARGEST_ARRAY:
            return functools.partial(np.copyto, value, value.copy())
        if isinstance(value, (self.framework.api.Generator, np.random.RandomState)):
            return functools.partial(value.set_state, value.get_state())
        if isinstance(value, np.random.Generator):
            return functools.partial(setattr, value.bit_generator, "state", value.bit_generator.state)
        return functools.partial(value.setstate, value.getstate()) if type(value) is random.Random else None

    def restore(self) -> None:
        for rollback in reversed(self._rollbacks):
            rollback()
        for tensor, put, _ in self._held:
            put(tensor)

    def lend(self, variant: Variant) -> None:
        """Puts the model back as it came, but with stand-ins for its tensors."""
        self.restore()
        for stand_in in self._lent.values():
            self.paths.pop(id(stand_in), None)
        self._kept = {key: each for key, each in self._kept.items() if key[1] in (Variant(), variant)}
        self._variant, self._lent = variant, {}
        self._lend(self._held)

    def _lend(self, held: list[Held]) -> None:
        for tensor, put, path in held:
            if id(tensor) not in self._lent:
                self._lent[id(tensor)] = stand_in = self._stand_in(tensor)
                self.paths[id(stand_in)] = path
            put(self._lent[id(tensor)])

    def _stand_in(self, tensor: Any) -> Any:
        nn = self.framework.nn
        if nn.parameter.is_lazy(tensor):
            return copy.deepcopy(tensor)
        if isinstance(tensor, nn.Parameter):
            return self._parameter(tensor, self._variant)
        # What is computed from a parameter that nobody registered is trained by nobody either.
        sources = leaves_behind(tensor.grad_fn)
        is_stray = bool(sources) and all(
            each is None or (isinstance(each, nn.Parameter) and id(each) not in self._registered)
            for each in sources
        )
        is_trained = is_stray or (tensor.is_leaf and tensor.requires_grad)
        moves = is_trained or id(tensor) in self._moving
        return (
            converted(tensor.detach(), self._variant.target if moves else None)
            .clone()
            .requires_grad_(is_trained)
        )

    def _parameter(self, original: Any, variant: Variant) -> Any:
        kept, sample = self._kept.get((id(original), variant), (None, []))
        if kept is None or self._sample(kept) != sample:
            data = self._changed(original.detach(), variant) if variant != Variant() else None
            if data is not None:
                kept = self.framework.nn.Parameter(data, original.requires_grad)
            elif variant != Variant():
                kept = self._parameter(original, Variant())
            else:
                kept = copy.deepcopy(original)
            vars(kept).update({name: each for name, each in vars(original).items() if name[0] != "_"})
            self._kept[id(original), variant] = kept, self._sample(kept)
        kept.grad = None
        # A gradient shows that a parameter which nobody registered is used.
        is_stray = id(original) not in self._registered and original.is_floating_point()
        return kept.requires_grad_(original.requires_grad or is_stray)

    def _changed(self, data: Any, variant: Variant) -> Any:
        if variant.target is not None:
            return converted(data, variant.target).clone()
        if not data.is_floating_point() or not data.numel():
            return None
        is_closed = max(map(abs, self._sample(data))) < _CLOSED and float(data.abs().max()) < _CLOSED
        if not (variant.shake or (is_closed and variant.opens_gates)):
            return None
        scale = (0.3 if data.ndim < 2 else data[0].numel() ** -0.5) if is_closed else float(data.abs().mean())
        noise = np.random.default_rng([variant.shake, len(self._lent)]).random(data.numel(), np.float32)
        return data + scale * (2 * self.framework.api.as_tensor(noise).to(data).view(data.shape) - 1)

    def _sample(self, tensor: Any) -> list[Any]:
        """A few elements, since a write through `.data` is not counted."""
        if tensor.is_meta or tensor.layout != self.framework.api.strided:
            return []
        return list(tensor.detach().reshape(-1)[:: tensor.numel() // 16 + 1].tolist())


def converted(tensor: Any, target: Any) -> Any:
    """A device applies to every tensor, and a dtype to the floating ones."""
    applies = isinstance(target, str) or (target is not None and tensor.is_floating_point())
    return tensor.to(target) if applies else tensor


def _setter(container: Any, key: Any) -> Put:
    return functools.partial(container.__setitem__, key)


def _nested(items: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    return [item for item in items if not isinstance(item[1], (str, int, float))]


def _tuple_parts(value: tuple[Any, ...], put: Put, way: Way) -> Iterable[tuple[Any, Put, Way]]:
    items = list(value)

    def put_item(index: int, item: Any) -> None:
        items[index] = item
        is_original = all(new is old for new, old in zip(items, value))
        put(value if is_original else getattr(type(value), "_make", type(value))(items))

    return [(v, functools.partial(put_item, k), way.to(f"[{k}]")) for k, v in _nested(enumerate(value))]


def _is_users(value: object) -> bool:
    return (
        type(value) is SimpleNamespace
        or type(value).__module__.partition(".")[0] not in sys.stdlib_module_names
    )


def _is_same(first: Iterable[Any], second: Iterable[Any]) -> bool:
    return list(map(id, first)) == list(map(id, second))


def _refill(mapping: Any, items: dict[Any, Any]) -> None:
    if not _is_same(mapping, items):
        mapping.clear()
    for key, value in items.items():
        if key not in mapping or mapping[key] is not value:
            mapping[key] = value


def _refill_items(container: Any, items: list[Any]) -> None:
    if not _is_same(container, items):
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(items)


@functools.lru_cache(maxsize=256)
def _assigned_after_construction(cls: type) -> frozenset[str]:
    """The attributes that a method other than `__init__` assigns, which are caches."""
    members = [getattr(each, "__wrapped__", each) for base in cls.__mro__ for each in vars(base).values()]
    return frozenset(
        name
        for each in members
        if isinstance(each, FunctionType) and each.__name__ != "__init__"
        for name in _stored_by(each)
    )


@functools.lru_cache(maxsize=1024)
def _stored_by(function: FunctionType) -> list[str]:
    return [step.argval for step in dis.get_instructions(function) if step.opname == "STORE_ATTR"]
