"""A Hypothesis strategy for tensors. Hypothesis is imported when one is first asked for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from typing_extensions import TypeForm

from .._backends.cpu import quiet
from .._backends.devices import DeviceLike
from .._checks.hints import Hint
from .._checks.sizes import symbol_for
from .._core.modes import resolve_device
from .._core.tensor.base import Tensor
from .._core.tensor.hierarchy import CLASSES
from .._ops.tensor.exchange import adopt
from .._rules import dtypes
from .._rules.branching import Undecidable
from .._rules.errors import ArgumentError, ArgumentTypeError, DTypeError
from .._rules.promotion import is_inexact
from .._rules.runs import ANY_RUN, Run, Sizes
from .._rules.solver import evaluate
from .._rules.symbolic import Symbol, symbols_in

_MOST_VARIADIC_AXES = 3


def _read(annotation: Any) -> tuple[type[Tensor], Sizes]:
    cls = annotation.origin if isinstance(annotation, Hint) else annotation
    if not any(cls is each for each in CLASSES.values()):
        raise ArgumentTypeError(f"{annotation!r} is not a tensor class, such as FloatTensor2D[N, Literal[3]]")
    if isinstance(annotation, Hint):
        return cls, vars(annotation.pattern)["sizes"]
    return cls, (ANY_RUN,) if cls._rank is None else (None,) * cls._rank


def _shape(sizes: Sizes, known: dict[Symbol, Any], draw_size: Callable[[], int], draw_rank: Any) -> list[int]:
    """Draws a value for each name that `known` lacks, and adds it there."""
    shape: list[int] = []
    for size in sizes:
        if isinstance(size, Run):
            axes = known.get(size.symbol)
            axes = tuple(draw_size() for _ in range(draw_rank())) if axes is None else axes
            shape += axes if size == ANY_RUN else known.setdefault(size.symbol, axes)
        elif size is None:
            shape.append(draw_size())
        else:
            known.update({name: draw_size() for name in sorted(symbols_in(size) - set(known), key=str)})
            shape.append(evaluate(size, known))
    return shape


def _narrowed(array: np.ndarray[Any, Any], dtype: dtypes.DType) -> np.ndarray[Any, Any]:
    """Hypothesis knows neither bfloat16 nor complex32. Rounding towards zero keeps a finite value finite."""
    if dtype is dtypes.bfloat16:
        array = np.asarray(array.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32)
    return quiet().run(array.astype, dtype._numpy)


def tensors(
    annotation: TypeForm[Tensor],
    /,
    *,
    elements: Any = None,
    sizes: Mapping[Any, int | tuple[int, ...]] | None = None,
    min_size: int = 1,
    max_size: int = 5,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Any:
    """A Hypothesis strategy for tensors that fit an annotation, such as `FloatTensor2D[N, Literal[3]]`.

    Within one example, a variable has one value in every tensor. It is drawn from `min_size` to `max_size`,
    unless `sizes` fixes it. `elements` is as in `hypothesis.extra.numpy.arrays`.
    """
    try:
        # With import statements, mypy would read Hypothesis for every user who has it.
        hypothesis = importlib.import_module("hypothesis")
        arrays = importlib.import_module("hypothesis.extra.numpy").arrays
    except ImportError as error:
        raise ImportError("tt.testing.tensors needs Hypothesis; pip install hypothesis") from error

    assume, reject, strategies = hypothesis.assume, hypothesis.reject, hypothesis.strategies
    cls, template = _read(annotation)
    if not 0 <= min_size <= max_size:
        raise ArgumentError(f"there is no size from {min_size} to {max_size}")
    fixed = {symbol_for(variable): value for variable, value in (sizes or {}).items()}
    members = [each for each in cls._dtypes if is_inexact(each) or not requires_grad]
    if not members:
        raise DTypeError(f"a {cls.__name__} cannot require grad")
    # Hypothesis shrinks towards the first.
    members.sort(key=lambda each: each is not (cls._default_dtype or dtypes.float32))
    place = resolve_device(device)

    def tensor(draw: Callable[[Any], Any]) -> Any:
        known = draw(strategies.shared(strategies.builds(dict), key=__name__))
        for name, value in fixed.items():
            assume(known.setdefault(name, value) == value)
        try:
            shape = _shape(
                template,
                known,
                lambda: draw(strategies.integers(min_size, max_size)),
                lambda: draw(strategies.integers(0, _MOST_VARIADIC_AXES)),
            )
        except (ZeroDivisionError, Undecidable):
            reject()
        assume(min(shape, default=0) >= 0)
        dtype = draw(strategies.sampled_from(members))
        drawn = dtypes.widened(dtype) if dtype in (dtypes.bfloat16, dtypes.complex32) else dtype
        array = draw(arrays(drawn._numpy, tuple(shape), elements=elements))
        return adopt(_narrowed(array, dtype)).to(place).requires_grad_(requires_grad)

    return strategies.composite(tensor)()
