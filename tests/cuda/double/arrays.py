"""The array type, and the rules that every call on such arrays follows."""

import functools
import operator
import sys
import types

import ml_dtypes
import numpy as np

from typedtensor._backends.cpu import quiet
from typedtensor._ops.tensor.dlpack import _Capsule

from .machine import Device, Memory, MemoryPointer, bytes_at, machine, real
from .signatures import signature_of

NUMBERS = (bool, int, float, complex, np.generic)
DTYPE_CHARS = "?bhilqBHILQefdFD" + np.dtype(ml_dtypes.bfloat16).char
# Parameters that take only device arrays, and those that take only host values.
_ON_DEVICE = {"a", "array", "ary", "condition", "dst", "element", "keys", "prototype", "test_elements", "M"}
_ON_HOST = {"shape", "newshape", "axis", "axes", "kth", "k", "N", "num", "size", "step", "pad_width", "dims"}


def leaves(value):
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def arrays_in(*values):
    return [each for each in leaves(values) if isinstance(each, ndarray)]


def unwrapped(value):
    if isinstance(value, ndarray):
        return value._host
    return type(value)(map(unwrapped, value)) if type(value) in (tuple, list) else value


def require_current(arrays):
    for each in arrays:
        if each._memory.device_id != machine.thread.device:
            raise ValueError(f"the array is on GPU {each._memory.device_id}, which is not the current one")


def holding(host, memory=None, base=None):
    if host.dtype.char not in DTYPE_CHARS or not host.dtype.isnative:
        raise ValueError(f"Unsupported dtype {host.dtype}")
    array = object.__new__(ndarray)
    array._host, array._memory, array.base = host, memory or Memory(host), base
    return array


def wrapped(result, operands):
    """NumPy's result as CuPy's: a view of an operand, or a new array on the GPU that the operands are on."""
    if isinstance(result, (tuple, list)):
        return (list if type(result) is list else tuple)(wrapped(each, operands) for each in result)
    if not isinstance(result, (np.ndarray, np.generic)):
        return result
    result = np.asarray(result)
    for each in operands:
        if result is each._host:
            return each
    for each in operands:
        if each._memory.holds(result):
            result.flags.writeable = True
            return holding(result, each._memory, each if each.base is None else each.base)
    require_current(operands)
    return holding(result if result.flags.writeable else result.copy())


def run(implementation, arguments, options):
    operands = arrays_in(arguments, list(options.values()))
    require_current(arrays_in(options.get("out")))
    options = {name: unwrapped(value) for name, value in options.items()}
    return wrapped(quiet().run(implementation, *unwrapped(arguments), **options), operands)


def twin(signature, implementation, *, creates=False, takes_either=()):
    """`implementation` on device arrays, with only the parameters of `signature`."""

    def call(*arguments, **options):
        given = (signature() if callable(signature) else signature).bind(*arguments, **options).arguments
        for position, (name, value) in enumerate(given.items()):
            items = leaves(value)
            if name in takes_either:
                wrong = []
            elif name in _ON_HOST:
                wrong = arrays_in(value)
            elif name in ("tup", "args", "operands"):
                wrong = [each for each in items if not isinstance(each, (ndarray, str))]
            elif not creates and (name in _ON_DEVICE or not position):
                wrong = [] if isinstance(value, ndarray) else [value]
            else:
                wrong = [each for each in items if isinstance(each, np.ndarray)]
            if wrong:
                raise TypeError(f"Unsupported type {type(wrong[0])} for {name}")
        return run(implementation, arguments, options)

    return call


def twin_of(function, implementation, **options):
    return twin(functools.partial(signature_of, function), implementation, **options)


def _key(array, key):
    """NumPy's key for CuPy's meaning: an index array wraps around, and a full subscript gives a view."""
    items = list(unwrapped(key)) if isinstance(key, tuple) else [unwrapped(key)]
    items = [np.asarray(each, None if each else int) if type(each) is list else each for each in items]

    def width(item):
        is_mask = isinstance(item, (np.ndarray, bool)) and np.asarray(item).dtype == bool
        return np.ndim(item) if is_mask else int(item is not None and item is not ...)

    axis, spare = 0, array.ndim - sum(map(width, items))
    for position, item in enumerate(items):
        if isinstance(item, np.ndarray) and item.dtype.kind in "iu" and axis < array.ndim:
            items[position] = np.asarray(item.astype(np.int64) % max(array.shape[axis], 1))
        axis += spare if item is ... else width(item)
    is_advanced = any(isinstance(each, (np.ndarray, bool)) for each in items)
    return (*items, *(() if any(each is ... for each in items) else (...,))), is_advanced


def require_defined_copy(target, source):
    """Between like contiguous arrays CuPy uses memcpy, which may not overlap."""
    is_memcpy = target.shape == source.shape and target.dtype == source.dtype
    is_memcpy = is_memcpy and target.flags.c_contiguous and source.flags.c_contiguous
    if is_memcpy and target.ctypes.data != source.ctypes.data and np.may_share_memory(target, source):
        raise RuntimeError("memcpy between overlapping arrays is undefined")


def uninitialised(host):
    if host.dtype != bool:
        host.fill(np.nan if host.dtype.kind in "fcV" else 113)
    return host


class ndarray:
    __slots__ = ("__weakref__", "_host", "_memory", "base")
    __array_priority__ = 100
    __hash__ = None

    def __new__(cls, shape, dtype=float, memptr=None, strides=None, order="C"):
        if memptr is None:
            return holding(uninitialised(np.empty(shape, dtype, order)))
        memory = memptr.mem
        room = bytes_at(memory.ptr, memory.end - memory.ptr)
        offset = memptr.ptr - memory.ptr if np.prod(shape) else 0
        return holding(np.ndarray(shape, dtype, room, offset, strides, order), memory)

    @property
    def data(self):
        return MemoryPointer(self._memory, self._host.ctypes.data)

    @property
    def device(self):
        return Device(self._memory.device_id)

    @property
    def flags(self):
        flags = self._host.flags
        return types.SimpleNamespace(
            c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous, owndata=self.base is None
        )

    def get(self, stream=None, order="C", out=None, blocking=True):
        machine.downloads.append(self.size)
        return self._host.copy(order)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return getattr(getattr(sys.modules["cupy"], ufunc.__name__), method)(*arguments, **options)

    def __array_function__(self, function, kinds, arguments, options):
        module = functools.reduce(getattr, function.__module__.split(".")[1:], sys.modules["cupy"])
        return getattr(module, function.__name__)(*arguments, **options)

    @property
    def __cuda_array_interface__(self):
        interface = self._host.__array_interface__
        return {**interface, "data": (interface["data"][0], False), "stream": 1, "version": 3}

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        capsule = self._host.__dlpack__(max_version=max_version, copy=copy)
        description = _Capsule(capsule).description
        description.device_type, description.device_id = self.__dlpack_device__()
        return capsule

    def __dlpack_device__(self):
        return 2, self._memory.device_id

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key):
        index, is_advanced = _key(self, key)
        if not is_advanced:
            return holding(self._host[index], self._memory, self if self.base is None else self.base)
        require_current(arrays_in(self, key))
        return holding(np.array(self._host[index], order="C"))

    def __setitem__(self, key, value):
        if not isinstance(value, (ndarray, *NUMBERS)):
            raise TypeError(f"Unsupported type {type(value)}")
        require_current(arrays_in(self, key, value))
        (index, is_advanced), host = _key(self, key), self._host
        if not is_advanced:
            if isinstance(value, ndarray):
                require_defined_copy(host[index], value._host)
            quiet().run(operator.setitem, host, index, unwrapped(value))
            return
        # Of the values for one element CuPy keeps any. NumPy keeps the last, and so this keeps the first.
        places = np.arange(host.size).reshape(host.shape)[index]
        values = np.broadcast_to(np.asarray(unwrapped(value)), places.shape)
        host.flat[places.ravel()[::-1]] = quiet().run(values.astype, host.dtype).ravel()[::-1]

    def __repr__(self):
        return f"<GPU {self._memory.device_id} {self._host!r}>"


def stable(function):
    def sort(array, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return function(array, axis, kind="stable")

    return sort


def take(array, indices, axis=None, out=None):
    return array.take(indices, axis, out, mode="wrap")


def _astype(array, dtype, order="K", casting=None, subok=None, copy=True):
    if casting is not None or subok is not None:
        raise TypeError("casting and subok are not supported")
    return array.astype(dtype, order, copy=copy)


def _writing(method):
    def call(self, *arguments, **options):
        require_current([self])
        return method(self, *arguments, **options)

    return call


_METHODS = {
    "argsort": stable(np.ndarray.argsort),
    "astype": _astype,
    # Unlike NumPy's, this is a view whenever a reshape would be.
    "ravel": lambda array, order="C": array.reshape(-1, order=order),
    "sort": stable(np.ndarray.sort),
    "take": take,
}

for _name in ("shape", "dtype", "size", "ndim", "itemsize", "nbytes", "strides"):
    setattr(ndarray, _name, property(operator.attrgetter(f"_host.{_name}")))
for _name in ("T", "mT", "real", "imag"):
    _part = operator.attrgetter(_name)
    setattr(ndarray, _name, property(lambda self, part=_part: run(part, (self,), {})))
for _name in ("real", "imag"):
    _part = getattr(ndarray, _name)
    setattr(ndarray, _name, _part.setter(lambda self, new, get=_part.fget: get(self).__setitem__(..., new)))
for _name in ("item", "tolist", "tobytes", "__bool__", "__int__", "__float__", "__complex__"):
    setattr(ndarray, _name, lambda self, name=_name: getattr(self.get(), name)())
for _name in dir(real.ndarray):
    _method = _METHODS.get(_name, getattr(np.ndarray, _name, None))
    if not _name.startswith("_") and not hasattr(ndarray, _name) and callable(_method):
        _twin = twin_of(getattr(real.ndarray, _name), _method, takes_either=("indices",))
        setattr(ndarray, _name, _writing(_twin) if _name in ("fill", "sort", "partition", "put") else _twin)
