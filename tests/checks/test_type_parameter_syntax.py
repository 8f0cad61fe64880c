import importlib
import pickle
import sys

import pytest

from .common import violates, zeros

pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax needs Python 3.12")

SOURCE = """
from dataclasses import dataclass
from typing import Literal
import typedtensor as tt
from typedtensor import Dim, FloatTensor, FloatTensor1D, Mul

type Pair[N] = tuple[FloatTensor1D[N], FloatTensor1D[N]]
type Tree[N] = FloatTensor1D[N] | list[Tree[N]]

@dataclass
class Config[D]:
    width: Dim[D]

@tt.checked
class Layer[D]:
    def __init__(self, config: Config[D]) -> None: ...
    def forward[*Batch](self, x: FloatTensor[*Batch, D]) -> FloatTensor[*Batch, D]:
        return x

@tt.checked
class Wide[D](Layer[Mul[Literal[2], D]]):
    def nested(self, pair: Pair[D], tree: Tree[D]) -> None: ...

class Lone[D]:
    @tt.checked
    def second[X: tt.FloatingTensor](self, size: Dim[D], a: X, b: FloatTensor1D[D]) -> X:
        return b
"""


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"], ids=["eager", "postponed"])
def test_type_parameters(header, tmp_path, monkeypatch):
    name = f"generic_{len(header)}"
    (tmp_path / f"{name}.py").write_text(header + SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(name)
    wide = pickle.loads(pickle.dumps(module.Wide(module.Config(6))))
    three = zeros(3)
    wide.forward(zeros(2, 5, 6))
    wide.nested((three, three), [three, [[three]]])
    module.Lone().second(3, three, three)
    for call in (
        lambda: wide.forward(zeros(2, 5)),
        lambda: wide.nested((three, zeros(6)), three),
        lambda: wide.nested((three, three), [[[zeros(6)]]]),
        lambda: module.Lone().second(2, three, three),
        lambda: module.Lone().second(3, zeros(2), three),
    ):
        with violates():
            call()
