"""Whether training would reach every parameter: each is registered, and gets a gradient."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .framework import history, is_inexact, leaves_behind
from .inquiry import Inquiry, Skipped, listed, quoted
from .running import Result, Trial
from .sizing import enlarged
from .state import Variant
from .watching import Spot, label

# The first draws are of the model as it is. The others shake its parameters, to open gates and turn routers.
_PLAIN_DRAWS, _DRAWS = 2, 8
_CUTS = re.compile(
    r"detach|\.data\b|no_grad|numpy|\.item\(|tolist|[tT]ensor\(|Parameter\(|arg(max|min)|round|long\("
)


def check_registration(inquiry: Inquiry) -> None:
    runner, state, nn = inquiry.runner, inquiry.runner.state, inquiry.framework.nn
    if runner.module is None:
        raise Skipped("a function has no state_dict()")
    result = inquiry.training_run()
    owners = [runner.module, *(each for each in inquiry.inputs.objects if isinstance(each, nn.Module))]
    registered = {id(each) for owner in owners for each in (*owner.parameters(), *owner.buffers())}
    names, spot = [], None
    for module in {id(call.module): call.module for call in result.calls.values()}.values():
        tensors = {id(each) for each in (*module.parameters(), *module.buffers())}
        if not tensors <= registered:
            names.append(label(state, module))
            registered |= tensors
    if names:
        spot = runner.run(result.trial, watch=True).first(lambda event, _: event.spot.module == names[0])
    for leaf in leaves_behind(*(each.grad_fn for each in result.outputs.values())):
        if id(leaf) not in registered and (isinstance(leaf, nn.Parameter) or id(leaf) in state.paths):
            names.append(state.paths.get(id(leaf), "a parameter that is made in the run"))
    if names := list(dict.fromkeys(names)):
        fault = f"the run uses {listed(names)}, which state_dict(), to() and the optimizer do not know"
        fix = "make it in __init__, as an attribute or in an nn.ModuleList, ModuleDict or ParameterList"
        inquiry.find("registration", fault, spot, fix)


def _trainable(inquiry: Inquiry, result: Result) -> dict[str, Any]:
    """A function answers only for the modules that it calls."""
    runner = inquiry.runner
    if runner.module is not None:
        return {name: each for name, each in runner.module.named_parameters() if each.requires_grad}
    found: dict[int, tuple[str, Any]] = {}
    for call in result.calls.values():
        for name, each in call.module.named_parameters(runner.state.paths.get(id(call.module), "")):
            if each.requires_grad and not runner.met_late(call.module):
                found.setdefault(id(each), (name, each))
    return dict(found.values())


def _backward(inquiry: Inquiry, result: Result) -> None:
    api, state = inquiry.framework.api, inquiry.runner.state
    # A model may leave a further loss in an attribute.
    left = [
        each for module in state.modules for each in vars(module).values() if isinstance(each, api.Tensor)
    ]
    outputs = [
        *result.outputs.values(),
        *(each for each in left if each.grad_fn is not None and each.ndim == 0),
    ]
    outputs = [
        each if each.layout == api.strided else each.to_dense() for each in outputs if each.requires_grad
    ]
    strangers = [each for each in leaves_behind(*(x.grad_fn for x in outputs)) if id(each) not in state.paths]
    grads = [(each, each.grad) for each in strangers if each is not None and each not in _members(inquiry)]
    try:
        for leaf, _ in grads:
            leaf.grad = None
        if outputs:
            # A plain sum of a softmax or a norm would have no gradient.
            api.autograd.backward(outputs, [api.randn_like(each) * each.isfinite() for each in outputs])
    finally:
        for leaf, grad in grads:
            leaf.grad = grad


def _members(inquiry: Inquiry) -> set[Any]:
    return set() if inquiry.runner.module is None else set(inquiry.runner.module.parameters())


def _largest(grad: Any) -> float:
    values = grad.coalesce().values() if grad.is_sparse else grad
    values = values.abs() if values.is_complex() else values
    return abs(float(values.max())) + abs(float(values.min())) if values.numel() else 0.0


def _draws(inquiry: Inquiry) -> Iterator[Result]:
    result = inquiry.training_run()
    trial = result.trial
    if not trial.training:
        inquiry.notes.append("gradients were taken in evaluation mode, since training refuses these inputs")
    yield result
    for draw in range(1, _DRAWS):
        style = trial.style._replace(omits=trial.style.omits or draw % 4 == 3)
        variant = Variant(shake=draw * (draw >= _PLAIN_DRAWS))
        yield inquiry.runner.run(trial._replace(style=style, seed=draw, noise=draw, variant=variant))
    for sizes in enlarged(inquiry):
        yield inquiry.runner.run(trial._replace(sizes=sizes, variant=variant))


def check_gradients(inquiry: Inquiry) -> None:
    # What is still wrong with each parameter, and those that each shaken draw reached.
    faults: dict[str, str] = {}
    good: set[str] = set()
    reached: list[set[str]] = []
    called: set[str] = set()
    for draw, result in enumerate(_draws(inquiry)):
        parameters = _trainable(inquiry, result)
        if draw == 0:
            first = result
            if result.error is None and not (parameters and any(map(is_inexact, result.outputs.values()))):
                raise Skipped("no result is floating" if parameters else "nothing is trainable")
        try:
            if result.error is None:
                _backward(inquiry, result)
        except Exception as error:
            inquiry.runner.blame(result, error)
        if result.error is not None:
            if draw == 0:
                fix = "write x = x + y for x += y where a gradient needs x; check what runs only in training"
                inquiry.find("gradients", f"a training step fails: {quoted(result.error)}", result.spot, fix)
                return
            continue
        called |= {inquiry.runner.state.paths.get(id(call.module), "") for call in result.calls.values()}
        now = _faults(parameters)
        if result.trial.variant.shake:
            reached.append({name for name, fault in now.items() if not fault})
            now = {
                name: fault for name, fault in now.items() if "not finite" not in (fault, faults.get(name))
            }
        good |= {name for name, fault in now.items() if not fault}
        faults = {name: fault for name, fault in (now | faults).items() if name not in good}
        if not faults or (draw >= _PLAIN_DRAWS - 1 and set(faults.values()) == {"not finite"}):
            break
    if routed := _routed(faults, reached):
        inquiry.notes.append(f"no input was routed to {listed(_owners(routed, good))}")
    for fault in ("none", "zero", "not finite"):
        if names := [name for name, each in faults.items() if each == fault and name not in routed]:
            _report(inquiry, first.trial, fault, names, good, called)


def _faults(parameters: dict[str, Any]) -> dict[str, str]:
    """What is wrong with each gradient, if anything is."""
    largest = {
        name: None if p.grad is None else _largest(p.grad) for name, p in parameters.items() if p.numel()
    }
    learning = {name.rpartition(".")[0] for name, size in largest.items() if size}

    def fault(name: str, size: float | None) -> str:
        if size is None or not math.isfinite(size):
            return "none" if size is None else "not finite"
        # Zero is right for a bias in front of a softmax or a norm, and for the weight of a state of zeros.
        is_weight = parameters[name].ndim == 2 or sum(each > 1 for each in parameters[name].shape) > 1
        return "zero" if is_weight and name.rpartition(".")[0] not in learning else ""

    return {name: fault(name, size) for name, size in largest.items()}


def _routed(faults: dict[str, str], reached: list[set[str]]) -> list[str]:
    """The parameters of experts: which of their numbered siblings get a gradient depends on the data."""
    turns: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for names in reached:
        families = defaultdict(set)
        for name in names:
            families[re.sub(r"\d+", "#", name)].add(name)
        for family, members in families.items():
            turns[family].add(frozenset(members))
    return [
        name
        for name, fault in faults.items()
        if fault != "not finite" and len(turns[re.sub(r"\d+", "#", name)]) > 1
    ]


def _owners(names: list[str], good: set[str]) -> list[str]:
    """The outermost submodules that have no other parameters."""
    mixed = {name[: dot.start()] for name in good for dot in re.finditer(r"\.", name)}
    prefixes = ([name[: dot.start()] for dot in re.finditer(r"\.|$", name)] for name in names)
    return list(dict.fromkeys(next(each for each in options if each not in mixed) for options in prefixes))


def _report(
    inquiry: Inquiry, trial: Trial, fault: str, names: list[str], good: set[str], called: set[str]
) -> None:
    watched = inquiry.runner.run(trial, watch=True)
    parameters = _trainable(inquiry, watched)
    wanted = {id(parameters[name]) for name in names if name in parameters}
    owners = _owners(names, good)
    last, cut = _reach(watched, wanted)
    if fault == "not finite":
        fix = "keep what goes into sqrt, log and division above 0, also in the unused branch of a where"
        inquiry.find(
            "gradients", f"the gradient of {listed(owners)} is not finite", _first_nan(inquiry, trial), fix
        )
    elif fault == "zero":
        fix = "look for a step without a slope, such as round, or a softmax or norm over one element"
        inquiry.find("gradients", f"the gradient of {listed(owners)} is always zero", cut or last, fix)
    elif last is None and not any(name.rpartition(".")[0] in called - {""} for name in names):
        parent = inquiry.runner.parent_of(owners[0])
        fix = "use it in forward, or remove it, or freeze it with requires_grad_(False)"
        inquiry.find(
            "gradients",
            f"no gradient reaches {listed(owners)}, which the result does not use",
            cut or parent,
            fix,
        )
    else:
        fix = "use its result, without detach(), .data or no_grad(); or freeze it with requires_grad_(False)"
        spot = cut or last or watched.first(lambda event, _: event.spot.module.startswith(owners[0]))
        inquiry.find("gradients", f"no gradient reaches {listed(owners)}, although it runs", spot, fix)


def _reach(watched: Result, wanted: set[int]) -> tuple[Spot | None, Spot | None]:
    """Where the last tensor is made that depends on the parameters, and a line that could cut it off."""
    events = list(watched.events.values())
    nodes = sorted(history(*(each.node for each in events)), key=id)
    users = defaultdict(list)
    for node in nodes:
        for source, _ in node.next_functions:
            users[id(source)].append(node)
    waiting, dependent = [node for node in nodes if id(getattr(node, "variable", None)) in wanted], set()
    for node in waiting:
        if id(node) not in dependent:
            dependent.add(id(node))
            waiting += users[id(node)]
    places = [place for place, each in enumerate(events) if id(each.node) in dependent]
    cut = next((each.spot for each in events[(places or [0])[0] :] if _CUTS.search(each.spot.source)), None)
    return (events[places[-1]].spot if places else None), cut if places else None


def _first_nan(inquiry: Inquiry, trial: Trial) -> Spot | None:
    """The line that makes the first tensor after the last one whose gradient is not finite."""
    watched = inquiry.runner.run(trial, watch=True)
    events = [each for each in watched.events.values() if each.node is not None]
    broken: list[int] = []
    for place, event in enumerate(events):
        event.tensor.register_hook(
            lambda grad, place=place: (
                None if grad is None or math.isfinite(_largest(grad)) else broken.append(place)
            )
        )
    _backward(inquiry, watched)
    return events[min(max(broken) + 1, len(events) - 1)].spot if broken else None
