"""Modules that hold other modules, or parameters, by position or by name."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, ClassVar, Generic, Self, SupportsIndex, overload

from typing_extensions import TypeVar, TypeVarTuple, Unpack

from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError, ArgumentTypeError
from ..._rules.shapes import show
from ..parameter import Parameter
from ._members import Registry
from .module import Module

Item = TypeVar("Item")
M = TypeVar("M", bound=Module, default=Any)
Layers = TypeVarTuple("Layers", default=Unpack[tuple[Any, ...]])


class _Container(Module):
    _held_kind: ClassVar[str] = "_modules"

    @property
    def _held_items(self) -> Registry[Any]:
        items: Registry[Any] = vars(self)[self._held_kind]
        return items

    def _admitted(self, name: str, item: object) -> object:
        if self._held_kind == "_parameters" and isinstance(item, Tensor) and not isinstance(item, Parameter):
            item = Parameter(item)
        self._require_fit(self._held_kind, name, item)
        self._require_free(self._held_kind, name)
        return item

    def _put_items(self, named: Iterable[tuple[str, object]]) -> None:
        self._held_items.update([(name, self._admitted(name, item)) for name, item in named])

    def __len__(self) -> int:
        return len(self._held_items)

    def extra_repr(self) -> str:
        held = self._parameters.items() if self._held_kind == "_parameters" else ()
        return "\n".join(
            f"({name}): " + ("None" if each is None else f"Parameter of {each.dtype.name}{show(each.shape)}")
            for name, each in held
        )


class _Listed(_Container, Generic[Item]):
    def _key_of(self, index: SupportsIndex) -> str:
        if not -len(self) <= (place := index.__index__()) < len(self):
            raise IndexError(f"index {place} is out of range for {len(self)} items")
        return self._name_at(place % len(self))

    def _name_at(self, place: int) -> str:
        return str(place)

    def _refill(self, items: list[Item]) -> None:
        self._held_items.clear()
        self.extend(items)

    def _item_at(self, index: SupportsIndex | slice) -> Any:
        return self._sliced(index) if isinstance(index, slice) else self._held_items[self._key_of(index)]

    def _sliced(self, index: slice) -> Self:
        cls: Any = type(self)
        part: Self = cls(list(self)[index])
        return part

    def __iter__(self) -> Iterator[Item]:
        return iter(self._held_items.values())

    def __setitem__(self, index: SupportsIndex, item: Item) -> None:
        self._put_items([(self._key_of(index), item)])

    def __delitem__(self, index: SupportsIndex | slice) -> None:
        items = list(self)
        del items[index]
        self._refill(items)

    def __iadd__(self, items: Iterable[Item]) -> Self:
        return self.extend(items)

    def append(self, module: Item) -> Self:
        return self.extend([module])

    def extend(self, modules: Iterable[Item]) -> Self:
        if isinstance(modules, Tensor) or not isinstance(modules, Iterable):
            raise ArgumentTypeError(f"expected a collection of items, not one {type(modules).__name__}")
        free = (name for name in map(str, itertools.count(len(self))) if name not in self._held_items)
        self._put_items(zip(free, modules))
        return self

    def insert(self, index: SupportsIndex, module: Item) -> Self:
        self._admitted(str(len(self)), module)
        items = list(self)
        items.insert(index, module)
        self._refill(items)
        return self

    def pop(self, key: SupportsIndex | slice = -1) -> Any:
        item = self._item_at(key)
        del self[key]
        return item


class Sequential(_Listed[Any], Generic[*Layers]):
    """Applies its modules in turn. Give them one by one, or by name in one `OrderedDict`.

    Each takes the one result of the module before it. It can be indexed and sliced like a list.

    >>> model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2))
    >>> model(tt.randn(5, 3)).shape, model[:2](tt.randn(5, 3)).shape
    (typedtensor.Size([5, 2]), typedtensor.Size([5, 8]))
    """

    def __init__(self, *args: *Layers) -> None:
        super().__init__()
        given: tuple[object, ...] = args
        if len(given) == 1 and isinstance(given[0], Mapping):
            self._put_items(given[0].items())
        else:
            self._put_items((str(place), each) for place, each in enumerate(given))

    def _name_at(self, place: int) -> str:
        return next(itertools.islice(self._modules, place, None))

    def _sliced(self, index: slice) -> Self:
        cls: Any = type(self)
        part: Self = cls(OrderedDict(list(self._modules.items())[index]))
        return part

    @overload
    def __getitem__(self, index: slice) -> Sequential: ...
    @overload
    def __getitem__(self, index: SupportsIndex) -> Any: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        return self._item_at(index)

    def __add__(self, other: Sequential) -> Sequential:
        if not isinstance(other, Sequential):
            raise ArgumentTypeError(f"a Sequential is joined to another, not to {type(other).__name__}")
        return Sequential(*list(self) + list(other))

    def __mul__(self, count: int) -> Sequential:
        if count < 1:
            raise ArgumentError(f"a Sequential is repeated at least once, not {count} times")
        return Sequential(*list(self) * count)

    __rmul__ = __mul__

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input


class ModuleList(_Listed[M], Generic[M]):
    """A list whose modules are registered.

    Modules in a plain list would be missing from `parameters()`. It has no `forward`, so loop over it.

    >>> layers = nn.ModuleList(nn.Linear(4, 4, bias=False) for _ in range(2))
    >>> list(layers.state_dict())
    ['0.weight', '1.weight']
    """

    def __init__(self, modules: Iterable[M] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @overload
    def __getitem__(self, index: SupportsIndex) -> M: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        return self._item_at(index)

    def __add__(self, other: Iterable[M]) -> ModuleList[M]:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        """Neighbours that print alike are printed once."""
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines.append(
                f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}"
            )
            start += count
        return lines


class ParameterList(_Listed[Tensor]):
    """A list whose tensors are registered as parameters.

    >>> list(nn.ParameterList([tt.ones(2), tt.ones(3)]).state_dict())
    ['0', '1']
    """

    _held_kind = "_parameters"

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        if values is not None:
            self.extend(values)

    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @overload
    def __getitem__(self, index: SupportsIndex) -> Parameter: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        return self._item_at(index)


class _Keyed(_Container, Generic[Item]):
    def __getitem__(self, key: str) -> Item:
        item: Item = self._held_items[key]
        return item

    def __setitem__(self, key: str, item: Item) -> None:
        self._put_items([(key, item)])

    def __delitem__(self, key: str) -> None:
        del self._held_items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._held_items)

    def __contains__(self, key: object) -> bool:
        return key in self._held_items

    def keys(self) -> KeysView[str]:
        return self._held_items.keys()

    def values(self) -> ValuesView[Item]:
        return self._held_items.values()

    def items(self) -> ItemsView[str, Item]:
        return self._held_items.items()

    def pop(self, key: str) -> Item:
        item: Item = self._held_items.pop(key)
        return item

    def clear(self) -> None:
        self._held_items.clear()

    def update(self, items: Mapping[str, Item] | _Keyed[Item] | Iterable[tuple[str, Item]], /) -> None:
        try:
            named = dict(items)
        except (TypeError, ValueError) as error:
            raise ArgumentTypeError(f"expected a mapping or pairs of a name and an item: {error}") from None
        self._put_items(named.items())


class ModuleDict(_Keyed[M], Generic[M]):
    """A dict whose modules are registered.

    The keys are strings, and keep their order. It has no `forward`.

    >>> heads = nn.ModuleDict({"policy": nn.Linear(8, 4), "value": nn.Linear(8, 1)})
    >>> heads["value"](tt.randn(5, 8)).shape
    typedtensor.Size([5, 1])
    """

    def __init__(self, modules: Mapping[str, M] | Iterable[tuple[str, M]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)


class ParameterDict(_Keyed[Tensor]):
    """A dict whose tensors are registered as parameters.

    >>> nn.ParameterDict({"scale": tt.ones(2)})["scale"].requires_grad
    True
    """

    _held_kind = "_parameters"

    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | None = None) -> None:
        super().__init__()
        if parameters is not None:
            self.update(parameters)

    def update(self, items: Mapping[str, Tensor] | _Keyed[Tensor] | Iterable[tuple[str, Tensor]], /) -> None:
        # PyTorch sorts a plain dict, and the order of parameters decides which optimiser state is whose.
        super().update(sorted(items.items(), key=lambda pair: str(pair[0])) if type(items) is dict else items)

    def get(self, key: str, default: Any = None) -> Any:
        return self._held_items.get(key, default)

    def setdefault(self, key: str, default: Tensor | None = None) -> Tensor:
        if key not in self:
            self._put_items([(key, default)])
        return self[key]

    def popitem(self) -> tuple[str, Tensor]:
        if not self:
            raise KeyError("the ParameterDict is empty")
        *_, key = self
        return key, self.pop(key)

    def copy(self) -> ParameterDict:
        return ParameterDict(self.items())

    def __or__(self, other: ParameterDict) -> ParameterDict:
        return ParameterDict([*self.items(), *other.items()])
