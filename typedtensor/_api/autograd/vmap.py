"""Mapping a function over an axis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal

from ..._core.dispatch.declare import PUBLIC, public
from ..._core.tensor.base import Tensor
from ..._core.trees import leaves_of, tree_map, with_leaves
from ..._ops.views.joining import stack
from ..._rules.errors import ArgumentError, ArgumentTypeError, ShapeError
from ..._rules.shapes import match, wrap_axis


@public()
def vmap(
    func: Callable[..., Any],
    in_dims: int | tuple[Any, ...] | None = 0,
    out_dims: int | tuple[Any, ...] | None = 0,
    randomness: Literal["error", "different", "same"] = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """`func`, applied to each position along `in_dims`, with its results stacked along `out_dims`.

    This is a Python loop, so it is a convenience and not a way to go faster; and since it holds one position
    at a time, it stays within any `chunk_size`. Keyword arguments are not mapped.

    >>> tt.vmap(tt.dot)(tt.randn(5, 3), tt.randn(5, 3)).shape
    typedtensor.Size([5])
    """
    if randomness not in ("error", "different", "same"):
        raise ArgumentError(f"randomness must be 'error', 'different' or 'same', not {randomness!r}")
    if chunk_size is not None and chunk_size < 1:
        raise ArgumentError(f"chunk_size must be positive, not {chunk_size}")

    def mapped(*arguments: Any, **options: Any) -> Any:
        leaves = leaves_of(arguments)
        axes = leaves_of(tree_map(_mapped_axis, arguments, in_dims))
        count = _common_size(leaves, axes)
        columns = [_positions(leaf, axis, count) for leaf, axis in zip(leaves, axes)]
        calls = (with_leaves(arguments, row) for row in zip(*columns))
        results = list(_drawing(randomness, (func(*each, **options) for each in calls)))
        single = not isinstance(results[0], (tuple, list, dict)) and isinstance(out_dims, tuple)
        dims = out_dims[0] if single and isinstance(out_dims, tuple) and len(out_dims) == 1 else out_dims
        return tree_map(
            lambda first, dim, *rest: _stacked([first, *rest], dim, count), results[0], dims, *results[1:]
        )

    return mapped


def _mapped_axis(leaf: object, dim: object) -> int | None:
    if dim is None:
        return None
    if not isinstance(leaf, Tensor):
        raise ArgumentError(f"a {type(leaf).__name__} cannot be mapped over; give None for it in in_dims")
    if not isinstance(dim, int):
        raise ArgumentTypeError(f"in_dims must hold an int or None for a tensor, not {type(dim).__name__}")
    return wrap_axis(dim, leaf.ndim, scalar_has_axis=False)


def _common_size(leaves: list[Any], axes: list[int | None]) -> int:
    sizes: list[int] = [leaf.shape[axis] for leaf, axis in zip(leaves, axes) if axis is not None]
    if not sizes:
        raise ArgumentError("vmap needs at least one tensor to map over")
    for size in sizes:
        match(size, sizes[0], "in the mapped axes")
    return sizes[0]


def _positions(leaf: Any, axis: int | None, count: int) -> list[Any]:
    if axis is None:
        return [leaf] * max(count, 1)
    # With no positions, one call on zeros tells the shapes of the results.
    return list(leaf.unbind(axis)) if count else [leaf.sum(axis, dtype=leaf.dtype)]


def _drawing(randomness: str, results: Iterator[Any]) -> Iterator[Any]:
    """Takes `results` one at a time, treating the default generator as `randomness` says."""
    if randomness == "different":
        yield from results
        return
    get_state, set_state = PUBLIC["get_rng_state"], PUBLIC["set_rng_state"]
    before = after = get_state()
    for result in results:
        after = get_state()
        if not after.equal(before):
            if randomness == "error":
                raise ArgumentError("the mapped function draws random numbers; set randomness to allow it")
            set_state(before)
        yield result
    set_state(after)


def _stacked(results: list[Any], dim: object, count: int) -> Any:
    first = results[0]
    if dim is None:
        if isinstance(first, Tensor) and not all(each is first or each.equal(first) for each in results):
            raise ShapeError("out_dims is None for a result that varies along the mapped axis")
        return first
    if not isinstance(first, Tensor):
        raise ArgumentError(f"the mapped function must return tensors, not {type(first).__name__}")
    if not isinstance(dim, int):
        raise ArgumentError(f"out_dims must hold an int or None for a tensor, not {type(dim).__name__}")
    return stack(results, dim).narrow(dim, 0, count)
