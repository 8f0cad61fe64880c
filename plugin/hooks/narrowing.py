"""`isinstance`, which on its own forgets the sizes that were known."""

from __future__ import annotations

from mypy.checker import flatten
from mypy.plugin import FunctionContext
from mypy.types import FunctionLike, Type, TypeType, TypeVarType, get_proper_type

from .. import names
from ..abstract.values import Axis, Run, TensorValue
from ..translate.reading import read_tensor
from ..translate.writing import write_declared
from .sites import Site, arguments_of


def _of_rank(shape: tuple[Axis, ...], rank: int | None) -> tuple[Axis, ...] | None:
    runs = [place for place, axis in enumerate(shape) if isinstance(axis, Run)]
    if rank is None or not runs:
        return shape if rank in (None, len(shape)) else None
    missing = rank - len(shape) + 1
    return (*shape[: runs[0]], *[None] * missing, *shape[runs[0] + 1 :]) if missing >= 0 else None


def instance_test(hook: FunctionContext) -> Type:
    arguments = arguments_of(hook)
    tensor = read_tensor(arguments[0].type) if len(arguments) == 2 else None
    if tensor is None or isinstance(get_proper_type(arguments[0].type), TypeVarType):
        return hook.default_return_type
    tested = arguments[1].expression
    checker = Site.of(hook).checker
    for expression in flatten(tested) if tested else ():
        cls = get_proper_type(checker.lookup_type_or_none(expression))
        if (
            isinstance(cls, FunctionLike)
            and cls.is_type_obj()
            and cls.type_object().fullname in names.DECLARED
        ):
            family, rank = names.DECLARED[cls.type_object().fullname]
            held, shape = tensor.dtypes & set(family.dtypes), _of_rank(tensor.shape, rank)
            if held and shape is not None:
                checker.store_type(expression, TypeType(write_declared(TensorValue(held, shape))))
    return hook.default_return_type
