"""NVRTC and `Module`, which here compile a kernel's own source for the host, and run it thread by thread."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .machine import machine

_FOLDER = Path(__file__).parent
_ENTRY = """
extern "C" void run(const void* job) { formula(*(const Job*)job); }
extern "C" const unsigned job_bytes = sizeof(Job);
"""
_MEETINGS = ("OVER_TEAM(", "__syncthreads(")


@functools.cache
def version():
    """What the compiled code depends on, beside its source."""
    return "host", (_FOLDER / "device.h").read_text("utf-8"), Path(__file__).read_text("utf-8")


def _compiled(source):
    compiler = shutil.which("g++") or shutil.which("clang++")
    if compiler is None:
        pytest.skip("a C++ compiler is needed to run the CUDA kernels on the host")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        options = ["-std=c++17", "-ffp-contract=off", "-fno-gnu-unique", "-shared", "-fPIC", "-nodefaultlibs"]
        command = [compiler, *options, f"-I{_FOLDER}", "-xc++", "-", "-o", library, "-lm", "-lgcc"]
        subprocess.run(command, input=source, text=True, check=True)
        return library.read_bytes()


def _loaded(image, mode=ctypes.RTLD_LOCAL):
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(image)
        file.flush()
        # PyDLL holds the interpreter's lock, which keeps other threads out of the scheduler.
        return ctypes.PyDLL(file.name, mode)


@functools.cache
def _launch():
    launch = _loaded(_compiled('#include "threads.cpp"'), ctypes.RTLD_GLOBAL).launch
    launch.restype = ctypes.c_bool
    return launch


def compile_for_host(source, options, cache_in_memory):
    meets = any(each in source.partition("__global__")[2] for each in _MEETINGS)
    return _compiled(f'#include "device.h"\n{source}{_ENTRY}extern "C" const bool meets = {meets:d};'), None


class Module:
    def load(self, image):
        _launch()
        self._library, self._device = _loaded(image), machine.thread.device

    def get_function(self, name):
        assert name == "formula"
        return self._run

    def _run(self, grid, block, args):
        (blocks,), (threads,), (job,), library = grid, block, args, self._library
        assert self._device == machine.thread.device, "a module belongs to one GPU"
        assert 0 < blocks < 1 << 31 and 0 < threads <= 1024 and not threads % 32, "invalid configuration"
        # CuPy passes on the bytes of whatever it is given, and CUDA takes at most 4 KB.
        assert job.size == 1 and job.nbytes == ctypes.c_uint.in_dll(library, "job_bytes").value <= 4096
        meets = ctypes.c_bool.in_dll(library, "meets")
        has_met = _launch()(blocks, threads, library.run, job.tobytes(), meets)
        assert has_met, "the threads of a block did not meet at the same barriers"
