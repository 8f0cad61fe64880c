"""Checks and normalises an operator's arguments by its annotations."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import numpy as np

from ..._backends.devices import Device
from ..._rules.dtypes import DType, DTypeEnum, Kind, parse_dtype
from ..._rules.errors import ArgumentError, ArgumentTypeError, is_pytorch_tensor, type_name
from ..._rules.promotion import require_64_bits
from ..._rules.shapes import is_literal, numel
from ..autograd.graph import node_of
from ..modes import local, resolve_device
from ..tensor.base import Tensor

# The last positional parameter, given as one sequence or spread out: `view((2, 3))` or `view(2, 3)`.
Spread: TypeAlias = Annotated[Sequence[int], "spread"]

Converter: TypeAlias = Callable[[Any], Any]


class _Mismatch(Exception):
    pass


class _Absent:
    def __repr__(self) -> str:
        return "..."


# The default of a keyword that is another way to give some parameter.
ABSENT: Any = _Absent()


def gathered(name: str, spread: tuple[Any, ...], keyword: Any) -> Any:
    """The value of a `Spread` parameter, from its positional arguments or its keyword."""
    if keyword is not ABSENT:
        if spread:
            raise ArgumentTypeError(f"{name} was given both by position and by keyword")
        return keyword
    is_whole = len(spread) == 1 and not isinstance(spread[0], int) and getattr(spread[0], "ndim", None) != 0
    return spread[0] if is_whole else spread


def foreign_operand(value: object) -> Any:
    """What a binary operator gives for an operand that is not ours. `==` with PyTorch's would be False."""
    if is_pytorch_tensor(value):
        raise ArgumentTypeError(f"the other operand is {type_name(value)}")
    return NotImplemented


def alternatives(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        return tuple(each for member in get_args(annotation) for each in alternatives(member))
    return (annotation,)


def is_sequence(annotation: Any) -> bool:
    return get_origin(annotation) is Sequence


def holds_tensors(annotation: Any) -> bool:
    return any(
        each is Tensor or (is_sequence(each) and holds_tensors(get_args(each)[0]))
        for each in alternatives(annotation)
    )


def ready_types(annotation: Any) -> list[type]:
    """The classes, other than `Tensor`, whose own instances need no conversion."""
    classes = [get_origin(each) or each for each in alternatives(annotation)]
    ready = [each for each in classes if isinstance(each, type) and each not in (Tensor, Device, Sequence)]
    return [*ready, int] if float in ready and int not in ready else ready


def _plain_number(value: Any) -> Any:
    """A NumPy scalar, or a tensor of one element, as a Python number."""
    if isinstance(value, Tensor):
        if is_literal(numel(value.shape), 1) and not (local.mode.grad and node_of(value)):
            return value.item()
    elif isinstance(value, (np.generic, np.ndarray)) and not value.ndim:
        return value.item()
    return value


def _to_int(value: Any) -> Any:
    if isinstance(value, Tensor) and value.dtype._kind is not Kind.INTEGER:
        raise _Mismatch
    value = _plain_number(value)
    if isinstance(value, (bool, float, complex)):
        raise _Mismatch
    if isinstance(value, int):
        return int(value) if issubclass(type(value), int) else value
    if isinstance(value, (Tensor, np.ndarray)) or not hasattr(value, "__index__"):
        raise _Mismatch
    try:
        return operator.index(value)
    except TypeError:
        raise _Mismatch from None


def _to_number(kind: type, accepted: tuple[type, ...]) -> Converter:
    def convert(value: Any) -> Any:
        value = _plain_number(value)
        if not isinstance(value, accepted):
            raise _Mismatch
        if type(value) is bool and kind is not bool:
            return int(value)
        return kind(value) if issubclass(type(value), kind) else value

    return convert


def _to_bool(value: Any) -> Any:
    value = _plain_number(value)
    if not isinstance(value, int):
        raise _Mismatch
    return bool(value) if type(value) is int else value


def _to_sequence(item_annotation: Any) -> Converter:
    convert_item, ready = _converter(item_annotation), ready_types(item_annotation)
    takes_arrays = not holds_tensors(item_annotation)

    def convert(value: Any) -> Any:
        is_vector = takes_arrays and isinstance(value, (np.ndarray, Tensor)) and value.ndim == 1
        if not (isinstance(value, (tuple, list, range)) or is_vector or _is_container(value)):
            raise _Mismatch
        return tuple([item if type(item) in ready else convert_item(item) for item in value])

    return convert


def _is_container(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def _instance_of(cls: type) -> Converter:
    def convert(value: Any) -> Any:
        if not isinstance(value, cls):
            raise _Mismatch
        return value

    return convert


def _one_of(choices: tuple[Any, ...]) -> Converter:
    def convert(value: Any) -> Any:
        if isinstance(value, Tensor) or value not in choices:
            raise _Mismatch
        return value

    return convert


def _to_dtype(value: Any) -> DType:
    if isinstance(value, (tuple, list, int, float, Tensor)) or value is None:
        raise _Mismatch
    return parse_dtype(value)


def _to_device(value: Any) -> Device:
    if isinstance(value, (DType, DTypeEnum, np.dtype, type)):
        raise _Mismatch
    return resolve_device(value)


_CONVERTERS: dict[Any, Converter] = {
    int: _to_int,
    float: _to_number(float, (int, float)),
    complex: _to_number(complex, (int, float, complex)),
    bool: _to_bool,
    DType: _to_dtype,
    Device: _to_device,
}


def _converter(annotation: Any) -> Converter:
    options = alternatives(annotation)
    converters = []
    # Tensors and None come first, so that they are not read as a number or a dtype.
    for option in sorted(
        options,
        key=lambda each: (each not in (Tensor, type(None)), each is not bool, each in (DType, Device)),
    ):
        if option is bool and (int in options or float in options):
            converters.append(_to_number(bool, (bool,)))
        elif option in _CONVERTERS:
            converters.append(_CONVERTERS[option])
        elif is_sequence(option):
            converters.append(_to_sequence(get_args(option)[0]))
        elif get_origin(option) is Literal:
            converters.append(_one_of(get_args(option)))
        elif isinstance(cls := get_origin(option) or option, type) and option is not Any:
            converters.append(_instance_of(cls))
        else:
            converters.append(lambda value: value)

    def convert(value: Any) -> Any:
        for attempt in converters:
            try:
                return attempt(value)
            except _Mismatch:
                continue
        raise _Mismatch

    return converters[0] if len(converters) == 1 else convert


def _describe(annotation: Any) -> str:
    words = []
    for option in alternatives(annotation):
        if is_sequence(option):
            words.append(f"a sequence of {_describe(get_args(option)[0])}")
        elif get_origin(option) is Literal:
            words.extend(map(repr, get_args(option)))
        else:
            words.append("None" if option is type(None) else getattr(option, "__name__", str(option)))
    return " or ".join(words)


def converter(name: str, annotation: Any) -> Converter:
    """What turns the values that users may pass for a parameter into the ones its annotation names."""
    attempt = _converter(annotation)
    has_choices = any(get_origin(option) is Literal for option in alternatives(annotation))

    def convert(value: Any) -> Any:
        require_64_bits(value, name)
        try:
            return attempt(value)
        except _Mismatch:
            pass
        if value is ABSENT:
            raise ArgumentTypeError(f"the argument {name} is missing")
        if has_choices and isinstance(value, str):
            raise ArgumentError(f"{name} must be {_describe(annotation)}, not {value!r}")
        found = type_name(value)
        if isinstance(value, (tuple, list)):
            found += f" of {', '.join(dict.fromkeys(type_name(item) for item in value))}"
        raise ArgumentTypeError(f"{name} must be {_describe(annotation)}, not {found}")

    return convert
