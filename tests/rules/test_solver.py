import itertools

import pytest

from typedtensor._rules.runs import ANY_RUN, Run
from typedtensor._rules.solver import Conflict, Place, shape_facts, solve
from typedtensor._rules.symbolic import symbol
from typedtensor._rules.unknown import unknown_size

B, D, H, M, N = (symbol(name, name) for name in "BDHMN")
BATCH, OUTER = Run("Batch", "Batch"), Run("Outer", "Outer")


def bind(*pairs, variables=None):
    facts = [fact for sizes, shape in pairs for fact in shape_facts(sizes, shape, Place("x", "a", "b"))]
    return {str(name): value for name, value in solve(facts, variables=variables).items()}


@pytest.mark.parametrize(("b", "d"), [(2, 3), (M, N), (M + 1, 2 * N), (D, B)], ids=str)
def test_ints_and_symbols_bind_alike_in_any_order(b, d):
    for pairs in itertools.permutations([((B * D,), (b * d,)), ((B + 1,), (b + 1,)), ((2 * D,), (2 * d,))]):
        assert bind(*pairs) == {"B": b, "D": d}
        with pytest.raises(Conflict):
            bind(*pairs, ((D,), (d + 1,)))


def test_a_symbol_that_is_no_variable_stands_for_itself():
    assert bind(((B, H * D), (M, H * N)), variables={"B", "D"}) == {"B": M, "D": N}
    with pytest.raises(Conflict, match="M does not match H at axis 0"):
        bind(((H,), (M,)), variables={"B"})


def test_what_is_unknown_neither_binds_nor_conflicts():
    assert bind(((B, B, None, 3), (None, 2, 5, unknown_size()))) == {"B": 2}
    assert bind(((2 * D,), (N,))) == {}
    assert bind(((BATCH, D), (ANY_RUN, 4))) == {"D": 4}
    assert bind(((B, H, D), (2, ANY_RUN, 4))) == {"B": 2, "D": 4}


def test_sizes_that_differ_in_rounding_agree():
    assert bind(((D, D), (N, M * (N // M)))) == {"D": N}
    with pytest.raises(Conflict):
        bind(((D, D), (N, 2 * (N // 2))))


def test_runs():
    assert bind(((BATCH, D), (None, 3, 4)), ((BATCH,), (2, None))) == {"*Batch": (2, 3), "D": 4}
    assert bind(((BATCH, D), (OUTER, M, N)), ((BATCH,), (2,))) == {"*Batch": (OUTER, M), "D": N}
    with pytest.raises(Conflict, match=r"\[N\] does not match \*Batch = \[M\]"):
        bind(((BATCH,), (M,)), ((BATCH,), (N,)))
    with pytest.raises(Conflict, match="4 does not match 3 at axis -1") as caught:
        bind(((B, BATCH, 3), (2, OUTER, 4)))
    assert "bound so far" in str(caught.value) and "bound so far" not in caught.value.fault
