"""jaxtyping's annotations, such as `Float[Tensor, "batch seq d"]`, with the meaning that it gives them."""

from __future__ import annotations

import ast
import re
from typing import Any, Final, cast

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules import dtypes
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.runs import ANY_RUN, Axis, Run
from typedtensor._rules.symbolic import Symbol, is_symbolic, symbol, symbols_in
from typedtensor._rules.unknown import is_unknown

from ..annotations.forms import ARITHMETIC, TensorHint, Variable, members_of, origin_of
from ..core.natives import NAMES, method
from ..core.sizes import doubt, learn, size_named
from ..core.state import Frame, run
from ..core.values import OPAQUE, Opaque
from ..report import ARGUMENT, VARIABLE
from ..syntax.annotating import annotation_value
from ..syntax.dispatch import entered

_UNSIGNED: Final = (dtypes.uint8,)
_INTEGER: Final = dtypes.SIGNED + _UNSIGNED
_FAMILIES: Final = {
    "Shaped": dtypes.ALL,
    "Num": _INTEGER + dtypes.FLOATING + dtypes.COMPLEX,
    "Real": _INTEGER + dtypes.FLOATING,
    "Inexact": dtypes.FLOATING + dtypes.COMPLEX,
    "Float": dtypes.FLOATING,
    "Complex": dtypes.COMPLEX,
    "Integer": _INTEGER,
    "Int": dtypes.SIGNED,
    "UInt": _UNSIGNED,
    **{each.name.title().replace("Bf", "BF").replace("Ui", "UI"): (each,) for each in dtypes.ALL},
}
# A size is a whole number, so a true division is an exact one.
_OPERATIONS: Final = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.FloorDiv: "Div", ast.Div: "Div"}
_AXIS: Final = re.compile(r"(?P<before>[#*_?]*)(?:[^=]*=(?P<after>[#*_?]*))?(?P<size>[^=]*)")
# No function is meant for one size of batch or one length of sequence, but `n` may be the 3 of a point.
_COUNTS: Final = re.compile(r"^(b|bs|l|n|s|t)$|batch|seq|time|pos|len|step|token", re.IGNORECASE)
_FEW: Final = 4
_MAX_TEXT: Final = 500


class _Family(Opaque):
    dtypes: frozenset[DType]


class _Hint(TensorHint):
    """The symbol of a size such as `{self.width}` has that very text for its name."""

    def may_name(self, name: str, number: int) -> bool:
        return number <= _FEW or not _COUNTS.search(name)

    def enter(self, frame: Frame, *, is_parameter: bool) -> None:
        if is_start := not run.stack:
            run.attempt.are_akin = _are_akin
        names = {name for size in self.axes if isinstance(size, int) for name in symbols_in(size)}
        for name in sorted(names, key=str):
            if name.name.startswith("{"):
                size = _value_in(frame, name, is_start)
            else:
                # An axis that is named after an argument of the constructor has that size.
                size = frame.sizes.get(Symbol(name.name, ARGUMENT)) if is_start and is_parameter else None
                size = None if type(size) is int and size < 2 else size
            if size is None:
                continue
            if is_start and is_parameter and name not in run.attempt.learnt and name not in symbols_in(size):
                learn(name, size)
            frame.sizes[name] = size


def _are_akin(names: set[Symbol]) -> bool:
    """Whether one name only qualifies the other, as `kv_pos` does `pos`, so that they may be one size."""
    words = sorted((set(name.name.split("_")) for name in names), key=len)
    return len(words) == 2 and words[0] <= words[1]


def _value_in(frame: Frame, name: Symbol, is_start: bool) -> int | None:
    """What an expression in braces stands for, given the arguments of a call."""
    node = _parsed(name.name[1:-1])
    with entered(frame):
        value = annotation_value(frame, node)
    if type(value) is int or is_symbolic(value):
        return cast(int, value)
    if not is_start:
        return None
    size = size_named(name.name, VARIABLE)
    if isinstance(node, ast.Name) and node.id in frame.scope.names:
        frame.scope.names[node.id] = size
        return size
    doubt(size)
    return None


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _size(node: ast.expr | None) -> int | None:
    match node:
        case ast.Constant(value=number) if type(number) is int:
            return number
        case ast.Name():
            return symbol(node.id, VARIABLE)
        case ast.Set(elts=[inner]):
            return symbol(f"{{{ast.unparse(inner)}}}", VARIABLE)
        case ast.BinOp() if type(node.op) in _OPERATIONS:
            left, right = _size(node.left), _size(node.right)
            try:
                size = (
                    None
                    if left is None or right is None
                    else ARITHMETIC[_OPERATIONS[type(node.op)]](left, right)
                )
            except (ZeroDivisionError, Undecidable):
                return None
            return None if is_unknown(size) else size
    return None


def _axis(word: str) -> Axis:
    """An axis that may also be 1, or that differs between the leaves of a tree, has an unknown size."""
    parts = _AXIS.fullmatch(word)
    marks, text = (parts["before"] + (parts["after"] or ""), parts["size"]) if parts else ("_", "")
    if word == "..." or "*" in marks:
        return Run(text, VARIABLE + text) if marks == "*" and text.isidentifier() else ANY_RUN
    if marks:
        return None
    # A name may be one of Python's keywords.
    return symbol(text, VARIABLE) if text.isidentifier() else _size(_parsed(text))


def _is_tensor_class(annotation: Any) -> bool:
    classes = map(origin_of, members_of(annotation.bound if isinstance(annotation, Variable) else annotation))
    return all(isinstance(each, type) and issubclass(each, Tensor) for each in classes)


@method(_Family, "__getitem__")
def _annotation(family: _Family, index: Any) -> Any:
    """Any other library's array is unknown."""
    if type(index) is not tuple or len(index) != 2 or type(index[1]) is not str or len(index[1]) > _MAX_TEXT:
        return OPAQUE
    array, text = index
    # An annotation in the place of the class is extended by leading axes.
    inner = array if isinstance(array, _Hint) else _Hint(axes=())
    held, axes = family.dtypes & inner.dtypes, (*map(_axis, text.split()), *inner.axes)
    # jaxtyping itself refuses these.
    is_spaced = all(
        word.count("(") == word.count(")") and ("," not in word or "(" in word) for word in text.split()
    )
    is_valid = held and is_spaced and sum(isinstance(each, Run) for each in axes) < 2
    return (
        _Hint(dtypes=held, axes=axes) if is_valid and (inner is array or _is_tensor_class(array)) else OPAQUE
    )


for _name, _dtypes in _FAMILIES.items():
    NAMES[f"jaxtyping.{_name}"] = _Family(dtypes=frozenset(_dtypes))
