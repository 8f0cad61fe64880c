"""Makes the arguments of a function from its annotations, and the instances that its methods need."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from typedtensor._rules import dtypes
from typedtensor._rules.runs import Run
from typedtensor._rules.symbolic import Symbol, is_symbolic, substituted
from typedtensor._rules.unknown import Unknown, unknown_size
from typedtensor.nn import Module, ModuleDict, ModuleList, Sequential

from ...abstract.values import TensorValue
from ..annotations.forms import Form, TensorHint, has_shapes, members_of, origin_of, size_of, tensor_hint
from ..annotations.holding import DTYPE, SEQUENCES
from ..core.forgetting import forget
from ..core.likeness import are_alike
from ..core.sizes import choose, size_named
from ..core.state import run
from ..core.values import MISSING, OPAQUE, Opaque, is_followed, many, tensor_from, unknown_rest
from ..objects.calls import call
from ..objects.lookup import lookup
from ..report import ARGUMENT, VARIABLE
from ..syntax.classes import info_of
from ..syntax.functions import Function
from .staleness import forget_reassigned_attributes

_MAX_NESTING: Final = 3
# A dtype variable is first one that is not the default, so that a stray `.float()` shows.
_SAMPLES: Final = (
    dtypes.float64,
    dtypes.float32,
    dtypes.int32,
    dtypes.int64,
    dtypes.complex128,
    dtypes.complex64,
)

Arguments = tuple[Sequence[Any], dict[str, Any]]
# The annotation and the default of each.
Parameters = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Context:
    # Whether flags and optional values take each value, and not just their default.
    is_thorough: bool
    # What goes before the name of a symbol, such as `config.`.
    prefix: str = ""
    is_constructor: bool = False
    # In a constructor, the sizes that its class's variables stand for. Any other variable is its own.
    given: dict[str, Any] = field(default_factory=dict)
    depth: int = 0

    def size(self, size: Any) -> Any:
        return substituted(size, self._variable) if isinstance(size, int) else size

    def _variable(self, name: Symbol) -> int:
        if self.is_constructor:
            found: int = (
                self.given[name.name]
                if name.name in self.given
                else size_named(self.prefix + name.name, ARGUMENT)
            )
            return found
        found = run.attempt.bound[name] = size_named(name.name, VARIABLE)
        return found


def _tensor(hint: TensorHint, context: Context) -> Any:
    held = hint.dtypes
    if hint.dtype_variable is not None and (samples := [each for each in _SAMPLES if each in held][:2]):
        dtype = samples[-1] if choose(("dtype", hint.dtype_variable)) else samples[0]
        run.attempt.bound[Symbol(hint.dtype_variable, DTYPE)] = dtype
        held, run.doubts_precision = frozenset([dtype]), True
    run.attempt.bound.update(
        {each.symbol: (each,) for each in hint.axes if isinstance(each, Run) and each.origin}
    )
    sizes = [context.size(each) for each in hint.axes]
    return tensor_from(TensorValue(held, tuple(None if type(each) is Unknown else each for each in sizes)))


def example(annotation: Any, name: str, context: Context, default: Any = MISSING) -> Any:
    """A value that stands for every argument with this annotation, or else the default."""
    members = members_of(annotation)
    if len(members) > 1:
        return _of_union(members, name, context, default)
    annotation, fallback = members[0], OPAQUE if default is MISSING else default
    origin, parts = origin_of(annotation), annotation.arguments if isinstance(annotation, Form) else ()
    if (hint := tensor_hint(annotation)) is not None:
        return _tensor(hint, context)
    if origin == "Dim":
        size = context.size(size_of(parts[0])) if parts else None
        return size if isinstance(size, int) else unknown_size()
    if origin is bool and context.is_thorough:
        return choose(context.prefix + name) != (default is True)
    if default is not MISSING and default is not None and not has_shapes(annotation):
        return default
    if origin is int:
        return size_named(context.prefix + name, ARGUMENT) if context.is_constructor else Unknown()
    if origin in (bool, float):
        return Unknown(origin)
    if origin is tuple and parts and not any(each is ... for each in parts):
        return tuple(example(each, f"{name}[{place}]", context) for place, each in enumerate(parts))
    if origin in (tuple, *SEQUENCES) and parts and origin_of(parts[0]) is not int:
        item = example(parts[0], name, context)
        return (
            fallback
            if type(item) is Opaque
            else many(tuple if origin is tuple else list, item, unknown_size())
        )
    if isinstance(origin, type) and is_followed(origin) and context.depth < _MAX_NESTING:
        sizes = [context.size(size_of(each)) for each in parts]
        given = {v.name: size for v, size in zip(info_of(origin).variables, sizes) if isinstance(size, int)}
        return instance(
            origin, replace(context, prefix=f"{context.prefix}{name}.", given=given, depth=context.depth + 1)
        )
    return fallback


def _of_union(members: list[Any], name: str, context: Context, default: Any) -> Any:
    if not context.is_thorough and default is not MISSING:
        return default
    others = [each for each in members if each is not None]
    if len(others) > 1 and not all(map(has_shapes, others)):
        return OPAQUE if default is MISSING else default
    if not context.is_thorough:
        return OPAQUE
    if len(others) < len(members) and choose((context.prefix + name, None)):
        return None
    return example(
        _chosen(others, context.prefix + name), name, context, MISSING if default is None else default
    )


def _chosen(options: list[Any], question: Any) -> Any:
    """The first, and each of the others on a path of its own."""
    return next(
        (each for place, each in enumerate(options[:-1]) if not choose((question, place))), options[-1]
    )


def _has_own_varargs(function: Function) -> bool:
    """Such as `*sizes`, of which none would be the wrong number. `*args` are mostly just passed on."""
    further = function.node.args.vararg
    return further is not None and further.arg.strip("_") not in ("", "args")


def arguments_for(function: Function, context: Context, skip: int) -> tuple[list[Any], dict[str, Any]]:
    values = {
        name: example(
            function.annotations.get(name, OPAQUE), name, context, function.defaults.get(name, MISSING)
        )
        for name in function.parameters[skip:]
    }
    positional = [values.pop(name) for name in function.positional[skip:]]
    if _has_own_varargs(function) or (function.node.args.vararg and not positional):
        positional.append(unknown_rest())
    return positional, values


def _signature(cls: type) -> tuple[list[str], Parameters] | None:
    """The constructor's positional parameters, and the annotation and default of each parameter."""
    maker = lookup(cls, "__init__")
    if isinstance(maker, Function):
        if _has_own_varargs(maker):
            return None
        names = maker.parameters[1:]
        return maker.positional[1:], {
            n: (maker.annotations.get(n, OPAQUE), maker.defaults.get(n, MISSING)) for n in names
        }
    record = next(
        (info_of(each).record for each in cls.__mro__ if is_followed(each) and info_of(each).record), None
    )
    if record is None:
        is_plain = getattr(maker, "holder", None) in (object, Module)
        return ([], {}) if is_plain else None
    fields = {name: each for name, each in record.items() if each.init is True}
    return list(fields), {
        name: (
            each.info.annotation(name),
            each.default if each.default_factory is MISSING else call(each.default_factory),
        )
        for name, each in fields.items()
    }


def instance(cls: type, context: Context) -> Any:
    """Built as the project builds it, else with the defaults, else with a symbol for each plain `int`."""
    seen = run.constructions.get(cls, [])
    signature = None if issubclass(cls, enum.Enum) else _signature(cls)
    if signature is None and not seen:
        return OPAQUE
    arguments, keywords = seen[0] if signature is None else _completed(cls, *signature, seen, context)
    if not context.depth:
        sizes = {name: each for name, each in keywords.items() if type(each) is int or is_symbolic(each)}
        run.attempt.bound.update({Symbol(name, ARGUMENT): each for name, each in sizes.items()})
    stores = run.stores = set()
    made = call(cls, arguments, keywords)
    forget_reassigned_attributes(made, stores)
    if isinstance(made, (Sequential, ModuleList, ModuleDict)) and not vars(made).get("_modules"):
        # Whoever builds it fills it afterwards.
        return forget(made)
    return made


def _completed(
    cls: type, positional: list[str], parameters: Parameters, seen: list[Arguments], context: Context
) -> Arguments:
    """The arguments of a construction that was seen, with examples for those that are sizes or unknown."""
    given: list[dict[str, Any]] = []
    for arguments, keywords in seen[: None if context.is_thorough else 1]:
        if len(arguments) > len(positional):
            return arguments, keywords
        values = dict(zip(positional, arguments)) | keywords
        for name, (annotation, _) in parameters.items():
            if _names_sizes(annotation) or type(values.get(name)) in (Opaque, Unknown):
                values[name] = MISSING
        if not any(are_alike(values, each) for each in given):
            given.append(values)
    values = _chosen(given, cls) if given else dict.fromkeys(parameters, MISSING)
    for name, (annotation, default) in parameters.items():
        if values.get(name) is MISSING:
            values[name] = example(annotation, name, replace(context, is_constructor=True), default)
    maker = lookup(cls, "__init__")
    by_position = positional[: len(maker.node.args.posonlyargs[1:])] if isinstance(maker, Function) else []
    return [values.pop(name) for name in by_position if name in values], values


def _names_sizes(annotation: Any) -> bool:
    return has_shapes(annotation) or any(
        isinstance(each, Form)
        and isinstance(each.origin, type)
        and is_followed(each.origin)
        and each.arguments
        for each in members_of(annotation)
    )


def receiver_for(cls: type, is_thorough: bool) -> Any:
    """The class's own variables are those of its methods' annotations."""
    given = {each.name: size_named(each.name, VARIABLE) for each in info_of(cls).variables if not each.is_run}
    run.attempt.bound.update({Symbol(name, VARIABLE): size for name, size in given.items()})
    return instance(cls, Context(is_thorough, given=given))
