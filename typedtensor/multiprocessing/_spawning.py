"""Runs one function in several processes, which fail together."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from signal import Signals
from typing import Any

# The seconds that a process has to end when it is told to.
_GRACE = 5.0


class ProcessException(Exception):
    """One of the processes failed.

    `error_index` says which, and `pid` is its id.

    >>> try:
    ...     tt.multiprocessing.spawn(len)  # which is called with the index 0
    ... except tt.multiprocessing.ProcessException as error:
    ...     print(error.error_index)
    0
    """

    def __init__(self, msg: str, error_index: int, pid: int, *details: object) -> None:
        super().__init__(msg, error_index, pid, *details)
        self.msg, self.error_index, self.pid, self.error_pid = msg, error_index, pid, pid

    def __str__(self) -> str:
        return self.msg


class ProcessRaisedException(ProcessException):
    """The function raised an exception, whose traceback is the message.

    >>> try:
    ...     tt.multiprocessing.spawn(len)  # which is called with the index 0
    ... except tt.multiprocessing.ProcessRaisedException as error:
    ...     print(str(error).strip().splitlines()[-1])
    TypeError: object of type 'int' has no len()
    """


class ProcessExitedException(ProcessException):
    """A process was killed, or exited with a code other than 0.

    >>> import os
    >>> try:
    ...     tt.multiprocessing.spawn(os._exit, nprocs=2)  # each exits with its index
    ... except tt.multiprocessing.ProcessExitedException as error:
    ...     print(error.error_index, error.exit_code)
    1 1
    """

    def __init__(
        self, msg: str, error_index: int, pid: int, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, pid, exit_code, signal_name)
        self.exit_code, self.signal_name = exit_code, signal_name


def _run(function: Callable[..., object], index: int, arguments: Sequence[Any], errors: Any) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        function(index, *arguments)
    except KeyboardInterrupt:
        # The parent has had it too, and one traceback is enough.
        sys.exit(130)
    except Exception:
        errors.send(traceback.format_exc())
        sys.exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class ProcessContext:
    """Processes that were started together.

    `spawn` and `start_processes` return one if `join` is false. Its `join` says whether all have ended.

    >>> context = tt.multiprocessing.spawn(abs, nprocs=1, join=False)
    >>> context.join()
    True
    """

    def __init__(self, processes: list[Any], errors: list[Any]) -> None:
        self.processes = processes
        self._errors = dict(enumerate(errors))

    def pids(self) -> list[int]:
        """Their process ids."""
        return [each.pid for each in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Waits for one more to end, and says whether all have. If one fails, it ends the rest and raises."""
        running = [each.sentinel for each in self.processes if each.exitcode is None]
        if running and not any(each.exitcode for each in self.processes):
            # A process that has closed its sentinel is about to have an exit code.
            ready = wait([*running, *self._errors.values()], timeout)
            for process in self.processes:
                if process.sentinel in ready:
                    process.join()
        if failure := self._failure():
            self._end(grace_period or 0)
            raise failure
        return all(each.exitcode == 0 for each in self.processes)

    def _failure(self) -> ProcessException | None:
        """A traceback comes first: the others may have exited only because of it."""
        for index, errors in list(self._errors.items()):
            if errors.poll():
                with self._errors.pop(index), suppress(EOFError):
                    message = f"\n\n-- Process {index} terminated with the following error:\n{errors.recv()}"
                    return ProcessRaisedException(message, index, self.processes[index].pid)
        failed = [(each.exitcode > 0, index) for index, each in enumerate(self.processes) if each.exitcode]
        if not failed:
            return None
        process = self.processes[index := min(failed)[1]]
        code = process.exitcode
        name = next((each.name for each in Signals if each == -code), None)
        cause = f"exit code {code}" if code > 0 else f"signal {name or -code}"
        return ProcessExitedException(
            f"process {index} terminated with {cause}", index, process.pid, code, name
        )

    def _end(self, grace_period: float) -> None:
        for seconds, action in ((grace_period, "terminate"), (_GRACE, "kill")):
            deadline = time.monotonic() + seconds
            for process in self.processes:
                process.join(max(deadline - time.monotonic(), 0))
                getattr(process, action)()
        for process in self.processes:
            process.join()


def spawn(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Calls `fn(index, *args)` in each of `nprocs` processes. Without `join`, returns while they run."""
    context: Any = multiprocessing.get_context(start_method)
    started = ProcessContext([], [])
    try:
        for index in range(nprocs):
            started._errors[index], theirs = context.Pipe(duplex=False)
            process = context.Process(target=_run, args=(fn, index, args, theirs), daemon=daemon)
            with theirs:
                process.start()
            started.processes.append(process)
        while join and not started.join():
            pass
    except BaseException as error:
        # After Ctrl-C, they may be saving their work.
        started._end(_GRACE if isinstance(error, KeyboardInterrupt) else 0)
        raise
    return None if join else started


start_processes = spawn
