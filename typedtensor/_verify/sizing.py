"""Finds sizes that the model runs with, and checks that it does not need them to agree by luck."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator

from .._rules.solver import Known, lone_symbol
from .._rules.symbolic import Symbol, is_symbolic
from .inputs import ANONYMOUS
from .inquiry import Inquiry, needs_a_larger_batch, quoted
from .running import Result, Trial

# Primes, which make a coincidence unlikely, and small, since a model has a longest sequence.
_ODD = (7, 5, 11, 13, 17, 19, 23)
_BATCHES = (3, 5, 2, 7, 4, 11, 13)
# Other models need sizes that they can halve, or tiny ones: a step, and the first multiples of it to try.
_LADDER = ((4, (2, 3)), (8, (1, 2)), (16, (1, 2)), (32, (1, 2, 3, 4, 7)), (4, (1,)), (2, (2, 1)))
_MOST_ELEMENTS = 1 << 20
_MOST_GUESSES = 12

_ADVICE = (
    "take each size from the tensor that has it; if the model needs particular sizes, give them in sizes="
)


def _presumed_batch(inquiry: Inquiry) -> Symbol | None:
    named = (
        name for name in inquiry.inputs.variables if re.fullmatch(r"b|bs|batch.*", name.name, re.IGNORECASE)
    )
    return inquiry.batch or next(named, None)


def _free(inquiry: Inquiry) -> list[Symbol]:
    return [name for name in inquiry.inputs.variables if name not in inquiry.fixed]


def _widths(inquiry: Inquiry) -> set[int]:
    """The numbers that the model was built with."""
    modules, is_lazy = inquiry.runner.state.modules, inquiry.framework.nn.parameter.is_lazy
    tensors = [each for each in inquiry.runner.state.tensors() if not is_lazy(each)]
    numbers = {each for module in modules for each in vars(module).values() if type(each) is int}
    return numbers | {size for each in tensors for size in each.shape}


def _taken(inquiry: Inquiry) -> set[int]:
    literals = {size for slot in inquiry.inputs.slots for size in slot.sizes if not is_symbolic(size)}
    return literals | {inquiry.fixed[name] for name in inquiry.inputs.variables if name in inquiry.fixed}


def _distinct(inquiry: Inquiry, pool: Iterable[int], avoided: set[int], unlike: Known) -> Known:
    """Values that differ from each other, and from those in `unlike`. The batch stays small."""
    sizes, used, batch = dict(inquiry.fixed), _taken(inquiry), _presumed_batch(inquiry)
    pool = list(itertools.islice(pool, 64))
    for name in sorted(_free(inquiry), key=lambda each: each == batch):
        options = [
            each
            for each in (*(_BATCHES if name == batch else ()), *pool)
            if each not in used | {unlike.get(name)}
        ]
        sizes[name] = next((each for each in options[:3] if each not in avoided), options[0])
        used.add(sizes[name])
    return sizes


def _candidates(inquiry: Inquiry) -> Iterator[Known]:
    def unlike() -> Known:
        return inquiry.base.trial.sizes if inquiry.results else {}

    for pool in (_ODD, (6, 9, 10)):
        yield _distinct(inquiry, itertools.chain(pool, itertools.count(24)), _widths(inquiry), unlike())
    for step, firsts in _LADDER:
        for first in firsts:
            sizes = _distinct(inquiry, itertools.count(step * first, step), set(), unlike())
            if _is_small(inquiry, sizes):
                yield sizes


def _is_small(inquiry: Inquiry, sizes: Known) -> bool:
    return all(math.prod(slot.shape(sizes)) <= _MOST_ELEMENTS for slot in inquiry.inputs.slots)


def enlarged(inquiry: Inquiry) -> list[Known]:
    """Larger sizes, for what a small image or a short text leaves nothing to do."""
    base, names = inquiry.base.trial.sizes, set(_free(inquiry)) - {_presumed_batch(inquiry)}
    options = (base | {name: base[name] * factor for name in names} for factor in (2, 4, 16))
    return [each for each in options if names and _is_small(inquiry, each)]


def _attempt(inquiry: Inquiry, sizes: Known) -> Result:
    """The best run in any style of values: one without NaN, or else one that ends, or else the first."""
    styles = list(inquiry.values.styles(inquiry.masks))
    if inquiry.results:
        usual = inquiry.base.trial.style
        styles = [usual, *(each for each in styles if each != usual and each.omits == usual.omits)]
    results = []
    for style in styles:
        results.append(result := inquiry.runner.run(Trial(sizes, style)))
        if result.error is None and not inquiry.has_nan(result):
            return result
    return next((each for each in results if each.error is None), results[0])


def _learnable(inquiry: Inquiry) -> list[Symbol]:
    """The sizes that a model may fix: its class's own, and the width of an input that has no literal size."""
    inputs, found = inquiry.inputs, []
    learned = inquiry.fixed.keys() - inputs.fixed.keys()
    for slot, dtype in zip(inputs.slots, inquiry.values.dtypes):
        names = [lone_symbol(size) for size in slot.sizes]
        if dtype.is_floating_point and all(name and name not in learned for name in names):
            is_open = not any(name in inquiry.fixed for name in names)
            # Otherwise only the features are left, or the channels of an image.
            found += names[len(names) > 1 :][::-1] if is_open else [names[-1], *names[1:2] * (len(names) > 3)]
    own = inputs.signature.own_variables()
    found += [name for name in inputs.variables if name in own or name.identity == ANONYMOUS]
    kept = (_presumed_batch(inquiry), inquiry.causal)
    return [name for name in dict.fromkeys(found) if name and name not in inquiry.fixed and name not in kept]


def _progress(result: Result) -> float:
    return (
        math.inf if result.error is None else sum(each.results is not None for each in result.calls.values())
    )


def _learn_a_width(inquiry: Inquiry, failure: Result) -> bool:
    """An error about sizes quotes, as a rule, the one that came and the one that was wanted."""
    numbers = list(dict.fromkeys(map(int, re.findall(r"\b\d+|(?<=x)\d+", str(failure.error)))))
    sizes, own, names = failure.trial.sizes, inquiry.inputs.signature.own_variables(), _learnable(inquiry)
    widths = _widths(inquiry) | {each for each in inquiry.inputs.bound.values() if type(each) is int}
    pairs = [(name, each) for name in names if sizes[name] in numbers for each in numbers if each in widths]
    pairs += [(name, each) for name in names[:1] for each in sorted(widths)]
    guesses = [
        (name, number)
        for name, number in dict.fromkeys(pairs)
        if number > 0 and number != sizes[name] and (name in own or number not in _taken(inquiry))
    ]
    # A size of 1 gets further by broadcasting alone.
    for name, number in sorted(guesses, key=lambda guess: guess[1] == 1)[:_MOST_GUESSES]:
        if _progress(_attempt(inquiry, sizes | {name: number})) > _progress(failure):
            inquiry.fixed[name] = number
            inquiry.notes.append(f"the model fixes {name} at {number}")
            return True
    return False


def _settle(inquiry: Inquiry) -> list[Result]:
    """Looks for two sets of sizes that work, since one may be luck. Gives the runs that failed."""
    failures: list[Result] = []
    wanted = 1 + any(name.identity != ANONYMOUS for name in _free(inquiry))
    for sizes in _candidates(inquiry):
        if any(sizes == each.trial.sizes for each in failures):
            continue
        result = _attempt(inquiry, sizes)
        if result.error is not None and not (failures or inquiry.results) and _learn_a_width(inquiry, result):
            return _settle(inquiry)
        (inquiry.results if result.error is None else failures).append(result)
        if len(inquiry.results) == wanted:
            if failures:
                inquiry.notes.append(
                    f"it needs other sizes than the first, since it fails{inquiry.conditions(failures[0])}"
                )
            return []
    return failures


def check_sizes(inquiry: Inquiry) -> None:
    if failures := _settle(inquiry):
        _report_failure(inquiry, failures[0])
    else:
        _check_a_batch_of_one(inquiry)
    if inquiry.results:
        _vary_sizes(inquiry)


def _report_failure(inquiry: Inquiry, failure: Result) -> None:
    fault = f"it fails{inquiry.conditions(failure)}"
    if inquiry.results:
        fault = f"it runs{inquiry.conditions(inquiry.base)} but fails{inquiry.conditions(failure)}"
    else:
        sizes = failure.trial.sizes
        for first, second in itertools.islice(itertools.combinations(_free(inquiry), 2), _MOST_GUESSES):
            if (result := _attempt(inquiry, sizes | {second: sizes[first]})).error is None:
                inquiry.results.append(result)
                fault = (
                    f"it runs only because {first} equals {second}, and fails{inquiry.conditions(failure)}"
                )
                break
    inquiry.find("sizes", f"{fault}: {quoted(failure.error)}", failure.spot, _ADVICE)


def _check_a_batch_of_one(inquiry: Inquiry) -> None:
    base, runner, slots = inquiry.base, inquiry.runner, inquiry.inputs.slots
    batch = _presumed_batch(inquiry)
    leading = lone_symbol(slots[0].sizes[0]) if slots and slots[0].sizes else None
    name = batch or (leading if leading in _free(inquiry) else None)
    if name is None or name in inquiry.inputs.bound or base.trial.sizes[name] == 1:
        return
    result = runner.run(base.trial._replace(sizes=base.trial.sizes | {name: 1}))
    lost = [path for path, each in result.outputs.items() if each.ndim != base.outputs.get(path, each).ndim]
    if result.error is None and not lost:
        inquiry.results.append(result)
        return
    if needs_a_larger_batch(result.error):
        return
    watched = runner.run(result.trial, watch=True)
    spot = watched.first(
        lambda one, many: many and len(one.shape) < len(many.shape), runner.run(base.trial, watch=True)
    )
    # What is only presumed to be a batch, or was given a size, may have a least size.
    if spot is None and not lost and (batch is None or (inquiry.batch is None and name in inquiry.fixed)):
        return
    if result.error is None:
        one, many = (list(each.outputs[lost[0]].shape) for each in (result, base))
        fault = f"the result{lost[0]} is {one}, where it is {many} with {name} = {base.trial.sizes[name]}"
    else:
        fault = f"it fails: {quoted(result.error)}"
    fix = "name the axis, as in squeeze(-1)" if spot or lost else "let the code take a batch of any size"
    inquiry.find("sizes", f"with {name} = 1 {fault}", spot or (result.spot if result.error else None), fix)


def _vary_sizes(inquiry: Inquiry) -> None:
    """More runs tell how each axis follows each size. The model need not run with these."""
    base, inputs = inquiry.base.trial, inquiry.inputs
    free = set(_free(inquiry)) - {_presumed_batch(inquiry)}
    for name in inputs.variables:
        if name in free or (name in inputs.fixed and name not in inputs.bound):
            size = base.sizes[name]
            other = (size + 1) // 2 if size > 2 else size + 1
            if (result := inquiry.runner.run(base._replace(sizes=base.sizes | {name: other}))).error is None:
                inquiry.results.append(result)
