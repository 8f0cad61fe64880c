"""Python's numbers, `math` and `random`."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.symbolic import is_symbolic, provably_less
from typedtensor._rules.unknown import Unknown, is_unknown

from ..core.findings import fail
from ..core.joining import join
from ..core.natives import NAMES, method, models, models_class
from ..core.values import (
    ANY_NUMBER,
    MISSING,
    NUMBERS,
    OPAQUE,
    Array,
    Many,
    Opaque,
    Vague,
    current,
    is_followed,
)
from ..library.tensors import item
from ..objects.arithmetic import binary, bounded, unary
from ..objects.calls import call, call_special
from ..objects.comparing import as_bool, is_definite, truth
from ..objects.iteration import any_item, collect

_TO_FLOAT: Final = "sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan tanh atan atan2 pow fabs hypot erf"
_TO_INT: Final = "ceil floor trunc gcd lcm isqrt"


def as_number(value: Any) -> Any:
    """The number in a tensor or an array of one element, and anything else as it is."""
    value = value.tensor if isinstance(value, Array) else value
    return item(value) if isinstance(value, (Tensor, Vague)) else value


def _computed(function: Any, kind: type, *arguments: Any) -> Any:
    numbers = list(map(as_number, arguments))
    if not all(type(each) in NUMBERS for each in numbers) or len(numbers) > 8:
        is_whole = function in (math.ceil, math.floor, math.trunc) and is_symbolic(numbers[0])
        return numbers[0] if is_whole else Unknown(kind)
    try:
        return bounded(function(*numbers))
    except (ValueError, OverflowError) as error:
        return fail(error)


for _kind, _names in ((float, _TO_FLOAT), (int, _TO_INT), (bool, "isnan isinf isfinite")):
    for _name in _names.split():
        models(f"math.{_name}")(partial(_computed, getattr(math, _name), _kind))
for _name in ("pi", "e", "inf", "nan", "tau"):
    NAMES[f"math.{_name}"] = getattr(math, _name)


@models("math.prod")
def product(factors: Any, start: Any = 1) -> Any:
    found = collect(factors)
    return OPAQUE if isinstance(found, Many) else reduce(partial(binary, "mul"), found, start)


def _converted(kind: Any, value: Any = 0, *base: Any) -> Any:
    value = as_number(value)
    if is_followed(type(value)) and (own := call_special(value, f"__{kind.__name__}__")) is not MISSING:
        return own
    if kind is int and type(value) in ANY_NUMBER and isinstance(value, int) and not isinstance(value, bool):
        return value
    if not (type(value) in (*NUMBERS, str) and is_definite(base)):
        return Unknown(kind)
    try:
        return bounded(kind(value, *base))
    except (ValueError, OverflowError) as error:
        return fail(error)


for _kind in (int, float, complex):
    models_class(_kind)(partial(_converted, _kind))
models_class(bool)(lambda value=False: as_bool(truth(value)))
models("operator.index")(partial(_converted, int))
models("builtins.divmod")(lambda left, right: (binary("floordiv", left, right), binary("mod", left, right)))
models("builtins.pow")(partial(binary, "pow"))
models("builtins.abs")(partial(unary, "abs"))
method(float, "is_integer")(lambda number: number.is_integer())
method(int, "bit_length")(lambda number: number.bit_length())

for _name in "add sub mul truediv floordiv mod pow matmul".split():  # noqa: SIM905
    models(f"operator.{_name}")(partial(binary, _name))
models("operator.neg")(partial(unary, "neg"))


@models("builtins.round")
def _round(value: Any, ndigits: Any = None) -> Any:
    value = as_number(value)
    if type(value) in NUMBERS and (ndigits is None or (type(ndigits) is int and abs(ndigits) < 100)):
        return round(value, ndigits)
    if is_symbolic(value) and ndigits is None:
        return value
    return (
        OPAQUE
        if isinstance(value, Opaque) and ndigits is not None
        else Unknown(int if ndigits is None else float)
    )


def _extreme(choose: Any, /, *arguments: Any, key: Any = None, default: Any = MISSING) -> Any:
    found = collect(arguments[0]) if len(arguments) == 1 else list(arguments)
    if isinstance(found, Many):
        return join(any_item(found), default)
    if not found:
        return fail(ValueError()) if default is MISSING else default
    keys = found if key is None else [call(key, (current(each),)) for each in found]
    if is_definite(keys):
        return current(found[choose(range(len(keys)), key=keys.__getitem__)])
    if all(isinstance(each, int) and not is_unknown(each) for each in keys):
        sign = 1 if choose is min else -1
        for value, size in zip(found, keys):
            if all(provably_less(sign * size, sign * other + 1) for other in keys):
                return value
    return any_item(found)


models("builtins.min")(partial(_extreme, min))
models("builtins.max")(partial(_extreme, max))
models("time.time time.perf_counter")(lambda: Unknown(float))
