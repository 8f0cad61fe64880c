"""The peak memory of each operator, over that of its inputs and outputs.

`python -m benchmarks.footprint [PATTERN]` lists the operators whose names match, the worst first.
"""

from __future__ import annotations

import re
import sys
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import typedtensor as tt

from .calls import Inputs, calls, operators
from .measure import Figures, memory, tracing

# Kernels work in blocks of a fixed size, which a small call should not be blamed for.
SCRATCH = 1 << 20
SIDE = 1024
# These read their operands to give far less. Memory that an operand's elements share counts once for them.
FOLDS = re.compile(
    "(nan)?(sum|mean)|prod|any|all|count_nonzero|(var|std)(_mean)?|a?(max|min)|aminmax|argm..|logsumexp|norm"
    "|linalg.vector_norm|topk|kthvalue|mode|histc|v?dot|mv|mm|bmm|addm[mv]|matmul|F.linear|F.embedding(_bag)?"
)


def variants(side: int) -> dict[str, Callable[[], Inputs]]:
    return {
        "float32": lambda: Inputs(side, side),
        "tall": lambda: Inputs(side * side // 4, 4, layout="transposed"),
        "float16": lambda: Inputs(side, side, tt.float16),
        "windows": lambda: Inputs(side, side, layout="windows"),
        "expanded float16": lambda: Inputs(side, side, tt.float16, "expanded"),
    }


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, tt.Tensor):
        yield value
    elif isinstance(value, (tuple, list)):
        for each in value:
            yield from tensors_in(each)


def _bytes(value: Any, shared_once: bool = False) -> int:
    def size(tensor: Any) -> int:
        if tensor.is_nested or tensor.is_quantized:
            return int(tensor.numel() * tensor.element_size())
        if tensor.layout is not tt.strided:
            return int(tensor._values().nbytes + tensor._nnz() * 8 * tensor.sparse_dim())
        span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride()))
        return int((min(span, tensor.numel()) if shared_once else tensor.numel()) * tensor.element_size())

    return sum(map(size, tensors_in(value)))


def _forward(call: Callable[[], Any], inputs: list[Any], is_fold: bool) -> tuple[int, int]:
    with tracing():
        result = call()
        peak = tracemalloc.get_traced_memory()[1]
    return peak, _bytes([inputs, result], is_fold)


def _backward(call: Callable[[], Any], inputs: list[Any]) -> tuple[int, int]:
    """Both passes, beside the gradients too. Those that come in are ones, made before the count starts."""
    leaves = [each.requires_grad_() for each in inputs if each.is_floating_point() and each.is_leaf]
    seeds = [tt.ones_like(each) for each in tensors_in(call()) if each.requires_grad]
    if not seeds:
        return 0, 0
    with tracing():
        results = [each for each in tensors_in(call()) if each.requires_grad]
        gradients = tt.autograd.grad(results, leaves, seeds, allow_unused=True)
        peak = tracemalloc.get_traced_memory()[1]
    return peak, _bytes([inputs, results, seeds, gradients])


def _writes(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def footprints(name: str, function: Any, side: int = SIDE) -> Iterator[Figures]:
    """The figures of each call that the operator takes. One that it refuses, as in a half, has none."""
    for number, prepare in enumerate(calls(name, function)):
        for variant, make in variants(side).items():
            with suppress(tt.TensorError), warnings.catch_warnings(action="ignore"):
                inputs = make()
                call = prepare(inputs)
                if _writes(name) and inputs.layout in ("windows", "expanded"):
                    continue
                if variant == "float32":
                    # The first call loads modules.
                    call()
                for title, measure in (
                    ("", partial(_forward, is_fold=bool(FOLDS.fullmatch(name)))),
                    (", backward", _backward),
                ):
                    peak, held = measure(call, inputs.made)
                    case = memory(name, peak, held + SCRATCH)
                    case.note = f"call {number}, {variant}{title}"
                    yield case


def worst(pattern: str = ".*") -> tuple[list[Figures], list[str]]:
    """The worst case of each operator, the worst of them first, and the operators that took no call."""
    cases = {
        name: max(footprints(name, function), key=lambda case: case.ratio, default=None)
        for name, function in operators().items()
        if re.fullmatch(pattern, name)
    }
    found = sorted(filter(None, cases.values()), key=lambda case: -case.ratio)
    return found, [name for name, case in cases.items() if case is None]


if __name__ == "__main__":
    measured, uncalled = worst(*sys.argv[1:])
    for each in measured:
        print(f"{each.ratio:7.1f}x  {each.name}: {each.note}")
    print("without a call:", *uncalled or ["none"])
