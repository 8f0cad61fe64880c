from __future__ import annotations

import copy
import pickle
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal, NamedTuple, Self, TypeVar

import pytest

import typedtensor as tt
from typedtensor import Dim, FloatTensor, FloatTensor1D, FloatTensor2D, Mul

from .common import B, Batch, D, H, V, violates, zeros


@tt.checked
class Layer(Generic[D]):
    def __init__(self, width: Dim[D] = 4) -> None:
        self.width = width

    def forward(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
        return x

    @property
    def bias(self) -> FloatTensor1D[D]:
        return zeros(self.width)

    @cached_property
    def gain(self) -> FloatTensor1D[D]:
        return zeros(self.width)

    @classmethod
    def like(cls, x: FloatTensor1D[D]) -> Self:
        return cls(x.shape[0])

    @staticmethod
    def same(first: Layer[H], second: Layer[H]) -> None: ...


def assert_has_width(layer, width):
    layer.forward(zeros(2, width))
    layer.forward(zeros(5, width))
    with violates(f"= {width} at axis 1"):
        layer.forward(zeros(2, width + 1))


def test_sizes_bind_per_instance():
    for layer, width in [(Layer(3), 3), (Layer(), 4), (Layer.like(zeros(5)), 5), (Layer(width=0), 0)]:
        assert_has_width(layer, width)


def test_constructing_again_binds_again():
    layer = Layer(3)
    layer.__init__(5)
    assert_has_width(layer, 5)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_their_sizes(duplicate):
    assert_has_width(duplicate(Layer(3)), 3)


@pytest.mark.parametrize("name", ["bias", "gain"])
def test_properties(name):
    assert getattr(Layer(3), name).shape == (3,)
    layer = Layer(3)
    layer.width = 2
    with violates("the return value"):
        getattr(layer, name)


def test_an_instance_as_an_argument():
    Layer.same(Layer(3), Layer(3))
    with violates(r"must be Layer\[H\], not Layer\[4\]"):
        Layer.same(Layer(3), Layer(4))


def test_a_lone_method_binds_per_call():
    class Lone(Generic[D]):
        @tt.checked
        def add(self, a: FloatTensor1D[D], b: FloatTensor1D[D]) -> Self:
            return self

    Lone().add(zeros(2), zeros(2)).add(zeros(3), zeros(3))
    with violates():
        Lone().add(zeros(2), zeros(3))


def test_subclasses():
    class Fixed(Layer[Literal[8]]): ...

    class Bare(Layer): ...

    @tt.checked
    class Doubled(Layer[Mul[Literal[2], D]], Generic[D]):
        def __init__(self, half: Dim[D], factor: int = 2) -> None:
            super().__init__(factor * half)

        def half(self, x: FloatTensor1D[D]) -> None: ...

    @tt.checked
    class Inheriting(Layer[Mul[Literal[2], H]]):
        def half(self, x: FloatTensor1D[H]) -> None: ...

    for layer in (Fixed(8), Bare(8), Doubled(4), Inheriting(8)):
        assert_has_width(layer, 8)
    for layer in (Doubled(4), Inheriting(8)):
        layer.half(zeros(4))
        with violates():
            layer.half(zeros(8))
    for construct in (lambda: Fixed(7), lambda: Doubled(4, 3)):
        with violates(r"Layer.__init__\(\): parameter width"):
            construct()


def test_variadic_and_tensor_parameters_of_a_class():
    X = TypeVar("X", bound=tt.Tensor)

    @tt.checked
    class Mean(Generic[X, *Batch]):
        def __init__(self, start: X, weights: FloatTensor[*Batch]) -> None: ...
        def update(self, value: X, weights: FloatTensor[*Batch]) -> None: ...

    mean = Mean(zeros(2), zeros(3, 4))
    mean.update(zeros(2), zeros(3, 4))
    for arguments in [(zeros(2, dtype="int8"), zeros(3, 4)), (zeros(2), zeros(3))]:
        with violates():
            mean.update(*arguments)


@dataclass(frozen=True)
class Config(Generic[V, D]):
    vocabulary: Dim[V]
    width: Dim[D]
    parent: Config[V, D] | None = None
    imported_for_mypy: Missing = None  # noqa: F821


@dataclass(frozen=True)
class SquareConfig(Config[H, H]): ...


def test_sizes_flow_through_a_config():
    @tt.checked
    class Model(Generic[D, V]):
        def __init__(self, config: Config[V, D]) -> None: ...
        def forward(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, V]:
            return zeros(x.shape[0], 10)

    @tt.checked
    def square(config: SquareConfig[B], other: Config, another: Config) -> None: ...

    assert_has_width(Model(Config(10, 3)), 3)
    with violates("V = 11"):
        Model(Config(11, 3)).forward(zeros(2, 3))
    square(SquareConfig(2, 2), Config(1, 2), Config(3, 4))
    with violates(r"config\.width"):
        square(SquareConfig(2, 3), Config(1, 2), Config(3, 4))


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"slots": True}], ids=str)
def test_dataclass_above_checked(options):
    @dataclass(**options)
    @tt.checked
    class Examples(Generic[B, D]):
        inputs: FloatTensor2D[B, D]
        weights: FloatTensor1D[B]

        def shift(self, by: FloatTensor1D[D]) -> None: ...

    for _ in range(2):
        with violates("parameter weights"):
            Examples(zeros(2, 3), zeros(3))
    with violates("D = 3"):
        Examples(zeros(2, 3), zeros(2)).shift(zeros(2))


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"slots": True}, {"kw_only": True}], ids=str)
def test_dataclasses(options):
    @tt.checked
    @dataclass(**options)
    class Examples(Generic[B, D]):
        inputs: FloatTensor2D[B, D]
        weights: FloatTensor1D[B] = field(default_factory=lambda: zeros(2))
        name: str = ""

        def shift(self, by: FloatTensor1D[D]) -> None: ...

    examples = Examples(inputs=zeros(2, 3))
    examples.shift(zeros(3))
    assert set(getattr(examples, "__dict__", ())) <= {"inputs", "weights", "name"}
    with violates("D = 3"):
        examples.shift(zeros(2))
    with violates("parameter weights"):
        Examples(inputs=zeros(2, 3), weights=zeros(3))
    with violates(r"self\.weights"):
        Examples(inputs=zeros(5, 3))
    with violates("parameter name"):
        Examples(inputs=zeros(2, 3), name=1)


def test_named_tuples():
    @tt.checked
    class Pair(NamedTuple, Generic[D]):
        key: FloatTensor1D[D]
        value: FloatTensor1D[D]

    assert len(Pair(zeros(2), zeros(2))) == 2
    with violates("parameter value"):
        Pair(zeros(2), zeros(3))


def test_slots_need_room_for_the_sizes():
    def define(*slots):
        @tt.checked
        class Slotted(Generic[D]):
            __slots__ = slots

            def __init__(self, width: Dim[D]) -> None: ...
            def forward(self, x: FloatTensor2D[B, D]) -> None: ...

        return Slotted

    assert_has_width(define("_bound_sizes")(3), 3)
    with pytest.raises(TypeError, match="add '_bound_sizes' to its __slots__"):
        define()(3)


def test_an_undefined_name_is_reported():
    @tt.checked
    def function(x: Missing) -> None: ...  # noqa: F821

    with pytest.raises(NameError, match=r"function\(\): an annotation cannot be checked: .*Missing"):
        function(1)
