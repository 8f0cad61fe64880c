"""Ufuncs with CuPy's loops, keywords and methods, and the operators of arrays."""

import functools

import ml_dtypes
import numpy as np

from .arrays import NUMBERS, _key, arrays_in, ndarray, require_current, run, twin_of, unwrapped
from .machine import real

_ATOMIC = {"add": "ilqILQefd", "max": "ilqILQfd", "min": "ilqILQfd"}


def _require_operands(values):
    for each in values:
        if not isinstance(each, (ndarray, *NUMBERS)):
            raise TypeError(f"Unsupported type {type(each)}")
    require_current(arrays_in(values))


class ufunc:
    def __init__(self, original, implementation):
        self._original, self._implementation = original, implementation
        self.nin, self.nout, self.__name__ = original.nin, original.nout, original.name
        self._loop = functools.cache(self._find_loop)

    def _find_loop(self, dtypes):
        for loop in self._original.types:
            kinds = [ml_dtypes.bfloat16 if char == "E" else char for char in loop.replace("->", "")]
            if all(map(np.can_cast, dtypes, kinds)):
                return kinds
        raise TypeError(f"Wrong type {dtypes} of arguments for {self.__name__}")

    def __call__(self, *arguments, out=None, dtype=None, casting="same_kind"):
        inputs, outputs = arguments[: self.nin], arguments[self.nin :] or out
        outputs = (outputs,) if not isinstance(outputs, tuple) else outputs
        outputs = tuple(each for each in outputs if each is not None)
        if not all(isinstance(each, ndarray) for each in outputs):
            raise TypeError("out must be a device array")
        _require_operands(inputs)
        strong = [each.dtype for each in inputs if hasattr(each, "dtype")]
        dtypes = [getattr(each, "dtype", None) or np.result_type(*strong[:1], each) for each in inputs]
        loop = self._loop(tuple(dtypes))
        options = {"out": outputs} if outputs else {}
        if dtype is not None:
            options["dtype"] = dtype

        def compute(*operands, **options):
            result = self._implementation(*operands, casting=casting, order="C", **options)
            # CuPy's loop settles the dtype, where it is not NumPy's.
            is_settled = outputs or dtype or self.nout > 1 or len(strong) < self.nin
            return result if is_settled else result.astype(loop[-1], copy=False)

        return run(compute, inputs, options)

    def _sum_or_product(self, method, arguments, options):
        if self.__name__ not in ("cupy_add", "cupy_multiply"):
            raise NotImplementedError(f"`{self.__name__}.{method}` is not supported yet")
        call = twin_of(getattr(real.ufunc, method), lambda _, *a, **k: self._host_method(method, *a, **k))
        return call(arguments[0], *arguments, **options)

    def _host_method(self, method, *arguments, **options):
        return getattr(self._implementation, method)(*arguments, **options)

    def reduce(self, *arguments, **options):
        return self._sum_or_product("reduce", arguments, options)

    def accumulate(self, *arguments, **options):
        return self._sum_or_product("accumulate", arguments, options)

    def at(self, a, indices, b=None):
        if self._original._scatter_op not in _ATOMIC:
            raise NotImplementedError(f"`{self.__name__}.at` is not supported yet")
        if a.dtype.char not in _ATOMIC[self._original._scatter_op]:
            raise TypeError(f"{self.__name__}.at does not support {a.dtype}")
        _require_operands((a, b, *arrays_in(indices)))
        with np.errstate(all="ignore"):
            self._implementation.at(a._host, _key(a, indices)[0], np.asarray(unwrapped(b), a.dtype))


def _by_formula(name, kinds, formula):
    """NumPy's ufunc, but with CuPy's less exact formula for some kinds of dtype."""

    def compute(left, right, out=(None,), **options):
        result = np.asarray(getattr(np, name)(left, right, **options))
        if result.dtype.kind in kinds:
            result[...] = formula(left, right)
        if out[0] is not None:
            out[0][...] = result
        return result if out[0] is None else out[0]

    return compute


_INEXACT = {
    "floor_divide": _by_formula("floor_divide", "f", lambda a, b: np.floor(np.divide(a, b))),
    "remainder": _by_formula("remainder", "f", lambda a, b: a - np.floor(np.divide(a, b)) * b),
    "fmod": _by_formula("fmod", "iu", lambda a, b: np.nan_to_num(np.fmod(a, b, dtype=np.float64))),
}

UFUNCS = {
    name: ufunc(value, _INEXACT.get(name) or getattr(np, name))
    for name, value in vars(real).items()
    if isinstance(value, real.ufunc) and isinstance(getattr(np, name, None), np.ufunc)
}


def matmul(x1, x2, out=None):
    if not (isinstance(x1, ndarray) and isinstance(x2, ndarray)):
        raise TypeError("matmul takes only device arrays")
    require_current([x1, x2])
    return run(np.matmul, (x1, x2), {"out": out})


_BINARY = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "true_divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}
_PLAIN = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "neg": "negative",
    "pos": "positive",
    "abs": "absolute",
    "invert": "invert",
}


def _operator(function):
    def method(self, *others):
        if any(getattr(each, "__array_priority__", 0) > self.__array_priority__ for each in others):
            return NotImplemented
        return function(self, *others)

    return method


for _word, _name in (_BINARY | _PLAIN).items():
    _function = UFUNCS[_name]
    setattr(ndarray, f"__{_word}__", _operator(_function))
    if _word in _BINARY:
        setattr(ndarray, f"__r{_word}__", lambda self, other, f=_function: f(other, self))
        setattr(ndarray, f"__i{_word}__", lambda self, other, f=_function: f(self, other, self))
ndarray.__matmul__ = _operator(matmul)
