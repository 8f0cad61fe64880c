"""Keeps the marks of the open files up to date, one run of the follower at a time.

After an edit, a first run starts only at what the edit reaches. A run on the whole file follows in the
next pause, since an edit may also change what the functions that it calls are given.
"""

from __future__ import annotations

import ast
import asyncio
import contextlib
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

from ..display.cells import split_lines
from ..display.errors import fault_text
from ..display.programs import program_of
from ..follow import Guide, follow
from .edits import Outline, reached
from .marks import Marks, marks_of

PAUSE_SECONDS: Final = 0.3
# A file that takes less than this is always followed whole.
QUICK_SECONDS: Final = 0.1
BYTE_ORDER_MARK: Final = "\ufeff"


class Result(NamedTuple):
    marks: Marks
    # These are of the last text that could be parsed.
    outline: Outline
    sources: Collection[str] = ()
    whole_seconds: float = 0.0
    is_final: bool = True
    complaints: Collection[str] = ()


@dataclass
class Document:
    uri: str
    result: Result
    text: str = ""
    version: int | None = None
    # Set once the result is of this text.
    is_fresh: asyncio.Event = field(default_factory=asyncio.Event)


class Run(Guide):
    def __init__(self) -> None:
        self.is_stopped = False
        self.fresh: set[int] | None = None

    def starts_at(self, function: ast.AST) -> bool:
        return not self.is_stopped and (self.fresh is None or getattr(function, "lineno", 0) in self.fresh)

    def gives_up(self) -> bool:
        return self.is_stopped

    def result(self, text: str, earlier: Result, roots: list[Path], *, is_whole: bool) -> Result:
        start, text = time.thread_time(), text.removeprefix(BYTE_ORDER_MARK)
        lines = split_lines(text)
        kept = earlier._replace(marks=earlier.marks.moved(lines), is_final=True, complaints=())
        try:
            program = program_of(kept.marks.path, lines, text)
            fresh, outline = reached(program, earlier.outline)
            self.fresh = None if is_whole or earlier.whole_seconds < QUICK_SECONDS else fresh
            report = follow(program.path, text, roots, guide=self)
            marks = marks_of(program, report)
        except SyntaxError:
            # What is edited now may be put back as it was, and must then get its marks again.
            plain = "\n".join(lines)
            return kept._replace(
                outline={each: names for each, names in kept.outline.items() if each in plain}
            )
        except Exception as fault:
            return kept._replace(complaints=[f"{kept.marks.path} cannot be checked: {fault!r}"])
        if self.fresh is not None:
            return kept._replace(marks=kept.marks.updated(marks, fresh), outline=outline, is_final=False)
        faults = [f"{span.path}:{span.line}: {fault_text(fault)}" for span, fault in report.faults]
        return Result(marks, outline, set(report.sources), time.thread_time() - start, complaints=faults)


class Documents:
    """Everything here happens in the event loop, and a run sees only values that never change."""

    def __init__(self, roots: Callable[[], list[Path]], show: Callable[[Document, Result], None]) -> None:
        self.roots, self.show = roots, show
        # The one that was edited last comes last.
        self.open: dict[str, Document] = {}
        self._run, self._woken = Run(), asyncio.Event()
        self._worker: asyncio.Task[None] | None = None

    def edit(self, uri: str, path: str, text: str, version: int | None) -> None:
        document = self.open.pop(uri) if uri in self.open else Document(uri, Result(Marks(path), {}))
        self.open[uri] = document
        document.text, document.version = text, version
        document.is_fresh.clear()
        self._worker = self._worker or asyncio.create_task(self._work())
        self.interrupt()

    def note_saved(self, path: str) -> None:
        """Imports are read from the disk."""
        for each in self.open.values():
            if path in each.result.sources and path != each.result.marks.path:
                each.result = each.result._replace(is_final=False)
                self.interrupt()

    def close(self, uri: str) -> None:
        if document := self.open.pop(uri, None):
            document.is_fresh.set()
            self.interrupt()

    def interrupt(self) -> None:
        self._run.is_stopped = True
        self._woken.set()

    async def marks(self, uri: str) -> Marks | None:
        """Waits for those of the present text."""
        while (document := self.open.get(uri)) and not document.is_fresh.is_set():
            await document.is_fresh.wait()
        return document.result.marks if document else None

    async def _next(self) -> Document:
        while True:
            self._woken.clear()
            if edited := [each for each in self.open.values() if not each.is_fresh.is_set()]:
                return edited[-1]
            unfinished = [each for each in self.open.values() if not each.result.is_final]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), PAUSE_SECONDS if unfinished else None)
            if not self._woken.is_set():
                return unfinished[-1]

    async def _work(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            try:
                while True:
                    document = await self._next()
                    run, earlier, is_whole = Run(), document.result, document.is_fresh.is_set()
                    self._run = run
                    future = thread.submit(
                        run.result, document.text, earlier, self.roots(), is_whole=is_whole
                    )
                    result = await asyncio.wrap_future(future)
                    if not run.is_stopped:
                        document.result = result
                        document.is_fresh.set()
                        self.show(document, earlier)
            finally:
                # The server is closing, and would wait for the run.
                self.interrupt()
