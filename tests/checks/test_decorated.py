"""Methods and functions under other decorators, and in descriptors."""

import asyncio
import contextlib
import functools
import pickle
from collections.abc import AsyncIterator, Iterator
from typing import Generic

import cloudpickle
import pytest

import typedtensor as tt
from typedtensor import Dim, FloatTensor1D

from .common import B, D, violates, zeros

Vector = FloatTensor1D


def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        wrapper.calls += 1
        return function(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


def without_wraps(function):
    return lambda *args, **kwargs: function(*args, **kwargs)


def by_default_argument(function):
    return functools.wraps(function)(lambda *args, _function=function: _function(*args))


def introspecting(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(**dict(zip(function.__code__.co_varnames, args)))

    return wrapper


class AsObject:
    def __init__(self, function):
        functools.update_wrapper(self, function)
        self.function = function

    def __get__(self, instance, owner):
        return functools.partial(self, instance)

    def __call__(self, *args):
        return self.function(*args)


def through_a_helper(function):
    def call(*args):
        return function(*args)

    return functools.wraps(function)(lambda *args: call(*args) if function else None)


def through_a_cache(function):
    cached = functools.cache(function)
    return functools.wraps(function)(lambda *args: cached(*args))


def dispatching(method):
    return functools.singledispatchmethod(method)


def stacked(function):
    return passing(functools.cache(tt.no_grad()(function)))


ON_FUNCTIONS = [
    passing,
    by_default_argument,
    introspecting,
    AsObject,
    stacked,
    through_a_helper,
    through_a_cache,
    functools.cache,
    functools.lru_cache(maxsize=2),
    tt.no_grad(),
    tt.checked,
]


@pytest.mark.parametrize(
    "decorator",
    [*ON_FUNCTIONS, without_wraps, dispatching, functools.partialmethod, lambda f: passing(tt.checked(f))],
)
def test_a_decorated_method_is_checked_with_the_sizes_of_its_instance(decorator):
    @tt.checked
    class Layer(Generic[D]):
        def __init__(self, width: Dim[D]) -> None: ...

        @decorator
        def make(self, size: Dim[D], extra: int) -> Vector[D]:
            return zeros(size + extra)

    assert Layer(3).make(3, 0).shape == (3,)
    with violates("parameter size"):
        Layer(3).make(4, 0)
    with violates("the return value"):
        Layer(3).make(3, 1)


@pytest.mark.parametrize("decorator", [*ON_FUNCTIONS, functools.singledispatch, functools.partial])
def test_checked_above_a_decorator(decorator):
    @tt.checked
    @decorator
    def make(size: Dim[D], extra: int) -> Vector[D]:
        return zeros(size + extra)

    assert make(3, 0).shape == (3,)
    with violates("the return value"):
        make(3, 1)


@pytest.mark.parametrize(
    ("change", "call"),
    [
        (lambda f: lambda self, x: f(self, 2, x), lambda method, x: method(x)),
        (lambda f: lambda self, name, size, x: f(self, size, x), lambda method, x: method("name", 2, x)),
        (lambda f: lambda self, x, size: f(self, size, x), lambda method, x: method(x, 2)),
        (lambda f: lambda self, size: f(self, 2, x=size), lambda method, x: method(size=x)),
        (lambda f: lambda self, n, x: f(self, n, tt.tensor(x)), lambda method, x: method(2, x.tolist())),
        (lambda f: lambda *args: f(*args).tolist(), lambda method, x: method(2, x)),
    ],
    ids=["supplies", "drops", "reorders", "renames", "converts", "changes the result"],
)
def test_a_decorator_that_changes_the_call(change, call):
    def decorator(function):
        return functools.wraps(function)(change(function))

    @tt.checked
    class Layer:
        @decorator
        def apply(self, size: Dim[D], x: Vector[D]) -> Vector[D]:
            return x

    assert len(call(Layer().apply, zeros(2))) == 2
    with violates("parameter x"):
        call(Layer().apply, zeros(3))


def test_from_outside_a_call_that_does_not_suit_the_signature_is_left_alone():
    def supplying(function):
        return functools.wraps(function)(lambda x, _function=function: _function(2, x))

    @tt.checked
    @supplying
    def scale(factor: int, x: Vector[D]) -> Vector[D]:
        return x * factor

    assert scale(tt.ones(1)).item() == 2


def test_decorators_keep_their_attributes_and_the_original_is_left_alone():
    @passing
    def size(x: Vector[D]) -> int:
        return len(x)

    strict, cached = tt.checked(size), tt.checked(functools.lru_cache(maxsize=7)(size))
    x = zeros(2)
    assert (strict(x), size(zeros(3, 3)), cached(x), cached(x), strict.calls) == (2, 3, 2, 2, 3)
    assert cached.cache_info()[:3] == (1, 1, 7)


@tt.checked
@passing
def at_top_level(x: Vector[D]) -> None: ...


def test_a_decorated_function_pickles():
    assert pickle.loads(pickle.dumps(at_top_level)) is at_top_level


def test_a_function_that_has_been_called_is_sent_by_value():
    @tt.checked
    def function(x: Vector[D], *, size: Dim[D] = 2) -> Vector[D]:
        return x

    for _ in range(2):
        copy = pickle.loads(cloudpickle.dumps(function))
        assert len(copy(function(zeros(2)))) == 2
        with violates():
            copy(zeros(3))


def test_descriptors():
    class classproperty:
        def __init__(self, getter):
            self.getter = getter

        def __get__(self, instance, owner):
            return self.getter(owner)

    @tt.checked
    class Layer(Generic[D]):
        extra = 0

        @passing
        def __init__(self, width: Dim[D]) -> None:
            self.width = width

        @type("Subclass", (property,), {"__init__": lambda self, get: property.__init__(self, get)})
        @passing
        def bias(self) -> Vector[D]:
            return zeros(self.width + self.extra)

        @classproperty
        def square(cls) -> tt.FloatTensor2D[B, B]:
            return zeros(2, 2 + cls.extra)

        @staticmethod
        @passing
        def static(size: Dim[B]) -> Vector[B]:
            return zeros(size + Layer.extra)

        @functools.singledispatchmethod
        def read(self, value): ...

        @read.register(int)
        def _(self, value: Dim[B]) -> Vector[B]:
            return zeros(value + self.extra)

    uses = [lambda: Layer(2).bias, lambda: Layer.square, lambda: Layer.static(2), lambda: Layer(1).read(2)]
    assert [len(use()) for use in uses] == [2] * 4
    Layer.extra = 1
    for use in uses:
        with violates("the return value"):
            use()


def test_a_bound_method():
    class Plain:
        def size(self, x: Vector[D]) -> int:
            return len(x)

    size = tt.checked(Plain().size)
    assert size(zeros(2)) == 2
    with violates():
        size(zeros(2, 2))


def test_context_managers_are_held_to_what_they_yield():
    @tt.checked
    class Pool:
        @contextlib.contextmanager
        def lend(self, size: Dim[D]) -> Iterator[Vector[D]]:
            yield zeros(2)

        @contextlib.asynccontextmanager
        async def await_one(self, size: Dim[D]) -> AsyncIterator[Vector[D]]:
            yield zeros(2)

    def take(size):
        with Pool().lend(size) as x:
            return len(x)

    async def await_one(size):
        async with Pool().await_one(size) as x:
            return len(x)

    for use in (take, lambda size: asyncio.run(await_one(size))):
        assert use(2) == 2
        with violates("a yielded value"):
            use(3)
