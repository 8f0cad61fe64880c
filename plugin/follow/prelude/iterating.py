"""Built-in functions, `itertools` and `functools`. As interpreted code, they can take unknown items."""

from typing import Any

_ABSENT = (None,)


def sum_(items: Any, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def any_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def map_(function: Any, first: Any, *others: Any) -> Any:
    if not others:
        return (function(item) for item in first)
    return (function(*row) for row in zip(first, *others))


def filter_(function: Any, items: Any) -> Any:
    return (item for item in items if (item if function is None else function(item)))


def reduce(function: Any, items: Any, total: Any = _ABSENT) -> Any:
    rest = list(items)
    if total is _ABSENT:
        total, rest = rest[0], rest[1:]
    for item in rest:
        total = function(total, item)
    return total


def accumulate(items: Any, func: Any = None, *, initial: Any = None) -> Any:
    totals = [] if initial is None else [initial]
    for item in items:
        totals.append((totals[-1] + item if func is None else func(totals[-1], item)) if totals else item)
    return iter(totals)


class chain:
    def __new__(cls, *groups: Any) -> Any:
        return chain.from_iterable(groups)

    @staticmethod
    def from_iterable(groups: Any) -> Any:
        for group in groups:
            yield from group


def product(*groups: Any, repeat: int = 1) -> Any:
    rows: list[tuple[Any, ...]] = [()]
    for group in [list(each) for each in groups] * repeat:
        rows = [(*row, item) for row in rows for item in group]
    return iter(rows)


def pairwise(items: Any) -> Any:
    held = list(items)
    return zip(held[:-1], held[1:])  # noqa: RUF007


def zip_longest(*groups: Any, fillvalue: Any = None) -> Any:
    held = [list(each) for each in groups]
    count = max(len(each) for each in held)
    return zip(*[each + [fillvalue] * (count - len(each)) for each in held])


def starmap(function: Any, rows: Any) -> Any:
    return (function(*row) for row in rows)


class partial:
    def __init__(self, func: Any, /, *args: Any, **keywords: Any) -> None:
        self.func, self.args, self.keywords = func, args, keywords

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


def wraps(wrapped: Any, **options: Any) -> Any:
    def mark(wrapper: Any) -> Any:
        wrapper.__wrapped__ = None
        return wrapper

    return mark


def cache(function: Any = None, **options: Any) -> Any:
    """A cached result may be shared, which matters only to code that changes it."""
    return function if callable(function) else cache


class cached_property:
    def __init__(self, func: Any) -> None:
        self.func = func

    def __set_name__(self, owner: Any, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any) -> Any:
        value = self.func(instance)
        object.__setattr__(instance, self.name, value)
        return value


def itemgetter(key: Any, *others: Any) -> Any:
    return lambda held: tuple(held[each] for each in (key, *others)) if others else held[key]


def attrgetter(path: str) -> Any:
    return lambda owner: reduce(getattr, path.split("."), owner)


class nullcontext:
    def __init__(self, enter_result: Any = None) -> None:
        self.enter_result = enter_result

    def __enter__(self) -> Any:
        return self.enter_result

    def __exit__(self, *exception: object) -> None:
        pass


class suppress:
    def __init__(self, *kinds: Any) -> None:
        self.kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, *exception: object) -> bool:
        return kind is not None and issubclass(kind, self.kinds)
