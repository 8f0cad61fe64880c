"""Puts functions that only count in the place of CUDA's, for the rest of the process.

CuPy's compiled modules reach CUDA through pointers that they copy from Cython's `__pyx_capi__` tables when
they are imported. So those tables are changed first.
"""

import contextlib
import ctypes
import importlib
import importlib.util
import inspect
import itertools
import os
import re
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from unittest import mock

from typedtensor._backends.cuda.kernels import compiler

from .counts import record

PAGEABLE, PINNED, DEVICE = range(3)
# No host address is as high.
_FIRST_ADDRESS = 1 << 56
_TOTAL_BYTES = 80 << 30
# By CUDA's numbers: the multiprocessors, and the major part of the compute capability.
_ATTRIBUTES = {16: 132, 75: 9}
_C_TYPES = {"PyObject *": ctypes.py_object, "int": ctypes.c_int, "unsigned int": ctypes.c_uint}
# These also run while Python shuts down, when a callback no longer can, so they are written in C.
_RELEASES = ("free", "freeHost", "eventDestroy", "streamDestroy", "moduleUnload")
_RELEASE = 'void *Py_BuildValue(const char *, ...); void *release(void) { return Py_BuildValue(""); }'
# The parameters of cublasGemmStridedBatchedEx, which its stand-in reports.
_GEMM = """handle transa transb m n k alpha A Atype lda strideA B Btype ldb strideB beta C Ctype ldc strideC
    batchCount computeType algo"""
GEMM = _GEMM.split()


class NullGPU:
    def __init__(self):
        self._next_address, self._pinned, self._kernels, self._last = _FIRST_ADDRESS, [], [None], ""
        # Low numbers stand for CUDA's own streams.
        self._handles, self._recorded_on = itertools.count(100), {}

    def launch(self, what, *arguments):
        self._last = what
        record("launches", what, *arguments)

    def wait(self, what):
        # CuPy follows each read with a wait for the stream, and the two are one synchronisation.
        if (self._last, what) != ("read", "stream"):
            record("waits", what)
        self._last = what

    def _allocate(self, size, *_):
        address = self._next_address
        self._next_address += size + -size % 512
        return address

    def _allocate_pinned(self, size, *_):
        self._pinned.append(ctypes.create_string_buffer(size))
        return ctypes.addressof(self._pinned[-1])

    def _memory_type(self, address, *_):
        is_pinned = any(0 <= address - ctypes.addressof(each) < len(each) for each in self._pinned)
        return DEVICE if address >= _FIRST_ADDRESS else PINNED if is_pinned else PAGEABLE

    def _copy(self, is_blocking, target, source, size, *_):
        into, out_of = self._memory_type(target), self._memory_type(source)
        if into != DEVICE:
            # Code that asks whether all is well is told that it is.
            ctypes.memset(target, bool(re.match(r"cupy_(cub_)?all(_|$)", self._last)), size)
        if into == DEVICE or (into == PINNED and not is_blocking):
            self.launch("copy", target, source, size)
        if into == PAGEABLE or (is_blocking and into != out_of):
            self.wait("blocking copy" if is_blocking else "read")

    def _find_kernel(self, module, name, *_):
        self._kernels.append(name)
        return len(self._kernels) - 1

    def _run_kernel(self, kernel, blocks, _y, _z, threads, _ty, _tz, shared, stream, *_):
        self.launch(self._kernels[kernel], stream)

    def functions(self):
        """What replaces each function of CuPy's `runtime` and `driver` that needs a GPU."""
        zeros = "getDevice setDevice _ensure_context eventQuery streamQuery streamIsCapturing"
        constants = {
            **dict.fromkeys([*zeros.split(), *_RELEASES], 0),
            **dict.fromkeys(["getDeviceCount", "moduleLoadData"], 1),
            "driverGetVersion": 13000,
            "memGetInfo": (_TOTAL_BYTES, _TOTAL_BYTES),
            "getDeviceProperties": {"name": b"null", "warpSize": 32, "major": 9, "minor": 0},
        }
        return {name: lambda *_, value=value: value for name, value in constants.items()} | {
            "deviceGetAttribute": lambda attribute, *_: _ATTRIBUTES.get(attribute, 0),
            **dict.fromkeys(
                ["eventCreateWithFlags", "streamCreateWithPriority"], lambda *_: next(self._handles)
            ),
            "eventRecord": lambda event, stream, *_: self._recorded_on.update({event: stream}),
            "streamWaitEvent": lambda stream, event, *_: record(
                "orders", "wait", stream, self._recorded_on[event]
            ),
            "malloc": self._allocate,
            "hostAlloc": self._allocate_pinned,
            "pointerGetMemoryType": self._memory_type,
            "moduleGetFunction": self._find_kernel,
            "launchKernel": self._run_kernel,
            "memcpy": partial(self._copy, True),
            "memcpyAsync": partial(self._copy, False),
            **dict.fromkeys(["memset", "memsetAsync"], lambda *_: self.launch("memset")),
            **{
                f"{each}Synchronize": lambda *_, each=each: self.wait(each)
                for each in ("event", "device", "stream")
            },
        }


gpu = NullGPU()


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_long), ctypes.c_int)
def _report(name, arguments, count):
    gpu.launch(name.decode(), *arguments[:count])


@cache
def _library(name, source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{name},--default-symver", "-o", path, "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(str(path))


def _redirect(module, name, function):
    """Replaces a function for Python, and for the compiled modules that are imported later."""
    capsule = module.__pyx_capi__[name]
    result, parameters = re.search(r'"(.*?) ?\((.*)\)"', repr(capsule)).groups()
    spellings = [result, *parameters.replace(" __pyx_skip_dispatch", "").split(", ")]
    prototype = ctypes.PYFUNCTYPE(*(_C_TYPES.get(s, ctypes.c_ssize_t) for s in spellings if s != "void"))
    # When a callback returns None, ctypes gives away a reference that it does not own.
    callback = prototype(lambda *arguments: function(*arguments) or 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    pointer = _library("librelease.so", _RELEASE).release if name in _RELEASES else callback
    ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(capsule), pointer)
    setattr(module, name, function)


def _empty_function(library, name):
    if name == "cublasGemmStridedBatchedEx":
        is_long = re.compile("handle|alpha|beta|stride.|[ABC]").fullmatch
        parameters = ", ".join(f"{'long' if is_long(each) else 'int'} {each}" for each in GEMM)
        body = f'long given[] = {{{", ".join(GEMM)}}}; report("{name}", given, {len(GEMM)});'
    elif "Create" in name:
        parameters, body = "long *handle", "*handle = 1;"
    else:
        is_work = not re.match(f"{library}(Destroy|Get|Set)", name)
        parameters, body = "void", f'report("{name}", 0, 0);' if is_work else ""
    return f"int {name}({parameters}) {{ {body} return 0; }}"


def _empty_library(library, file_name, names):
    lines = ["static void (*report)(const char *, long *, int);", "void listen(void *to) { report = to; }"]
    loaded = _library(file_name, "\n".join(lines + [_empty_function(library, name) for name in names]))
    loaded.listen(_report)
    return loaded


def _stand_in_for(library):
    """Puts empty functions where CuPy's binding looks for the library's, and then loads the binding."""
    binding = importlib.util.find_spec(f"cupy_backends.cuda.libs.{library}")
    symbols = subprocess.check_output(["nm", "-Du", binding.origin], text=True)
    if linked := dict(re.findall(rf"({library}\w+)@(\S+)", symbols)):
        (file_name,) = set(linked.values())
        _empty_library(library, file_name, linked)
    else:
        # From 14.3 on, CuPy calls through nvmath's table.
        table = importlib.import_module(f"nvmath.bindings.cy{library}").__pyx_capi__
        empty = _empty_library(library, f"lib{library}_empty.so", table)
        for name, capsule in table.items():
            ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(capsule), empty[name])
    importlib.import_module(binding.name)


def _replace_precompiled(cupy):
    """CUB and Thrust come compiled, and call CUDA themselves."""
    cub, thrust = cupy.cuda.cub, cupy.cuda.thrust

    def reduce(array, operation, axes, kept, out=None, keepdims=False, *_):
        gpu.launch("cub_reduce")
        shape = [n if axis in kept else 1 for axis, n in enumerate(array.shape) if keepdims or axis in kept]
        result = cupy.empty(shape, array.dtype, "C" if array.flags.c_contiguous else "F")
        if operation in (cub.CUPY_CUB_ARGMIN, cub.CUPY_CUB_ARGMAX):
            result = cupy.empty(shape, "int32").astype("int64")
        return result if out is None else cupy._core.elementwise_copy(result, out)

    cub.device_reduce = cub.device_segmented_reduce = reduce
    cub.device_scan = lambda array, _: gpu.launch("cub_scan") or array
    cub.device_histogram = lambda _, counts, __: gpu.launch("cub_histogram") or counts
    thrust.sort = thrust.argsort = thrust.lexsort = lambda *_: gpu.launch("thrust_sort")


@cache
def install():
    """Makes `tt.cuda.is_available()` true."""
    if "cupy" in sys.modules:
        raise RuntimeError("install the null driver before anything imports CuPy or asks about a GPU")
    # With no GPU visible, a function that was not replaced raises, and so cannot go uncounted.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    from cupy_backends.cuda.api import driver, runtime

    for name, function in gpu.functions().items():
        _redirect(runtime if name in runtime.__pyx_capi__ else driver, name, function)
    _replace_precompiled(importlib.import_module("cupy"))
    _stand_in_for("cublas")
    _stand_in_for("curand")


@contextlib.contextmanager
def compiling_nothing():
    """Inside this, a kernel's source is written, but NVRTC never sees it."""
    import cupy

    parameters = inspect.signature(cupy.cuda.compiler._compile_with_cache_cuda)

    def empty_module(*arguments, **options):
        name_expressions = parameters.bind(*arguments, **options).arguments.get("name_expressions")
        module = cupy.cuda.Module()
        module._set_mapping({name: name for name in name_expressions or ()})
        module.load(b" ")
        return module

    with (
        mock.patch.object(cupy.cuda.compiler, "_compile_with_cache_cuda", empty_module),
        mock.patch.object(compiler, "kept_or_compiled", lambda *_: b" "),
    ):
        yield
