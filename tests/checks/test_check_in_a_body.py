import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Generic

import pytest

import typedtensor as tt
from typedtensor import Dim, FloatTensor1D

from .common import B, D, violates, zeros

Vector = FloatTensor1D


@tt.checked
def plain(size: Dim[D], x):
    tt.check(x, Vector[D])


@tt.checked
def nested(size: Dim[D], x):
    return [(lambda: tt.check([x], list[Vector[D]]))() for _ in range(1)]


@tt.checked
@tt.no_grad()
def decorated(size: Dim[D], x):
    tt.check(x, "Vector[D]")


@tt.checked
async def coroutine(size: Dim[D], x):
    await asyncio.sleep(0)
    tt.check(x, Vector[D])


@tt.checked
def generator(size: Dim[D], x):
    yield
    tt.check(x, Vector[D])


@tt.checked
@contextlib.asynccontextmanager
async def manager(size: Dim[D], x):
    yield
    tt.check(x, Vector[D])


async def managed(size, x):
    async with manager(size, x):
        pass


@tt.checked
class Layer(Generic[D]):
    def __init__(self, size: Dim[D], x=None):
        if x is not None:
            tt.check(x, Vector[D])

    def unannotated(self, x):
        tt.check(x, Vector[D])

    def without_sizes(self, x: object) -> None:
        tt.check(x, Vector[D])


@pytest.mark.parametrize(
    "call",
    [
        plain,
        nested,
        decorated,
        Layer,
        lambda *given: asyncio.run(coroutine(*given)),
        lambda *given: asyncio.run(managed(*given)),
        lambda *given: list(generator(*given)),
        lambda size, x: Layer(size).unannotated(x),
        lambda size, x: Layer(size).without_sizes(x),
    ],
)
def test_check_sees_the_sizes_of_the_call(call):
    for size in (2, 2, 3):
        call(size, zeros(size))
        with violates(rf"check\(\): .* 4 does not match D = {size}"):
            call(size, zeros(4))


def test_what_is_outside_the_body_has_its_own_sizes():
    def helper(x):
        return tt.check(x, Vector[D])

    @tt.checked
    def outer(size: Dim[D]):
        helper(zeros(size + 1))
        if size:
            outer(size - 1)
        tt.check(zeros(size), Vector[D])
        yield from (tt.check(zeros(rows), Vector[B]) for rows in (1, 2))

    running = outer(2)
    next(running)
    assert len(tt.check(zeros(9), Vector[D])) == 9
    assert len(next(running)) == 2


def test_threads_and_tasks_keep_their_own_sizes():
    together = threading.Barrier(4)

    @tt.checked
    def wait(size: Dim[D]):
        together.wait(10)
        return len(tt.check(zeros(size), Vector[D]))

    async def main():
        return await asyncio.gather(*(coroutine(size, zeros(size)) for size in range(4)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(wait, range(8))) == list(range(8))
    assert len(asyncio.run(main())) == 4
