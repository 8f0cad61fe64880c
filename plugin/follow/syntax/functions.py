"""The program's functions, as values that interpret their body when they are called."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from ..annotations.forms import TensorHint, has_shapes, hints_in
from ..annotations.holding import hold, refined
from ..core.exits import Return, is_handled
from ..core.findings import fail, lose
from ..core.flow import gather
from ..core.forgetting import forget, is_instance_with_state
from ..core.natives import attribute
from ..core.state import MAX_DEPTH, Frame, Scope, run
from ..core.values import MISSING, OPAQUE, UNKNOWN_KEYWORDS, Method, Rest, Routine, current, many
from ..objects.attributes import set_plain_attribute
from ..objects.calls import decorate
from ..objects.lookup import lookup
from .annotating import annotation_value, with_type_parameters
from .dispatch import entered, evaluate, execute, handles
from .effects import effects_of, forget_outer_effects
from .generators import generator, yields
from .scopes import mangled, write_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
RETURN = "return"
# A function that is already this often on the stack is not entered again under a condition that is open.
_MAX_OPEN_RECURSION = 2


class Function(Routine):
    binds = True

    def __init__(self, frame: Frame, node: Definition) -> None:
        given = node.args
        self.node, self.source, self.owner = node, frame.source, frame.owner
        self.short_name = getattr(node, "name", "<lambda>")
        self.is_method = frame.scope.kind == "class"
        self.name = f"{frame.owner.name}.{self.short_name}" if self.is_method else self.short_name
        self.positional = [each.arg for each in (*given.posonlyargs, *given.args)]
        self.named = {each.arg for each in (*given.args, *given.kwonlyargs)}
        self.parameters = self.positional + [each.arg for each in given.kwonlyargs]
        nodes = [*zip(self.positional[len(self.positional) - len(given.defaults) :], given.defaults)]
        nodes += [
            (each.arg, default) for each, default in zip(given.kwonlyargs, given.kw_defaults) if default
        ]
        self.defaults = {name: evaluate(frame, default) for name, default in nodes}
        self.scope = with_type_parameters(frame, node).scope
        # `functools.wraps` gives a wrapper the signature of another function.
        self.is_wrapper = self.is_abandoning = False

    @cached_property
    def annotations(self) -> dict[str, Any]:
        given = self.node.args
        nodes = {each.arg: each.annotation for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)}
        nodes[RETURN] = getattr(self.node, "returns", None)
        with entered(Frame(self.source, self.scope, self.name, self.node)) as frame:
            return {name: annotation_value(frame, node) for name, node in nodes.items() if node is not None}

    @cached_property
    def shaped(self) -> dict[str, Any]:
        """The annotations that say something of a shape."""
        if not self.source.is_users or not self.scope.module.may_have_shapes:
            return {}
        return {name: each for name, each in self.annotations.items() if has_shapes(each)}

    @cached_property
    def hints(self) -> list[tuple[str, TensorHint]]:
        return [(name, hint) for name, each in self.shaped.items() for hint in hints_in(each)]

    @property
    def has_shapes(self) -> bool:
        return bool(self.shaped)

    @cached_property
    def may_return_value(self) -> bool:
        results = [each.value for each in ast.walk(self.node) if isinstance(each, ast.Return) and each.value]
        return any(not isinstance(each, ast.Constant) or each.value for each in results)

    def bind(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any] | str:
        """The value of each parameter, or else what is wrong with the call."""
        given, values = self.node.args, dict(zip(self.positional, arguments))
        further, others = tuple(arguments[len(self.positional) :]), {}
        if further and not given.vararg:
            return f"takes {len(self.positional)} positional arguments, not {len(arguments)}"
        for name, value in keywords.items():
            if name in self.named and name not in values:
                values[name] = value
            elif name == UNKNOWN_KEYWORDS or (given.kwarg and name not in self.named):
                others[name] = value
            else:
                return f"gets {name!r} twice" if name in self.named else f"has no parameter {name!r}"
        is_open = UNKNOWN_KEYWORDS in others
        for name in self.parameters:
            if name not in values:
                if not is_open and name not in self.defaults:
                    return f"needs a value for {name!r}"
                values[name] = OPAQUE if is_open else self.defaults[name]
        if given.vararg:
            is_any = len(further) == 1 and type(further[0]) is Rest
            values[given.vararg.arg] = many(tuple, OPAQUE, further[0].count) if is_any else further
        if given.kwarg:
            values[given.kwarg.arg] = forget(others) if is_open else run.journal.born(others)
        return values

    def run(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        run.spend(2)
        values = self.bind(arguments, keywords)
        if isinstance(values, str):
            # A decorator that is passed over may have changed the signature.
            is_sure = run.is_certain and self.source.is_users and not getattr(self.node, "decorator_list", ())
            forget(*(each for each in arguments if not is_instance_with_state(each)))
            return fail(TypeError(), "call-arg" if is_sure else "", f"{self.name} {values}")
        depth = sum(frame.function is self for frame in run.stack) if run.forks or run.parked else 0
        if (
            len(run.stack) > MAX_DEPTH
            or depth > _MAX_OPEN_RECURSION
            or isinstance(self.node, ast.AsyncFunctionDef)
        ):
            forget(self, *values.values())
            return lose(f"{self.name} is asynchronous, or is called too deep to follow", *arguments)
        frame = Frame(
            self.source, Scope("function", self.scope, run.journal.born(values)), self.name, self.node
        )
        frame.function, frame.owner = self, self.owner
        frame.receiver = arguments[0] if arguments and self.is_method else None
        if self.shaped:
            self._hold_arguments(frame, values)
        run.reached.add(self.node)
        if isinstance(self.node, ast.Lambda):
            with entered(frame):
                return OPAQUE if yields(self.node.body) else evaluate(frame, self.node.body)
        if yields(self.node):
            return generator(frame, self.node, self.node.body, Method(self, frame.receiver))
        with entered(frame):
            return gather(Return, partial(execute, frame, self.node.body))

    def _hold_arguments(self, frame: Frame, values: dict[str, Any]) -> None:
        if not run.stack:
            frame.sizes = dict(run.attempt.bound)
        for name, hint in self.hints:
            hint.enter(frame, is_parameter=name != RETURN)
        given = {name: (values[name], each) for name, each in self.shaped.items() if name != RETURN}
        if run.stack and not is_handled(TypeError()):
            hold(given, frame.sizes, "arg-type")
        values.update({name: refined(value, each, frame.sizes) for name, (value, each) in given.items()})

    def abandon(self, receiver: Any = None) -> None:
        if self.is_abandoning or not self.source.is_users:
            return
        self.is_abandoning = True
        try:
            forget_outer_effects(self.scope, self.node)
            forget(*(each for each in self.defaults.values() if isinstance(each, (list, dict))))
            if is_instance_with_state(receiver := current(receiver)) and self.positional:
                self._abandon_attributes(receiver)
        finally:
            self.is_abandoning = False

    def _abandon_attributes(self, receiver: Any) -> None:
        effects = effects_of(self.node)
        for name, path, _ in effects.changed:
            if name == self.positional[0] and path:
                forget(vars(receiver).get(path[0]))
                set_plain_attribute(receiver, path[0], OPAQUE)
        for name in sorted(effects.attributes):
            if isinstance(found := lookup(type(receiver), name), Function):
                found.abandon(receiver)


attribute(Function, "__name__")(lambda function: function.short_name)


@handles("Lambda")
def _lambda(frame: Frame, node: ast.Lambda) -> Function:
    return Function(frame, node)


def decorated(frame: Frame, node: Any, make: Any) -> None:
    """Binds the name of a `def` or `class` statement."""
    decorators = [evaluate(frame, each) for each in node.decorator_list]
    value = make()
    for decorator, place in zip(reversed(decorators), reversed(node.decorator_list)):
        frame.node = place
        value = decorate(decorator, value)
    write_name(frame.scope, mangled(frame.owner, node.name), value)


@handles("FunctionDef", "AsyncFunctionDef")
def _define(frame: Frame, node: ast.FunctionDef) -> None:
    def make() -> Function:
        function = Function(frame, node)
        if frame.source is run.project.main:
            run.functions.setdefault(node, function)
        return function

    decorated(frame, node, make)


@handles("Return")
def _return(frame: Frame, node: ast.Return) -> None:
    value = None if node.value is None else evaluate(frame, node.value)
    annotation = frame.function.shaped.get(RETURN, MISSING) if frame.function else MISSING
    if annotation is not MISSING and not yields(frame.function.node):
        frame.node, sizes = node.value or node, dict(frame.sizes)
        is_own = len(run.stack) == 1 and frame.function is run.attempt.function
        hold({"the result": (value, annotation)}, sizes, "return-value", is_strict=is_own)
        value = refined(value, annotation, sizes)
    raise Return(value)
