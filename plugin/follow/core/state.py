"""The state of one run of the follower, and its budgets."""

from __future__ import annotations

import ast
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Final

from typedtensor._rules.symbolic import Symbol

from ..report import Span
from .journal import Journal
from .notes import Notes

# A step is one node of the syntax tree, and a call of the library counts as this many.
LIBRARY_STEPS: Final = 30
MAX_DEPTH: Final = 64
# Past these, a container or a string, and an int, are unknown.
MAX_ITEMS: Final = 20_000
MAX_BITS: Final = 1024
# How many layers or strings a value may be one of.
MAX_OPTIONS: Final = 16
# Steps decide what is followed, so that results repeat. The clock only stops steps that are unduly slow.
MAX_SECONDS: Final = 30.0


class Exhausted(BaseException):
    """A budget is spent."""


@dataclass(eq=False)
class Source:
    path: str
    tree: ast.Module
    # False for the follower's own models of the standard library.
    is_users: bool = True

    def span(self, node: Any) -> Span:
        return Span(self.path, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)


class Scope:
    __slots__ = ("declared", "kind", "module", "names", "parent", "volatile")

    def __init__(self, kind: str, parent: Scope | None, names: dict[str, Any], module: Any = None) -> None:
        self.kind, self.parent, self.names = kind, parent, names
        self.module: Any = parent.module if parent else module
        # Where each `global` or `nonlocal` name lives.
        self.declared: dict[str, Scope] = {}
        # The names that code out of sight may assign at any time.
        self.volatile: frozenset[str] = frozenset()


class Frame:
    __slots__ = (
        "function",
        "key",
        "name",
        "node",
        "owner",
        "receiver",
        "scope",
        "sizes",
        "source",
        "yielded",
    )

    def __init__(self, source: Source, scope: Scope, name: str, node: ast.AST) -> None:
        self.source, self.scope, self.name = source, scope, name
        # What is being evaluated, which is where a failure is reported.
        self.node = node
        # Stands for the chain of calls that led here.
        self.key: int = hash((run.stack[-1].key, id(run.stack[-1].node))) if run.stack else 0
        self.function: Any = None
        # The class statement around this code, and a method's first argument.
        self.owner: Any = None
        self.receiver: Any = None
        # What the size variables of the annotations stand for in this call.
        self.sizes: dict[Symbol, Any] = {}
        self.yielded: Any = None


@dataclass
class Attempt:
    """What is supposed in one pass from one start."""

    answers: dict[Hashable, bool] = field(default_factory=dict)
    learnt: dict[Symbol, int] = field(default_factory=dict)
    # The questions that were asked, in order, and the symbols that were made.
    asked: dict[Hashable, bool] = field(default_factory=dict)
    made: dict[Symbol, int] = field(default_factory=dict)
    # What each variable in the signature of the start stands for.
    bound: dict[Symbol, Any] = field(default_factory=dict)
    # Sizes of which a condition shows something that is not followed.
    doubted: set[Symbol] = field(default_factory=set)
    may_become: Callable[[Symbol, int], bool] = lambda symbol, size: True
    # Whether two variables may be names for one size.
    are_akin: Callable[[set[Symbol]], bool] = lambda names: False
    # By id, the modules that were built in this pass. Any other must be left as it was found.
    built: dict[int, Any] = field(default_factory=dict)
    # By a path or the id of what stands for one: that, and what `save` has written there.
    files: dict[Any, tuple[Any, Any]] = field(default_factory=dict)
    # The function that was started at. None for the script.
    function: Any = None


class Run(threading.local):
    """Everything is dropped when a run ends, so that a process can follow any number of files."""

    def begin(self, project: Any) -> None:
        self.project = project
        self.steps = self.checked_at = 0
        self.limit = 0
        self.deadline = time.thread_time() + MAX_SECONDS
        self.notes = Notes()
        self.attempt = Attempt()
        self.stack: list[Frame] = []
        # By id, each object that is no longer known as it is, with what stands for it.
        self.replaced: dict[int, tuple[Any, Any]] = {}
        self.journal = Journal(self.replaced)
        # By id, the namespaces that may hold names which were not seen.
        self.unsure: dict[int, Any] = {}
        self.recipes: dict[int, Any] = {}
        self.layouts: dict[int, Any] = {}
        # By an instance's id and a name, the instance and what the attribute's annotation says.
        self.declared: dict[tuple[int, str], tuple[Any, Any]] = {}
        # The calls that are remembered, the outer variables read in the present one, and a count of all that
        # happened which a remembered result would not repeat.
        self.memory: dict[Hashable, Any] = {}
        self.reads: dict[tuple[Scope, str], None] = {}
        self.events = 0
        self.patched: dict[Any, Any] = {}
        self.functions: dict[ast.AST, Any] = {}
        self.tensor_attributes: set[str] = set()
        self.reached: set[ast.AST] = set()
        self.constructions: dict[type, list[tuple[Any, Any]]] = {}
        self.built_by_program: set[type] = set()
        # Each layer as it is built or called, and each store to an attribute.
        self.layers: list[int] = []
        self.stores: set[ast.AST] = set()
        # How many values were unknown, any of which may have raised, and how many paths were supposed.
        self.unknowns = self.fork_count = 0
        self.max_options = MAX_OPTIONS
        self.widened = self.doubts_precision = False
        # The exits that some paths took, while another is followed.
        self.parked: list[Any] = []
        self.handlers: list[Any] = []
        # The state at each unknown call that was made under a handler.
        self.may_raise_at: list[int] = []
        # How many undecided conditions are around the code, and an object that stands for the branch.
        self.forks = 0
        self.branch: object = None
        # An object that stands for the outcomes of those conditions.
        self.path = object()
        self.muted = False
        # Inside a guard, what it takes for the program to go on: that two sizes are equal, or differ.
        self.expects_equal: bool | None = None
        # By id, the tensors that hold one score for each sample, as [N, 1].
        self.columns: dict[int, Any] = {}
        # By id, the tensors that broadcasting made of every pair of entries, each with its finding.
        self.pairs: dict[int, tuple[Any, Any]] = {}
        # How many values were read that have a shape, or may have.
        self.glances = 0
        # Whether some plain number may stand for one of NumPy's, which can do more.
        self.has_numpy_scalars = False

    def end(self) -> None:
        vars(self).clear()

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.limit:
            raise Exhausted
        if self.steps > self.checked_at + 500:
            self.checked_at = self.steps
            if time.thread_time() > self.deadline or self.project.guide.gives_up():
                raise Exhausted

    @property
    def is_certain(self) -> bool:
        """Whether the program is sure to get here, with these very values."""
        return self.attempt.function is None and not (self.forks or self.parked)

    @contextmanager
    def using(self, **changes: Any) -> Iterator[None]:
        outer = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(outer)


run: Final = Run()
