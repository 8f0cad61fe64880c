"""How a sparse, quantized, nested or named tensor, or a conjugate view, takes over an operator.

An entry point checks an operand by finding its class among the dense ones. A `Special` tensor fails that
check, and the slow path hands the whole call to `divert`, which asks the table of that tensor's kind.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

from ..._rules.errors import ArgumentTypeError, AutogradError, UnsupportedError
from ..._rules.promotion import require_castable
from ..._rules.shapes import match_shapes
from ..modes import local
from ..tensor.base import Tensor
from ..tensor.formats import TensorLayout, finish_creation
from .entry_points import Call, EntryPoint
from .mutation import overwrite, records, require_same_device, write_out
from .operator import Operator
from .step import tensors_in

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Request:
    """One call of an operator, in its plain form."""

    operator: Operator
    plain: Callable[..., Any]
    arguments: dict[str, Any]
    # The keywords of the form that was called, such as `layout` and `out_dim`.
    options: dict[str, Any]

    @property
    def operands(self) -> list[Tensor]:
        return list(tensors_in([self.arguments[name] for name in self.operator.operand_names]))

    @property
    def first(self) -> Any:
        return next(iter(self.arguments.values()))

    def but(self, **changes: Any) -> Request:
        return replace(self, arguments=self.arguments | changes)

    def converted(self) -> Request:
        parameters, converters = self.operator.signature.parameters, self.operator.converters
        given = {k: v for k, v in self.arguments.items() if v is not parameters[k].default}
        return self.but(**{name: converters[name](value) for name, value in given.items()})

    def replacing(self, change: Callable[[Any], Tensor]) -> Request:
        """The same call, with `change` of each special operand in its place."""

        def changed(value: Any) -> Any:
            if type(value) in (tuple, list):
                return tuple(map(changed, value))
            return change(value) if isinstance(value, Special) else value

        return self.but(**{name: changed(self.arguments[name]) for name in self.operator.operand_names})

    def run(self, function: Callable[..., Any] | None = None) -> Any:
        """Calls the operator, or a function that takes the same arguments."""
        values: list[Any] = []
        keywords = {}
        for name, each in self.operator.signature.parameters.items():
            if each.kind is each.KEYWORD_ONLY:
                keywords[name] = self.arguments[name]
            else:
                values += self.arguments[name] if each.kind is each.VAR_POSITIONAL else [self.arguments[name]]
        return (function or self.plain)(*values, **keywords)


Handler: TypeAlias = Callable[[Request], Any]


def as_declared(request: Request) -> Any:
    return request.run(request.operator.definition)


# These read no elements, so their definitions hold for every kind.
_FOR_EVERY_KIND = """dim numel size is_same_size element_size itemsize is_floating_point is_complex is_signed
get_device defined is_cpu is_cuda is_meta is_mps is_xpu is_mkldnn is_conj is_neg resolve_conj is_distributed
is_inference _is_zerotensor requires_grad_ retain_grad detach_ result_type new_zeros new_ones new_full
new_tensor __len__ __iter__ is_nonzero __bool__ __int__ __float__ __complex__ __index__
is_sparse is_sparse_csr is_sparse_csc is_sparse_bsr is_sparse_bsc is_sparse_compressed is_quantized is_nested
names has_names"""


class Table:
    """What one kind does with each operator, by name. An operator declared for the kind runs as it is."""

    def __init__(self, adjective: str, advice: str) -> None:
        self.adjective, self.advice = adjective, advice
        self.handlers: dict[str, Handler] = dict.fromkeys(_FOR_EVERY_KIND.split(), as_declared)
        self.fallback: Callable[[Operator], Handler | None] = lambda operator: None
        self.answer: Handler = self._by_handler

    def handles(self, names: str) -> Callable[[Handler], Handler]:
        """Registers a function of the whole request."""

        def register(handler: Handler) -> Handler:
            self.handlers.update(dict.fromkeys(names.split(), handler))
            return handler

        return register

    def implements(self, names: str) -> Callable[[Function], Function]:
        """Registers a function that takes the operators' own arguments."""

        def register(function: Function) -> Function:
            self.handles(names)(lambda request: request.run(function))
            return function

        return register

    def find(self, operator: Operator) -> Handler | None:
        if operator.name in self.handlers:
            return self.handlers[operator.name]
        return as_declared if operator.kind == self.adjective else self.fallback(operator)

    def _by_handler(self, request: Request) -> Any:
        handler = self.find(request.operator)
        if handler is None:
            raise self.refusal()
        return handler(request.converted())

    def refusal(self, fact: str = "") -> UnsupportedError:
        return UnsupportedError(f"{fact or f'there is no form for a {self.adjective} tensor'}; {self.advice}")


KINDS: dict[str, type[Special]] = {}


class Special(Tensor):
    """A tensor that is not just dense. Its class combines its kind with the class for its dtype and rank."""

    __slots__ = ()
    _table: ClassVar[Table]
    _kind: ClassVar[type[Special]]

    def __init_subclass__(cls) -> None:
        if "_table" in vars(cls):
            cls._kind = KINDS[cls._table.adjective] = cls

    @classmethod
    def _class_over(cls, dense: type[Tensor]) -> type[Self]:
        """This kind's class for the dtype and rank of a dense one."""
        raise NotImplementedError

    @classmethod
    def _store(cls, target: Tensor, result: Tensor, *, reshapes: bool) -> None:
        """Makes `target` hold `result`, where at least one of them is of this kind."""
        raise NotImplementedError

    def _settle(self) -> None:
        """Makes a conjugate view an ordinary tensor with the same values and history."""

    def _stored_array(self) -> Any:
        """The numbers that this tensor stores, in whatever arrangement."""
        return self._data

    def _fields(self) -> dict[str, Any]:
        """The dense tensors and plain values that describe this tensor, without history."""
        raise NotImplementedError

    @classmethod
    def _from_fields(cls, **fields: Any) -> Tensor:
        """The inverse of `_fields`. It checks them, since they may come from a file."""
        raise NotImplementedError


def holds_special(value: Any) -> bool:
    return any(isinstance(each, Special) for each in (value if type(value) in (tuple, list) else (value,)))


def holds_name(value: object) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(holds_name, value))
    return isinstance(value, str) and value.isidentifier()


def _kind_for(request: Request) -> type[Special]:
    tensors = [*request.operands, *tensors_in([request.options.get("out")])]
    kinds = list(dict.fromkeys(each._kind for each in tensors if isinstance(each, Special)))
    if len(kinds) > 1:
        first, second = (each._table for each in kinds[:2])
        raise second.refusal(f"a {first.adjective} tensor does not combine with a {second.adjective} one")
    layout = request.options.get("layout")
    if isinstance(layout, TensorLayout) and layout is not TensorLayout.strided:
        wanted = KINDS["nested" if layout is TensorLayout.jagged else "sparse"]
        if kinds not in ([], [wanted]) or request.operator.name not in wanted._table.handlers:
            raise UnsupportedError(f"cannot make a tensor of the layout {layout.name}; convert a strided one")
        return wanted
    return kinds[0] if kinds else KINDS["named"]


def divert(entry: EntryPoint, plain: Callable[..., Any], given: dict[str, Any]) -> Any:
    """Carries out a call in any form. `given` has the entry point's arguments, which may be unconverted."""
    operator = entry.operator
    arguments = {each.name: given.get(each.name, each.default) for each in entry.parameters}
    request = Request(operator, plain, arguments, {k: v for k, v in given.items() if k not in arguments})
    if len({each._kind for each in request.operands if isinstance(each, Special)}) > 1:
        request = request.replacing(lambda each: each.resolve_conj())
    kind, out = _kind_for(request), request.options.get("out")
    if entry.call is not Call.PLAIN or request.options.get("inplace"):
        return _in_place(kind, request, reshapes=entry.call is Call.INPLACE_VIEW)
    if out is None and operator.autocast and local.mode.autocast:
        return request.run(lambda *values, **keywords: operator.call_autocast(plain, *values, **keywords))
    result = kind._table.answer(request)
    if out is not None:
        result = _into(kind, result, out)
    if entry.creates:
        keywords = ("layout", "requires_grad", "pin_memory", "names")
        return finish_creation(result, *(given[each] for each in keywords))
    return result


def _in_place(kind: type[Special], request: Request, *, reshapes: bool) -> Tensor:
    target = request.first
    if not isinstance(target, Tensor):
        raise ArgumentTypeError(f"only a tensor can be changed in place, not {type(target).__name__}")
    if records(*request.operands) and not reshapes:
        # The gradient may need the values that are about to be overwritten.
        copy = target.clone()
        request = request.but(**{name: copy for name, each in request.arguments.items() if each is target})
    result = kind._table.answer(request)
    if not reshapes:
        match_shapes(result._spec.shape, target._spec.shape, "the result")
        require_castable(result.dtype, target.dtype)
        require_same_device(result, target)
    if not holds_special((target, result)):
        return overwrite(target, result)
    kind._store(target, result, reshapes=reshapes)
    return target


def _into(kind: type[Special], result: Any, out: Any) -> Any:
    several = isinstance(result, (tuple, list))
    results, targets = (result, out) if several and isinstance(out, (tuple, list)) else ((result,), (out,))
    pairs = [(a, b) for a, b in zip(results, targets) if isinstance(a, Tensor) and isinstance(b, Tensor)]
    if not (len(pairs) == len(results) == len(targets) and any(map(holds_special, pairs))):
        return write_out(result, out)
    if records(results, targets):
        raise AutogradError("out= does not support automatic differentiation, but an argument requires grad")
    for value, target in pairs:
        require_castable(value.dtype, target.dtype)
        require_same_device(value, target)
    for value, target in pairs:
        fits = value._spec.shape == target._spec.shape
        kind._store(target, value if fits else value.to(target.dtype, copy=True), reshapes=not fits)
    return out if not several else type(result)(*out) if hasattr(result, "_fields") else tuple(out)
