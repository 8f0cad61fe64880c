"""What must not move a result: other samples, later steps, and chance in evaluation mode."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._rules.symbolic import Symbol
from .comparing import Comparison, Reading, movement, readings_by_size
from .framework import is_inexact
from .inquiry import Inquiry, Skipped, listed
from .values import Array
from .watching import Spot, label

# Kernels round each row of a batch differently, and depth magnifies that.
_SHARE_AFTER_REORDERING = 1e-2
_MOST_CUTS = 6
_MEMORY = re.compile("cache|state|memory|hidden|prev|past|history|buf", re.IGNORECASE)


def check_batch(inquiry: Inquiry, comparison: Comparison) -> None:
    assert inquiry.batch is not None
    samples = np.arange(comparison.trial.sizes[inquiry.batch])
    if _check_every_sample_counts(inquiry, comparison, inquiry.batch):
        return
    if leak := comparison.leak(inquiry.batch, [samples == 0, samples != 0]):
        path, _, spot = leak
        fault = f"changing one sample moves the result{path} of another"
        fix = "check batch_first, the axis of each softmax, sum or norm, and views that should be transposes"
        inquiry.find("batch", fault, spot, fix)
    elif not comparison.by_chance:
        _check_order(inquiry, comparison, inquiry.batch)


def _check_every_sample_counts(inquiry: Inquiry, comparison: Comparison, name: Symbol) -> bool:
    """A result without a batch may be a mean over it, but should not be one sample's."""
    outputs = inquiry.base.outputs
    if len(outputs) != 1 or comparison.trial.sizes[name] < 2 or not comparison.repeats:
        return False
    ((path, tensor),) = outputs.items()
    if tensor.numel() < 2 or not is_inexact(tensor) or comparison.has_axis(name):
        return False
    samples = np.arange(comparison.trial.sizes[name])
    for kept in (0, len(samples) - 1):
        edits = (
            functools.partial(comparison.changed, name, each) for each in (samples == kept, samples != kept)
        )
        alone, others = (inquiry.runner.run(comparison.trial._replace(edit=each)) for each in edits)
        if others.error is None and comparison.differs(alone) and not comparison.differs(others):
            fault = f"the result{path} has no axis {name}, and depends on sample {kept} alone"
            inquiry.find("batch", fault, None, "index the steps and not the batch, as in x[:, -1]")
            return True
    return False


def _check_order(inquiry: Inquiry, comparison: Comparison, name: Symbol) -> None:
    """Positions or masks that are laid along the batch mix no values, but treat each place differently."""
    size, slots = comparison.trial.sizes[name], inquiry.inputs.slots
    # What is not known to have samples, or not dense, would keep its order.
    if any(
        slot.real is not None and (size in slot.sizes or slot.real.layout != inquiry.framework.api.strided)
        for slot in slots
    ) or any(inquiry.framework.tensors_in(each) for each in inquiry.inputs.objects):
        return

    def rolled(index: int, tensor: Any) -> Any:
        return functools.reduce(lambda each, axis: each.roll(1, axis), slots[index].axes_of(name), tensor)

    def is_out_of_order(
        first: Array, second: Array, epsilon: float, readings: Sequence[Reading] = ()
    ) -> bool:
        readings = readings or readings_by_size(first.shape, size)
        limit = _SHARE_AFTER_REORDERING * movement(first, second, epsilon).max(initial=0)
        expected = (np.roll(first, 1, tuple(each)) for each in readings)
        return bool(readings and epsilon) and all(
            movement(each, second, 8 * epsilon).max(initial=0) > limit for each in expected
        )

    result = inquiry.runner.run(comparison.trial._replace(edit=rolled))
    for path, readings in comparison.readings(name).items():
        first, tensor = comparison.values[path], result.outputs.get(path)
        is_whole = all(first.shape[axis] == size for each in readings for axis in each)
        if is_whole and tensor is not None and first.shape == tuple(tensor.shape):
            second, epsilon = inquiry.framework.values_of(tensor), inquiry.framework.epsilon(tensor)
            if is_out_of_order(first, second, epsilon, readings):
                fault = f"the result{path} of a sample depends on its place in the batch"
                fix = "lay positions along the steps, and expand a mask over heads with repeat_interleave"
                inquiry.find("batch", fault, comparison.entry(result.trial, is_out_of_order), fix)
                return


def check_causal(inquiry: Inquiry, comparison: Comparison) -> None:
    assert inquiry.causal is not None
    size = comparison.trial.sizes[inquiry.causal]
    cuts = range(1, size) if size <= _MOST_CUTS + 1 else (size - 1, size // 2 + 1, size // 2, 3, 2, 1)
    if leak := comparison.leak(
        inquiry.causal, [np.arange(size) >= cut for cut in sorted(set(cuts), reverse=True)]
    ):
        path, changed, spot = leak
        fault = f"changing the steps from {changed.argmax()} on moves the result{path} of an earlier one"
        fix = "mask later steps with -inf before the softmax; pad on the left only; average no later step"
        inquiry.find("causal", fault, spot, fix)


def check_evaluation(inquiry: Inquiry, comparison: Comparison) -> None:
    runner = inquiry.runner
    if runner.module is None and not comparison.first.calls:
        raise Skipped("a function without modules has no evaluation mode")
    if comparison.by_chance:
        spot = comparison.entry(comparison.by_chance, lambda *pair: movement(*pair).any())
        fix = 'pass training=self.training, or register an nn.Dropout; if it samples, skip=["evaluation"]'
        inquiry.find("evaluation", "two runs in evaluation mode differ", spot, fix)
    elif runner.module is not None and list(runner.module.buffers()):
        _check_statistics(inquiry, comparison)


def _check_statistics(inquiry: Inquiry, comparison: Comparison) -> None:
    """A cache changes too, but it grows, or counts its steps, or is not saved, or is called one."""
    runner, api = inquiry.runner, inquiry.framework.api
    runner.run(comparison.trial)
    saved = runner.module.state_dict().keys()
    buffers = {name: each for name, each in runner.module.named_buffers() if each.layout == api.strided}
    before, counters = (
        {name: each.detach().clone() for name, each in buffers.items()},
        _counters(runner.module),
    )
    second = runner.run(comparison.trial, again=True)
    after = dict(runner.module.named_buffers())
    changed = [name for name, each in before.items() if name in after and not api.equal(each, after[name])]
    are_statistics = all(
        name in saved and after[name].is_floating_point() and after[name].shape == before[name].shape
        for name in changed
    )
    if (
        changed
        and are_statistics
        and counters == _counters(runner.module)
        and not _MEMORY.search(" ".join(changed))
    ):
        owner = runner.module.get_submodule(changed[0].rpartition(".")[0])
        if comparison.differs(second):
            fault = f"two runs in evaluation mode differ, because each changes {listed(changed)}"
            inquiry.find(
                "evaluation",
                fault,
                Spot(label(runner.state, owner)),
                "update statistics only if self.training",
            )


def _counters(model: Any) -> list[int]:
    return [each for module in model.modules() for each in vars(module).values() if type(each) is int]
