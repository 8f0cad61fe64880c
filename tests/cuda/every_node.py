"""Small calls whose formulas hold every kind of node and dtype, and each way of sharing out the work."""

import math

import numpy as np
import pytest

import typedtensor as tt
from typedtensor._backends.cpu import quiet
from typedtensor._backends.devices import backend_of
from typedtensor._backends.formulas.fusing import evaluate
from typedtensor._backends.formulas.graph import DTYPES, FLOATS, HALVES
from typedtensor._backends.formulas.tracing import UFUNCS

_EDGES = [
    0.0,
    -0.0,
    0.1,
    -0.5,
    1.0,
    -1.0,
    2.5,
    -3.5,
    7.0,
    100.0,
    -100.0,
    1e-40,
    math.inf,
    -math.inf,
    math.nan,
]
_SPECIAL = ("erf", "erfc", "ndtr", "gammaln", "digamma")


def _ufuncs(name):
    """One kernel with a result for each ufunc of a dtype, on every pair of some hard values."""
    ops, dtype = [op for op, dtypes in UFUNCS.items() if name in dtypes], getattr(tt, name)

    def formula(xp, x, y):
        functions = [getattr(xp.special if op in _SPECIAL else xp, op) for op in ops]
        return tuple(
            f(x, y) if getattr(getattr(np, op, None), "nin", 1) == 2 else f(x)
            for op, f in zip(ops, functions)
        )

    def call(device):
        limits = [] if name in FLOATS or name == "bool" else [tt.iinfo(dtype).min, tt.iinfo(dtype).max]
        values = tt.tensor(_EDGES if name in FLOATS else [0, 1, 2, 100, *limits], dtype=dtype, device="cpu")
        x, xp = values.to(device)._data, backend_of(tt.empty(0, device=device).device)
        results = tt.empty(len(ops), len(x), len(x), dtype=dtype, device=device)
        quiet().run(xp.bind(evaluate), xp, formula, (x[:, None], x), list(results._data))
        # At -inf, C's lgamma gives inf and SciPy's -inf.
        return {
            op: each.masked_fill(each.isinf(), math.inf) if op == "gammaln" else each
            for op, each in zip(ops, results)
        }

    return call


def _casts(name):
    def call(device):
        values = [0, 1.5, -1.5, 127, -129, 300.7, 1e-40] if name in FLOATS else [0, 1, 100, -100, 300]
        x = tt.tensor(values, dtype=tt.float64, device="cpu").to(getattr(tt, name)).to(device)
        xp, results = (
            backend_of(x.device),
            {each: x.new_empty(len(x), dtype=getattr(tt, each)) for each in sorted(DTYPES)},
        )
        outputs = [each._data for each in results.values()]
        quiet().run(xp.bind(evaluate), xp, _converted, (x._data, *[each.dtype for each in outputs]), outputs)
        return results

    return call


def _converted(xp, x, *dtypes):
    return tuple(xp.convert(x, dtype) for dtype in dtypes)


def _reductions(name, shape, axes):
    def formula(xp, x):
        peak = x.max(axes, keepdims=True)
        return (
            peak,
            x.min(axes, keepdims=True),
            (x == peak).sum(axes, keepdims=True),
            xp.where(x == peak, x, peak),
        )

    def call(device):
        drawn = tt.randn(shape, generator=tt.Generator().manual_seed(0), device="cpu") * 20
        x = drawn.to(getattr(tt, name)).to(device)
        xp, lines = backend_of(x.device), [1 if axis in axes else size for axis, size in enumerate(shape)]
        results = [
            x.new_empty(lines),
            x.new_empty(lines),
            x.new_empty(lines, dtype=tt.int64),
            tt.empty_like(x),
        ]
        xp.bind(evaluate)(xp, formula, (x._data,), [each._data for each in results], axes)
        return dict(zip(("max", "min", "ties", "spread"), results))

    return call


# A thread for each line, teams within a warp and across warps, interleaved teams, and lines in pieces.
_SHARINGS = [
    ("float32", (300, 3), (1,)),
    ("int8", (5, 33), (1,)),
    ("bfloat16", (3, 700), (1,)),
    ("float64", (70, 37), (0,)),
    ("int64", (6, 5, 7), (0, 2)),
    ("bool", (40, 2), (0,)),
    ("float32", (2, 40_000), (1,)),
    ("float16", (20_000, 3), (0,)),
]


def formulas_of_every_node():
    """Each takes a device, and gives named results."""
    return [
        *(pytest.param(_ufuncs(name), id=f"ufuncs of {name}") for name in sorted(DTYPES - HALVES)),
        *(pytest.param(_casts(name), id=f"casts of {name}") for name in sorted(DTYPES)),
        *(pytest.param(_reductions(*each), id=f"reductions of {each}") for each in _SHARINGS),
    ]
