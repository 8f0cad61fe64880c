"""Turns IR into machine code for this processor, and keeps that on disk."""

from __future__ import annotations

import ctypes
import hashlib
import importlib
import os
import platform
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...kernel_cache import kept_or_compiled
from .ir import Code

# It changes with the options below, so that code which others made is not reused.
_REVISION = 1
_lock = threading.RLock()
_addresses: dict[str, int] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(frozen=True)
class Processor:
    name: str
    features: frozenset[str]

    @property
    def is_x86(self) -> bool:
        return "sse2" in self.features

    @property
    def lanes(self) -> int:
        """The float32 elements in one register."""
        return 16 if "avx512bw" in self.features else 8 if self.is_x86 else 4

    @property
    def registers(self) -> int:
        return 16 if self.lanes == 8 else 32


def _llvm() -> Any:
    return importlib.import_module("llvmlite.binding")


@cache
def find_processor() -> Processor | None:
    """None without llvmlite, or on a processor that lacks fused products or conversions of float16."""
    try:
        llvm = _llvm()
    except ImportError:
        return None
    features = frozenset(name for name, has in llvm.get_host_cpu_features().items() if has)
    if {"avx2", "fma", "f16c"} <= features or platform.machine().lower() in ("arm64", "aarch64"):
        return Processor(llvm.get_host_cpu_name(), features)
    return None


def processor() -> Processor:
    found = find_processor()
    assert found is not None
    return found


@cache
def _machine(target: Processor) -> Any:
    llvm = _llvm()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # On most x86 processors, a gather or a scatter is slower than one instruction for each lane.
    tuning = ["prefer-no-gather", "prefer-no-scatter"] * target.is_x86
    features = ",".join(f"+{each}" for each in [*sorted(target.features), *tuning])
    # A named processor implies features, which a virtual machine may have turned off.
    lacking = "".join(f",-{name}" for name in llvm.get_host_cpu_features() if name not in target.features)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        target.name, features + lacking, opt=2, jit=True
    )


@cache
def _engine() -> Any:
    llvm = _llvm()
    _machine(processor())
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    # Threads may still be in its code while Python exits, so it is never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine


def _compiled(text: str) -> bytes:
    llvm, machine = _llvm(), _machine(processor())
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = llvm.get_process_triple(), str(machine.target_data)
    module.verify()
    # The code is in vectors already, so a few passes do what is left in a fraction of the usual time.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2)))
    return bytes(machine.emit_object(module))


def address_of(code: Code) -> int:
    """Where the function is in memory. Its name is a hash of all that its machine code depends on."""
    target, llvm = processor(), _llvm()
    facts = (
        code.text("f"),
        _REVISION,
        llvm.get_process_triple(),
        target.name,
        sorted(target.features),
        llvm.llvm_version_info,
    )
    name = f"k{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}"
    with _lock:
        if name not in _addresses:
            engine = _engine()
            image = kept_or_compiled(name, lambda: _compiled(code.text(name)))
            engine.add_object_file(llvm.ObjectFileRef.from_data(image))
            engine.finalize_object()
            _addresses[name] = engine.get_function_address(name)
        return _addresses[name]
