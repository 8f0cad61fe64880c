"""An `xp` and arrays that compute nothing, and note what a kernel does with them.

They have no shape and no values. A kernel that asks for either, or for anything else that is not here, is
`Untraceable`, and runs on real arrays.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partialmethod
from typing import Any, ClassVar, NoReturn

import numpy as np

from .graph import DTYPES, FLOATS, HALVES, SCANS, Formula, Node, formula_of

_ARITHMETIC = "add subtract multiply negative absolute square maximum minimum fmax fmin sign"
_INEXACT = (
    "divide reciprocal sqrt exp exp2 expm1 log log2 log10 log1p power sin cos tan arcsin arccos arctan "
    "arctan2 sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint copysign hypot logaddexp fmod "
    "remainder floor_divide erf erfc ndtr"
)
_COMPARISONS = "less less_equal greater greater_equal equal not_equal"
_BITWISE = "bitwise_and bitwise_or bitwise_xor invert"
# The dtypes that each ufunc is traced for.
UFUNCS = {
    **dict.fromkeys(_ARITHMETIC.split(), DTYPES - {"bool"}),
    **dict.fromkeys(_INEXACT.split(), FLOATS),
    **dict.fromkeys(_COMPARISONS.split(), DTYPES),
    **dict.fromkeys(_BITWISE.split(), DTYPES - FLOATS),
    "signbit": FLOATS,
    **dict.fromkeys(("gammaln", "digamma"), FLOATS - {"float64"}),
}
_PREDICATES = frozenset([*_COMPARISONS.split(), "signbit"])
_BOOL, _FLOAT32 = np.dtype(bool), np.dtype(np.float32)


class Untraceable(Exception):
    """A kernel does something that a formula cannot."""


@cache
def dtype_name(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to spell it."""
    return dtype.name if dtype.isnative else dtype.str


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    if dtype_name(dtype) not in DTYPES:
        raise Untraceable(f"{dtype} is not compiled")
    return dtype.name


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise Untraceable("a traced array has no values")


class Traced:
    """Stands for an array. A write in place makes it stand for another node."""

    __slots__ = ("dtype", "node", "xp")
    __array_ufunc__ = None
    __array__ = __bool__ = __float__ = __int__ = __index__ = __len__ = __iter__ = __hash__ = _refuse
    __getitem__ = __lshift__ = __rshift__ = __matmul__ = __rmatmul__ = _refuse

    def __init__(self, xp: Tracer, node: int | None, dtype: np.dtype[Any]) -> None:
        self.xp, self.node, self.dtype = xp, node, dtype

    def __getattr__(self, name: str) -> Any:
        raise Untraceable(f"a traced array has no {name}")

    def __setitem__(self, key: Any, value: Any) -> None:
        if key is not ...:
            raise Untraceable("a traced array cannot be indexed")
        self.node = self.xp.scalar(value, self.dtype).node

    @property
    def real(self) -> Traced:
        return self

    @property
    def imag(self) -> Traced:
        return self.xp.zeros_like(self)

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return self.xp.convert(self, np.dtype(dtype))

    def fill(self, value: float) -> None:
        self[...] = value

    def copy(self) -> Traced:
        return Traced(self.xp, self.node, self.dtype)

    conj = conjugate = copy

    def squeeze(self, axes: Any) -> Traced:
        """Only for a result, whose shape its plan says."""
        return self

    def clip(self, low: Any, high: Any) -> Traced:
        return self.xp.clip(self, low, high)

    def _reduced(self, op: str, axes: Any, dtype: Any = None, *, keepdims: bool = False) -> Traced:
        operand = self if dtype is None else self.astype(dtype)
        if op not in ("max", "min") and name_of(operand.dtype) not in FLOATS:
            operand = operand.astype(np.int64)
        return self.xp.along(op, operand, axes)

    sum = partialmethod(_reduced, "sum")
    prod = partialmethod(_reduced, "prod")
    max = partialmethod(_reduced, "max")
    min = partialmethod(_reduced, "min")
    cumsum = partialmethod(_reduced, "cumsum")
    cumprod = partialmethod(_reduced, "cumprod")

    def any(self, axes: Any, *, keepdims: bool = False) -> Traced:
        return self.xp.along("max", self.astype(bool), axes)

    def all(self, axes: Any, *, keepdims: bool = False) -> Traced:
        return self.xp.along("min", self.astype(bool), axes)

    def __pow__(self, exponent: Any) -> Any:
        shortcuts: dict[object, str] = {2: "square", 0.5: "sqrt", -1: "reciprocal"}
        shortcut = shortcuts.get(exponent) if np.isscalar(exponent) else None
        return self.xp.apply(shortcut, self) if shortcut else self.xp.apply("power", self, exponent)


def _nodes_of(arrays: Sequence[Traced]) -> tuple[int, ...]:
    positions: tuple[Any, ...] = tuple([each.node for each in arrays])
    if None in positions:
        raise Untraceable("an array is read before it is written")
    return positions


def _give_operators() -> None:
    binary = "add=add sub=subtract mul=multiply truediv=divide floordiv=floor_divide mod=remainder"
    for pair in f"{binary} and=bitwise_and or=bitwise_or xor=bitwise_xor".split():
        symbol, op = pair.split("=")
        setattr(Traced, f"__{symbol}__", lambda a, b, op=op: a.xp.apply(op, a, b))
        setattr(Traced, f"__r{symbol}__", lambda a, b, op=op: a.xp.apply(op, b, a))
        setattr(Traced, f"__i{symbol}__", lambda a, b, op=op: a.xp.apply(op, a, b, out=a))
    others = "lt=less le=less_equal gt=greater ge=greater_equal eq=equal ne=not_equal"
    for pair in f"{others} neg=negative abs=absolute invert=invert".split():
        symbol, op = pair.split("=")
        setattr(Traced, f"__{symbol}__", lambda a, *b, op=op: a.xp.apply(op, a, *b))


_give_operators()


class Tracer:
    """The `xp` of one trace. Every number in it becomes a constant, which the formula takes when it runs."""

    ndarray = Traced
    inf, nan, pi = np.inf, np.nan, np.pi
    routines: ClassVar[dict[str, Callable[..., Any]]] = {}
    block_bytes = None
    reads_at_once = sums_by_blas = keeps_constants = False
    is_tracing = True
    int8, int32, int64, float32, float64 = np.int8, np.int32, np.int64, np.float32, np.float64

    def __init__(self, operands: int, axes: Sequence[int] = ()) -> None:
        self.axes, self._operands = tuple(axes), operands
        # What makes each further input, as `make(xp, inputs)`, each time before the formula runs.
        self.makers: list[Callable[[Any, list[Any]], Any]] = []
        self.nodes: list[Node] = []
        self.constants: list[float] = []
        self._positions: dict[Node, int] = {}

    def __getattr__(self, name: str) -> Any:
        raise Untraceable(f"{name} has no formula")

    @property
    def special(self) -> Tracer:
        return self

    def _node(self, op: str, dtype: np.dtype[Any], *arguments: Traced, slot: int = 0) -> Traced:
        node = Node(op, name_of(dtype), _nodes_of(arguments), slot)
        position = self._positions.setdefault(node, len(self.nodes))
        if position == len(self.nodes):
            self.nodes.append(node)
        return Traced(self, position, dtype)

    def input(self, slot: int, dtype: np.dtype[Any]) -> Traced:
        return self._node("input", dtype, slot=slot)

    def made_input(self, make: Callable[[Any, list[Any]], Any], dtype: np.dtype[Any]) -> Traced:
        self.makers.append(make)
        return self.input(self._operands + len(self.makers) - 1, dtype)

    def positions(self, length: int, trailing: int = 0) -> Traced:
        dtype = np.dtype(np.int32 if length < 1 << 31 else np.int64)
        return self.made_input(lambda xp, _: xp.positions(length, trailing), dtype)

    def copyto(self, target: Traced, value: Any) -> None:
        target[...] = value

    assign = copyto

    def formula(self, results: Sequence[Traced]) -> Formula:
        return formula_of(self.nodes, _nodes_of(results))

    def scalar(self, value: Any, dtype: np.dtype[Any]) -> Traced:
        if type(value) is Traced:
            return self.convert(value, dtype)
        if isinstance(value, complex) or getattr(value, "ndim", 0) > 0:
            raise Untraceable("only a real number can be a constant")
        name = name_of(dtype)
        if name in ("float32", "float64") and type(value) is float:
            number: float = value
        else:
            try:
                converted = np.asarray(value, dtype)
            except (OverflowError, TypeError, ValueError):
                raise Untraceable(f"{value} is out of the range of {name}") from None
            number = float(converted) if name in FLOATS else int(converted)
        # Equal numbers stay apart, or their values would shape the formula.
        self.constants.append(number)
        return self._node("constant", dtype, slot=len(self.constants) - 1)

    def convert(self, array: Any, dtype: np.dtype[Any], *, copy: bool = False) -> Traced:
        if type(array) is not Traced:
            return self.scalar(array, dtype)
        return array.copy() if array.dtype == dtype else self._node("cast", dtype, array)

    def _promoted(self, operands: Sequence[Any]) -> list[Traced]:
        """As in NumPy, a Python number does not widen an array."""
        kinds = [each.dtype if type(each) is Traced else each for each in operands]
        dtypes = {each for each in kinds if isinstance(each, np.dtype)}
        is_plain = all(type(each) in (Traced, float, int) for each in operands)
        if is_plain and len(dtypes) == 1 and name_of(*dtypes) in FLOATS:
            (dtype,) = dtypes
        else:
            dtype = np.result_type(*kinds)
        return [self.scalar(each, dtype) for each in operands]

    def apply(self, op: str, *operands: Any, out: Traced | None = None) -> Traced:
        if len(operands) > _ARITIES[op]:
            *operands, out = operands
        arguments = self._promoted(operands)
        dtype = arguments[0].dtype
        if name_of(dtype) not in UFUNCS[op]:
            raise Untraceable(f"{op} of {dtype} has no formula")
        if op in _PREDICATES:
            result = self._node(op, _BOOL, *arguments)
        elif name_of(dtype) in HALVES:
            result = self.convert(self.apply(op, *[each.astype(_FLOAT32) for each in arguments]), dtype)
        else:
            result = self._node(op, dtype, *arguments)
        if out is None:
            return result
        out[...] = result
        return out

    def along(self, op: str, array: Traced, axes: Any) -> Traced:
        if axes == ():
            return array
        if ((axes,) if isinstance(axes, int) else axes) != self.axes:
            raise Untraceable(f"the formula works along {self.axes}, not {axes}")
        if name_of(array.dtype) in HALVES:
            return self._node(op, _FLOAT32, array.astype(_FLOAT32)).astype(array.dtype)
        return self._node(op, array.dtype, array)

    def accumulate(self, ufunc: str, array: Traced, axis: int) -> Traced:
        return self.along(next(op for op, each in SCANS.items() if each == ufunc), array, axis)

    def sum_over(self, array: Traced, axes: tuple[int, ...], keepdim: bool) -> Any:
        return array.sum(axes)

    def count_nonzero(self, array: Traced, axes: Any) -> Any:
        return array.astype(bool).sum(self.axes if axes is None else axes)

    def where(self, condition: Any, first: Any, second: Any) -> Traced:
        first, second = self._promoted((first, second))
        return self._node("where", first.dtype, self.scalar(condition, _BOOL), first, second)

    def pick(self, origin: Traced, indices: Iterable[tuple[Any, int, int]]) -> Traced:
        """Indexes the array that the input `origin` is the start of, along axes of given sizes and strides.

        A negative index counts from the end. One that is out of range gives the nearest element.
        """
        source, offsets = self.nodes[origin.node or 0], []
        assert source.op == "input"
        for index, size, stride in indices:
            index = index.astype(np.int64)
            within: Any = self.clip(self.where(index < 0, index + size, index), 0, size - 1)
            offsets.append(within * stride)
        return self._node("moved", origin.dtype, sum(offsets[1:], offsets[0]), slot=source.slot)

    def random_bits(self, key: Traced, positions: Traced) -> Traced:
        return self._node("random", np.dtype(np.int32), key, positions)

    def asarray(self, value: Any, dtype: Any = None) -> Traced:
        if dtype is None:
            return value if type(value) is Traced else self.scalar(value, np.asarray(value).dtype)
        return self.scalar(value, np.dtype(dtype))

    def zero(self, dtype: np.dtype[Any]) -> Traced:
        return self.scalar(0, dtype)

    def empty_like(self, array: Traced) -> Traced:
        return Traced(self, None, array.dtype)

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any]) -> Traced:
        return Traced(self, None, dtype)

    def zeros(self, shape: Sequence[int], dtype: np.dtype[Any]) -> Traced:
        return self.scalar(0, dtype)

    def bind(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        return kernel

    def zeros_like(self, array: Traced) -> Traced:
        return self.scalar(0, array.dtype)

    def ones_like(self, array: Traced) -> Traced:
        return self.scalar(1, array.dtype)

    def clip(self, array: Any, low: Any, high: Any, out: Traced | None = None) -> Traced:
        return self.apply("minimum", self.apply("maximum", array, low), high, out=out)

    def isnan(self, array: Traced) -> Traced:
        return self.apply("not_equal", array, array)

    def isinf(self, array: Traced) -> Traced:
        return self.apply("equal", self.apply("absolute", array), np.inf)

    def isfinite(self, array: Traced) -> Traced:
        return self.apply("less", self.apply("absolute", array), np.inf)

    def conjugate(self, array: Traced) -> Traced:
        return array.copy()

    def _logical(self, op: str, *operands: Any) -> Traced:
        return self.apply(op, *[self.scalar(each, _BOOL) for each in operands])

    logical_and = partialmethod(_logical, "bitwise_and")
    logical_or = partialmethod(_logical, "bitwise_or")
    logical_xor = partialmethod(_logical, "bitwise_xor")
    logical_not = partialmethod(_logical, "invert")


_ARITIES = {op: getattr(getattr(np, op, None), "nin", 1) for op in UFUNCS}


def _give_ufuncs() -> None:
    for name, op in {**dict(zip(UFUNCS, UFUNCS)), "abs": "absolute", "true_divide": "divide"}.items():
        setattr(Tracer, name, lambda xp, *given, op=op, out=None: xp.apply(op, *given, out=out))


_give_ufuncs()
