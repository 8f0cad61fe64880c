"""From Python 3.14 an annotation is evaluated when it is first read, so it may name what comes later."""

import functools
import sys
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, Protocol, TypedDict

import pytest

import typedtensor as tt
from typedtensor import Dim, FloatTensor1D

from .common import D, violates, zeros

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
# ruff: noqa: F821, F841


def test_a_class_names_itself_and_what_comes_later():
    @tt.checked
    class Layer(Generic[D]):
        parent: Layer[D] | None = None

        def __init__(self, config: Config[D]) -> None: ...

        @functools.cache  # noqa: B019
        def join(self, other: Layer[D], x: FloatTensor1D[Rgb]) -> Layer[D]:
            return self

    @dataclass
    class Config(Generic[D]):
        width: Dim[D]
        imported_for_mypy: Missing = None

    Rgb = Literal[3]
    Layer(Config(2)).join(Layer(Config(2)), zeros(3))
    with violates("parameter other"):
        Layer(Config(2)).join(Layer(Config(4)), zeros(3))
    with violates("parameter x"):
        Layer(Config(2)).join(Layer(Config(2)), zeros(4))


@pytest.mark.parametrize("decorators", [(dataclass, tt.checked), (tt.checked, dataclass)])
def test_a_record_names_itself(decorators):
    @decorators[0]
    @decorators[1]
    class Node(Generic[D]):
        key: FloatTensor1D[D]
        value: FloatTensor1D[D]
        following: Node[D] | None = None

    Node(zeros(2), zeros(2), Node(zeros(2), zeros(2)))
    with violates("parameter value"):
        Node(zeros(2), zeros(3))


def test_named_tuples_typed_dicts_and_protocols():
    @tt.checked
    class Pair(NamedTuple):
        first: Row
        second: Row

    class Sample(TypedDict):
        row: Row

    class HasFirst(Protocol):
        first: Row

    @tt.checked
    def use(sample: Sample, pair: HasFirst) -> None: ...

    Row = FloatTensor1D[Literal[2]]
    use({"row": zeros(2)}, Pair(zeros(2), zeros(2)))
    with violates("parameter second"):
        Pair(zeros(2), zeros(3))
    with violates("parameter sample"):
        use({"row": zeros(3)}, Pair(zeros(2), zeros(2)))


def test_an_undefined_name_is_reported_at_the_call():
    @tt.checked
    def function(x: Missing) -> None: ...

    with pytest.raises(NameError, match=r"function\(\): an annotation cannot be checked: .*Missing"):
        function(1)
