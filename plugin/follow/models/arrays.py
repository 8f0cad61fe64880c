"""The dtype and shape of common NumPy calls, which the library's operators work out.

NumPy's own rules differ in places, so a call that fails here is unknown, and never an error.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Final

import numpy as np

import typedtensor as tt
from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.dtypes import DType
from typedtensor._rules.unknown import Unknown

from ..core.forgetting import forget_data
from ..core.natives import NAMES, attribute, method, models, models_class
from ..core.state import run
from ..core.values import ANY_NUMBER, MISSING, OPAQUE, Array, Many, Opaque, Rest, Stream, current
from ..library import tensors
from ..library.arguments import as_indices
from ..library.invoking import invoke
from ..objects.calls import call
from ..objects.iteration import collect, listed
from ..objects.lookup import real_class
from .numbers import product

_SAME_DTYPES: Final = "float16 float32 float64 int8 int16 int32 int64 uint8 complex64 complex128 bool double"
_DTYPES: Final = {name: getattr(tt, name) for name in _SAME_DTYPES.split()} | {
    "bool_": tt.bool,
    "single": tt.float32,
    "float": tt.float64,
    "half": tt.float16,
    **dict.fromkeys(("int", "int_", "intp", "long", "longlong"), tt.int64),
}
_REDUCING: Final = "sum prod mean std var argmax argmin any all cumsum cumprod"
_SCALARS: Final = {bool: tt.bool, int: tt.int64, float: tt.float64, complex: tt.complex128}
_TO_FLOAT: Final = (
    "sqrt exp expm1 log log2 log10 log1p sin cos tan tanh sinh cosh arcsin arccos arctan arctan2 hypot"
)
_KEEPING: Final = {
    "abs": "abs",
    "absolute": "abs",
    "floor": "floor",
    "ceil": "ceil",
    "round": "round",
    "square": "square",
    "sign": "sign",
    "mod": "remainder",
    "multiply": "mul",
    "add": "add",
    "subtract": "sub",
    **{each: each for each in ("isnan", "isfinite", "logical_and", "logical_or", "logical_not")},
}
_OPERATORS: Final = "add sub mul truediv floordiv mod pow matmul and or"


class ScalarType(Opaque):
    """`np.float32` and its kin."""

    dtype: DType


def as_dtype(given: Any, default: Any = None) -> Any:
    if given is None or isinstance(given, ScalarType):
        return default if given is None else given.dtype
    found = _DTYPES.get(given) if type(given) is str else _SCALARS.get(real_class(given))
    if found is None:
        raise TypeError
    return found


def quietly(function: Any, *arguments: Any, **keywords: Any) -> Any:
    with run.using(muted=True, handlers=[], forks=0):
        result = invoke(function, function.__name__, arguments, keywords)
    if isinstance(result, Opaque) or result is NotImplemented:
        raise TypeError
    return result


def wrapped(result: Any) -> Any:
    """A result without axes is a plain number, as NumPy's scalars nearly are."""
    if not isinstance(result, Tensor):
        return result
    run.has_numpy_scalars |= not result.ndim
    return Array(tensor=result) if result.ndim else tensors.item(result)


def as_tensor(value: Any, dtype: Any = None) -> Tensor:
    value = current(value.tensor) if isinstance(value, Array) else value
    if isinstance(value, range) or type(value).__name__ == "deque":
        value = collect(value)
    if (
        type(value) in (list, tuple)
        and value
        and all(isinstance(current(each), (Array, Tensor)) for each in value)
    ):
        value = quietly(tt.stack, _promoted(*value))
    if not isinstance(value, Tensor):
        with run.using(muted=True, handlers=[], forks=0):
            made = call(NAMES["torch.tensor"], (value,))
            is_float = isinstance(made, Tensor) and made.dtype is tt.float32 and not _holds_array(value)
            value = call(NAMES["torch.tensor"], (value,), {"dtype": tt.float64}) if is_float else made
    if not isinstance(value, Tensor):
        raise TypeError
    return value if dtype in (None, value.dtype) else quietly(Tensor.to, value, dtype)


def _holds_array(value: Any) -> bool:
    while isinstance(value, Many) or (type(value) in (list, tuple) and value):
        value = current(value.item if isinstance(value, Many) else value[0])
    return isinstance(value, (Array, Tensor))


def _promoted(*operands: Any, is_inexact: bool = False) -> list[Any]:
    """The operands in the dtype that NumPy gives their result. A Python number stays as it is."""
    given = [each if type(each) in ANY_NUMBER else as_tensor(each) for each in operands]
    if not given:
        raise ValueError
    if not any(isinstance(each, Tensor) for each in given):
        given[0] = as_tensor(given[0])
    result = np.result_type(
        *(each.dtype.name if isinstance(each, Tensor) else each.__class__(1) for each in given)
    )
    dtype = as_dtype("float64" if is_inexact and result.kind in "biu" else result.name)
    return [as_tensor(each, dtype) if isinstance(each, Tensor) else each for each in given]


def _operate(name: str, array: Any, other: Any) -> Any:
    if isinstance(other, Tensor):
        return NotImplemented
    return wrapped(quietly(getattr(Tensor, name), *_promoted(array, other, is_inexact="truediv" in name)))


for _name in [f"__{side}{word}__" for word in _OPERATORS.split() for side in ("", "r")]:
    method(Array, _name)(partial(_operate, _name))
for _name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    method(Array, _name)(partial(_operate, _name))


@method(Array, " ".join(f"__i{word}__" for word in _OPERATORS.split()) + " __setitem__ fill sort")
def _write(array: Array, *arguments: Any, **keywords: Any) -> Array:
    forget_data(array.tensor)
    return array


def _refuse_tensors(*operands: Any) -> None:
    """For the functions that give a tensor for a tensor."""
    if any(isinstance(each, Tensor) for each in operands):
        raise TypeError


def _elementwise(name: str, is_inexact: bool, *operands: Any) -> Any:
    _refuse_tensors(*operands)
    given = _promoted(*operands, is_inexact=is_inexact)
    return wrapped(
        quietly(
            getattr(tt, name),
            *(as_tensor(each, next(x.dtype for x in given if isinstance(x, Tensor))) for each in given),
        )
    )


for _name in _TO_FLOAT.split():
    models(f"numpy.{_name}")(partial(_elementwise, _name, True))
for _name, _ours in (
    _KEEPING
    | {"maximum": "maximum", "minimum": "minimum", "power": "pow", "matmul": "matmul", "outer": "outer"}
).items():
    models(f"numpy.{_name}")(partial(_elementwise, _ours, False))
method(Array, "__neg__")(partial(_elementwise, "neg", False))
method(Array, "round")(partial(_elementwise, "round", False))


def as_sizes(shape: Any) -> Any:
    if isinstance(shape, Array) and not as_tensor(shape).ndim:
        return [Unknown()]
    found = [shape] if isinstance(shape, int) or type(shape) is Opaque else collect(shape)
    if isinstance(found, Many) or type(shape) is Opaque:
        raise TypeError
    return [Unknown() if isinstance(each, Opaque) else each for each in found]


def _filled(function: Any, shape: Any, dtype: Any = None) -> Array:
    return Array(tensor=quietly(function, as_sizes(shape), dtype=as_dtype(dtype, tt.float64)))


for _name in ("zeros", "ones", "empty"):
    models(f"numpy.{_name}")(partial(_filled, getattr(tt, _name)))
    models(f"numpy.{_name}_like")(
        partial(
            lambda make, like, dtype=None: Array(tensor=quietly(make, as_tensor(like, as_dtype(dtype)))),
            getattr(tt, f"{_name}_like"),
        )
    )


@models("numpy.array numpy.asarray numpy.ascontiguousarray numpy.copy")
@method(Array, "astype copy")
def _array(data: Any, dtype: Any = None, copy: Any = None) -> Array:
    return Array(tensor=as_tensor(data, as_dtype(dtype)))


@models("numpy.full")
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    return Array(
        tensor=quietly(
            tt.full, as_sizes(shape), fill_value, dtype=as_dtype(dtype, _SCALARS.get(fill_value.__class__))
        )
    )


@models("numpy.eye")
def _eye(rows: Any, dtype: Any = None) -> Array:
    return Array(tensor=quietly(tt.eye, rows, dtype=as_dtype(dtype, tt.float64)))


@models("numpy.arange")
def _arange(*bounds: Any, dtype: Any = None) -> Array:
    default = tt.int64 if all(isinstance(each, int) for each in bounds) else tt.float64
    return Array(tensor=quietly(tt.arange, *bounds, dtype=as_dtype(dtype, default)))


@models("numpy.linspace")
def _linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None) -> Array:
    if not all(type(each) in ANY_NUMBER for each in (start, stop)):
        raise TypeError
    made = quietly(tt.linspace, start, stop, num, dtype=as_dtype(dtype, tt.float64))
    if endpoint is not True:
        forget_data(made)
    return Array(tensor=made)


def _joined(name: str, arrays: Any, *axes: Any, axis: Any = MISSING) -> Array:
    found = collect(arrays)
    if isinstance(found, Many):
        found = Many(kind=list, item=as_tensor(current(found.item)), count=found.count)
    with run.using(muted=True, handlers=[], forks=0):
        given = found if isinstance(found, Many) else _promoted(*map(as_tensor, found))
        return _array(call(NAMES[f"torch.{name}"], (given, *axes), {} if axis is MISSING else {"dim": axis}))


models("numpy.concatenate")(partial(_joined, "cat"))
models("numpy.stack")(partial(_joined, "stack"))
for _name in ("vstack", "hstack", "column_stack"):
    models(f"numpy.{_name}")(partial(_joined, _name))


def _reduced(name: str, array: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    _refuse_tensors(array)
    is_plain = isinstance(array, (tuple, list)) and all(type(each) in ANY_NUMBER for each in array)
    if name == "prod" and axis is None and is_plain and array:
        # Sizes may be symbolic, which no tensor holds.
        run.has_numpy_scalars = True
        return product(array)
    (x,) = _promoted(as_tensor(array), is_inexact=name in ("mean", "std", "var"))
    if axis is None:
        if keepdims is not False:
            raise TypeError
        x, axis = quietly(tt.flatten, x), 0
    options = {} if name.startswith("cum") else {"keepdim": keepdims}
    return wrapped(quietly(getattr(tt, name), x, dim=axis, **options))


for _name, _ours in [*((each, each) for each in _REDUCING.split()), ("max", "amax"), ("min", "amin")]:
    method(Array, _name)(models(f"numpy.{_name}")(partial(_reduced, _ours)))
method(Array, "__invert__")(partial(_elementwise, "bitwise_not", False))
method(Array, "__abs__")(partial(_elementwise, "abs", False))


def _viewed(function: Any, array: Any, *arguments: Any, axis: Any = MISSING) -> Array:
    _refuse_tensors(array)
    return Array(tensor=quietly(function, as_tensor(array), *arguments, *([] if axis is MISSING else [axis])))


for _name, _ours in {
    "reshape": "reshape",
    "flatten": "flatten",
    "ravel": "flatten",
    "squeeze": "squeeze",
    "swapaxes": "transpose",
    "expand_dims": "unsqueeze",
    "moveaxis": "movedim",
    "tile": "tile",
    "triu": "triu",
    "tril": "tril",
}.items():
    method(Array, _name)(models(f"numpy.{_name}")(partial(_viewed, getattr(Tensor, _ours))))


@attribute(Array, "T")
@models("numpy.transpose")
@method(Array, "transpose")
def _transpose(array: Any, *order: Any, axes: Any = None) -> Array:
    backwards = tuple(reversed(range(as_tensor(array).ndim)))
    return _viewed(Tensor.permute, array, *(order or [axes or backwards]))


def _like(shape: Any, dtype: Any) -> Any:
    return wrapped(quietly(tt.empty, list(shape), dtype=dtype))


def _chosen(*operands: Any) -> tuple[Any, Any]:
    """The shape and dtype of a result whose elements each come from one of the operands."""
    given = [each for each in _promoted(*operands) if isinstance(each, Tensor)]
    return quietly(tt.broadcast_tensors, *given)[0].shape, given[0].dtype


@models("numpy.clip")
@method(Array, "clip")
def _clip(array: Any, a_min: Any = None, a_max: Any = None) -> Any:
    _refuse_tensors(array)
    return _like(*_chosen(array, *(each for each in (a_min, a_max) if each is not None)))


@models("numpy.where")
def _where(condition: Any, chosen: Any, other: Any) -> Any:
    return _like(_chosen(condition, chosen, other)[0], _chosen(chosen, other)[1])


@models("numpy.dot")
@method(Array, "dot")
def _dot(left: Any, right: Any) -> Any:
    if as_tensor(right).ndim > 2:
        raise TypeError
    return _elementwise("matmul", False, left, right)


@models("numpy.linalg.norm")
def _norm(array: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    return _reduced("std", array, axis, keepdims=keepdims)


@models("numpy.diff")
def _differences(array: Any, n: Any = 1, axis: Any = -1) -> Any:
    return wrapped(quietly(tt.diff, as_tensor(array), n, axis))


@models("numpy.lib.stride_tricks.sliding_window_view")
def _windows(array: Any, window_shape: Any, axis: Any = None) -> Any:
    x = as_tensor(array)
    return wrapped(quietly(Tensor.unfold, x, 0 if axis is None and x.ndim == 1 else axis, window_shape, 1))


@models("numpy.repeat")
@method(Array, "repeat")
def _repeat(array: Any, repeats: Any, axis: Any = None) -> Any:
    _refuse_tensors(array)
    return wrapped(quietly(tt.repeat_interleave, as_tensor(array), repeats, axis))


@models("numpy.sort numpy.flip numpy.roll numpy.nan_to_num")
def _reordered(array: Any, *others: Any, axis: Any = -1) -> Any:
    if axis is None or any(each is None for each in others):
        raise TypeError
    return _like(*_chosen(array))


@models("numpy.full_like")
def _full_like(like: Any, fill_value: Any, dtype: Any = None) -> Any:
    x = as_tensor(like, as_dtype(dtype))
    return _like(x.shape, x.dtype)


@models("numpy.pad")
def _pad(array: Any, pad_width: Any, mode: Any = None, **options: Any) -> Any:
    x = as_tensor(array)
    widths = [pad_width] if isinstance(pad_width, int) else listed(pad_width)
    pairs = [widths] * x.ndim if all(isinstance(each, int) for each in widths) else list(map(listed, widths))
    if len(pairs) != x.ndim or not all(pairs):
        raise TypeError
    return _like([size + pair[0] + pair[-1] for size, pair in zip(x.shape, pairs)], x.dtype)


@models("numpy.meshgrid")
def _mesh(*axes: Any, indexing: Any = "xy") -> Any:
    return tuple(map(wrapped, quietly(tt.meshgrid, *_promoted(*axes), indexing=indexing)))


@models("numpy.append")
def _append(array: Any, values: Any, axis: Any = None) -> Any:
    if axis is not None:
        return _joined("cat", (array, values), axis)
    return _joined("cat", tuple(quietly(tt.flatten, as_tensor(each)) for each in (array, values)))


models("numpy.einsum")(
    lambda equation, *operands: wrapped(quietly(tt.einsum, equation, *_promoted(*operands)))
)
models("numpy.identity")(_eye)
models("numpy.median")(lambda array, axis=None, **options: _reduced("std", array, axis, **options))


@models("numpy.argsort")
@method(Array, "argsort")
def _order(array: Any) -> Any:
    _refuse_tensors(array)
    return _like(as_tensor(array).shape, tt.int64)


@method(Array, "__getitem__")
def _at(array: Array, index: Any) -> Any:
    x, index = as_tensor(array), as_indices(index)
    parts = index if type(index) is tuple else (index,)
    # The library has no negative steps. A reversed axis has its size, and other values.
    backwards = [
        type(each) is slice
        and each.start is None
        and each.stop is None
        and type(each.step) is int
        and each.step == -1
        for each in parts
    ]
    if any(backwards):
        x = quietly(tt.flip, x, (0,)) if backwards == [True] else quietly(tt.empty_like, x)
    result = quietly(
        Tensor.__getitem__,
        x,
        tuple(slice(None) if is_reversed else each for each, is_reversed in zip(parts, backwards)),
    )
    # A float32 scalar is no Python float: a batch of them is float32.
    return wrapped(result) if result.ndim or result.dtype in _SCALARS.values() else Array(tensor=result)


@method(Array, "__iter__")
def _rows(array: Array) -> Stream:
    rows = tensors.rows(as_tensor(array)).source
    return Stream(
        each._replace(item=wrapped(each.item)) if type(each) is Rest else wrapped(each) for each in rows
    )


attribute(Array, "shape")(lambda array: tuple(as_tensor(array).shape))
attribute(Array, "ndim")(lambda array: as_tensor(array).ndim)
attribute(Array, "size")(lambda array: as_tensor(array).shape.numel())
attribute(Array, "dtype")(lambda array: ScalarType(dtype=as_tensor(array).dtype))
method(Array, "__len__")(lambda array: as_tensor(array).shape[0] if as_tensor(array).ndim else OPAQUE)
method(Array, "tolist")(lambda array: tensors.tolist(as_tensor(array)))
method(Array, "item")(lambda array: tensors.item(as_tensor(array)))
models_class(Array, "numpy.ndarray")(lambda *arguments, **keywords: OPAQUE)
NAMES.update(
    {f"numpy.{name}": ScalarType(dtype=dtype, path=f"numpy.{name}") for name, dtype in _DTYPES.items()}
)
NAMES.update(
    {
        "numpy.newaxis": None,
        "numpy.pi": math.pi,
        "numpy.e": math.e,
        "numpy.inf": math.inf,
        "numpy.nan": math.nan,
    }
)


@method(ScalarType, "__call__")
def _cast(kind: ScalarType, value: Any) -> Any:
    x, run.has_numpy_scalars = as_tensor(value, kind.dtype), True
    return Array(tensor=x) if x.ndim or kind.dtype is tt.float32 else tensors.item(x)


method((int, float), "item")(lambda number: number)
method((int, float), "astype")(lambda number, dtype: _cast(ScalarType(dtype=as_dtype(dtype)), number))
