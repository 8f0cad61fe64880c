"""What a tensor holds of the autograd graph. Nodes point only towards the leaves, so refcounts free them."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NoReturn

from ..._rules.errors import AutogradError
from .spec import Spec

# Counts down, so that a heap of nodes gives each one before those that it was computed from.
next_rank = itertools.count(0, -1).__next__
NO_RANK = 1


class Node:
    """Takes the gradient of one tensor to the gradients of the tensors that it was computed from.

    A result's `grad_fn` is one, and `next_functions` leads towards the leaves.

    >>> x = tt.ones(2, requires_grad=True)
    >>> node = x.exp().sum().grad_fn
    >>> node.name(), node.next_functions[0][0].name()
    ('SumBackward', 'ExpBackward')
    """

    __slots__ = ("hooks", "inputs", "rank", "retainer", "spec")

    def __init__(self, inputs: Sequence[Node | None], spec: Spec | None) -> None:
        self.inputs = inputs
        # None for a node with several results, whose gradient is a dict from position to tensor.
        self.spec = spec
        self.rank = next_rank()
        self.hooks: OrderedDict[int, Any] | None = None
        # The tensor whose `grad` receives what arrives here.
        self.retainer: weakref.ref[Any] | None = None

    def backward(self, grad: Any, needed: Sequence[Any]) -> Sequence[Any]:
        """One gradient, or None, for each input. The items of `needed` are true for those that matter."""
        return ()

    def release(self) -> None:
        """Drops what was saved for `backward`."""

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """The node of each operand, and which of that node's results the operand is."""
        return tuple((None, 0) if node is None else node.origin() for node in self.inputs)

    def origin(self) -> tuple[Node | None, int]:
        """The node that users see behind this one, and which of its results this one stands for."""
        return self, 0

    def __repr__(self) -> str:
        return f"<{self.name()}>"


class Leaf(Node):
    __slots__ = ("after_accumulation",)

    def __init__(self, tensor: Any) -> None:
        super().__init__((), tensor._spec)
        self.retainer = weakref.ref(tensor)
        self.after_accumulation: OrderedDict[int, Any] | None = None

    def name(self) -> str:
        return "AccumulateGrad"

    @property
    def variable(self) -> Any:
        """The leaf tensor, if it still exists."""
        return self.retainer() if self.retainer else None


class Refusal(Node):
    """Stands for a history that cannot be told. The values stay usable, and only a gradient is an error."""

    __slots__ = ("reason",)

    def __init__(self, source: Node | None, spec: Spec, reason: str) -> None:
        super().__init__((source,), spec)
        self.reason = reason

    def backward(self, grad: Any, needed: Sequence[Any]) -> NoReturn:
        raise AutogradError(self.reason)


def rank_of(node: Node | None) -> int:
    """What identifies a node without keeping its graph alive. No node at all counts as the oldest."""
    return NO_RANK if node is None else node.rank
