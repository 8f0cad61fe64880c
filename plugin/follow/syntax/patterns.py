"""`match`."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any

from ..core.flow import fork
from ..core.forgetting import forget
from ..core.natives import NAMES
from ..core.state import Frame, run
from ..core.values import MISSING, Opaque, current
from ..objects.attributes import find_attribute
from ..objects.calls import call
from ..objects.comparing import all_of, equal, identical, is_definite, truth
from ..objects.lookup import real_class
from .conditions import branch
from .dispatch import evaluate, execute, handles
from .effects import effects_of
from .scopes import write_name


def _each(frame: Frame, patterns: list[ast.pattern], values: list[Any]) -> bool | None:
    return all_of(_matches(frame, pattern, current(value)) for pattern, value in zip(patterns, values))


def _matches(frame: Frame, pattern: ast.pattern, value: Any) -> bool | None:
    """Binds the pattern's names as it goes."""
    match pattern:
        case ast.MatchValue():
            return equal(value, evaluate(frame, pattern.value))
        case ast.MatchSingleton():
            return identical(value, pattern.value)
        case ast.MatchAs() | ast.MatchStar():
            inner = getattr(pattern, "pattern", None)
            answer = True if inner is None else _matches(frame, inner, value)
            if pattern.name and answer is not False:
                write_name(frame.scope, pattern.name, value)
            return answer
        case ast.MatchOr():
            answers = (_matches(frame, each, value) for each in pattern.patterns)
            return next((answer for answer in answers if answer is not False), False)
    if isinstance(value, Opaque):
        return None
    if isinstance(pattern, ast.MatchSequence):
        return _matches_sequence(frame, pattern, value)
    if isinstance(pattern, ast.MatchMapping):
        return _matches_mapping(frame, pattern, value)
    return _matches_class(frame, pattern, value) if isinstance(pattern, ast.MatchClass) else None


def _matches_sequence(frame: Frame, pattern: ast.MatchSequence, value: Any) -> bool | None:
    if not isinstance(value, (list, tuple)):
        return None if isinstance(value, range) else False
    parts, count = list(value), len(pattern.patterns)
    star = next((i for i, each in enumerate(pattern.patterns) if isinstance(each, ast.MatchStar)), None)
    if star is not None and len(parts) >= count - 1:
        end = len(parts) - (count - star - 1)
        parts[star:end] = [run.journal.born(parts[star:end])]
    return len(parts) == count and _each(frame, pattern.patterns, parts)


def _matches_mapping(frame: Frame, pattern: ast.MatchMapping, value: Any) -> bool | None:
    keys = [evaluate(frame, each) for each in pattern.keys]
    if not is_definite(keys):
        return None
    if not isinstance(value, dict) or not all(key in value for key in keys):
        return False
    if pattern.rest:
        write_name(frame.scope, pattern.rest, {key: each for key, each in value.items() if key not in keys})
    return _each(frame, pattern.patterns, [value[key] for key in keys])


def _matches_class(frame: Frame, pattern: ast.MatchClass, value: Any) -> bool | None:
    cls = evaluate(frame, pattern.cls)
    if (answer := truth(call(NAMES["builtins.isinstance"], (value, cls)))) is not True:
        return answer
    if pattern.patterns and cls is not real_class(cls):
        return _each(frame, pattern.patterns, [value])
    order = find_attribute(cls, "__match_args__") if pattern.patterns else ()
    if type(order) is not tuple or not all(type(each) is str for each in order):
        return None
    parts = [find_attribute(value, name) for name in (*order[: len(pattern.patterns)], *pattern.kwd_attrs)]
    return all(each is not MISSING for each in parts) and _each(
        frame, [*pattern.patterns, *pattern.kwd_patterns], parts
    )


def _from_case(frame: Frame, cases: list[ast.match_case], subject: Any) -> None:
    if not cases:
        return
    case, otherwise = cases[0], partial(_from_case, frame, cases[1:], subject)

    def guarded() -> None:
        body = partial(execute, frame, case.body)
        body() if case.guard is None else branch(frame, case.guard, body, otherwise)

    answer = _matches(frame, case.pattern, subject)
    if answer is not None:
        return guarded() if answer else otherwise()
    captured = effects_of(ast.Module([case.pattern], [])).assigned  # type: ignore[list-item]
    captured |= {
        each.rest for each in ast.walk(case.pattern) if isinstance(each, ast.MatchMapping) and each.rest
    }
    for name in sorted(captured):
        write_name(frame.scope, name, forget(subject))
    with run.using(muted=True):
        fork(guarded, otherwise)


@handles("Match")
def _match(frame: Frame, node: ast.Match) -> None:
    _from_case(frame, node.cases, evaluate(frame, node.subject))
