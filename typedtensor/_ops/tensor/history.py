"""A tensor's place in the autograd graph."""

from __future__ import annotations

from ..._core.autograd.graph import Output, node_of, relink
from ..._core.dispatch.declare import BOTH, METHOD, OUT, composite, public, publish
from ..._core.dispatch.mutation import rebind
from ..._core.modes import local
from ..._core.tensor.base import Tensor
from ..._core.tensor.nodes import Leaf, Node
from ..._core.tensor.storage import alias, base_of, storage_of
from ..._rules.errors import AutogradError
from ..._rules.promotion import INEXACT


def _requires_grad(input: Tensor) -> bool:
    """Whether autograd records what is computed from this tensor."""
    return node_of(input) is not None


@composite(METHOD)
def requires_grad_(input: Tensor, requires_grad: bool = True) -> Tensor:
    """Turns recording on or off for a leaf tensor.

    It returns the tensor. Only floating and complex tensors can have gradients.

    >>> tt.ones(2).requires_grad_().requires_grad
    True
    """
    base = None if input._base is None else base_of(input)
    if requires_grad and input._node is None and base is not None and type(base._node) is Leaf:
        # It may be older than its base's history, and is then a leaf in its own right.
        input._base_node = base._node
    if not is_leaf(input):
        if not requires_grad:
            raise AutogradError("only a leaf can stop requiring grad; use detach()")
    elif requires_grad:
        INEXACT.require(input.dtype, "a tensor that requires grad")
        if input._spec.inference and not local.mode.inference:
            raise AutogradError("a tensor made in inference mode cannot require grad; clone it first")
        input._leaf = input._leaf or Leaf(input)
        relink(input, input._leaf)
    else:
        relink(input, None)
    return input


def _set_requires_grad(input: Tensor, value: bool) -> None:
    if not is_leaf(input):
        raise AutogradError("requires_grad can be assigned only on a leaf; use detach()")
    requires_grad_(input, value)


publish("Tensor.requires_grad", property(_requires_grad, _set_requires_grad))


@public("Tensor.is_leaf", as_property=True)
def is_leaf(input: Tensor) -> bool:
    """Whether this tensor has no recorded history."""
    node = node_of(input)
    return node is None or type(node) is Leaf


@public("Tensor.grad_fn", as_property=True)
def grad_fn(input: Tensor) -> Node | None:
    """The node of the operator that made this tensor, or None for a leaf."""
    node = node_of(input)
    return None if type(node) is Leaf else node.inputs[0] if isinstance(node, Output) else node


@public("Tensor.output_nr", as_property=True)
def output_nr(input: Tensor) -> int:
    """Which result of its `grad_fn` this tensor is."""
    node = node_of(input)
    return node.position if isinstance(node, Output) else 0


@public("Tensor._version", as_property=True)
def _version(input: Tensor) -> int:
    """A count that grows whenever this tensor's memory is written to."""
    return storage_of(input).version


@composite(BOTH)
def is_inference(input: Tensor) -> bool:
    """Whether this tensor was made in inference mode."""
    return input._spec.inference


@composite(names="Tensor._is_zerotensor")
def _is_zerotensor(input: Tensor) -> bool:
    """Whether this is a placeholder for zeros without memory, which no tensor here is."""
    return False


@composite(BOTH)
def detach(input: Tensor) -> Tensor:
    """The same memory, without history.

    No gradient flows back through the result. A write to it still changes `input`.

    >>> x = tt.ones(2, requires_grad=True)
    >>> (x * 2).detach().requires_grad
    False
    """
    return alias(input)


@composite(BOTH | OUT)
def detach_copy(input: Tensor) -> Tensor:
    """A copy without history."""
    return alias(input).clone()


@composite(BOTH)
def detach_(input: Tensor) -> Tensor:
    """Drops this tensor's history, which makes it a leaf."""
    if base_of(input) is not None:
        raise AutogradError("a view cannot be detached in place; use detach()")
    if input._node is not None and type(input._node) is not Leaf:
        input._node.retainer = None
    relink(input, None)
    return input


def _uncounted(input: Tensor) -> Tensor:
    """An alias whose writes are counted apart, so that autograd does not notice them."""
    result = alias(input)
    result._storage = storage_of(input).recounted()
    return result


def _data(input: Tensor) -> Tensor:
    """The same memory, hidden from autograd. Assigning to it swaps the memory and keeps the history."""
    return _uncounted(input)


@composite(METHOD, "shallow_copy_data set_data")
def shallow_copy_data(input: Tensor, new_data: Tensor) -> None:
    """Takes over the memory, shape, strides and dtype of `new_data`, and keeps the history."""
    if node_of(input) is not None:
        INEXACT.require(new_data.dtype, "the data of a tensor that requires grad")
    # Memory that is or was the tensor's own keeps its count, since a graph may have saved it.
    own = [storage_of(input), *(input._moved.storages() if input._moved else ())]
    source = _uncounted(new_data)
    source._storage = next((each for each in own if each.holds(source._data, source.device)), source._storage)
    # A view that comes back to its base's memory is no longer known to that base.
    input._borrowed = input._moved is not None and input._moved.was_view and source._storage in own[1:]
    rebind(input, source)


publish("Tensor.data", property(_data, shallow_copy_data, doc=_data.__doc__))
