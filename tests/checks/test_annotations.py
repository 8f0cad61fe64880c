"""Integers, aliases, protocols and dtype variables."""

import copy
import enum
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    Protocol,
    SupportsIndex,
    TypeVar,
    Unpack,
    runtime_checkable,
)

import numpy as np
import pytest
from beartype import beartype
from typing_extensions import TypeAliasType

import typedtensor as tt
from typedtensor import Dim, FloatTensor, FloatTensor1D, FloatTensor2D, Mul, TensorOf

from .common import B, Batch, D, H, T, violates, zeros

Vector = FloatTensor1D
F = TypeVar("F", bound=tt.FloatingTensor)
G = TypeVar("G", bound="tt.FloatingTensor")


def taking(hint):
    @tt.checked
    def function(value: hint, size: Dim[D] = 3) -> None: ...

    return function


@pytest.mark.parametrize(
    "three",
    [np.int64(3), np.uint8(3), np.array(3), tt.tensor(3), enum.IntEnum("Size", {"big": 3}).big],
    ids=repr,
)
def test_every_sort_of_integer_is_a_dim(three):
    assert isinstance(three, Dim) and isinstance(three, Dim[Literal[3]])
    taking(Vector[D])(zeros(3), three)
    with violates("3 does not match D = 4"):
        taking(Vector[D])(zeros(4), three)


@pytest.mark.parametrize(
    "value",
    [True, np.True_, np.float32(3), np.array([3]), tt.tensor(3.0), tt.tensor(True), tt.tensor([3])],
    ids=repr,
)
def test_what_is_no_integer_is_no_dim(value):
    assert not isinstance(value, Dim[D])


Rgb = TypeAliasType("Rgb", Literal[3])
Twice = TypeAliasType("Twice", Mul[Literal[2], T], type_params=(T,))
Square = TypeAliasType("Square", tuple[T, T], type_params=(T,))
Batched = TypeAliasType("Batched", FloatTensor[B, *Batch], type_params=(B, Batch))


@pytest.mark.parametrize(
    ("hint", "fits", "does_not_fit"),
    [
        (Vector[TypeAliasType("Channels", Rgb)], (3,), (4,)),
        (Vector[TypeAliasType("Quoted", "Twice[Rgb]")], (6,), (3,)),
        (Vector[Annotated[D, "width"]], (3,), (4,)),
        (Vector[Twice[Twice[D]]], (12,), (6,)),
        (Vector[Mul[Rgb, D]], (9,), (3,)),
        (FloatTensor2D[Twice, D], (5, 3), (5, 4)),
        (FloatTensor[B, Unpack[Square[D]]], (2, 3, 3), (2, 3, 4)),  # noqa: UP044
        (Batched[Rgb, Twice[D], D], (3, 6, 3), (3, 3, 3)),
    ],
    ids=str,
)
def test_aliases_of_sizes(hint, fits, does_not_fit):
    taking(hint)(zeros(*fits))
    with violates():
        taking(hint)(zeros(*does_not_fit))


def test_a_generator_is_held_to_all_of_its_annotation():
    Stream = TypeAliasType("Stream", Iterator[Vector[T]], type_params=(T,))

    @tt.checked
    def stream(size: Dim[D]) -> Stream[D]:
        yield zeros(2)

    @tt.checked
    def echo(size: Dim[D], extra: int) -> Generator[None, Vector[D], Vector[D]]:
        return zeros(len((yield)) + extra)

    def send(running, x):
        next(running)
        with pytest.raises(StopIteration):
            running.send(x)

    assert len(list(stream(2))) == 1
    send(echo(2, 0), zeros(2))
    with violates("a yielded value"):
        list(stream(3))
    with violates("a sent value"):
        send(echo(2, 0), zeros(3))
    with violates("the return value"):
        send(echo(2, 1), zeros(2))


T_co = TypeVar("T_co", covariant=True)


class Named(Protocol):
    name: str

    def run(self) -> None: ...


@runtime_checkable
class Source(Protocol[T_co]):
    def run(self) -> T_co: ...


class Both(Named, Source[int], Protocol): ...


class Linked(Named, Protocol):
    following: "Linked | None"


class Explicit(Named):
    name, following = "explicit", None


@pytest.mark.parametrize(
    ("hint", "build"),
    [
        *((each, lambda x: x) for each in (Named, Source, Source[int], Both, Linked, Named | None, Explicit)),
        (TypeVar("Bounded", bound=Named), lambda x: x),
        (TypeAliasType("Alias", Named), lambda x: x),
        (Annotated[Named, "note"], lambda x: x),
        (list[Named], lambda x: [x]),
        (dict[str, tuple[int, Named]], lambda x: {"a": (1, x)}),
    ],
    ids=lambda each: "" if getattr(each, "__name__", "") == "<lambda>" else str(each),
)
def test_protocols(hint, build):
    taking(hint)(build(Explicit()))
    for wrong in (object(), SimpleNamespace(name="", run=3, following=None)):
        with violates():
            taking(hint)(build(wrong))


def test_protocols_inside_what_is_not_looked_into():
    taking(type[Named])(Explicit)
    taking(Callable[[Named], Named])(print)
    taking(Iterator[Named])(iter([]))
    taking(SupportsIndex)(np.int8(1))
    with violates():
        taking(type[Named])(Explicit())


def test_a_protocol_binds_the_sizes_of_its_attributes():
    @tt.checked
    @runtime_checkable
    class Affine(Protocol[H, T]):
        weight: FloatTensor2D[H, T]

        @property
        def bias(self) -> Vector[H]: ...

    assert isinstance(SimpleNamespace(weight=1, bias=2), Affine)
    taking(Affine[B, D])(tt.nn.Linear(3, 5))
    taking(Affine)(tt.nn.Linear(4, 5))
    with violates(r"value\.weight|parameter size"):
        taking(Affine[B, D])(tt.nn.Linear(4, 5))
    with violates(r"value\.bias must be"):
        taking(Affine[B, D])(tt.nn.Linear(3, 5, bias=False))
    with violates("it has no bias"):
        taking(Affine)(SimpleNamespace(weight=zeros(1, 1)))


def test_a_variable_bounded_by_a_protocol_ties_no_shapes():
    Sized = TypeVar("Sized", bound=SupportsIndex)

    @tt.checked
    def second(a: Sized, b: Sized) -> Sized:
        return b

    assert len(second(zeros(1), zeros(2))) == 2


@pytest.mark.parametrize("enforce", [tt.checked, beartype])
@pytest.mark.parametrize("variable", [F, G, TypeVar("F", tt.HalfTensor, tt.DoubleTensor)])
def test_a_dtype_variable(enforce, variable):
    @enforce
    def pool(
        x: TensorOf[variable, *Batch, D], weights: TensorOf[variable, D], to=None
    ) -> TensorOf[variable, *Batch]:
        return (x @ weights).to(to or x.dtype)

    for dtype in ("float16", "float64"):
        assert pool(zeros(2, 3, dtype=dtype), zeros(3, dtype=dtype)).shape == (2,)
    x = zeros(2, 3, dtype="float64")
    with violates("float16 does not match [FG] = float64"):
        pool(x, zeros(3, dtype="float16"))
    with violates("4 does not match D = 3"):
        pool(x, zeros(4, dtype="float64"))
    with violates("return"):
        pool(x, x[0], tt.float16)
    with violates("it is no (Floating|Half)Tensor"):
        pool(x.long(), x[0].long())


def test_a_dtype_variable_is_also_a_whole_tensor():
    @tt.checked
    def mix(first: TensorOf[F, D], a: F, b: F, last: TensorOf[F]) -> None: ...

    mix(zeros(1), zeros(2, 2), zeros(2, 2), zeros())
    for place, wrong in enumerate([zeros(1).half(), zeros(2, 2).half(), zeros(2, 3), zeros().half()]):
        given = [zeros(1), zeros(2, 2), zeros(2, 2), zeros()]
        given[place] = wrong
        with violates("does not match F"):
            mix(*given)


def test_dtype_variables_in_classes_and_aliases():
    @dataclass
    class State(Generic[G, H]):
        mean: TensorOf[G, H]

    @tt.checked
    class Norm(Generic[F, D]):
        def __init__(self, state: State[F, D]) -> None: ...
        def forward(self, x: TensorOf[F, B, D]) -> None: ...

    norm = copy.deepcopy(Norm(State(zeros(3).half())))
    norm.forward(zeros(2, 3).half())
    with violates("float32 does not match F = float16"):
        norm.forward(zeros(2, 3))
    assert TensorOf[F, B, D][G, H, Rgb] is TensorOf[G, H, Rgb]
    for hint in (
        TensorOf[F, B][tt.HalfTensor, D],
        TypeAliasType("Row", TensorOf[F, D], type_params=(F,))[tt.HalfTensor],
    ):
        taking(hint)(zeros(3).half())
        with violates("it is no HalfTensor"):
            taking(hint)(zeros(3))
    assert isinstance(zeros(3).long(), TensorOf[Any, D]) and not isinstance(zeros(3).long(), TensorOf[F, D])


@pytest.mark.parametrize("arguments", [(Literal[3], D), (tt.float32, D), TypeVar("N", bound=int), (), (F, 3)])
def test_bad_arguments_of_tensor_of_are_refused(arguments):
    with pytest.raises(TypeError, match=r"TensorOf\[...\]"):
        TensorOf[arguments]


def test_a_default_that_does_not_fit_excuses_only_itself():
    @tt.checked
    def function(count: int = "all", x: Vector[D] = None): ...

    for _ in range(3):
        function()
        with violates():
            function("some")
