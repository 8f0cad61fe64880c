"""The one pool of threads, and what a kernel must look like to run on it.

A job is a number of tasks. Each thread starts on a share of its own, which is then still in its cache from
the last job, and goes on to what is left of the others'. The caller never waits for a thread that has not
joined in, and runs its job alone if the pool is busy. Between jobs a thread spins for about a millisecond,
since waking it takes longer than many a kernel.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ..threads import thread_count
from .compiler import address_of, processor
from .ir import Code, Value
from .memory import load, store

# Each thread has this much memory of its own for a task to use.
SCRATCH_BYTES = 3 << 19
_LINE = 128
_MOST_THREADS = 256
# Where the pool's state is, in bytes. What different threads write lies in different cache lines.
_BUSY, _OPEN, _JOINED, _JOB, _NEXT = (_LINE * each for each in range(5))
_SPINS = 600
_PAUSES = 32


class Job(NamedTuple):
    """A kernel's address, and what it takes. The arrays must all be NumPy's own, and never its scalars."""

    kernel: int
    numbers: bytes
    arrays: tuple[Any, ...]
    tasks: int


class Kernel(Code):
    """A function that does one task of a job, which is some 8-byte numbers and a tuple of arrays."""

    def __init__(self) -> None:
        super().__init__("address", "address", "int64", "address")
        self._numbers, self._arrays, self.task, self.scratch = self.parameters
        self.numbers_read = 0

    def number_at(self, position: int, dtype: str = "int64") -> Value:
        return load(self._numbers + 8 * position, dtype)

    def numbers(self, count: int) -> list[Value]:
        """The next of the job's integers."""
        self.numbers_read += count
        return [self.number_at(i) for i in range(self.numbers_read - count, self.numbers_read)]

    def array(self, position: int) -> Value:
        """The address of an array's elements, which is the first field of NumPy's object."""
        item = load(self._arrays + (tuple.__basicsize__ + 8 * position), "address")
        return load(item + object.__basicsize__, "address")


def _read(address: Value) -> Value:
    return address.code.emit(f"load atomic i64, {address} seq_cst, align 8", "int64")


def _change(address: Value, operation: str, value: Value | int) -> Value:
    """Returns what was there before."""
    return address.code.emit(
        f"atomicrmw {operation} {address}, {address.code.alike(value)[0]} seq_cst", "int64"
    )


def _rest(code: Code) -> None:
    if processor().is_x86:
        for _ in code.range(0, _PAUSES):
            code.call("llvm.x86.sse2.pause", None, 1)
    code.call("SwitchToThread" if sys.platform == "win32" else "sched_yield", "int32", 1)


def _do_task(code: Code, kernel: Value, *arguments: Value) -> None:
    code.do(f"call void {kernel.name}({', '.join(map(str, arguments))})")


def _take_tasks(code: Code, state: Value, own: Value, scratch: Value) -> None:
    kernel, numbers, arrays = (load(state + (_JOB + 8 * i), "address") for i in range(3))
    tasks, threads = (load(state + (_JOB + 8 * i), "int64") for i in (3, 4))
    for step in code.range(0, threads):
        share = (own + step) % threads
        with code.forever() as go_on_if:
            task = _change(state + _NEXT + share * _LINE, "add", 1)
            go_on_if(task < (share + 1) * tasks // threads)
            _do_task(code, kernel, numbers, arrays, task, scratch)


def _launching() -> Code:
    code = Code("address", "address", "address", "address", "int64", "int64", "address")
    state, kernel, numbers, arrays, tasks, threads, scratch = code.parameters
    alone = code.variable(threads == 1)
    with code.when(~alone.get()):
        alone.set(_change(state + _BUSY, "xchg", 1) != 0)
    with code.when(alone.get()):
        for task in code.range(0, tasks):
            _do_task(code, kernel, numbers, arrays, task, scratch)
    with code.when(~alone.get()):
        for position, value in enumerate((kernel, numbers, arrays, tasks, threads)):
            store(state + (_JOB + 8 * position), value)
        for share in code.range(0, threads):
            store(state + _NEXT + share * _LINE, share * tasks // threads)
        # The count is odd while a job is open.
        _change(state + _OPEN, "add", 1)
        _take_tasks(code, state, code.constant(0), scratch)
        _change(state + _OPEN, "add", 1)
        with code.forever() as go_on_if:
            go_on_if(_read(state + _JOINED) != 0)
            _rest(code)
        _change(state + _BUSY, "xchg", 0)
    return code


def _repeating() -> Code:
    """Takes what `_launching` does, for a job of jobs. Its numbers are described at `repeat`."""
    code = Code("address", "address", "address", "address", "int64", "int64", "address")
    state, launch, numbers, _, _, threads, scratch = code.parameters
    steps, jobs, arrays = (load(numbers + 8 * i, "int64") for i in range(3))
    moving = numbers + (24 + jobs * 32)
    for _ in code.range(0, steps):
        for job in code.range(0, jobs):
            fields = [
                load(numbers + (24 + 8 * i) + job * 32, "address" if i < 3 else "int64") for i in range(4)
            ]
            _do_task(code, launch, state, *fields, (fields[3] > 1).choose(threads, 1), scratch)
        for array in code.range(0, arrays):
            place = load(moving + array * 16, "address")
            store(place, load(place, "int64") + load(moving + 8 + array * 16, "int64"))
    return code


def _helping() -> Code:
    code = Code("address", "int64", "address")
    state, own, scratch = code.parameters
    spins, done = code.variable(0), code.variable(0)
    with code.forever() as go_on_if:
        go_on_if(spins.get() < _SPINS)
        spins.set(spins.get() + 1)
        job = _read(state + _OPEN)
        with code.when(((job & 1) == 1) & (job != done.get())):
            _change(state + _JOINED, "add", 1)
            # The caller cannot leave between this test and the next line's end.
            with code.when(_read(state + _OPEN) == job):
                _take_tasks(code, state, own, scratch)
            _change(state + _JOINED, "sub", 1)
            done.set(job)
            spins.set(0)
        _rest(code)
    return code


def _aligned(size: int) -> tuple[Any, int]:
    memory = np.zeros(size + _LINE, np.uint8)
    return memory, -(-memory.ctypes.data // _LINE) * _LINE


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.memory, self.address = _aligned(SCRATCH_BYTES)


class _Pool:
    def __init__(self) -> None:
        pointer, integer = ctypes.c_void_p, ctypes.c_int64
        arguments = (pointer, pointer, ctypes.c_char_p, ctypes.py_object, integer, integer, pointer)
        self._prototype, self.launch_address = ctypes.CFUNCTYPE(None, *arguments), address_of(_launching())
        self.launch = self._prototype(self.launch_address)
        self._scratch = _Scratch()
        self._start_afresh()
        if hasattr(os, "register_at_fork"):
            # Python warns of a fork while there are threads.
            os.register_at_fork(before=self._dismiss, after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._memory, self._state = _aligned(_NEXT + _LINE * _MOST_THREADS)
        self._lock = threading.RLock()
        self._helpers: list[tuple[threading.Thread, threading.Semaphore]] = []
        self._asleep: list[threading.Semaphore] = []
        self._callers: list[None] = []
        self._size = 1

    def _help(self, own: int, team: list[Any], bell: threading.Semaphore, spin: Callable[..., None]) -> None:
        while team is self._helpers:
            spin(self._state, own, self._scratch.address)
            # A caller that came just now found nobody asleep.
            if not self._callers:
                self._asleep.append(bell)
                bell.acquire()

    def _dismiss(self) -> None:
        with self._lock:
            team, self._helpers, self._size = self._helpers, [], 1
            for _, bell in team:
                bell.release()
            for thread, _ in team:
                if thread is not threading.current_thread():
                    thread.join(timeout=1)

    def _resize(self, size: int) -> None:
        spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)(
            address_of(_helping())
        )
        with self._lock:
            if size == self._size:
                return
            self._dismiss()
            self._size = size
            # No thread can start while Python exits. The others then take its share.
            with suppress(RuntimeError):
                for own in range(1, size):
                    bell = threading.Semaphore(0)
                    arguments = (own, self._helpers, bell, spin)
                    thread = threading.Thread(None, self._help, f"typedtensor-{own}", arguments, daemon=True)
                    thread.start()
                    self._helpers.append((thread, bell))

    @cached_property
    def repeat(self) -> Callable[..., None]:
        return self._prototype(address_of(_repeating()))

    def run(
        self, start: Callable[..., None], kernel: int, numbers: bytes, arrays: tuple[Any, ...], tasks: int
    ) -> None:
        threads = min(thread_count(), _MOST_THREADS) if tasks > 1 else 1
        if threads == 1:
            start(self._state, kernel, numbers, arrays, tasks, 1, self._scratch.address)
            return
        if threads != self._size:
            self._resize(threads)
        self._callers.append(None)
        try:
            while self._asleep:
                with suppress(IndexError):
                    self._asleep.pop().release()
            start(self._state, kernel, numbers, arrays, tasks, threads, self._scratch.address)
        finally:
            self._callers.pop()


_pool = cache(_Pool)


def run(kernel: int, numbers: bytes, arrays: tuple[Any, ...], tasks: int) -> None:
    """Does every task of a `Job`."""
    pool = _pool()
    pool.run(pool.launch, kernel, numbers, arrays, tasks)


def repeat(steps: int, jobs: Sequence[Job], strides: Sequence[Sequence[int]]) -> None:
    """Does the jobs in turn, so many times. After each round their arrays move on by so many bytes.

    The loop gets the counts of steps, jobs and arrays; each job's fields; and for each array, where its
    address is kept and its stride. A kernel reads a tuple of arrays, so words of memory stand in for those.
    """
    addresses = np.array([each.ctypes.data for job in jobs for each in job.arrays], np.uint64)
    places = addresses.ctypes.data + 8 * np.arange(len(addresses))
    items, numbers = places - object.__basicsize__, [np.frombuffer(job.numbers, np.uint8) for job in jobs]
    table, first = [steps, len(jobs), len(addresses)], items.ctypes.data - tuple.__basicsize__
    for job, own in zip(jobs, numbers):
        table += [job.kernel, own.ctypes.data, first, job.tasks]
        first += 8 * len(job.arrays)
    table += [
        number for pair in zip(places.tolist(), itertools.chain(*strides), strict=True) for number in pair
    ]
    pool = _pool()
    pool.run(
        pool.repeat,
        pool.launch_address,
        np.array(table, np.int64).tobytes(),
        (),
        max(job.tasks for job in jobs),
    )


_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


def run_python(function: Callable[[int], object], tasks: int) -> None:
    """Calls `function` for each task. That gains if it spends its time in calls that release the GIL."""
    failures: dict[int, BaseException] = {}

    def do(_: int, __: int, task: int, ___: int) -> None:
        try:
            if not any(each < task for each in list(failures)):
                with np.errstate(all="ignore"):
                    function(task)
        except BaseException as error:
            failures[task] = error

    callback = _TASK(do)
    run(ctypes.cast(callback, ctypes.c_void_p).value or 0, b"", (), tasks)
    if failures:
        raise failures[min(failures)]
