"""Brings a worker's exception to the loop, with its type, its attributes and its traceback."""

from __future__ import annotations

import traceback
from contextlib import suppress
from typing import Any, NamedTuple

from .pickling import Codec


class Failure(NamedTuple):
    error: Any
    story: str

    def explained(self) -> Exception:
        """The story goes in the message, as in PyTorch, unless the message is more than text."""
        error: Exception = self.error
        match error.args:
            case (str(message),) if message == str(error):
                error.args = (f"{message}\n\n{self.story}",)
        if self.story not in str(error):
            error.add_note(self.story)
        return error


class _Unconstructed(NamedTuple):
    """Pickle calls an exception's class with its `args`, which suits few classes that have an `__init__`."""

    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        return _bare, (type(self.error), self.error.args), vars(self.error)


def _bare(cls: type[Exception], args: tuple[Any, ...]) -> Exception:
    error = cls.__new__(cls)
    error.args = args
    return error


def failure_of(error: Exception, worker: int, codec: Codec) -> Failure:
    """An error that would not survive the journey, or would end the loop, becomes a RuntimeError."""
    name, trace = type(error).__name__, "".join(traceback.format_exception(error)).rstrip()
    story = f"Caught {name} in DataLoader worker process {worker}.\nOriginal {trace}"
    # Dask has these pickled, and the frames that rebuild them would keep the workers alive.
    error.__traceback__ = error.__cause__ = error.__context__ = None
    if not isinstance(error, StopIteration):
        for form in (error, _Unconstructed(error)):
            with suppress(Exception):
                twin = codec.decode(codec.encode(form))
                if type(twin) is type(error) and (form is not error or str(twin) == str(error)):
                    return Failure(form, story)
    return Failure(RuntimeError(f"a worker raised {name}"), story)
