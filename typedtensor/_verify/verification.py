"""Puts the checks in order, and makes the report."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MethodType
from typing import Any

from .._rules.errors import ArgumentError, ArgumentTypeError, TensorError, type_name
from .._rules.runs import show_sizes
from .comparing import Comparison
from .conversions import check_device, check_dtypes
from .framework import Framework, name_of
from .independence import check_batch, check_causal, check_evaluation
from .inputs import Inputs
from .inquiry import Inquiry, Skipped
from .naming import Names, formulas
from .report import CHECKS, Report, Row, failure
from .running import Result, Runner
from .signatures import Signature
from .sizing import check_sizes
from .state import State, Way
from .training import check_gradients, check_registration
from .values import Values


def verify(
    framework: Framework,
    model: Any,
    given: Sequence[Any],
    named: Mapping[str, Any],
    batch: Any,
    causal: Any,
    dtypes: Iterable[Any],
    sizes: Mapping[Any, Any],
    skip: Iterable[str],
) -> Report:
    api, state = framework.api, State(framework)
    try:
        dtypes, skip = _floating(framework, dtypes), _known_checks(skip)
        runner = _runner(state, model, given, named, batch, causal, sizes)
    except TensorError as error:
        error.context = "verify"
        raise
    with contextlib.ExitStack() as contexts:
        for context in (framework.keeping_random_state(), framework.plainly(), api.inference_mode(False)):
            contexts.enter_context(context)
        contexts.enter_context(api.enable_grad())
        contexts.enter_context(warnings.catch_warnings(action="ignore"))
        contexts.callback(state.restore)
        # A fault stands only if no reading of the masks avoids it.
        outcomes = []
        for masks in runner.values.conventions():
            inquiry = Inquiry(runner, masks, dtypes)
            _inquire(inquiry, skip)
            outcomes.append(
                (not inquiry.results or inquiry.has_nan(inquiry.base), len(inquiry.findings), inquiry)
            )
            if not inquiry.findings:
                break
        inquiry = min(outcomes, key=lambda each: each[:2])[2]
        report = _report(inquiry)
    if inquiry.findings:
        raise failure(report, sorted(inquiry.findings, key=lambda each: CHECKS.index(each.check)))
    return report


def _floating(framework: Framework, dtypes: Any) -> list[Any]:
    dtypes = list(dtypes) if isinstance(dtypes, Iterable) and not isinstance(dtypes, str) else [dtypes]
    for each in dtypes:
        if not (isinstance(each, framework.api.dtype) and each.is_floating_point):
            raise ArgumentTypeError(
                f"dtypes takes floating dtypes, such as {framework.api.float16}, not {each!r}"
            )
    return dtypes


def _known_checks(skip: Iterable[str]) -> list[str]:
    skip = [skip] if isinstance(skip, str) else list(skip)
    if unknown := [each for each in skip if each not in CHECKS[1:]]:
        raise ArgumentError(f"skip takes some of {', '.join(CHECKS[1:])}, not {unknown[0]!r}")
    return skip


def _runner(
    state: State,
    model: Any,
    given: Sequence[Any],
    named: Mapping[str, Any],
    batch: Any,
    causal: Any,
    sizes: Mapping[Any, Any],
) -> Runner:
    framework = state.framework
    if isinstance(model, MethodType) and isinstance(model.__self__, framework.nn.Module):
        model = model.__self__ if model.__name__ == "forward" else model
    module = model if isinstance(model, framework.nn.Module) else None
    if module is None and hasattr(model, "named_modules") and not isinstance(model, type):
        raise ArgumentTypeError(f"the model is the other library's; use {framework.other_verify}")
    if isinstance(model, type) or not callable(model):
        raise ArgumentTypeError(
            f"expected a module or a function, not {'a class' if callable(model) else type_name(model)}"
        )
    inputs = Inputs(framework, Signature(model if module is None else module.forward), given, named, sizes)
    batch, causal = inputs.variable(batch, "batch"), inputs.variable(causal, "causal")
    inputs.place_given_sizes()
    if batch is not None and batch == causal:
        raise ArgumentError(f"batch and causal are both {batch}")
    state.adopt(model, Way("", moves=module is None))
    state.adopt(inputs.objects, Way("inputs", moves=True))
    if any("ScriptModule" in (cls.__name__ for cls in type(each).__mro__) for each in state.modules):
        raise ArgumentTypeError("a scripted module cannot be verified; give the module that it was made from")
    runner = Runner(model, module, state, inputs, Values(framework, inputs, state.modules, batch, causal))
    if runner.values.device is not None and runner.values.device.type == "meta":
        raise ArgumentError("the model is on the meta device, and has no values to run with")
    return runner


def _inquire(inquiry: Inquiry, skip: list[str]) -> None:
    check_sizes(inquiry)
    comparison = functools.cache(lambda: Comparison(inquiry))
    checks: dict[str, Callable[[Inquiry], None]] = {
        "evaluation": lambda _: check_evaluation(inquiry, comparison()),
        "batch": lambda _: check_batch(inquiry, comparison()),
        "causal": lambda _: check_causal(inquiry, comparison()),
        "device": check_device,
        "dtypes": check_dtypes,
        "registration": check_registration,
        "gradients": check_gradients,
    }
    for name, check in checks.items():
        try:
            if name in skip:
                raise Skipped("as asked")
            if not inquiry.results:
                raise Skipped("the model does not run")
            if name in ("batch", "causal") and getattr(inquiry, name) is None:
                raise Skipped(f"give {name}= to check it")
            check(inquiry)
        except Skipped as reason:
            inquiry.skipped[name] = str(reason)
    if not inquiry.dtypes and not any(each.check == "dtypes" for each in inquiry.findings):
        inquiry.skipped.setdefault("dtypes", "give dtypes= to check it")


def _report(inquiry: Inquiry) -> Report:
    runner, slots = inquiry.runner, inquiry.inputs.slots
    failed = {each.check for each in inquiry.findings}
    return Report(
        runner.home.module,
        {
            slot.name: name_of(dtype) + show_sizes(slot.sizes)
            for slot, dtype in zip(slots, inquiry.values.dtypes)
        },
        inquiry.sizes_of(inquiry.base) if inquiry.results else {},
        _rows(inquiry) if inquiry.results else (),
        tuple(each for each in CHECKS if each not in failed and each not in inquiry.skipped),
        {each: inquiry.skipped[each] for each in CHECKS if each in inquiry.skipped},
        tuple(inquiry.notes),
    )


def _rows(inquiry: Inquiry) -> tuple[Row, ...]:
    runner, results = inquiry.runner, inquiry.results
    runner.state.restore()

    def results_of(key: Any, result: Result) -> dict[str, tuple[str, tuple[int, ...]]]:
        if key is None:
            return {path: (name_of(each.dtype), tuple(each.shape)) for path, each in result.outputs.items()}
        return (result.calls[key].results if key in result.calls else None) or {}

    def count(modules: Iterable[Any]) -> int:
        parameters = {id(each): each for module in modules for each in module.parameters()}
        return sum(
            each.numel() for each in parameters.values() if not runner.framework.nn.parameter.is_lazy(each)
        )

    calls = {
        key: call.module
        for key, call in inquiry.base.calls.items()
        if not key[1] and call.module is not runner.module
    }

    def shape_of(key: Any, path: str, result: Result) -> tuple[int, ...] | None:
        return results_of(key, result).get(path, ("", None))[1]

    sizes = {
        (key, path): formulas(results, functools.partial(shape_of, key, path))
        for key in (*calls, None)
        for path in results_of(key, inquiry.base)
    }
    steady = {k: v for k, v in inquiry.fixed.items() if all(each.trial.sizes[k] == v for each in results)}
    names = Names(steady, sizes.values())

    def shown(key: Any) -> str:
        found = results_of(key, inquiry.base).items()
        return ", ".join(dtype + names.show(sizes[key, path], shape) for path, (dtype, shape) in found)

    whole = count(calls.values() if runner.module is None else [runner.module])
    rows = [
        Row(runner.state.paths[id(each)], type(each).__name__, shown(key), count([each]))
        for key, each in calls.items()
    ]
    return (*rows, Row("(all)", runner.home.module, shown(None), whole))
