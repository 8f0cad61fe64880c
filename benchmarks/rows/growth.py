"""How time and memory grow: with the batch, with the number of steps, and with the length of a text."""

from __future__ import annotations

import gc
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import typedtensor as tt
from examples import gpt2, resnet

from .. import footprint
from ..measure import (
    Case,
    Figures,
    Timer,
    Unavailable,
    memory,
    peak_bytes,
    pytorch_peak_bytes,
    rival,
    row,
    timer,
    tracing,
)
from .inference import GPT2_SIZES, classifying, encoding, inferring
from .training import TASKS, stepping

SCALE = 10


def _operating(scale: int) -> Timer:
    a, w = tt.rand(10_000 * scale, 1000), tt.rand(1000, 64)
    return timer(lambda: (a + a, a.mean(0), a @ w))


def _reading(model: Any, scale: int) -> Timer:
    text = tt.randint(GPT2_SIZES["vocabulary"], (scale, 128))
    return inferring(tt, lambda: model(text))


def _jobs() -> Iterator[tuple[str, Callable[[int], Timer]]]:
    """The jobs of the other rows, each for a multiple of its usual batch."""
    yield "add, mean and matmul", _operating
    yield "GPT-2", partial(_reading, gpt2.GPT2(gpt2.Config(**GPT2_SIZES)))
    yield "encoder layer", partial(encoding, tt)
    yield "ResNet-18", partial(classifying, tt, resnet.ResNet18(64, 1000).eval())
    for name, task in TASKS.items():
        yield f"{name} step", partial(stepping, tt, task)


def _scaled_up(side: Timer) -> Timer:
    return lambda count: SCALE * side(count)


# The goal allows for a job that no longer fits the processor's cache.
@row("tenfold-time", "10 x the usual batch", goal=1.25, summary=max)
def tenfold_time() -> Iterator[Case]:
    """The time of the large operators and of each model at ten times the batch, the largest ratio."""
    for name, job in _jobs():
        yield Case(name, job(SCALE), _scaled_up(job(1)))


@row("tenfold-memory", "10 x the usual batch", goal=1.0, summary=max)
def tenfold_memory() -> Iterator[Figures]:
    """The peak memory of the same jobs, the largest ratio."""
    for name, job in _jobs():
        usual = job(1)
        usual(1)
        yield memory(name, peak_bytes(job(SCALE)), SCALE * peak_bytes(usual))


@row("steady-memory", "after 100 steps", goal=1.0)
def steady_memory() -> Iterator[Figures]:
    """The memory held after 10,000 steps of the MLP, with the cycle collector off."""
    gc.disable()
    try:
        with tracing():
            steps = stepping(tt, TASKS["MLP"])
            steps(100)
            early = tracemalloc.get_traced_memory()[0]
            steps(9900)
            late = tracemalloc.get_traced_memory()[0]
    finally:
        gc.enable()
    yield memory("10,000 steps", late, early)


def _attending(library: Any, tokens: int, with_gradient: bool) -> Timer:
    inputs = [library.randn(1, 8, tokens, 64, requires_grad=with_gradient) for _ in range(3)]

    def attend() -> None:
        result = library.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
        if with_gradient:
            result.sum().backward()

    return timer(attend)


@row("attention-memory", "PyTorch", goal=1.5, summary=max)
def attention_memory() -> Iterator[Figures]:
    """The peak memory of causal attention in 8 heads of 64, on 16,384 tokens and with a gradient on 4,096."""
    torch = rival("torch")
    for name, job in {"16,384 tokens": (16_384, False), "4,096, with gradient": (4096, True)}.items():
        ours, theirs = _attending(tt, *job), _attending(torch, *job)
        yield memory(name, peak_bytes(ours), pytorch_peak_bytes(theirs))


@row("operator-memory", "its inputs and outputs", goal=4.0, summary=max)
def operator_memory() -> Iterator[Figures]:
    """The peak memory of every operator and its gradient, in five forms, the largest ratio."""
    cases, uncalled = footprint.worst()
    if uncalled:
        raise Unavailable(f"benchmarks/calls.py has no call for {', '.join(uncalled)}")
    over = sum(case.ratio > 4 for case in cases)
    cases[0].note += f"; {over} of {len(cases)} operators are over 4x"
    yield from cases[:20]
