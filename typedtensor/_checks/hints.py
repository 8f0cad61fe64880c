"""What `FloatTensor2D[B, D]` and `Dim[D]` are at run time.

Each is a class, because beartype hands a class to `isinstance` but ignores the arguments of a generic alias.
"""

from __future__ import annotations

import copyreg
import sys
import threading
import weakref
from collections import Counter
from types import GenericAlias
from typing import Any, ClassVar, TypeVarTuple, get_args

from .._rules import size_types
from .._rules.errors import ArgumentTypeError, ShapeError
from .._rules.runs import Run, Sizes
from . import libraries
from .dtype_variables import OfDType
from .frames import complaint
from .libraries import OURS, library_of
from .patterns import Pattern, Shaped, SizeValue
from .scopes import Scope
from .sizes import read_sizes

DIM: Any = vars(size_types)["Dim"]


class Hint(type):
    """A tensor class, or `Dim`, with sizes."""

    origin: Any
    arguments: tuple[Any, ...]
    pattern: Pattern

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        """Runs for a class statement with a hint as a base, which stands for the class without sizes."""
        hint = next((base for base in bases if isinstance(base, Hint)), None)
        if hint is None:
            # cloudpickle makes an empty class, and then sets its attributes.
            return super().__new__(cls, name, bases, namespace)
        if not library_of(hint.origin):
            raise ArgumentTypeError(f"{hint.__name__} cannot be a base class")
        bases = tuple(base.origin if isinstance(base, Hint) else base for base in bases)
        return type(name, bases, {**namespace, "_size_template": hint.arguments}, **options)

    def __instancecheck__(cls, value: object) -> bool:
        return complaint(cls.pattern, value, sys._getframe(1)) is None

    def __instancecheck_str__(cls, value: object) -> str:
        """The reason that beartype puts in its message."""
        return complaint(cls.pattern, value, sys._getframe(1)) or ""

    def __subclasscheck__(cls, other: type) -> bool:
        libraries.before_issubclass(cls)
        return issubclass(other.origin if isinstance(other, Hint) else other, cls.origin)

    def __getitem__(cls, arguments: Any) -> Hint:
        return _hint(cls.origin, _filled(cls.__name__, cls.arguments, (), _as_tuple(arguments)))

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        value = (int if cls.origin is DIM else cls.origin)(*arguments, **options)
        if message := complaint(cls.pattern, value, None):
            raise ShapeError(message)
        return value

    def __repr__(cls) -> str:
        return f"{cls.__module__}.{cls.__qualname__}"


copyreg.pickle(Hint, lambda hint: (_hint, (hint.origin, hint.arguments)))

_hints: weakref.WeakValueDictionary[tuple[type, tuple[Any, ...]], Hint] = weakref.WeakValueDictionary()
_namesakes: Counter[str] = Counter()
_lock = threading.RLock()


class TensorOf:
    """A tensor whose dtype is a variable that is bounded by a family: `TensorOf[F, B, D]`.

    >>> from typing import TypeVar
    >>> Real, N = TypeVar("Real", bound=tt.FloatingTensor), TypeVar("N")
    >>> @tt.checked
    ... def centre(x: tt.TensorOf[Real, N]) -> tt.TensorOf[Real, N]:
    ...     return x - x.mean()
    >>> centre(tt.tensor([1.0, 3.0], dtype=tt.float64))
    DoubleTensor1D[2]([-1.,  1.])
    """

    # The library's class for every tensor.
    root: ClassVar[type] = OURS.root

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        raise ArgumentTypeError("TensorOf is only an annotation; call a class such as FloatTensor2D")

    def __class_getitem__(cls, arguments: Any) -> Hint:
        return subscript(cls, arguments)


def sized_pattern(origin: Any, arguments: tuple[Any, ...], scope: Scope) -> Pattern:
    if issubclass(origin, TensorOf):
        if not arguments:
            raise ArgumentTypeError("expected a dtype variable, and then the sizes")
        return OfDType(origin.root, arguments[0], _sizes(arguments[1:], None, scope), scope)
    if origin is DIM:
        return SizeValue(_sizes(arguments, 1, scope))
    return Shaped(origin, _sizes(arguments, origin._rank, scope))


def _sizes(arguments: tuple[Any, ...], rank: int | None, scope: Scope) -> Sizes:
    sizes = read_sizes(arguments, scope.sizes)
    variadic = sum(isinstance(size, Run) for size in sizes)
    if variadic > (rank is None):
        raise ArgumentTypeError(
            "only one group of axes can be variadic" if rank is None else "a fixed rank has no variadic axes"
        )
    if rank not in (None, len(sizes)):
        raise ArgumentTypeError(f"expected {rank} size{'' if rank == 1 else 's'}, got {len(sizes)}")
    if any(type(size) is int and size < 0 for size in sizes):
        raise ArgumentTypeError("a size cannot be negative")
    return sizes


def _hint(origin: type, arguments: tuple[Any, ...]) -> Hint:
    with _lock:
        try:
            return _hints[origin, arguments]
        except (KeyError, TypeError):
            pass
        try:
            pattern = sized_pattern(origin, arguments, Scope())
        except ArgumentTypeError as error:
            error.context = f"{origin.__name__}[...]"
            raise
        # beartype tells hints apart by their repr, and two type variables may have one name.
        _namesakes[pattern.text] += 1
        count = _namesakes[pattern.text]
        namespace = {
            "__module__": (library_of(getattr(origin, "root", origin)) or OURS).home,
            "__qualname__": pattern.text + (f"#{count}" if count > 1 else ""),
            "origin": origin,
            "arguments": arguments,
            "pattern": pattern,
        }
        hint = _hints[origin, arguments] = type.__new__(Hint, pattern.text, (), namespace)
        return hint


def _as_tuple(arguments: Any) -> tuple[Any, ...]:
    return tuple(arguments) if isinstance(arguments, tuple) else (arguments,)


def _filled(
    name: str, template: tuple[Any, ...], parameters: tuple[Any, ...], arguments: tuple[Any, ...]
) -> tuple[Any, ...]:
    """`template` with its type variables replaced, taking them in the order of `parameters` if given."""
    order = tuple(next(iter(each)) if isinstance(each, TypeVarTuple) else each for each in parameters)
    alias = GenericAlias(tuple, order + template)
    try:
        filled = get_args(alias[arguments])
    except TypeError:
        names = ", ".join(each.__name__ for each in alias.__parameters__) or "none"
        message = f"{name} cannot take {len(arguments)} sizes; its variables are: {names}"
        raise ArgumentTypeError(message) from None
    return filled[len(arguments) :] if order else filled


def subscript(cls: type, arguments: Any) -> Hint:
    """This class with sizes, as in `FloatTensor2D[B, D]`."""
    arguments = _as_tuple(arguments)
    template = getattr(cls, "_size_template", None)
    if template is not None:
        arguments = _filled(cls.__name__, template, getattr(cls, "__parameters__", ()), arguments)
    return _hint(cls, arguments)
