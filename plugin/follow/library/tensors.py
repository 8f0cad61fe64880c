"""A tensor's members: each operator as it is, and models of those that deal in values or devices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import typedtensor as tt
from typedtensor._backends.devices import META, Device
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.dtypes import FLOATING, DType
from typedtensor._rules.errors import DTypeError, ShapeError
from typedtensor._rules.runs import ANY_RUN, Run, has_run
from typedtensor._rules.shapes import MAX_RANK, is_literal, show
from typedtensor._rules.unknown import Unknown, unknown_size
from typedtensor.nn import Parameter
from typedtensor.nn.parameter import is_lazy

from ...abstract.values import EVERY_DTYPE, TensorValue
from ..core.findings import fail, lose
from ..core.forgetting import forget, forget_data, forget_layout
from ..core.natives import ADMITTERS, MEMBERS, Native, attribute, method
from ..core.state import run
from ..core.values import (
    MISSING,
    OPAQUE,
    Array,
    Axes,
    Many,
    OneOf,
    Opaque,
    Rest,
    Stream,
    Vague,
    current,
    is_tensor,
    many,
    tensor_from,
    tensor_value,
    unknown_bool,
    unknown_rest,
)
from ..objects.iteration import any_item
from ..objects.lookup import is_dunder
from ..objects.misuse import is_plain, misused
from .arguments import SomeDType
from .catalogue import forget_shape, is_operator, operator
from .invoking import invoke
from .layouts import note_possible_copy
from .recipes import values_of

# More rows than this are followed all at once.
_MAX_ROWS = 64
_BROADCASTING = ("add", "sub", "mul", "truediv")


@cache
def _admit(holder: type, name: str) -> Any:
    member = vars(holder)[name]
    if is_operator(member) or name in ("__getitem__", "__setitem__"):
        return operator(member, Tensor)
    if isinstance(member, property) and is_operator(member.fget):
        return property(operator(member.fget))
    return MISSING if is_dunder(name) else OPAQUE


ADMITTERS[Tensor] = _admit


def apply(name: str, *arguments: Any, **keywords: Any) -> Any:
    """Calls the tensor method of that name."""
    return invoke(getattr(Tensor, name), name, arguments, keywords)


def _with_unknown(name: str, x: Any, other: Any) -> Any:
    """Whatever is added to a tensor, each of its sizes but 1 is kept."""
    if type(other) is not Opaque:
        return apply(name, x, other)
    lose("the other operand is unknown, and may add axes", x)
    value = tensor_value(x)
    known = value.shape[
        max((i + 1 for i, each in enumerate(value.shape) if isinstance(each, Run)), default=0) :
    ]
    shape = (ANY_RUN, *(None if is_literal(size, 1) else size for size in known))
    return tensor_from(
        TensorValue(frozenset(FLOATING) if value.dtypes <= set(FLOATING) else EVERY_DTYPE, shape)
    )


for _name in [f"__{side}{word}__" for word in _BROADCASTING for side in ("", "r")]:
    method(Tensor, _name)(partial(_with_unknown, _name))


def are_apart(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes are sure to differ."""
    return len(first) != len(second) or any(
        type(a) is type(b) is int and a != b for a, b in zip(first, second)
    )


@attribute(Tensor, "shape")
def shape_of(x: Any) -> Any:
    if isinstance(x, Tensor):
        return x.shape
    axes = x.value.shape
    return (
        Axes(axes=axes) if has_run(axes) else Size(unknown_size() if each is None else each for each in axes)
    )


@method(Tensor, "size")
def _size(x: Any, *arguments: Any, **keywords: Any) -> Any:
    if not (arguments or keywords):
        return shape_of(x)
    axis = arguments[0] if len(arguments) == 1 else None
    if isinstance(x, Tensor) and type(axis) is int and -x.ndim <= axis < x.ndim:
        return x.shape[axis]
    result = apply("size", x, *arguments, **keywords)
    return Unknown() if result is OPAQUE else result


@attribute(Tensor, "ndim")
@method(Tensor, "dim ndimension")
def _rank(x: Any) -> Any:
    shape = shape_of(x)
    return Unknown() if isinstance(shape, Axes) else len(shape)


@attribute(Tensor, "dtype")
def _dtype(x: Any) -> Any:
    held = tensor_value(x).dtypes
    if run.doubts_precision and not held.isdisjoint(FLOATING) and run.attempt.function is None:
        held = held.union(FLOATING)
    return next(iter(held)) if len(held) == 1 else SomeDType(dtypes=held)


@attribute(Tensor, "grad")
def _gradient(x: Any) -> Any:
    return OneOf(options=(None, tensor_from(tensor_value(x)))) if isinstance(x, Tensor) else OPAQUE


attribute(Tensor, "device")(lambda x: META)
attribute(Tensor, "requires_grad is_leaf is_cuda is_cpu is_mps")(lambda x: unknown_bool())
attribute(Tensor, "is_sparse is_meta is_quantized is_nested")(
    lambda x: False if run.is_certain else unknown_bool()
)
attribute(Tensor, "data")(lambda x: OPAQUE if is_lazy(x) else apply("detach", x))
method(Tensor, "register_hook")(lambda x, hook: forget(hook))


@method(Tensor, "cpu cuda pin_memory share_memory_ requires_grad_")
def _moved(x: Any, /, *arguments: Any, **keywords: Any) -> Any:
    note_possible_copy(x, keywords)
    return x


def is_place(value: Any) -> bool:
    """Whether an argument of `to` is a device."""
    if isinstance(value, OneOf):
        return all(map(is_place, value.options))
    if type(value) is Opaque:
        return value.path.lower().endswith(("device", "rank", "dev", "gpu"))
    return (
        value is None
        or isinstance(value, (Device, int))
        or (isinstance(value, str) and not isinstance(vars(tt).get(value), DType))
    )


def dtype_among(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The dtype that a call of `to` or `type` asks for. None if it asks for none."""
    for each in (keywords.get("dtype"), *arguments[:2]):
        if is_tensor(each):
            return _dtype(each)
        if isinstance(each, type) and issubclass(each, Tensor) and len(each._dtypes) == 1:
            return each._dtypes[0]
        if not is_place(each):
            is_known = isinstance(each, (DType, SomeDType))
            return each if is_known else SomeDType(dtypes=EVERY_DTYPE)
    return None


def _cast(x: Any, dtype: Any) -> Any:
    if isinstance(dtype, SomeDType):
        forget_data(x)
        return tensor_from(TensorValue(dtype.dtypes, tensor_value(x).shape))
    return x if dtype is None else apply("to", x, dtype)


@method(Tensor, "to type_as")
def _to(x: Any, *arguments: Any, **keywords: Any) -> Any:
    return _cast(_moved(x, **keywords), dtype_among(arguments, keywords))


@method(Tensor, "type")
def _type(x: Any, dtype: Any = None, non_blocking: Any = False) -> Any:
    if dtype is None:
        return OPAQUE
    return _cast(x, SomeDType(dtypes=EVERY_DTYPE) if is_place(dtype) else dtype_among((dtype,), {}))


@method(Tensor, "numpy")
def _numpy(x: Any, force: Any = False) -> Any:
    return Array(tensor=_moved(x))


@method(Tensor, "item")
def item(x: Any) -> Any:
    value = values_of(x) if isinstance(x, Tensor) and is_literal(x.shape.numel(), 1) else MISSING
    while isinstance(value, list):
        (value,) = value
    return apply("item", x) if value is MISSING else value


@method(Tensor, "__bool__")
def _truth(x: Any) -> Any:
    if isinstance(x, Tensor) and any(type(n) is int and n > 1 for n in x.shape):
        fail(
            ShapeError(f"bool: {show(x.shape)}: only one element can be true or false; use any() or all()"),
            "tensor-shape",
        )
        return unknown_bool()
    value = item(x) if isinstance(x, Tensor) and type(x.shape.numel()) is int else OPAQUE
    return bool(value) if type(value) in (bool, int, float) else unknown_bool()


@method(Tensor, "tolist")
def tolist(x: Any) -> Any:
    if (values := values_of(x)) is not MISSING:
        return run.journal.born(values)
    if not isinstance(x, Tensor):
        return OPAQUE
    value: Any = Unknown((bool, int, float, complex)[x.dtype._kind])
    for size in reversed(x.shape):
        value = many(list, value, size)
    return value


@method(Tensor, "__len__")
def _length(x: Any) -> Any:
    shape = shape_of(x)
    return unknown_size() if isinstance(shape, Axes) else shape[0] if shape else apply("__len__", x)


@method(Tensor, "__iter__")
def rows(x: Any) -> Stream:
    count = _length(x)
    if type(count) is int and count <= _MAX_ROWS:
        return Stream(apply("select", x, 0, place) for place in range(count))
    if count is OPAQUE:
        return Stream(iter([unknown_rest()]))
    return Stream(iter([Rest(apply("select", x, 0, Unknown()), count)]))


@method(Tensor, "unbind")
def _unbind(x: Any, dim: Any = 0) -> Any:
    pieces = apply("unbind", x, dim)
    if isinstance(pieces, Many) and isinstance(x, Tensor) and type(dim) is int:
        pieces.count = x.shape[dim]
    return pieces


@method(Tensor, "__setattr__")
def _set(x: Any, name: str, value: Any) -> None:
    if name == "data":
        forget_data(x)
        forget_layout(x)
        if not (isinstance(x, Tensor) and isinstance(value, Tensor)):
            forget_shape(x)
        elif tensor_value(x) != tensor_value(value):
            if run.branch or run.attempt.function:
                return forget_shape(x)
            run.events += 1
            x.data = value
    elif name not in ("requires_grad", "grad"):
        run.tensor_attributes.add(name)
        forget(value)
    return None


def from_data(make: Native, data: Any, *arguments: Any, **keywords: Any) -> Any:
    """`make` is `tensor` or the like. A list of unknown items, or of arrays, is made from one item."""
    sizes: list[int] = []
    while isinstance(data, Many) or (
        type(data) in (list, tuple) and data and isinstance(current(data[0]), (Array, Many))
    ):
        sizes, data = [*sizes, data.count if isinstance(data, Many) else len(data)], any_item(data)
    one = make.run((data, *arguments), keywords)
    if not sizes:
        return one
    return abstract_tensor([*sizes, *one.shape], one.dtype) if isinstance(one, Tensor) else OPAQUE


def _new(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise TypeError
    if cls is Parameter and arguments and isinstance(arguments[0], Vague):
        return arguments[0]
    if cls is Parameter:
        data = arguments[0] if arguments else keywords.get("data")
        learns = (*arguments[1:], keywords.get("requires_grad", True))[0]
        if (
            learns is True
            and isinstance(data, Tensor)
            and not (data.is_floating_point() or data.is_complex())
        ):
            return fail(
                DTypeError(f"Parameter: a tensor of {data.dtype.name} cannot have a gradient"), "tensor-dtype"
            )
        if data is not None and not isinstance(data, Tensor) and is_plain(data):
            return misused("arg-type", "Parameter: the data must be a tensor, not {}", data)
        return invoke(Parameter, "Parameter", (data, False), {})
    if (
        len(arguments) == 1
        and isinstance(arguments[0], (Many, list, Array))
        and (cls is Tensor or len(cls._dtypes) == 1)
        and cls._rank is None
    ):
        dtype = tt.float32 if cls is Tensor else cls._dtypes[0]
        return from_data(operator(tt.tensor), arguments[0], dtype=dtype)
    return invoke(cls, cls.__name__, arguments, keywords)


MEMBERS[Tensor, "__new__"] = MEMBERS[Parameter, "__new__"] = Native(_new, "Tensor")


@method(Axes, "__getitem__")
def _axis(shape: Axes, index: Any) -> Any:
    axes = shape.axes
    runs = [place for place, each in enumerate(axes) if isinstance(each, Run)]

    def position(place: Any) -> int | None:
        """The place among `axes`, if no run lies between it and the end that it counts from."""
        if type(place) is not int:
            return None
        return (
            place
            if 0 <= place <= runs[0]
            else len(axes) + place
            if runs[-1] - len(axes) < place < 0
            else None
        )

    if type(index) is not slice:
        size = None if (place := position(index)) is None else axes[place]
        return size if isinstance(size, int) else unknown_size()
    start = 0 if index.start is None else position(index.start)
    stop = len(axes) if index.stop is None else position(index.stop)
    if start is None or stop is None or index.step is not None:
        count = index.stop if index.start is None else -index.start if index.stop is None else None
        if index.step is None and type(count) is int and 0 <= count <= MAX_RANK:
            return Size(unknown_size() for _ in range(count))
        return Axes(axes=(ANY_RUN,))
    return shape_of(Vague(value=TensorValue(EVERY_DTYPE, axes[start:stop])))


@method(Axes, "__add__")
def _extended(shape: Axes, other: Any) -> Any:
    return Axes(axes=shape.axes + _axes_of(other))


@method(Axes, "__radd__")
def _prefixed(shape: Axes, other: Any) -> Any:
    return Axes(axes=_axes_of(other) + shape.axes)


def _axes_of(sizes: Any) -> tuple[Any, ...]:
    if isinstance(sizes, Axes):
        return sizes.axes
    if not isinstance(sizes, tuple) or not all(isinstance(each, int) for each in sizes):
        raise TypeError
    return tuple(None if type(each) is Unknown else each for each in sizes)


method(Axes, "__len__ numel")(lambda shape: unknown_size())
method(Axes, "__iter__")(lambda shape: Stream(iter([Rest(unknown_size(), unknown_size())])))
