"""Counts the multiplications and additions in matrix products, convolutions and attention."""

from __future__ import annotations

import math
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from types import FrameType
from typing import Any, Self

from .._core.autograd.engine import run_backward
from .._core.tensor.base import Tensor
from .._ops.products.contraction import contract_pair
from .._rules.errors import UnsupportedError
from ..nn.modules.module import Module, register_module_forward_hook, register_module_forward_pre_hook
from ..profiler._session import operator_name

__all__ = ["FlopCounterMode"]

_ATTENTION = "scaled_dot_product_attention"
# The arguments that each operator multiplies. Others are counted through those of these that they call.
_FACTORS = {
    "addmm": ("mat1", "mat2"),
    "baddbmm": ("batch1", "batch2"),
    "bmm": ("input", "mat2"),
    **{f"conv{kind}{rank}d": ("input", "weight") for kind in ("", "_transpose") for rank in (1, 2, 3)},
    "einsum": ("left", "right"),
    "linear": ("input", "weight"),
    "matmul": ("input", "other"),
    "mm": ("input", "mat2"),
    _ATTENTION: ("query", "key"),
}


def _counted(frame: FrameType) -> str | None:
    """The operator that a frame runs, if it is one that counts. An `einsum` counts pair by pair."""
    if frame.f_globals is contract_pair.__globals__:
        return "einsum" if "_entry" in frame.f_globals and frame.f_code is contract_pair.__code__ else None
    name = operator_name(frame)
    return name if name in _FACTORS and name != "einsum" else None


def _cost(name: str, arguments: dict[str, Any], result: Tensor) -> tuple[int, int]:
    """That of a call, and that of its gradients."""
    first, second = (arguments[each] for each in _FACTORS[name])
    if name == _ATTENTION:
        per_feature = 2 * math.prod(result.shape[:-1]) * second.shape[-2]
        keys, values = per_feature * first.shape[-1], per_feature * result.shape[-1]
        # The backward pass computes the scores again.
        return keys + values, 3 * keys + 2 * values
    if name.startswith("conv"):
        forward = 2 * (first if "transpose" in name else result).numel() * math.prod(second.shape[1:])
    elif name == "einsum":
        sizes = zip(arguments["first"], first.shape)
        summed = [
            size for each, size in sizes if each in arguments["second"] and each not in arguments["output"]
        ]
        forward = 2 * result.numel() * math.prod(summed) if summed else 0
    else:
        forward = 2 * result.numel() * first.shape[-1]
    return forward, forward * (first.requires_grad + second.requires_grad)


class FlopCounterMode:
    """Counts this thread's operations inside a block, by module. `display` prints `depth` levels at the end.

    A backward pass counts if its forward pass was in the block too. Modules are found as they are called, so
    `mods` is not needed.

    >>> from typedtensor.utils.flop_counter import FlopCounterMode
    >>> with FlopCounterMode(display=False) as counter:
    ...     y = nn.Linear(3, 4)(tt.randn(5, 3))
    >>> counter.get_total_flops()
    120
    """

    def __init__(
        self, mods: object = None, depth: int = 2, display: bool = True, custom_mapping: None = None
    ) -> None:
        if custom_mapping:
            raise UnsupportedError("custom_mapping is not supported, since there is no operator registry")
        self.depth, self.display = depth, display
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[Module, str] = {}
        self._scopes = ["Global"]
        # The counted call or backward pass under way, with its arguments. Nothing inside it counts again.
        self._outermost: tuple[FrameType, dict[str, Any]] | None = None
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        self._counts.clear()
        self._undo.enter_context(register_module_forward_pre_hook(self._enter_module))
        self._undo.enter_context(register_module_forward_hook(self._leave_module, always_call=True))
        self._undo.callback(sys.setprofile, sys.getprofile())
        sys.setprofile(self._observe)
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()
        self._names.clear()
        if self.display:
            print(self.get_table())

    def _enter_module(self, module: Module, arguments: object) -> None:
        if module not in self._names:
            self._names |= {each: name for name, each in module.named_modules(prefix=type(module).__name__)}
        self._scopes.append(self._names[module])

    def _leave_module(self, *call: object) -> None:
        self._scopes.pop()

    def _observe(self, frame: FrameType, happening: str, result: object) -> None:
        if self._outermost is None:
            if happening == "call" and (frame.f_code is run_backward.__code__ or _counted(frame)):
                self._outermost = frame, dict(frame.f_locals)
        elif happening == "return" and frame is self._outermost[0]:
            arguments, self._outermost = self._outermost[1], None
            if isinstance(result, Tensor) and (name := _counted(frame)):
                self._count(name, result, *_cost(name, arguments, result))

    def _count(self, name: str, result: Tensor, forward: int, backward: int) -> None:
        scopes = dict.fromkeys(self._scopes)

        def add(count: int) -> None:
            for scope in scopes:
                self._counts[scope][name] += count

        add(forward)
        if result.requires_grad:
            self._undo.enter_context(result.register_hook(lambda grad: add(backward)))

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """For "Global" and for each module's path, the count by operator."""
        return {scope: dict(counts) for scope, counts in self._counts.items()}

    def get_total_flops(self) -> int:
        return sum(self._counts.get("Global", {}).values())

    def get_table(self, depth: int | None = None) -> str:
        levels = self.depth if depth is None else depth
        rows = {scope: counts.total() for scope, counts in self._counts.items() if scope.count(".") < levels}
        width = max(map(len, rows), default=0)
        return "\n".join(f"{scope:{width}}  {count:18,}" for scope, count in rows.items())
