"""Parses a pickle into a tree of requests, without carrying out any of them.

Python's own unpickler is unsafe even with a table of names: a file can make it allocate any amount, overflow
the stack while hashing, and set attributes on whatever the table holds.
"""

from __future__ import annotations

import pickletools
from typing import IO, Any

from .. import limits
from ..limits import Malformed

MAX_OBJECTS = 2_000_000
_MAX_STACK = 1_000_000
_MAX_LINE = 1 << 20

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
# These push their argument.
_LITERALS = frozenset(
    opcode.name
    for opcode in pickletools.opcodes
    if opcode.name.endswith(("INT", "INT1", "INT2", "LONG", "LONG1", "LONG4", "FLOAT"))
    or any(word in opcode.name for word in ("UNICODE", "BYTE"))
)
# The kind of node that each makes, and how many values it takes. None is all those since the last mark.
_MAKERS: dict[str, tuple[str, int | None]] = {
    "EMPTY_TUPLE": ("tuple", 0),
    "TUPLE1": ("tuple", 1),
    "TUPLE2": ("tuple", 2),
    "TUPLE3": ("tuple", 3),
    "TUPLE": ("tuple", None),
    "EMPTY_LIST": ("list", 0),
    "LIST": ("list", None),
    "EMPTY_DICT": ("dict", 0),
    "DICT": ("dict", None),
    "EMPTY_SET": ("set", 0),
    "FROZENSET": ("frozenset", None),
    "REDUCE": ("call", 2),
    "NEWOBJ": ("new", 2),
    "BINPERSID": ("storage", 1),
}
# What each adds to the node below those values.
_ADDERS: dict[str, tuple[str, int | None]] = {
    "APPEND": ("list", 1),
    "APPENDS": ("list", None),
    "ADDITEMS": ("set", None),
    "SETITEM": ("dict", 2),
    "SETITEMS": ("dict", None),
    "BUILD": ("state", 1),
}
# Python 2's modules and NumPy 1's, which later versions still write.
_RENAMED = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy.core.multiarray": "numpy._core.multiarray",
    "numpy.core.numeric": "numpy._core.numeric",
}


class Node:
    """The `parts` are a container's items, a dotted name, a storage's id, or a callee and its arguments."""

    __slots__ = ("added", "built", "kind", "parts")

    def __init__(self, kind: str, parts: list[Any]) -> None:
        self.kind, self.parts = kind, parts
        # What goes into the result of a call afterwards: "list" items, "dict" keys and values, and "state".
        self.added: dict[str, list[Any]] | None = None
        self.built: Any = None


class OldString(bytes):
    """A `str` of Python 2, which may be text or an array's bytes."""


class _Bounded:
    """A length in a pickle must not become the size of a buffer."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._size = stream, size

    def read(self, count: int) -> bytes:
        return self._stream.read(min(count, self._size))

    def readline(self) -> bytes:
        return self._stream.readline(_MAX_LINE)


class Pickle:
    """One pickle, read from a stream of at most `size` bytes, which is left just after it."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self.names: dict[str, None] = {}
        self.storages: list[Node] = []
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._objects = 0
        source: Any = _Bounded(stream, size)
        try:
            for count, (opcode, argument, _) in enumerate(pickletools.genops(source)):
                self._step(opcode.name, argument)
                if count > limits.MAX_VALUES or len(self._stack) + len(self._marks) > _MAX_STACK:
                    raise Malformed("its pickle has too many values; keep bulk data in tensors")
            (self.root,) = self._stack
        except (ValueError, LookupError, DeprecationWarning) as error:
            raise Malformed(f"its pickle is truncated or damaged ({str(error)[:100]})") from None
        self._memo.clear()

    def _step(self, opcode: str, argument: Any) -> None:
        stack = self._stack
        if opcode in _LITERALS:
            stack.append(argument)
        elif opcode in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            index = len(self._memo) if argument is None else argument
            if not 0 <= index <= limits.MAX_VALUES:
                raise ValueError("an object's number is out of range")
            self._memo[index] = stack[-1]
        elif opcode in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(self._memo[argument])
        elif opcode in _MAKERS:
            kind, count = _MAKERS[opcode]
            self._push(kind, self._take(count))
        elif opcode == "MARK":
            self._marks.append(len(stack))
        elif opcode in _ADDERS:
            kind, count = _ADDERS[opcode]
            self._add(kind, self._take(count))
        elif opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode in ("GLOBAL", "STACK_GLOBAL"):
            self._push_name(*(self._take(2) if argument is None else argument.split(" ", 1)))
        elif opcode in ("STRING", "BINSTRING", "SHORT_BINSTRING"):
            stack.append(OldString(argument, "latin-1"))
        elif opcode == "INST":
            raise Malformed(f"it names {argument.replace(' ', '.')[:200]}, as a class of Python 2")
        elif opcode not in ("PROTO", "FRAME", "STOP", "READONLY_BUFFER"):
            raise Malformed(f"its pickle uses the instruction {opcode}, which no checkpoint needs")

    def _take(self, count: int | None) -> list[Any]:
        start = self._marks.pop() if count is None else len(self._stack) - count
        if start < (self._marks[-1] if self._marks else 0):
            raise ValueError("a value is missing")
        taken = self._stack[start:]
        del self._stack[start:]
        return taken

    def _push(self, kind: str, parts: list[Any]) -> None:
        self._objects += 1
        if self._objects > MAX_OBJECTS:
            raise Malformed(f"its pickle has more than {MAX_OBJECTS:,} containers; keep bulk data in tensors")
        self._stack.append(node := Node(kind, parts))
        if kind == "storage":
            self.storages.append(node)

    def _push_name(self, module: object, name: object) -> None:
        if type(module) is not str or type(name) is not str or len(module) + len(name) > 1000:
            raise ValueError("a name is not a short string")
        self.names[dotted := f"{_RENAMED.get(module, module)}.{name}"] = None
        self._push("name", [dotted])

    def _add(self, kind: str, values: list[Any]) -> None:
        node = self._stack[-1]
        if not isinstance(node, Node) or node.kind not in (kind, "call", "new"):
            raise ValueError(f"{kind} is added to a value that takes none")
        if node.kind == kind:
            node.parts += values
        else:
            node.added = node.added or {}
            node.added.setdefault(kind, []).extend(values)
