"""Symbolic sizes compute what ints would."""

import operator
import random

import pytest

from typedtensor._rules.branching import Undecidable, explore
from typedtensor._rules.errors import ShapeError
from typedtensor._rules.shapes import match
from typedtensor._rules.symbolic import MAX_TERMS, substituted, symbol
from typedtensor._rules.unknown import Unknown, is_unknown

A, B, C = map(symbol, "ABC")


def expression(rng, depth):
    """A function from the values of the symbols to a size."""
    if not depth or rng.random() < 0.2:
        leaf = rng.choice(["A", "B", "C", 1, 2, 3, 4, 6])
        return lambda values: values.get(leaf, leaf)
    combine = rng.choice([operator.add, operator.sub, operator.mul, operator.floordiv])
    left, right = (
        expression(rng, depth - 1),
        expression(rng, 0 if combine is operator.floordiv else depth - 1),
    )
    return lambda values: combine(left(values), right(values))


def test_the_normal_form_has_the_value_of_the_expression():
    rng = random.Random(0)
    for _ in range(1000):
        compute = expression(rng, 4)
        normal = compute({"A": A, "B": B, "C": C})
        values = {name: rng.randint(1, 30) for name in "ABC"}
        assert is_unknown(normal) or substituted(normal, lambda each, v=values: v[each.name]) == compute(
            values
        )


def test_equal_polynomials_have_one_form():
    assert A * 3 == A + 2 * A
    assert (A + B) * (A - B) == A * A - B * B
    assert A // 2 // 3 == A // 6
    assert (4 * A + 2) // 2 == 2 * A + 1
    assert type(A - A) is int
    assert 2 * (A // 2) != A != B


@pytest.mark.parametrize(
    ("first", "second", "agreed"), [(B * (A // B), A, A), ((A + 1) // 2, A // 2, A // 2)]
)
def test_sizes_that_differ_only_in_rounding_agree(first, second, agreed):
    assert match(first, second) == match(second, first) == agreed


@pytest.mark.parametrize(
    ("first", "second"), [(2 * (A // 2), A), (A // 2, B // 2), (A // 2, A // 2 + 1), (A, 1)]
)
def test_other_sizes_do_not(first, second):
    with pytest.raises(ShapeError, match="does not match"):
        match(first, second)


def test_a_huge_size_is_unknown():
    assert is_unknown(sum(symbol(f"S{number}") for number in range(MAX_TERMS + 1)))
    assert is_unknown((A + B + C) ** 20)


def test_an_open_condition_is_taken_both_ways_and_consistently():
    number = Unknown()
    assert sorted(explore(lambda: (number > 3, number <= 3))) == [(False, True), (True, False)]
    with pytest.raises(Undecidable):
        explore(lambda: range(A))
