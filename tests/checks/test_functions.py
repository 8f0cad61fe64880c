import asyncio
import contextlib
import gc
import inspect
import itertools
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, Union

import pytest
from beartype.roar import BeartypeCallHintParamViolation, BeartypeCallHintReturnViolation
from beartype.vale import Is
from typing_extensions import TypeAliasType

import typedtensor as tt
from typedtensor import Add, Dim, FloatTensor, FloatTensor1D, FloatTensor2D, Mul
from typedtensor._checks.verdicts import MAX_VERDICTS

from .common import B, Batch, D, H, T, violates, zeros

Vector = FloatTensor1D
X = TypeVar("X", bound=tt.FloatingTensor)
Tree = Union[Vector[D], list["Tree"]]  # noqa: UP007


@tt.checked
def project(x: FloatTensor2D[B, D], weight: FloatTensor2D[D, H], rows=None) -> FloatTensor2D[B, H]:
    """Docs."""
    return zeros(x.shape[0] if rows is None else rows, weight.shape[1])


def test_the_messages():
    with pytest.raises(BeartypeCallHintParamViolation) as caught:
        project(zeros(2, 3), weight=zeros(4, 5))
    assert str(caught.value) == (
        "project(): parameter weight must be FloatTensor2D[D, H], not float32[4, 5]: "
        "4 does not match D = 3 at axis 0 (sizes bound so far: B = 2, D = 3)"
    )
    with pytest.raises(BeartypeCallHintParamViolation) as caught:
        project(zeros(2, 3), zeros(3, 5, dtype="int64"))
    assert str(caught.value) == (
        "project(): parameter weight must be FloatTensor2D[D, H], not int64[3, 5] "
        "(sizes bound so far: B = 2, D = 3)"
    )
    with pytest.raises(BeartypeCallHintReturnViolation, match=r"the return value must be .* B = 2 at axis 0"):
        project(zeros(2, 3), zeros(3, 5), rows=1)


def test_a_remembered_verdict_excuses_nothing():
    for _ in range(2):
        assert project(zeros(2, 3), zeros(3, 5)).shape == (2, 5)
        with violates():
            project(zeros(2, 3), zeros(3, 5), rows=9)
        with violates():
            project(zeros(2, 3), zeros(1, 5))


def test_the_wrapper_looks_like_the_function():
    assert (project.__name__, project.__doc__) == ("project", "Docs.")
    assert list(inspect.signature(project).parameters) == ["x", "weight", "rows"]
    with pytest.raises(TypeError, match="missing 1 required"):
        project(zeros(2, 3))


def test_memory_is_bounded_and_holds_no_tensor():
    for rows in range(MAX_VERDICTS + 10):
        x = zeros(rows, 1)
        project(x, zeros(1, 1))
    assert max(len(project._contract._verdicts), len(project._contract.shortcuts)) <= MAX_VERDICTS
    reference = weakref.ref(x)
    del x
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_arithmetic_and_unions_in_any_order(order):
    hints = [Vector[Mul[B, D]], Vector[Add[B, Literal[1]]], Dim[D], Vector[B] | Vector[D]]

    def function(a, b, c, d): ...

    function.__annotations__ = {name: hints[each] for name, each in zip("abcd", order)}
    function = tt.checked(function)
    good, bad = [zeros(6), zeros(3), 3, zeros(3)], [zeros(7), zeros(4), 4, zeros(5)]
    function(*(good[each] for each in order))
    for wrong in range(4):
        with violates():
            function(*((bad if each == wrong else good)[each] for each in order))


def test_the_result_settles_what_the_arguments_leave_open():
    @tt.checked
    def split(x: Vector[Mul[B, D]], tag: Vector[B] | Vector[D], shape) -> FloatTensor2D[B, D]:
        return zeros(*shape)

    split(zeros(6), zeros(3), (2, 3))
    split(zeros(6), zeros(3), (3, 2))
    with violates():
        split(zeros(6), zeros(3), (6, 1))


def test_variadic_axes():
    @tt.checked
    def score(x: FloatTensor[*Batch, D], mask: tt.BoolTensor[*Batch]) -> FloatTensor[*Batch]:
        return zeros(*x.shape[:-1])

    score(zeros(2, 3, 4), zeros(2, 3, dtype=bool))
    score(zeros(4), zeros(dtype=bool))
    with violates(r"\[2, 1\] does not match \*Batch = \[2, 3\]"):
        score(zeros(2, 3, 4), zeros(2, 1, dtype=bool))
    with violates("it is 0D, not at least 1D"):
        score(zeros(), zeros(dtype=bool))


def test_a_tensor_variable_keeps_dtype_and_shape():
    @tt.checked
    def apply(x: X, function: Callable[..., Any]) -> X:
        return function(x)

    apply(zeros(2, dtype="float64"), lambda x: x)
    for wrong in (zeros(3, dtype="float64"), zeros(2)):
        with violates(r"does not match X = float64\[2\]"):
            apply(zeros(2, dtype="float64"), lambda x, wrong=wrong: wrong)
    with violates("must be FloatingTensor"):
        apply(zeros(2, dtype="int64"), lambda x: x)


class Pair(NamedTuple):
    first: Vector[Literal[3]]
    label: str


class Sample(TypedDict):
    features: Vector[Literal[3]]
    label: int


@pytest.mark.parametrize(
    ("hint", "build", "path"),
    [
        (list[Vector[D]], lambda x: [zeros(3)] * 500 + [x], r"\[500\]"),
        (Sequence[Vector[D] | None], lambda x: (None, x), r"\[1\]"),
        (Iterable[Vector[D]], lambda x: [x], r"\[0\]"),
        (tuple[Vector[D], ...], lambda x: (zeros(3), x), r"\[1\]"),
        (tuple[int, Vector[D]], lambda x: (1, x), r"\[1\]"),
        (tuple[int, *tuple[Vector[D], ...], str], lambda x: (1, zeros(3), x, ""), r"\[2\]"),
        (Mapping[str, list[Vector[D]]], lambda x: {"a": [], "b": [x]}, r"\['b'\]\[0\]"),
        (list[Vector[D]] | None, lambda x: [x], r"\[0\]"),
        (list[Vector[H] | Vector[D]], lambda x: [zeros(9), zeros(3)] * 300 + [x], r"\[\d+\]"),
        (Annotated[Vector[D], "note"], lambda x: x, ""),
        (Tree, lambda x: [zeros(3), [[[x]]]], r"\[1\]\[0\]\[0\]\[0\]"),
        (TypeAliasType("Two", tuple[Vector[T], Vector[T]], type_params=(T,))[D], lambda x: (x, x), r"\[0\]"),
        (TypeAliasType("Many", list[T], type_params=(T,))[Vector[D]], lambda x: [x], r"\[0\]"),
        (Pair, lambda x: Pair(x, ""), r"\.first"),
        (Sample, lambda x: {"features": x, "label": 1}, r"\['features'\]"),
    ],
)
def test_every_tensor_in_a_container(hint, build, path):
    @tt.checked
    def function(value: hint, size: Dim[D]): ...

    function(build(zeros(3)), 3)
    with violates():
        function(build(zeros(4)), 3)
    with violates(f"parameter value{path} must be"):
        function(build(zeros(3, dtype="int64")), 3)
    with violates():
        function(object(), 3)


def test_an_iterator_is_not_used_up():
    @tt.checked
    def count(items: Iterable[Vector[D]]) -> int:
        return len(list(items))

    assert count(iter([zeros(1), zeros(1)])) == 2


def test_every_kind_of_parameter():
    @tt.checked
    def function(a: Vector[D], /, *rest: Vector[D], size: Dim[D] = 3, **named: Vector[D]): ...

    function(zeros(3), zeros(3), a=zeros(3))
    function(zeros(2), size=2)
    with violates("parameter size"):
        function(zeros(2))
    with violates(r"rest\[1\]"):
        function(zeros(3), zeros(3), zeros(2))
    with violates(r"named\['a'\]"):
        function(zeros(3), a=zeros(2))


def test_other_annotations_go_to_beartype():
    @tt.checked
    def function(
        mode: Literal["a", "b"] = "a",
        rate: float = 0.5,
        names: list[str] | None = None,
        x: Annotated[Vector[D], Is[lambda x: x.shape[0] > 1]] | None = None,
    ) -> int:
        return 1 if rate else "none"

    function("b", 1, ["x"], zeros(2))
    for wrong in ({"mode": "c"}, {"rate": "1"}, {"names": [1]}, {"x": zeros(1)}, {"rate": 0}):
        with violates():
            function(**wrong)


def test_recursion_and_threads_bind_separately():
    @tt.checked
    def shrink(x: Vector[D]) -> Vector[D]:
        if x.shape[0]:
            shrink(zeros(x.shape[0] - 1))
        return x

    with ThreadPoolExecutor(4) as pool:
        assert [x.shape[0] for x in pool.map(shrink, map(zeros, range(40)))] == list(range(40))


def test_coroutines_and_async_generators():
    @tt.checked
    async def echo(x: Vector[D], extra: int = 0) -> Vector[D]:
        await asyncio.sleep(0)
        return zeros(x.shape[0] + extra)

    @tt.checked
    async def stream(size: Dim[D]) -> AsyncIterator[Vector[D]]:
        yield zeros(2)

    async def main():
        await asyncio.gather(*(echo(zeros(size)) for size in range(5)))
        assert len([each async for each in stream(2)]) == 1
        with violates("the return value"):
            await echo(zeros(2), 1)
        with violates("a yielded value"):
            await anext(stream(3))

    asyncio.run(main())


def test_generators_keep_their_protocol():
    closed = []

    @tt.checked
    def rows(size: Dim[D]) -> Generator[FloatTensor2D[B, D], int, str]:
        try:
            sent = yield zeros(4, size)
            yield zeros(1, sent)
        except KeyError:
            return "caught"
        finally:
            closed.append(size)

    first, second, third = rows(1), rows(2), rows(3)
    next(first), next(second), next(third)
    assert first.send(1).shape == (1, 1)
    first.close()
    with violates("a yielded value"):
        second.send(5)
    with pytest.raises(StopIteration, match="caught"):
        third.throw(KeyError())
    assert closed == [1, 2, 3]


def test_over_a_context_manager():
    @tt.checked
    @contextlib.contextmanager
    def holding(x: Vector[D]) -> Iterator[Vector[D]]:
        yield x

    with holding(zeros(2)) as x:
        assert x.shape == (2,)
    with violates():
        holding(zeros(2, 2))


def test_check_returns_the_value():
    x = zeros(2, 3)
    assert tt.check(x, FloatTensor2D[Any, Literal[3]]) is x
    assert tt.check([x], list[FloatTensor2D[B, D]]) == [x]
    for value, hint in [
        (x, FloatTensor2D[D, D]),
        (x, tt.LongTensor),
        ([x, zeros(3, 3)], list[FloatTensor2D[B, D]]),
    ]:
        with violates(r"check\(\): the value"):
            tt.check(value, hint)


def test_the_environment_turns_checks_off(monkeypatch):
    def function(x: Vector[D]): ...

    monkeypatch.setenv("TYPEDTENSOR_CHECKS", "0")
    assert tt.checked(function) is function


def test_only_functions_and_classes_can_be_checked():
    with pytest.raises(TypeError, match="expected a function or a class"):
        tt.checked(3)
