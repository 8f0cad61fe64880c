"""`RawKernel`, which compiles a kernel's own source for the host and checks each launch against it."""

import ctypes
import functools
import pathlib
import re
import shutil
import subprocess
import tempfile

import numpy as np
import pytest

from .arrays import ndarray, require_current
from .machine import machine

_KERNEL = re.compile(r'extern "C" __global__ void (\w+)\(([^)]*)\)')
_TYPES = {"float": np.float32, "double": np.float64, "long long": np.int64, "bool": np.bool_}


@functools.cache
def _compiled(code):
    """The library, and the C type of each parameter of each kernel."""
    compiler = shutil.which("g++") or shutil.which("clang++")
    if compiler is None:
        pytest.skip("a C++ compiler is needed to run the CUDA kernels on the host")
    kernels = {
        name: [re.sub(r"\bconst\b|\w+$", "", each.strip()).strip() for each in parameters.split(",")]
        for name, parameters in _KERNEL.findall(code)
    }
    lines = ['#include "threads.h"', code, "static void** given;"]
    for name, kinds in kernels.items():
        arguments = ", ".join(f"*({kind}*)given[{position}]" for position, kind in enumerate(kinds))
        lines.append(
            f'extern "C" bool launch_{name}(unsigned blocks, unsigned threads, void** arguments) {{'
            f"given = arguments; return shim::launch(blocks, threads, [] {{ {name}({arguments}); }}); }}"
        )
    with tempfile.TemporaryDirectory() as folder:
        library, headers = f"{folder}/kernels.so", pathlib.Path(__file__).parent
        command = [compiler, "-O1", "-shared", "-fPIC", f"-I{headers}", "-xc++", "-", "-o", library]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)
        # PyDLL holds the interpreter's lock, which keeps other threads out of the scheduler.
        return ctypes.PyDLL(library), kernels


class RawKernel:
    def __init__(self, code, name):
        self.code, self.name = code, name
        self.types = _TYPES | {
            alias: _TYPES[kind] for kind, alias in re.findall(r"typedef (.+) (\w+);", code)
        }

    def _value(self, kind, argument):
        """CuPy passes on the bytes of whatever it is given, so each argument must have the exact type."""
        expected = self.types[kind.rstrip("*")]
        if not kind.endswith("*"):
            assert type(argument) is expected, f"{self.name} takes a {kind}, not {argument!r}"
            return np.array(argument)
        if type(argument) is np.uintp and not argument:
            return np.array(argument)
        assert isinstance(argument, ndarray) and argument.dtype == expected and argument.flags.c_contiguous
        require_current([argument])
        return np.array(argument.data.ptr, np.uintp)

    def __call__(self, grid, block, args):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks < 1 << 31 and 0 < threads <= 1024 and not threads % 32, "invalid configuration"
        library, kernels = _compiled(self.code)
        values = [self._value(*pair) for pair in zip(kernels[self.name], args, strict=True)]
        pointers = (ctypes.c_void_p * len(values))(*(each.ctypes.data for each in values))
        launch = library[f"launch_{self.name}"]
        launch.restype = ctypes.c_bool
        assert launch(blocks, threads, pointers), "the threads of a block did not meet at the same barriers"
        machine.launches.append(self.name)
