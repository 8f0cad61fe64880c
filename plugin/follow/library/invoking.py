"""Calls a function of the library's, and turns what it raises into a finding or an unknown."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from types import FrameType
from typing import Any, NamedTuple

from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._ops.views.slicing import Repeated
from typedtensor._rules.branching import Undecidable, explore
from typedtensor._rules.dtypes import FLOATING
from typedtensor._rules.errors import DTypeError, TensorError
from typedtensor._rules.suspicion import Suspicion, listen
from typedtensor._rules.symbolic import is_symbolic, symbols_in, unequal_sizes
from typedtensor._rules.unknown import Unknown, is_unknown, unknown_size

from ...abstract.values import TensorValue
from ..core.exits import Halt
from ..core.findings import lose, note_success
from ..core.flow import fork
from ..core.forgetting import forget, replace
from ..core.joining import join
from ..core.memory import remembered
from ..core.sizes import Pair, Verdict, weigh
from ..core.state import LIBRARY_STEPS, run
from ..core.values import OneOf, Opaque, current, many, tensor_from, tensor_value
from .arguments import Survey, as_indices, with_stand_ins
from .failures import failed, spoken
from .layouts import is_in_place, note_layout, refusal_to_view
from .recipes import beyond_table, remember
from .suspicions import note_columns, suspect, watch_pairs
from .worlds import call_in_worlds

# The Python calls that one call of the library may make, where a large int could make it loop.
MAX_INNER_CALLS = 100_000

_MAX_OPTIONS = 3
Change = Callable[[Tensor], Tensor]


class Invocation(NamedTuple):
    function: Callable[..., Any]
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]
    # "operator", "layer" for a layer's `forward`, or "settings" for a constructor.
    role: str
    survey: Survey


def _surveyed(function: Any, name: str, arguments: Any, keywords: Any, role: str) -> Invocation:
    survey = Survey()
    positional = [survey.prepare(each) for each in arguments]
    # Every tensor is on `meta`, and no shape depends on a generator.
    named = {
        key: survey.prepare(each) for key, each in keywords.items() if key not in ("device", "generator")
    }
    return Invocation(function, name, positional, named, role, survey)


def invoke(
    function: Callable[..., Any],
    name: str,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    role: str = "operator",
) -> Any:
    if name in ("__getitem__", "__setitem__") and len(arguments) > 1:
        arguments = (arguments[0], as_indices(arguments[1]), *arguments[2:])
    for key, value in (*enumerate(arguments), *keywords.items()):
        if isinstance(value, OneOf) and role != "settings" and len(value.options) <= _MAX_OPTIONS:
            with_option = partial(_with_option, function, name, arguments, keywords, role, key)
            return fork(*(partial(with_option, current(each)) for each in value.options))
    if name == "view" and (refusal := refusal_to_view(function, arguments, keywords)):
        return failed(refusal, name, arguments)
    if role != "operator" or is_in_place(name):
        result = _invoke(function, name, arguments, keywords, role)
    else:
        given = (function, *arguments, *keywords, *keywords.values(), len(keywords))
        result = remembered(given, partial(_invoke, function, name, arguments, keywords, role))
    if role == "operator":
        note_layout(function, name, arguments, keywords, result)
    return result


def _with_option(
    function: Any, name: str, arguments: Any, keywords: Any, role: str, key: object, option: Any
) -> Any:
    positional = [option if place == key else each for place, each in enumerate(arguments)]
    named = {word: option if word == key else each for word, each in keywords.items()}
    result = invoke(function, name, positional, named, role)
    if option is None and type(result) is Opaque:
        # The program has tested for None, which does not narrow what a variable may be.
        raise Halt
    return result


def _invoke(
    function: Any, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], role: str
) -> Any:
    call = _surveyed(function, name, arguments, keywords, role)
    run.spend(LIBRARY_STEPS + call.survey.count // 4)
    if call.survey.has_opaque:
        call = _surveyed(function, name, *with_stand_ins(function, call.arguments, call.keywords, role), role)
    survey = call.survey
    if survey.has_opaque or survey.has_vague:
        forget(*survey.tensors)
    if survey.has_opaque or (survey.has_vague and role == "settings"):
        return lose(f"an argument of {spoken(name)} is unknown", *survey.tensors)
    with _limited() if survey.has_large else contextlib.nullcontext():
        return call_in_worlds(*call[:-1]) if survey.has_vague else _directly(call)


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    count = 0

    def counted(frame: FrameType, event: str, argument: object) -> None:
        nonlocal count
        count += 1
        if count > 2 * MAX_INNER_CALLS:
            raise Undecidable

    if sys.getprofile() is not None:
        yield
        return
    sys.setprofile(counted)
    try:
        yield
    finally:
        sys.setprofile(None)
        run.steps += count // 16


def _attempt(call: Invocation, arguments: Any, keywords: Any) -> tuple[list[Any], list[Suspicion]]:
    """The result on each way through the call, and what all of them suspect."""
    noted: list[list[Suspicion]] = []

    def once() -> Any:
        run.steps += LIBRARY_STEPS // 2 * bool(noted)
        with listen() as suspicions:
            result = call.function(*arguments, **keywords)
        noted.append(suspicions)
        return result

    return explore(once), noted[0] if all(noted) else []


def _directly(call: Invocation) -> Any:
    tensors = call.survey.tensors
    specs = [each._spec for each in tensors]
    failure = None
    with unequal_sizes() as unequal:
        try:
            results, suspicions = _attempt(call, call.arguments, call.keywords)
        except Exception as error:
            failure = error
    if failure is None:
        return _succeeded(call, results, suspicions, specs)
    if isinstance(failure, TensorError):
        return _after_error(call, failure, unequal)
    if isinstance(failure, Undecidable):
        return lose(f"{call.name} needs a value that is unknown", *tensors)
    is_plain = all(type(each) is not Unknown for each in (*call.arguments, *call.keywords.values()))
    return failed(failure if is_plain else ValueError(failure), call.name, tensors)


def _succeeded(call: Invocation, results: list[Any], suspicions: list[Suspicion], specs: list[Any]) -> Any:
    survey, tensors = call.survey, call.survey.tensors
    if call.name in ("embedding", "Embedding") and (refusal := beyond_table(*call.arguments)):
        return failed(refusal, call.name, tensors)
    note_success(given=tensors)
    if suspicions:
        given = {tuple(map(str, spec.shape)) for spec in specs}
        suspicions = [each for each in suspicions if all(tuple(map(str, s)) in given for s in each.shapes)]
        suspect(call.name, suspicions, tensors)
    if call.role == "settings":
        return results[0]
    result = reduce(join, map(_from_library, results))
    for tensor, spec in zip(tensors, specs):
        run.events += tensor._spec is not spec
        if tensor._spec is not spec and (run.branch or len(results) > 1):
            # The journal does not record tensors.
            replace(tensor, lose("the shape changes in place on one path", tensor))
    is_exact = not (survey.has_unknown or survey.has_symbol)
    name = call.name.strip("_") if call.name.startswith("__") else call.name
    remember(name, result, tensors, call.function if is_exact else None, call.arguments, call.keywords)
    watch_pairs(call.function, call.name, result, suspicions, tensors)
    note_columns(result, tensors, is_layer=call.name == "Linear")
    if _has_unknown_size(result) and not any(map(_has_unknown_size, tensors)):
        lose(f"a size of the result of {spoken(call.name)} depends on a value that is unknown", *tensors)
    return result


def _has_unknown_size(value: Any) -> bool:
    return isinstance(value, Tensor) and Unknown in map(type, value._spec.shape)


def _from_library(result: Any) -> Any:
    if isinstance(result, Repeated):
        return many(tuple, result[0], unknown_size())
    if isinstance(result, list):
        return run.journal.born(list(result))
    return run.journal.born(dict(result)) if isinstance(result, dict) else result


def _with_tensors(value: Any, change: Callable[[Tensor], Any]) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(_with_tensors(each, change) for each in value)
    return {key: _with_tensors(each, change) for key, each in value.items()} if type(value) is dict else value


def _retried(call: Invocation, changes: Sequence[Change]) -> Any:
    """The result with the first change to the operands under which the call works, or None."""
    for change in changes:
        run.spend(LIBRARY_STEPS)
        with contextlib.suppress(Exception):
            results, _ = _attempt(call, *_with_tensors((call.arguments, call.keywords), change))
            return reduce(join, map(_from_library, results))
    return None


def _hiding(is_hidden: Callable[[int], Any]) -> Change:
    return lambda x: abstract_tensor([unknown_size() if is_hidden(n) else n for n in x.shape], x.dtype)


def _casting(dtype: Any) -> Change:
    return lambda x: abstract_tensor(x.shape, dtype) if x.dtype in FLOATING else x


def _of_any_precision(x: Tensor) -> Any:
    return tensor_from(TensorValue(frozenset(FLOATING), tensor_value(x).shape)) if x.dtype in FLOATING else x


def _after_error(call: Invocation, error: TensorError, unequal: Sequence[Pair]) -> Any:
    tensors = call.survey.tensors
    if isinstance(error, DTypeError) and run.doubts_precision:
        result = _retried(call, [_casting(each) for each in FLOATING])
        if result is not None:
            return _with_tensors(result, _of_any_precision)
    verdict, pair = weigh(error, unequal, may_be_one=call.role == "layer")
    if verdict is not Verdict.REQUIREMENT:
        return failed(error, call.name, tensors, is_tentative=verdict is Verdict.SUSPECT)
    changes = [_hiding(is_symbolic)]
    if pair is not None:
        longer = max(pair, key=lambda each: len(str(each)))
        names = symbols_in(pair[0]) | symbols_in(pair[1])
        changes[:0] = [
            _hiding(lambda size: not is_unknown(size) and size == longer),
            _hiding(lambda size: is_symbolic(size) and symbols_in(size) & names),
        ]
    result = None if call.role == "settings" else _retried(call, changes)
    return lose(f"this holds only for some sizes: {error}", *tensors) if result is None else result
