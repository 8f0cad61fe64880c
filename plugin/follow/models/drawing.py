"""`random` and `numpy.random`."""

from __future__ import annotations

from functools import partial
from typing import Any

import typedtensor as tt
from typedtensor._rules.unknown import Unknown

from ..core.forgetting import forget_data
from ..core.natives import method, models
from ..core.values import ANY_NUMBER, Array, Many, Opaque, many
from ..objects.attributes import imported
from ..objects.iteration import any_item, collect
from .arrays import as_dtype, as_sizes, as_tensor, quietly, wrapped
from .sequences import as_index, stretch

models("random.random random.uniform random.gauss random.normalvariate random.betavariate")(
    lambda *limits: Unknown(float)
)
models("random.randint random.randrange")(lambda *limits: Unknown())
models("random.choice")(lambda options: any_item(collect(options)))
models("random.sample")(lambda population, k: many(list, any_item(collect(population)), as_index(k)))
models("random.choices")(
    lambda population, weights=None, *, cum_weights=None, k=1: many(
        list, any_item(collect(population)), as_index(k)
    )
)


@models("random.shuffle")
def _shuffle(sequence: Any) -> None:
    if isinstance(sequence, Array):
        forget_data(sequence.tensor)
    elif type(sequence) is list:
        if len(sequence) > 1:
            stretch(sequence, any_item(sequence), len(sequence))
    elif not isinstance(sequence, Many):
        raise TypeError


def _drawn(dtype: Any, place: int, /, *arguments: Any, size: Any = None, **options: Any) -> Any:
    """`place` is that of the size among the arguments."""
    size = arguments[place] if len(arguments) > place else size
    dtype = as_dtype(
        arguments[place + 1] if len(arguments) > place + 1 else options.pop("dtype", None), dtype
    )
    if size is None:
        settings = [
            as_tensor(each) for each in (*arguments, *options.values()) if type(each) not in ANY_NUMBER
        ]
        size = quietly(tt.broadcast_tensors, *settings)[0].shape if settings else ()
    return wrapped(quietly(tt.empty, as_sizes(size), dtype=dtype))


def _choice(a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    if isinstance(a, int):
        return _drawn(tt.int64, 0, () if size is None else size)
    options = as_tensor(a)
    sizes = [] if size is None else as_sizes(size)
    return wrapped(quietly(tt.empty, [*sizes, *options.shape[1:]], dtype=options.dtype))


def _permutation(given: Any) -> Any:
    if isinstance(given, int):
        return _drawn(tt.int64, 0, given)
    return Array(tensor=quietly(tt.empty_like, as_tensor(given)))


class Generator(Opaque):
    """What `np.random.default_rng` gives."""


def _declare(names: str, draw: Any) -> None:
    for name in names.split():
        models(f"numpy.random.{name}")(draw)
    method(Generator, names)(lambda generator, /, *arguments, **options: draw(*arguments, **options))


_declare("random random_sample standard_normal", partial(_drawn, tt.float64, 0))
_declare("exponential", partial(_drawn, tt.float64, 1))
_declare("normal uniform beta gamma lognormal laplace", partial(_drawn, tt.float64, 2))
_declare("poisson", partial(_drawn, tt.int64, 1))
_declare("randint integers binomial", partial(_drawn, tt.int64, 2))
_declare("rand randn", lambda *sizes: _drawn(tt.float64, 0, sizes))
_declare("choice", _choice)
_declare("permutation", _permutation)
_declare("shuffle", _shuffle)
models("numpy.random.default_rng numpy.random.RandomState")(lambda *seed, **named: Generator())


class Source(Opaque):
    """What `random.Random` gives, whose methods are the module's functions."""


models("random.Random")(lambda *seed: Source())
method(Source, "__getattr__")(lambda source, name: imported(f"random.{name}"))
