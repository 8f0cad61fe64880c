"""Gives a checked function source of its own, which knows a call that has passed before by one look-up.

Reading a PyTorch tensor's dtype and shape takes a tenth of a microsecond, and so does each call in Python.
"""

from __future__ import annotations

import inspect
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from .contracts import Contract
from .patterns import ANYTHING

# It closes over the same variables as the general wrapper, whose code it replaces.
_SOURCE = """
def outer(contract, function):
    def checked_call{signature}:
        if libraries.is_compiling():
            return function({arguments})
        try:
            typedtensor_key = ({key})
            typedtensor_verdict = contract.shortcuts.get(typedtensor_key)
        except Exception:
            typedtensor_key = typedtensor_verdict = None
        if typedtensor_verdict is None:
            if libraries.is_tracing():
                return function({arguments})
            typedtensor_verdict = contract.learn(typedtensor_key, ({positional}), {{{keywords}}})
        typedtensor_result = function({arguments})
        try:
            typedtensor_key = ({result_key})
            if typedtensor_key in typedtensor_verdict.results:
                return typedtensor_result
        except Exception:
            typedtensor_key = None
        return contract.learn_result(typedtensor_verdict, typedtensor_key, typedtensor_result)
"""
_TAKEN = frozenset(("contract", "function", "libraries", "Exception"))


def specialise(wrapper: Any, contract: Contract) -> None:
    function = contract.function
    if type(function) is not FunctionType or vars(function).keys() & {"__wrapped__", "__signature__"}:
        return
    declared = list(inspect.signature(function).parameters.values())
    if contract.variadic or not _TAKEN.isdisjoint(each.name for each in declared):
        return
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    positional = [each.name for each in declared if each.kind < each.VAR_POSITIONAL]
    keywords = [each.name for each in declared if each.kind is each.KEYWORD_ONLY]
    rest = [stars[each.kind] + each.name for each in declared if each.kind in stars]
    key = ""
    for number, (_, pattern, position, keyword, default) in enumerate(contract.parameters):
        if position >= len(positional) and keyword not in keywords:
            return
        # A default that does not fit is let through, but other values of its class are not.
        is_exact = default is inspect.Parameter.empty or pattern.accepts(default)
        reading = (is_exact and pattern.fingerprint) or f"contract.parameters[{number}].pattern.observe($)"
        key += reading.replace("$", keyword or positional[position]) + ","
    result = contract.result.pattern
    reading = result.fingerprint or "contract.result.pattern.observe($)"
    source = _SOURCE.format(
        signature=inspect.Signature([inspect.Parameter(each.name, each.kind) for each in declared]),
        arguments=", ".join([*positional, *(f"{name}={name}" for name in keywords), *rest]),
        positional="".join(f"{name}," for name in positional),
        keywords=", ".join(f"{name!r}: {name}" for name in keywords),
        key=key,
        result_key="" if result is ANYTHING else reading.replace("$", "typedtensor_result") + ",",
    )
    wrapper.__defaults__, wrapper.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    wrapper.__code__ = _compiled(source).replace(co_name=function.__name__)


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    code = compile(source, "<typedtensor.checked>", "exec")
    for _ in ("outer", "checked_call"):
        code = next(each for each in code.co_consts if isinstance(each, CodeType))
    return code
