"""The modules of the double. A name exists only if the installed CuPy has it."""

import contextlib
import importlib
import types

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.special

from typedtensor._ops.tensor.dlpack import _Capsule

from . import arrays, cublas, kernels, ufuncs
from .arrays import holding, leaves, ndarray, twin, twin_of, unwrapped
from .machine import (
    GPUS,
    TOTAL_BYTES,
    Device,
    Event,
    Memory,
    MemoryPool,
    PinnedMemoryPointer,
    Stream,
    bytes_at,
    get_current_stream,
    machine,
    real,
    using_allocator,
)
from .signatures import signature_in_source

_CREATING = [
    "arange",
    "empty",
    "eye",
    "full",
    "identity",
    "linspace",
    "ones",
    "zeros",
    "tri",
    "tril_indices",
    "triu_indices",
]
_ON_DTYPES = [
    "broadcast_shapes",
    "can_cast",
    "finfo",
    "iinfo",
    "isscalar",
    "issubdtype",
    "promote_types",
    "result_type",
]


def _module(original, **names):
    """A module of these names, each of which `original` must have."""
    module = types.ModuleType(original.__name__)
    for name, value in names.items():
        assert hasattr(original, name), f"CuPy has no {original.__name__}.{name}"
        setattr(module, name, value)
    return module


def _twins(original, host, convert=lambda function: function):
    found = {}
    for name, value in vars(original).items():
        counterpart = None if name.startswith("_") else vars(host).get(name)
        if isinstance(value, real.ufunc) and isinstance(counterpart, np.ufunc):
            found[name] = ufuncs.ufunc(value, counterpart)
        elif counterpart is value and (isinstance(value, type) or not callable(value)):
            found[name] = value
        elif callable(counterpart) and isinstance(value, types.FunctionType):
            found[name] = twin_of(value, convert(counterpart), creates=name in _CREATING)
    return found


def array(obj, dtype=None, copy=True, order="K", *, blocking=False):
    if isinstance(obj, ndarray) and obj.device.id == machine.thread.device:
        return arrays.run(np.array, (obj, dtype), {"copy": copy, "order": order or "K"})
    if hasattr(obj, "__cuda_array_interface__") and not isinstance(obj, ndarray):
        interface = obj.__cuda_array_interface__
        host = np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=obj))
        return holding(host, Memory(host, machine.thread.device))
    on_device = [isinstance(each, ndarray) for each in leaves(obj)]
    if any(on_device) and not all(on_device):
        raise TypeError("a list may not mix device arrays with other values")
    host = np.array(unwrapped(obj), dtype, order=order or "K")
    if not any(on_device):
        machine.uploads.append(host.size)
    return holding(host)


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    return array(a, dtype, copy, order)


def copyto(dst, src, casting="same_kind", where=None):
    if not isinstance(dst, ndarray) or not isinstance(src, (ndarray, *arrays.NUMBERS)):
        raise TypeError("copyto takes device arrays")
    if isinstance(src, ndarray):
        arrays.require_defined_copy(dst._host, src._host)
    with np.errstate(all="ignore"):
        np.copyto(dst._host, unwrapped(src), casting, True if where is None else where._host)


def from_dlpack(array, *, device=None, copy=None):
    capsule = _Capsule(array.__dlpack__(stream=1, max_version=(1, 0)))
    description = capsule.description
    index, description.device_type, description.device_id = description.device_id, 1, 0
    host = np.from_dlpack(capsule)
    host = np.ndarray(host.shape, host.dtype, *_room(host), host.strides)
    return holding(host, Memory(host, index))


def _room(host):
    """A writable buffer over an array's memory that keeps it alive, and the array's offset in it."""
    start, end = np.lib.array_utils.byte_bounds(host)
    room = bytes_at(start, end - start)
    room.base.owner = host
    return room, host.ctypes.data - start


def as_strided(x, shape=None, strides=None):
    return ndarray(
        x.shape if shape is None else shape, x.dtype, x.data, x.strides if strides is None else strides
    )


def _take_along_axis(array, indices, axis):
    return np.take_along_axis(array, indices % max(array.shape[axis], 1), axis)


def _lexsort(keys):
    if keys.ndim > 2:
        raise NotImplementedError("Keys with the rank of three or more is not supported in lexsort")
    return np.lexsort(keys)


def _cusolver(function):
    """Unless asked to raise, a routine that fails returns whatever its buffers held."""

    def call(matrix, *arguments, **options):
        if function is np.linalg.solve and matrix.shape[:-1] != arguments[0].shape[:-1]:
            raise ValueError("solve does not broadcast")
        try:
            return function(matrix, *arguments, **options)
        except np.linalg.LinAlgError:
            if machine.thread.linalg == "raise":
                raise
        harmless = np.broadcast_to(np.eye(*matrix.shape[-2:], dtype=matrix.dtype), matrix.shape)
        return function(harmless, *arguments, **options)

    return call


@contextlib.contextmanager
def errstate(*, linalg):
    outer, machine.thread.linalg = machine.thread.linalg, linalg
    try:
        yield
    finally:
        machine.thread.linalg = outer


def _solve_triangular(a, b, lower=False, unit_diagonal=False):
    if a.shape[:-1] != b.shape[:-1] or not (a.size and b.size):
        raise ValueError("cuBLAS takes neither unlike batches nor empty matrices")
    trsm, result = scipy.linalg.get_blas_funcs("trsm", dtype=a.dtype), np.empty(b.shape, a.dtype)
    for index in np.ndindex(a.shape[:-2]):
        result[index] = trsm(1, a[index], b[index], lower=lower, diag=unit_diagonal)
    return result


def _draw(name, draw):
    call = twin_of(
        getattr(real.random.RandomState, name),
        lambda *arguments, **options: np.asarray(draw(*arguments, **options)),
        creates=True,
        takes_either=("shape",),
    )

    def method(self, *arguments, **options):
        assert self.device == machine.thread.device, "a cuRAND generator belongs to one GPU"
        return call(self.rng, *arguments, **options)

    return method


class RandomState:
    def __init__(self, seed=None, method=None):
        self.device = machine.thread.device
        self.seed(seed)

    def seed(self, seed=None):
        self.rng = np.random.Generator(np.random.Philox(seed))

    random_sample = _draw("random_sample", lambda rng, size, dtype=float: rng.random(size, dtype))
    standard_normal = _draw(
        "standard_normal", lambda rng, size, dtype=float: rng.standard_normal(size, dtype)
    )
    standard_exponential = _draw("standard_exponential", lambda rng, size: rng.standard_exponential(size))
    standard_cauchy = _draw("standard_cauchy", lambda rng, size: rng.standard_cauchy(size))
    standard_gamma = _draw("standard_gamma", lambda rng, shape, size: rng.standard_gamma(shape, size))
    randint = _draw("randint", lambda rng, *arguments: rng.integers(*arguments))
    geometric = _draw("geometric", lambda rng, p, size: rng.geometric(p, size))
    poisson = _draw("poisson", lambda rng, lam, size: rng.poisson(lam, size))
    # CuPy's kernel holds the number of trials in 32 bits.
    binomial = _draw("binomial", lambda rng, n, p, size: rng.binomial(n.astype(np.int32), p, size))


_real_cupyx, _real_special, _real_fft = map(
    importlib.import_module, ("cupyx", "cupyx.scipy.special", "cupyx.scipy.fft")
)
_names = _twins(real, np) | ufuncs.UFUNCS | {name: getattr(np, name) for name in _ON_DTYPES}
_names |= {
    name: twin_of(getattr(real, name), implementation, creates=name == "empty", takes_either=("indices",))
    for name, implementation in {
        "argsort": arrays.stable(np.argsort),
        "count_nonzero": lambda a, axis=None: np.asarray(np.count_nonzero(a, axis)),
        "empty": lambda *arguments, **options: arrays.uninitialised(np.empty(*arguments, **options)),
        "empty_like": lambda *arguments, **options: arrays.uninitialised(
            np.empty_like(*arguments, **options)
        ),
        "lexsort": _lexsort,
        "ravel": lambda a, order="C": a.reshape(-1, order=order),
        "sort": arrays.stable(np.sort),
        "take": arrays.take,
        "take_along_axis": _take_along_axis,
    }.items()
}
_names |= {
    "array": array,
    "asarray": asarray,
    "copyto": copyto,
    "cuda": _module(
        real.cuda,
        Device=Device,
        Event=Event,
        Module=kernels.Module,
        Stream=Stream,
        get_current_stream=get_current_stream,
        alloc_pinned_memory=PinnedMemoryPointer,
        compiler=_module(real.cuda.compiler, compile_using_nvrtc=kernels.compile_for_host),
        get_allocator=lambda: machine.allocator,
        get_cublas_handle=lambda: machine.thread.device,
        get_elapsed_time=lambda start, end: (end.time - start.time) * 1000,
        nvrtc=_module(real.cuda.nvrtc, getVersion=kernels.version),
        pinned_memory=_module(real.cuda.pinned_memory, is_memory_pinned=PinnedMemoryPointer.holds),
        set_allocator=lambda allocator: setattr(machine, "allocator", allocator),
        using_allocator=using_allocator,
        memory=_module(real.cuda.memory, OutOfMemoryError=real.cuda.memory.OutOfMemoryError),
        runtime=_module(
            real.cuda.runtime,
            **{name: getattr(real.cuda.runtime, name) for name in cublas.DATA_TYPES},
            getDevice=lambda: machine.thread.device,
            getDeviceCount=lambda: GPUS,
            getDeviceProperties=lambda device: {
                "name": b"test double",
                "totalGlobalMem": TOTAL_BYTES,
                "multiProcessorCount": 4,
            },
        ),
    ),
    "from_dlpack": from_dlpack,
    "get_default_memory_pool": MemoryPool,
    "lib": _module(real.lib, stride_tricks=_module(real.lib.stride_tricks, as_strided=as_strided)),
    "linalg": _module(real.linalg, **_twins(real.linalg, np.linalg, _cusolver)),
    "matmul": ufuncs.matmul,
    "ndarray": ndarray,
    "random": _module(real.random, RandomState=RandomState),
    "ufunc": ufuncs.ufunc,
}
# The real one does not import without cuBLAS itself.
_names["cuda"].cublas = cublas

_scipy_linalg = types.ModuleType("cupyx.scipy.linalg")
_scipy_linalg.solve_triangular = twin(
    signature_in_source("cupyx/scipy/linalg/_solve_triangular.py", "solve_triangular"), _solve_triangular
)

# SciPy wraps this ufunc in a function.
_zeta = ufuncs.ufunc(_real_special.zeta, lambda x, q, **options: np.asarray(scipy.special.zeta(x, q)))

MODULES = {
    each.__name__: each
    for each in (
        _module(real, **_names),
        _module(_real_cupyx, errstate=errstate),
        _module(_real_special, **_twins(_real_special, scipy.special), zeta=_zeta),
        _module(_real_fft, **_twins(_real_fft, scipy.fft)),
        _scipy_linalg,
    )
}
