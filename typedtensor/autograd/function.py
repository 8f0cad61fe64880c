"""Operators whose gradient you write yourself."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from .._core import modes
from .._core.autograd.graph import Several, node_of, with_zeros
from .._core.autograd.saving import Saved, released_error, restored, save
from .._core.dispatch.execution import wrap_view
from .._core.dispatch.mutation import count_write, record_write, require_writable
from .._core.tensor.base import Tensor, wrap
from .._core.tensor.nodes import Node, Refusal
from .._core.tensor.storage import alias, storage_of
from .._rules.errors import ArgumentTypeError, AutogradError, ShapeError, UnsupportedError
from .._rules.promotion import is_inexact
from .._rules.shapes import require_broadcasts_to, show

__all__ = ["Function", "FunctionCtx", "once_differentiable"]

Backward = TypeVar("Backward", bound=Callable[..., Any])


class FunctionCtx:
    """Carries what `forward` knew to `backward`. It takes attributes of any name.

    Tensors go through `save_for_backward`, so that a later write to one is noticed.

    >>> class Square(tt.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x * x
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         return 2 * ctx.saved_tensors[0] * grad
    >>> x = tt.tensor(3.0, requires_grad=True)
    >>> tt.autograd.grad(Square.apply(x), x)
    (FloatTensor0D(6.),)
    """

    needs_input_grad: tuple[bool, ...] = ()
    _to_save: tuple[Tensor | None, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _constant: tuple[Tensor, ...] = ()
    _materializes = True
    _owner: weakref.ref[_FunctionNode] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `saved_tensors`. Writing to one in the meantime makes `backward` fail."""
        for each in tensors:
            if each is not None and not isinstance(each, Tensor):
                raise ArgumentTypeError(
                    f"save_for_backward takes tensors and None, not {type(each).__name__}; "
                    "keep other values as attributes"
                )
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What was given to `save_for_backward`."""
        node = self._owner() if self._owner else None
        return self._to_save if node is None else node.load()

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Names the inputs that `forward` wrote to. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Names the results that have no gradient."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, or else None, for a result that nothing used."""
        self._materializes = value

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


class Function:
    """Subclass this with static methods `forward` and `backward`, and call `apply`.

    `forward` takes a context first, unless `setup_context(ctx, inputs, output)` is defined too.
    `backward(ctx, *grads)` gets a gradient for each result, and returns one or None for each argument.

    >>> class StraightRound(tt.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         return x.round()
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         return grad
    >>> x = tt.tensor([0.3, 1.8], requires_grad=True)
    >>> StraightRound.apply(x).sum().backward()
    >>> x.grad
    FloatTensor1D[2]([1., 1.])
    """

    @staticmethod
    def forward(*arguments: Any, **options: Any) -> Any:
        raise UnsupportedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        raise UnsupportedError("this Function has no setup_context")

    @staticmethod
    def backward(ctx: Any, *grads: Any, **options: Any) -> Any:
        raise UnsupportedError("a Function must define backward to be differentiated")

    def __call__(self, *arguments: object) -> NoReturn:
        raise AutogradError(f"a Function is not instantiated; call {type(self).__name__}.apply(...)")

    @classmethod
    def apply(cls, *arguments: Any, **options: Any) -> Any:
        """Runs `forward`, and records it as one operator."""
        has_setup = cls.setup_context is not Function.setup_context
        if has_setup or options:
            bound = inspect.signature(cls.forward).bind(
                *(() if has_setup else (None,)), *arguments, **options
            )
            if has_setup:
                bound.apply_defaults()
            arguments, options = bound.args[0 if has_setup else 1 :], bound.kwargs
        inputs = [node_of(each) if isinstance(each, Tensor) else None for each in arguments]
        context = FunctionCtx()
        context.needs_input_grad = tuple(each is not None for each in inputs)
        with modes.using(grad=False):
            if has_setup:
                output = cls.forward(*arguments, **options)
                cls.setup_context(context, arguments, output)
            else:
                output = cls.forward(context, *arguments, **options)
        results = output if isinstance(output, tuple) else (output,)
        for each in context._dirty:
            if not (_is_among(each, arguments) and _is_among(each, results)):
                raise AutogradError("a tensor marked dirty must be both an argument and a result of forward")
            count_write(each)
        if modes.local.mode.grad and any(inputs):
            results = _FunctionNode(cls, context, inputs, results).adopt(arguments, results)
        else:
            results = [_unlinked(each, arguments, context) for each in results]
        return tuple(results) if isinstance(output, tuple) else results[0]


def _is_among(value: object, values: Sequence[object]) -> bool:
    return any(value is each for each in values)


def _share_storage(tensor: Tensor, other: object) -> bool:
    return isinstance(other, Tensor) and storage_of(tensor) is storage_of(other)


def _unlinked(result: Any, arguments: Sequence[Any], context: FunctionCtx) -> Any:
    """A result that can be given a history without changing that of any tensor from before the call."""
    if not isinstance(result, Tensor) or _is_among(result, context._dirty):
        return result
    if (resolved := result.resolve_conj()) is not result:
        # The array of a conjugate view is a read-only copy, so no write meant for an argument is lost.
        is_shared = any(_share_storage(result, each) for each in arguments)
        return wrap(result._data, result._spec) if is_shared else resolved.detach()
    is_fresh = result._base is None and result._node is None and not _is_among(result, arguments)
    return result if is_fresh else alias(result)


class _Lender(Tensor):
    """The base of a result that lies in another tensor's memory. A write to that memory ends its history."""

    __slots__ = ()
    _borrowed = True

    @property
    def _node(self) -> Node:  # type: ignore[override]
        version, before, after = self._parts
        node: Node = before if storage_of(self).version == version else after
        return node


def _lent(result: Tensor, node: Node) -> Tensor:
    reason = (
        f"a result of {node.name().removesuffix('Backward')} shares memory with a tensor that has been "
        "written to since; return a clone from forward"
    )
    lender, storage = object.__new__(_Lender), storage_of(result)
    lender._data, lender._spec, lender._storage, lender._base = result._data, result._spec, storage, None
    lender._parts = storage.version, node, Refusal(node, result._spec, reason)
    return wrap_view(result._data, result._spec, lender)


class _FunctionNode(Several):
    __slots__ = ("__weakref__", "context", "function", "likes", "saved")

    def __init__(
        self,
        function: type[Function],
        context: FunctionCtx,
        inputs: list[Node | None],
        results: Sequence[Any],
    ) -> None:
        self.likes = [each._spec if isinstance(each, Tensor) else None for each in results]
        differentiable = [
            spec if spec and is_inexact(spec.dtype) and not _is_among(each, context._constant) else None
            for each, spec in zip(results, self.likes)
        ]
        super().__init__(inputs, differentiable)
        self.function, self.context = function, context
        # Each saved tensor, and which result it is, if any.
        self.saved: list[tuple[Saved | None, int | None]] | None = []

    def adopt(self, arguments: Sequence[Any], results: Sequence[Any]) -> list[Any]:
        """Saves what the context names, and gives the results their history."""
        context = self.context
        for each in context._dirty:
            require_writable(each)
        self.saved = []
        for each in context._to_save:
            is_old = _is_among(each, arguments) and not _is_among(each, context._dirty)
            position = None if is_old else next((i for i, held in enumerate(results) if held is each), None)
            node = node_of(each) if each is not None and position is None else None
            self.saved.append((None if each is None else save(each, node), position))
        adopted = []
        for position, each in enumerate(results):
            result, node = _unlinked(each, arguments, context), self.output(position)
            if _is_among(each, context._dirty):
                record_write(result, node, unshared=True)
            elif node is not None:
                others = (*arguments, *results[:position], *results[position + 1 :])
                if any(_share_storage(result, other) for other in others):
                    result = _lent(result, node)
                result._node = node
            adopted.append(result)
        context._to_save = context._dirty = context._constant = ()
        context._owner = weakref.ref(self)
        return adopted

    def load(self) -> tuple[Tensor | None, ...]:
        if self.saved is None:
            raise released_error(self)
        return tuple(
            each and restored(each, self, None if position is None else self.output(position))
            for each, position in self.saved
        )

    def name(self) -> str:
        return f"{self.function.__name__}Backward"

    def release(self) -> None:
        if self.saved:
            self.saved = None

    def backward(self, grad: dict[int, Tensor], needed: Sequence[Any]) -> Sequence[Any]:
        grads = with_zeros(grad, self.likes if self.context._materializes else [None] * len(self.likes))
        returned = self.function.backward(self.context, *grads)
        parts = returned if isinstance(returned, tuple) else (returned,)
        count = len(self.inputs)
        if len(parts) < count or any(each is not None for each in parts[count:]):
            raise AutogradError(f"{self.name()} returned {len(parts)} gradients for {count} arguments")
        for position, (source, part) in enumerate(zip(self.inputs, parts)):
            if source is not None and source.spec is not None and part is not None:
                self._require_fitting(part, source.spec.shape, position)
        return parts

    def _require_fitting(self, grad: object, shape: Sequence[int], position: int) -> None:
        if not isinstance(grad, Tensor):
            raise AutogradError(f"{self.name()} returned a {type(grad).__name__} as gradient {position}")
        try:
            require_broadcasts_to(shape, grad.shape)
        except ShapeError:
            raise ShapeError(
                f"{self.name()} returned a gradient of {show(grad.shape)} "
                f"for argument {position} of {show(shape)}"
            ) from None


class _Refusal(Several):
    __slots__ = ()

    def backward(self, grad: Any, needed: Sequence[Any]) -> NoReturn:
        raise AutogradError("a backward marked once_differentiable cannot be differentiated again")


def once_differentiable(backward: Backward) -> Backward:
    """Runs a `backward` without recording, and makes a second derivative through it an error."""

    @functools.wraps(backward)
    def unrecorded(context: FunctionCtx, *grads: Any) -> Any:
        with modes.using(grad=False):
            returned = backward(context, *grads)
        node = context._owner() if context._owner else None
        if node is None or not modes.local.mode.grad:
            return returned
        parts = returned if isinstance(returned, tuple) else (returned,)
        parts = tuple(alias(each) if isinstance(each, Tensor) else each for each in parts)
        sources = [*node.inputs, *(node_of(each) for each in grads if each is not None)]
        refusal = _Refusal(sources, [each._spec if isinstance(each, Tensor) else None for each in parts])
        for position, each in enumerate(parts):
            if isinstance(each, Tensor):
                each._node = refusal.output(position)
        return parts

    return cast(Backward, unrecorded)
