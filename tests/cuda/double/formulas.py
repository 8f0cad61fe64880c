"""What a formula means, in NumPy. It stands in for the kernels where compiling each would take too long."""

import numpy as np
import scipy.special

from typedtensor._backends.cpu import quiet
from typedtensor._backends.cuda.kernels import running
from typedtensor._backends.formulas.graph import REDUCTIONS

from .arrays import require_current
from .machine import bytes_at, machine

_run_kernels = running.run_formula


def _cast(values, dtype):
    """Through the types that C goes through."""
    if dtype in ("float16", "bfloat16") or values.dtype.name in ("float16", "bfloat16"):
        values = values.astype(np.float32)
    if values.dtype.kind == "f" and "int" in dtype:
        wide, limit = (np.int64, 2**63) if dtype == "int64" else (np.int32, 2**31)
        values = np.where(abs(values) < limit, values, -float(limit)).astype(wide)
    return values.astype(dtype)


def _moved(array, offsets):
    host, memory = array._host, array._memory
    places = host.ctypes.data - memory.ptr + offsets
    for index, stride in zip(np.indices(host.shape, sparse=True), host.strides):
        places = places + index * stride
    assert places.min() >= 0 and places.max() + host.itemsize <= memory.end - memory.ptr, "a stray read"
    room = bytes_at(memory.ptr, memory.end - memory.ptr)
    return room[np.asarray(places)[..., None] + np.arange(host.itemsize)].view(host.dtype)[..., 0]


def _random(key, position):
    mixed = key.astype(np.uint64) + position.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed >> np.uint64(32)


def results_of(formula, constants, inputs, shape, axes):
    values = []
    for op, dtype, positions, slot in formula.nodes:
        arguments = [values[each] for each in positions]
        if op == "input":
            assert inputs[slot].dtype == dtype
            value = inputs[slot]._host
        elif op == "constant":
            value = constants[slot]
        elif op == "moved":
            value = _moved(inputs[slot], *arguments)
        elif op == "cast":
            value = _cast(*arguments, dtype)
        elif op in REDUCTIONS:
            terms = np.broadcast_to(arguments[0], shape).astype("float64" if "float" in dtype else dtype)
            value = getattr(np, REDUCTIONS[op]).reduce(terms, axes, keepdims=True)
        elif op == "random":
            value = _random(*arguments)
        else:
            value = (getattr(np, op, None) or getattr(scipy.special, op))(*arguments)
        values.append(np.asarray(value).astype(dtype))
    return [values[each] for each in formula.results]


def _interpret(formula, constants, inputs, outputs, shape, axes, flags):
    results = results_of(formula, constants, inputs, shape, axes)
    if flags:
        bad = results.pop()
        outputs[-1]._host[...] = bad[bad != 0][0] if bad.any() else outputs[-1]._host
    for output, result in zip(outputs, results):
        output._host[...] = _cast(result, output.dtype.name)


def run_formula(xp, formula, constants, inputs, outputs, shape, axes, flags=False):
    arrays = [*(inputs[slot] for slot in formula.inputs), *outputs]
    require_current(arrays)
    machine.formulas.append(formula)
    if machine.compiles:
        _run_kernels(xp, formula, constants, inputs, outputs, shape, axes, flags)
    else:
        # The source is written all the same.
        described = tuple((each.shape, each.strides, each.dtype) for each in arrays)
        running.job_for(formula, axes, shape, described, True, flags)
        quiet().run(_interpret, formula, constants, inputs, outputs, shape, axes, flags)
