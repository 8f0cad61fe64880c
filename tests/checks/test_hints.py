import copy
import pickle
from typing import Any, Generic, Literal, NewType, TypeVar, get_type_hints

import numpy as np
import pytest

import typedtensor as tt
from typedtensor import Add, Dim, Div, FloatTensor, FloatTensor1D, FloatTensor2D, FloatTensor3D, Mul, Sub

from .common import B, Batch, D, H, zeros

Width = NewType("Width", int)


@pytest.mark.parametrize(
    ("hint", "fits", "does_not_fit"),
    [
        (FloatTensor2D[B, D], (2, 3), (2,)),
        (FloatTensor2D[D, D], (3, 3), (3, 1)),
        (FloatTensor2D[Width, Width], (3, 3), (1, 3)),
        (FloatTensor2D[Any, Literal[3]], (7, 3), (3, 7)),
        (FloatTensor2D[int, int], (7, 3), (7, 3, 1)),
        (FloatTensor2D[Add[D, Literal[1]], D], (4, 3), (3, 3)),
        (FloatTensor2D[Sub[D, Literal[1]], D], (2, 3), (3, 3)),
        (FloatTensor3D[Div[D, H], D, H], (3, 7, 2), (3, 7, 0)),
        (FloatTensor1D[Mul[Literal[2], D]], (6,), (7,)),
        (FloatTensor1D[Add[D, D]], (6,), (7,)),
        (FloatTensor1D[Add[D, Literal[2]]], (2,), (1,)),
        (FloatTensor2D[Mul[Any, D], D], (5, 2), (5,)),
        (FloatTensor[*Batch, D, D], (5, 4, 3, 3), (3,)),
        (FloatTensor[D, *tuple[Any, ...], D], (3, 1, 2, 3), (3, 1, 2)),
        (FloatTensor[*tuple[D, D]], (3, 3), (3, 2)),
        (FloatTensor[B, D], (2, 3), (2, 3, 4)),
        (FloatTensor[()], (), (1,)),
        (tt.Tensor[*Batch, Literal[1]], (1,) * 8, (2,) * 8),
    ],
    ids=str,
)
def test_isinstance_follows_sizes(hint, fits, does_not_fit):
    assert isinstance(zeros(*fits), hint)
    assert not isinstance(zeros(*does_not_fit), hint)
    assert not isinstance(np.zeros(fits, "float32"), hint)
    assert isinstance(zeros(*fits), hint | None)


def test_isinstance_follows_dtype_and_remembers_nothing():
    assert not isinstance(zeros(2, dtype="int64"), FloatTensor1D[D])
    assert all(isinstance(zeros(n, dtype="float64"), tt.FloatingTensor1D[D]) for n in (2, 3))


def test_dim_is_an_int():
    assert isinstance(3, Dim[D]) and isinstance(3, Dim) and isinstance(3, Dim[Literal[3]])
    assert not any(isinstance(value, Dim[D]) for value in (3.0, True, -1, "3"))
    assert Dim[D]("3") == 3


@pytest.mark.parametrize(
    ("subscribe", "message"),
    [
        (lambda: FloatTensor2D[B], r"FloatTensor2D\[...\]: expected 2 sizes, got 1"),
        (lambda: Dim[B, D], "expected 1 size, got 2"),
        (lambda: FloatTensor1D[3], r"write Literal\[3\]"),
        (lambda: FloatTensor1D["b d"], "is not a size"),
        (lambda: FloatTensor1D[[B]], "is not a size"),
        (lambda: FloatTensor1D[float], "is not a size"),
        (lambda: FloatTensor1D[Literal[True]], "is not a size"),
        (lambda: FloatTensor1D[NewType("Name", str)], "is not a size"),
        (lambda: FloatTensor1D[Literal[-1]], "negative"),
        (lambda: FloatTensor1D[Div[D, Literal[0]]], "divided by zero"),
        (lambda: FloatTensor[..., D], r"write \*tuple"),
        (lambda: FloatTensor[Batch], r"write \*Batch"),
        (lambda: FloatTensor[*Batch, *tuple[Any, ...]], "only one group"),
        (lambda: FloatTensor2D[*Batch, D], "fixed rank"),
        (lambda: FloatTensor2D[B, D][B], "its variables are: B, D"),
    ],
)
def test_bad_sizes_are_refused(subscribe, message):
    with pytest.raises(TypeError, match=message):
        subscribe()


def test_an_alias_can_be_subscribed_again():
    assert FloatTensor2D[B, Mul[B, D]][H, Literal[3]] is FloatTensor2D[H, Mul[H, Literal[3]]]
    assert FloatTensor[*Batch, D][B, H, Literal[3]] is FloatTensor[B, H, Literal[3]]
    assert Dim[D][H] is Dim[H]


def test_hints_with_namesake_variables_differ_in_repr():
    assert repr(FloatTensor1D[TypeVar("D")]) != repr(FloatTensor1D[D])


def test_a_forward_reference_resolves():
    def function(x: "list[FloatTensor2D[B, D]]"): ...

    assert get_type_hints(function)["x"] == list[FloatTensor2D[B, D]]


@pytest.mark.parametrize("hint", [FloatTensor2D[B, Add[D, Literal[1]]], FloatTensor[*Batch], Dim[D]], ids=str)
def test_a_hint_copies_and_pickles_as_itself(hint):
    assert pickle.loads(pickle.dumps(hint)) is hint
    assert copy.deepcopy(hint) is hint


def test_a_hint_as_a_base_class():
    class Image(FloatTensor3D[Literal[3], H, D]): ...

    class Flipped(FloatTensor2D[H, D], Generic[D, H]): ...

    assert Image.__bases__ == (FloatTensor3D,) and type(Image) is type
    assert Image[B, B].__name__ == "Image[3, B, B]"
    assert Flipped[Literal[1], Literal[2]].__name__ == "Flipped[2, 1]"
    assert not isinstance(zeros(3, 2, 2), Image[B, B])
    assert isinstance(Image(3, 2, 2), Image[B, B]) and not isinstance(Image(3, 2, 1), Image[B, B])


def test_calling_a_hint_constructs_and_checks():
    assert type(FloatTensor2D[B, Literal[3]](2, 3)) is FloatTensor2D
    with pytest.raises(tt.ShapeError, match="4 does not match 3"):
        FloatTensor2D[B, Literal[3]](2, 4)
