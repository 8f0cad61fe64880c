"""Annotations as values. `typing` itself is never called, so nothing of the user's gets into its caches."""

from __future__ import annotations

import ast
import operator
from typing import Any, Final

from typedtensor._core.tensor.base import Tensor
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.dtypes import DType
from typedtensor._rules.runs import ANY_RUN, Axis, Run, has_run
from typedtensor._rules.symbolic import symbol
from typedtensor._rules.unknown import is_unknown
from typedtensor.nn import Module

from ...abstract.values import EVERY_DTYPE
from ..core.findings import fail
from ..core.natives import NAMES, Native, method, models
from ..core.state import Frame, run
from ..core.values import OPAQUE, Opaque, Stream
from ..objects.calls import call
from ..objects.lookup import real_class
from ..report import VARIABLE

_TYPING: Final = """Annotated Any Callable ClassVar Final Generic Iterable Iterator Literal Mapping NamedTuple
    Optional Protocol Sequence Sized TypedDict Union Unpack MutableMapping Collection"""
ARITHMETIC: Final = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Div": operator.floordiv}
_MAX_PARTS: Final = 256


class Form(Opaque):
    """`origin[arguments]`. The origin is a class, or the name of a special form such as `Literal`."""

    origin: Any
    arguments: tuple[Any, ...] = ()
    # How many forms it is made of, which bounds the work of reading it.
    parts = 1
    # The variables of `type A[T]`, which take arguments in the order of their declaration.
    order: tuple[Variable, ...] = ()


class Variable(Opaque):
    """A `TypeVar`, a `TypeVarTuple` or a `NewType`."""

    name: str
    bound: Any = None
    is_run = False


class TensorHint(Opaque):
    """What an annotation says of a tensor. Any model that gives one of these is a tensor annotation."""

    dtypes: frozenset[DType] = EVERY_DTYPE
    # Each size is a literal, None, a run, or arithmetic on `symbol(name, VARIABLE)`.
    axes: tuple[Axis, ...] = (ANY_RUN,)
    # The name of a variable that stands for the dtype.
    dtype_variable: str | None = None

    def may_name(self, name: str, number: int) -> bool:
        """Whether a name may be written for what can only be that number, as `channels` for 3."""
        return False

    def enter(self, frame: Frame, *, is_parameter: bool) -> None:
        """Binds the sizes that take their value from something other than a tensor, as a call begins."""

    def __bool__(self) -> Any:
        return True


def form(origin: Any, arguments: tuple[Any, ...]) -> Any:
    parts = 1 + sum(each.parts if isinstance(each, Form) else 1 for each in arguments)
    return Form(origin=origin, arguments=arguments, parts=parts) if parts <= _MAX_PARTS else OPAQUE


for _name in _TYPING.split():
    for _home in ("typing", "typing_extensions", "collections.abc", "torch.jit"):
        NAMES[f"{_home}.{_name}"] = Form(origin=_name)
for _name in ("Dim", "TensorOf", *ARITHMETIC):
    NAMES[f"torch.{_name}"] = Form(origin=_name)
for _name, _cls in {"List": list, "Tuple": tuple, "Dict": dict}.items():
    NAMES[f"typing.{_name}"] = Form(origin=_cls)


@models("typing.TypeVar typing_extensions.TypeVar")
def _type_variable(name: str, *constraints: Any, bound: Any = None, **options: Any) -> Variable:
    return Variable(name=str.strip(name), bound=form("Union", constraints) if constraints else bound)


@models("typing.TypeVarTuple typing_extensions.TypeVarTuple")
def _run_variable(name: str, **options: Any) -> Variable:
    return Variable(name=str.strip(name), is_run=True)


@models("typing.NewType typing_extensions.NewType")
def _new_type(name: str, base: Any) -> Any:
    return Variable(name=str.strip(name)) if real_class(base) is int else base


method(Variable, "__call__")(lambda variable, value: value)
method(Variable, "__iter__")(lambda variable: Stream(iter([variable])))


def declare(parameter: Any, bound: Any) -> Variable:
    """For `def f[T]` and `class C[T]`."""
    return Variable(
        name=parameter.name, bound=bound, is_run=isinstance(parameter, getattr(ast, "TypeVarTuple", ()))
    )


def variables_in(annotation: Any) -> list[Variable]:
    if isinstance(annotation, Form):
        return list({id(each): each for part in annotation.arguments for each in variables_in(part)}.values())
    return [annotation] if isinstance(annotation, Variable) else []


def hints_in(annotation: Any) -> list[TensorHint]:
    if isinstance(annotation, Form):
        return [each for part in annotation.arguments for each in hints_in(part)]
    return [annotation] if isinstance(annotation, TensorHint) else []


def _filled(annotation: Any, given: dict[int, tuple[Any, ...]]) -> tuple[Any, ...]:
    if not isinstance(annotation, Form):
        return given.get(id(annotation), (annotation,))
    parts = tuple(each for part in annotation.arguments for each in _filled(part, given))
    return parts if annotation.origin == "Unpack" else (form(annotation.origin, parts),)


@method((type, Native, Form), "__getitem__")
def subscripted(origin: Any, index: Any) -> Any:
    arguments = index if type(index) is tuple else (index,)
    if not isinstance(origin, Form):
        cls = real_class(origin)
        if hasattr(cls, "__members__"):
            return cls.__members__.get(index, OPAQUE) if type(index) is str else OPAQUE
        if type(index) is int and isinstance(cls, type) and issubclass(cls, Module) and run.is_certain:
            return fail(TypeError(), "index", f'the class "{cls.__name__}" cannot be indexed')
        return OPAQUE if cls is None else form(cls, arguments)
    if not origin.arguments:
        return form(origin.origin, arguments)
    variables = origin.order or variables_in(origin)
    spare = len(arguments) - len(variables)
    if spare and not (spare >= -1 and any(each.is_run for each in variables)):
        return OPAQUE
    given, start = {}, 0
    for variable in variables:
        given[id(variable)] = arguments[start : (start := start + 1 + spare * variable.is_run)]
    return _filled(origin, given)[0]


method((type, Native, Form, Variable, TensorHint), "__or__ __ror__")(
    lambda left, right: form("Union", (left, right))
)
method(Form, "__iter__")(lambda alias: Stream(iter([form("Unpack", (alias,))])))


@method(Form, "__call__")
def _call_origin(alias: Form, /, *arguments: Any, **keywords: Any) -> Any:
    if not isinstance(alias.origin, type) or alias.origin in (list, tuple, dict):
        raise TypeError
    return call(alias.origin, arguments, keywords)


def origin_of(annotation: Any) -> Any:
    return annotation.origin if isinstance(annotation, Form) else real_class(annotation)


def members_of(annotation: Any) -> list[Any]:
    """The annotations of which a value meets one, without wrappers such as `Annotated`."""
    origin = annotation.origin if isinstance(annotation, Form) else None
    if origin in ("Annotated", "Final", "ClassVar") and annotation.arguments:
        return members_of(annotation.arguments[0])
    if origin in ("Union", "Optional") and annotation.arguments:
        return [each for part in annotation.arguments for each in members_of(part)] + [None] * (
            origin == "Optional"
        )
    return [annotation]


def size_of(annotation: Any) -> Axis:
    if isinstance(annotation, Variable):
        return (
            Run(annotation.name, VARIABLE + annotation.name)
            if annotation.is_run
            else symbol(annotation.name, VARIABLE)
        )
    if not isinstance(annotation, Form) or not annotation.arguments:
        return None
    parts = annotation.arguments
    if annotation.origin == "Literal":
        return parts[0] if len(parts) == 1 and type(parts[0]) is int and parts[0] >= 0 else None
    if annotation.origin == "Unpack":
        return size if isinstance(size := size_of(parts[0]), Run) else ANY_RUN
    sizes = list(map(size_of, parts))
    if annotation.origin in ARITHMETIC and len(sizes) == 2 and all(isinstance(each, int) for each in sizes):
        try:
            result: int = ARITHMETIC[annotation.origin](*sizes)
        except (ZeroDivisionError, Undecidable):
            return None
        return None if is_unknown(result) else result
    return None


def tensor_hint(annotation: Any) -> TensorHint | None:
    """The one place where an annotation is read as a tensor's dtypes and axes."""
    if type(annotation) is not Form:
        return _read(annotation)
    if "hint" not in vars(annotation):
        vars(annotation)["hint"] = _read(annotation)
    hint: TensorHint | None = vars(annotation)["hint"]
    return hint


def _read(annotation: Any) -> TensorHint | None:
    run.spend(1)
    if isinstance(annotation, TensorHint):
        return annotation
    if isinstance(annotation, Variable):
        return _of_variable(annotation)
    origin = origin_of(annotation)
    arguments = annotation.arguments if isinstance(annotation, Form) else ()
    if origin == "TensorOf" and arguments:
        family = tensor_hint(arguments[0]) or TensorHint()
        axes = tuple(map(size_of, arguments[1:])) if arguments[1:] else (ANY_RUN,)
        return TensorHint(dtypes=family.dtypes, axes=axes, dtype_variable=family.dtype_variable)
    if not (isinstance(origin, type) and issubclass(origin, Tensor)):
        return None
    if not isinstance(annotation, Form):
        # PyTorch programs write `FloatTensor` for any tensor, so a class without a rank says nothing.
        return (
            None
            if origin._rank is None
            else TensorHint(dtypes=frozenset(origin._dtypes), axes=(None,) * origin._rank)
        )
    axes = tuple(map(size_of, arguments))
    is_valid = origin._rank is None or (origin._rank == len(axes) and not has_run(axes))
    return TensorHint(dtypes=frozenset(origin._dtypes), axes=axes) if is_valid else None


def _of_variable(variable: Variable) -> TensorHint | None:
    """A variable that is bound to a tensor class stands for one dtype and one whole shape."""
    classes = [origin_of(each) for each in members_of(variable.bound)]
    if not all(isinstance(each, type) and issubclass(each, Tensor) for each in classes):
        return None
    dtypes = frozenset(dtype for each in classes for dtype in each._dtypes)
    bound = tensor_hint(variable.bound)
    axes: tuple[Axis, ...] = (Run(variable.name, VARIABLE + variable.name),)
    if bound is not None and not has_run(bound.axes):
        named = [symbol(f"{variable.name}[{place}]", VARIABLE) for place in range(len(bound.axes))]
        axes = tuple(name if size is None else size for name, size in zip(named, bound.axes))
    return TensorHint(dtypes=dtypes, axes=axes, dtype_variable=variable.name)


def has_shapes(annotation: Any) -> bool:
    """Whether it says anything of a tensor's shape, or names a size."""
    if tensor_hint(annotation) is not None or origin_of(annotation) == "Dim":
        return True
    return isinstance(annotation, Form) and any(map(has_shapes, annotation.arguments))
