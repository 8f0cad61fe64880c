"""Python's containers and NumPy's arrays, as plain data."""

from __future__ import annotations

import collections
import math
import re
from typing import Any

import numpy as np

from ..limits import require_keys
from .table import CONSTANTS, Request, makes

CONSTANTS["numpy.ndarray"] = np.ndarray


def _listed(items: object) -> list[Any]:
    if not isinstance(items, (list, tuple)):
        raise TypeError(f"expected a list, not {type(items).__name__}")
    return list(items)


def sizes(items: object) -> tuple[int, ...]:
    listed = _listed(items)
    if len(listed) > 64 or not all(type(each) is int and 0 <= each < 1 << 63 for each in listed):
        raise ValueError("sizes, strides and offsets must be ints, and not negative")
    return tuple(listed)


@makes("collections.OrderedDict")
def _ordered_dict(request: Request, pairs: object = ()) -> Any:
    entries = [_listed(pair) for pair in _listed(pairs)]
    require_keys([key for key, _ in entries])
    return collections.OrderedDict(entries)


@makes("collections.Counter")
def _counter(request: Request, counts: Any) -> Any:
    return collections.Counter(dict.copy(counts))


@makes("builtins.set")
def _set(request: Request, items: object = ()) -> Any:
    require_keys(members := _listed(items))
    return set(members)


@makes("builtins.frozenset")
def _frozenset(request: Request, items: object = ()) -> Any:
    return frozenset(_set(request, items))


@makes("builtins.complex")
def _complex(request: Request, real: Any, imaginary: Any) -> complex:
    return complex(real, imaginary)


@makes("builtins.bytes", "_codecs.encode")
def _bytes(request: Request, data: object = b"", encoding: object = None) -> bytes:
    """Protocol 2 writes bytes as Latin-1 text. Python 2 wrote them as a string, which has been decoded."""
    if not isinstance(data, (str, bytes, bytearray)) or encoding not in (None, "latin1", "latin-1"):
        raise TypeError("expected bytes or Latin-1 text")
    request.budget.spend(len(data), "its data")
    if isinstance(data, str):
        return data.encode("latin-1") if encoding else data.encode(request.encoding, "surrogateescape")
    return bytes(data)


@makes("builtins.bytearray")
def _bytearray(request: Request, *arguments: object) -> bytearray:
    return bytearray(_bytes(request, *arguments))


@makes("numpy.dtype")
def _dtype(request: Request, code: Any, align: object = False, copy: object = True) -> np.dtype[Any]:
    order = request.states.pop()[1] if request.states else "="
    spelling = "".join(each.decode() if isinstance(each, bytes) else each for each in (order, code))
    if not re.fullmatch(r"[<>=|]([biufcSU][0-9]{1,6}|O[48])", spelling):
        raise ValueError(f"NumPy's dtype {spelling[:20]!r} is not plain data")
    return np.dtype(object if "O" in spelling else spelling)


@makes("numpy._core.numeric._frombuffer")
def _array(request: Request, data: Any, dtype: Any, shape: object, order: Any) -> np.ndarray[Any, Any]:
    if not isinstance(dtype, np.dtype):
        raise TypeError("an array has no dtype")
    if dtype.hasobject:
        flat = np.fromiter(_listed(data), object)
    else:
        flat = np.frombuffer(_bytearray(request, data), dtype)
    if flat.size != math.prod(sizes(shape)):
        raise ValueError("an array's shape does not fit its data")
    # Objects are listed in C's order, whatever the array's is.
    return flat.reshape(sizes(shape), order="C" if dtype.hasobject else order)


@makes("numpy._core.multiarray._reconstruct")
def _reconstruct(request: Request, cls: object, *_: object) -> np.ndarray[Any, Any]:
    if cls is not np.ndarray:
        raise TypeError("a subclass of ndarray is not plain data")
    shape, dtype, is_fortran, data = request.states.pop()[-4:]
    return _array(request, data, dtype, shape, "F" if is_fortran is True else "C")


@makes("numpy._core.multiarray.scalar")
def _scalar(request: Request, dtype: Any, data: object) -> Any:
    if isinstance(dtype, np.dtype) and not dtype.itemsize:
        return dtype.type()
    return _array(request, data, dtype, (), "C")[()]
