"""Shape rules that operators share. They take ints, symbols and unknown sizes alike."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

from .errors import ArgumentError, AxisError, ShapeError
from .suspicion import listening, suspect
from .symbolic import (
    as_fraction,
    as_quotient,
    divide_exactly,
    is_symbolic,
    provably_less,
    reconciled,
    terms_of,
)
from .unknown import is_unknown, unknown_size

Shape: TypeAlias = tuple[int, ...]

# NumPy's own limit.
MAX_RANK = 64


def show(shape: Sequence[object]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def is_literal(size: object, value: int) -> bool:
    """Whether `size` is known to be `value`. Unlike `==`, this never branches on an unknown."""
    return type(size) is int and size == value


def at_most(left: int, right: int) -> bool:
    """`left <= right`, assumed to hold where it cannot be decided."""
    return not provably_less(right, left)


def match(first: int, second: int, where: str = "") -> int:
    """The one size that both must be."""
    if is_unknown(first):
        return second
    if is_unknown(second) or first == second:
        return first
    agreed = reconciled(first, second) if is_symbolic(first) and is_symbolic(second) else None
    if agreed is None:
        raise ShapeError(f"{first} does not match {second}{' ' if where else ''}{where}").between(
            first, second
        )
    return agreed


def match_shapes(first: Sequence[int], second: Sequence[int], what: str = "") -> Shape:
    """The one shape that both must be."""
    suffix = f" of {what}" if what else ""
    if len(first) != len(second):
        raise ShapeError(f"the shape {show(first)}{suffix} does not match {show(second)} in rank")
    return tuple(match(a, b, f"at axis {axis}{suffix}") for axis, (a, b) in enumerate(zip(first, second)))


def require_rank(shape: Sequence[int], *ranks: int, what: str = "input") -> None:
    if len(shape) not in ranks:
        raise ShapeError(f"{what} must be {' or '.join(f'{rank}D' for rank in ranks)}, not {len(shape)}D")


def require_min_rank(shape: Sequence[int], rank: int, what: str = "input") -> None:
    if len(shape) < rank:
        raise ShapeError(f"{what} must be at least {rank}D, not {len(shape)}D")


def require_sizes(shape: Sequence[int]) -> Shape:
    for axis, size in enumerate(shape):
        if not at_most(0, size):
            raise ShapeError(f"the size {size} at axis {axis} of {show(shape)} is negative")
    return tuple(shape)


def wrap_axis(axis: int, rank: int, *, scalar_has_axis: bool = True) -> int:
    """An axis counted from the front. Most operators let a 0-dim tensor have the axis 0 or -1."""
    count = max(rank, 1) if scalar_has_axis else rank
    if type(axis) is not int and count:
        # An axis that is not known is each axis in turn.
        return next((each for each in range(count - 1) if unknown_size() == 0), count - 1)
    if not count or not -count <= axis < count:
        choices = f"; it must be from {-count} to {count - 1}" if count else ""
        raise AxisError(f"dim {axis} is out of range for {rank} dimensions{choices}")
    return axis % count


def wrap_axes(axes: int | Sequence[int], rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in the order given."""
    wrapped = tuple(wrap_axis(axis, rank) for axis in ((axes,) if isinstance(axes, int) else axes))
    if len(set(wrapped)) < len(wrapped):
        raise ArgumentError(f"the dims {show(wrapped)} name an axis twice")
    return wrapped


def wrap_index(index: int, size: int, axis: int) -> int:
    """A position counted from the front of an axis."""
    if not (at_most(-size, index) and at_most(index + 1, size)):
        error = AxisError(f"index {index} is out of range for axis {axis} of size {size}")
        error.indexing = index, size, axis
        raise error
    return index if at_most(0, index) else index + size


def reduction_axes(dim: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    """The sorted axes that a reduction removes. No dims means all of them, and a 0-dim tensor has none."""
    axes = () if dim is None else wrap_axes(dim, rank)
    return tuple(sorted(axes)) if axes and rank else tuple(range(rank))


def reduced(shape: Sequence[int], axes: Sequence[int], keepdim: bool) -> Shape:
    if keepdim:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def replaced(shape: Sequence[int], axis: int, *sizes: int) -> Shape:
    """`shape` with any number of sizes in the place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def broadcast(*shapes: Sequence[int], trailing: int = 0) -> Shape:
    """`trailing` is how many axes the operands have after these, as a batch of matrices has two."""
    rank = max(map(len, shapes), default=0)
    result = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            if is_literal(result[axis], 1):
                result[axis] = size
            elif not is_literal(size, 1):
                both_unknown = is_unknown(size) and is_unknown(result[axis]) and size is not result[axis]
                where = f"at axis {axis - rank - trailing}"
                result[axis] = unknown_size() if both_unknown else match(result[axis], size, where)
    if listening():
        for first, second in itertools.permutations(shapes, 2):
            _suspect_outer_product(first, second, result)
    return tuple(result)


def _suspect_outer_product(longer: Sequence[int], shorter: Sequence[int], result: Sequence[int]) -> None:
    if len(longer) <= len(shorter):
        return
    padded = (*[1] * (len(longer) - len(shorter)), *shorter)
    grown = [b for a, b in zip(longer, padded) if is_literal(a, 1) and not is_literal(b, 1)]
    for a, b in zip(longer, padded):
        if is_literal(b, 1) and any(_known_equal(a, size) for size in grown):
            message = (
                f"broadcasting to {show(result)} pairs each of the {a} entries with every other; "
                "squeeze or unsqueeze one side to line them up, or give both the same rank if that is meant"
            )
            return suspect("broadcast", message, longer, shorter)


def require_broadcasts_to(shape: Sequence[int], target: Sequence[int], what: str = "") -> None:
    suffix = f" of {what}" if what else ""
    if len(shape) > len(target):
        raise ShapeError(f"{show(shape)}{suffix} has more dimensions than {show(target)}")
    for axis in range(-len(shape), 0):
        if not is_literal(shape[axis], 1):
            match(shape[axis], target[axis], f"at axis {axis}{suffix}")


def numel(shape: Sequence[int]) -> int:
    return math.prod(shape)


def merged(sizes: Sequence[int]) -> int:
    """The size of several axes joined into one, where `H` and `D // H` give `D`."""
    factors = list(sizes)
    quotients = [(size, quotient) for size in sizes if (quotient := as_quotient(size))]
    # Several quotients are the sides of a pooled image, whose remainders were really dropped.
    if len(quotients) == 1 and not any(map(is_unknown, sizes)):
        size, quotient = quotients[0]
        if quotient.denominator in factors:
            factors.remove(quotient.denominator)
            # Halves that were rounded up, as in `(D + 1) // 2`, are halves of `D` too.
            rounding = 0 if is_symbolic(quotient.denominator) else dict(terms_of(quotient.numerator)).get(())
            factors[factors.index(size)] = quotient.numerator - (rounding or 0)
    return numel(factors)


def reshaped(shape: Sequence[int], request: Sequence[int]) -> Shape:
    """The shape that `request` asks for, with its -1 worked out."""
    result = tuple(_as_merged(size, shape) if is_symbolic(size) else size for size in _fitted(shape, request))
    if listening() and _reorders(shape, request, result):
        message = (
            f"reshaping to {show(result)} mixes up the axes instead of merging or splitting neighbours; "
            "transpose or permute them into that order"
        )
        suspect("reshape", message, shape)
    return result


def _as_merged(size: int, shape: Sequence[int]) -> int:
    """A size spelled as the product of neighbouring axes is what merging them gives."""
    runs = (shape[start:stop] for start, stop in itertools.combinations(range(len(shape) + 1), 2))
    return next((merged(run) for run in runs if _known_equal(numel(run), size)), size)


def _reorders(before: Sequence[int], request: Sequence[int], after: Shape) -> bool:
    """Whether some boundary between axes of one shape falls across a symbolic axis of the other."""
    if any(is_unknown(size) or is_literal(size, 0) for size in (*before, *after)):
        return False
    inferred = [size for size, asked in zip(after, request) if is_literal(asked, -1) and size not in before]
    if any(as_fraction(size)[1] != 1 for size in inferred):
        # The -1 rests on a relation between sizes that the types do not show.
        return False
    quotients = {quotient: size for size in (*before, *after) if (quotient := as_quotient(size))}

    def split(size: int) -> int:
        """Beside an axis `H // P`, an `H` is that many times `P`."""
        for quotient, count in quotients.items():
            if rest := divide_exactly(size, quotient.numerator):
                size = rest * count * quotient.denominator
        return size

    before, after = tuple(map(split, before)), tuple(map(split, after))

    def nests(first: Sequence[int], second: Sequence[int]) -> bool:
        a, b = numel(first), numel(second)
        if is_unknown(a) or is_unknown(b) or not (is_symbolic(a) or is_symbolic(b)):
            return True
        return divide_exactly(a, b) is not None or divide_exactly(b, a) is not None

    return not all(
        nests(before[:i], after[:j]) or nests(before[i:], after[j:])
        for i in range(1, len(before))
        for j in range(1, len(after))
    )


def squeezed(shape: Sequence[int], axes: Sequence[int]) -> Shape:
    """`shape` without those of `axes` that have size 1."""
    for axis, size in enumerate(shape):
        if axis in axes and is_symbolic(size) and not provably_less(1, size):
            message = (
                f"the result loses axis {axis} only when {size} is 1; "
                "name the axes of size 1 to remove, or use flatten()"
            )
            suspect("squeeze", message, shape)
            break
    return tuple(size for axis, size in enumerate(shape) if not (axis in axes and size == 1))


def _fitted(shape: Sequence[int], request: Sequence[int]) -> Shape:
    free = [axis for axis, size in enumerate(request) if is_literal(size, -1)]
    if len(free) > 1:
        raise ShapeError(f"only one size of {show(request)} can be -1")
    require_sizes([1 if axis in free else size for axis, size in enumerate(request)])
    have, want = list(shape), []
    for size in (size for axis, size in enumerate(request) if axis not in free):
        same = [i for i, held in enumerate(have) if held is size or _known_equal(held, size)]
        if same and not is_literal(size, 0):
            del have[same[0]]
        else:
            want.append(size)
    total, given = merged(have), merged(want)
    if is_unknown(total) or is_unknown(given):
        return replaced(request, free[0], unknown_size()) if free else tuple(request)
    if not free:
        if _agree_as_fractions(total, given) or _agree_as_fractions(numel(have), numel(want)):
            return tuple(request)
    elif given == 0:
        raise ShapeError(f"the -1 in {show(request)} could be any size")
    elif is_symbolic(total) or is_symbolic(given):
        size, (a, b), (c, d) = total // given, as_fraction(total), as_fraction(given)
        return replaced(request, free[0], size if size * given == total else (a * d) // (b * c))
    elif total % given == 0:
        return replaced(request, free[0], total // given)
    raise ShapeError(f"{numel(shape)} elements do not fit the shape {show(request)}").between(total, given)


def _agree_as_fractions(first: int, second: int) -> bool:
    if first == second:
        return True
    (a, b), (c, d) = as_fraction(first), as_fraction(second)
    return a * d == c * b


def _known_equal(first: int, second: int) -> bool:
    return not (is_unknown(first) or is_unknown(second)) and first == second


def contiguous_strides(shape: Sequence[int]) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * (1 if is_literal(shape[axis], 0) else shape[axis])
    return tuple(strides)
