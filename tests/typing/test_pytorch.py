"""The plugin beside PyTorch's own types. One run of mypy reads them, which is slow."""

import re

import pytest

from ..optional import require
from .running import ROOT, check_sources, revealed

RIGHT = """\
# mypy: allow-redefinition=False, warn-unreachable
from typing import Generic, Literal, TypeVar, overload

import torch
from torch import nn

from typedtensor.torch import Dim, FloatingTensor, FloatTensor1D, FloatTensor2D, Mul, TensorOf, check

W = TypeVar("W")
F = TypeVar("F", bound=FloatingTensor)
Row = FloatTensor1D

class Scale(nn.Module, Generic[W]):
    def __init__(self, width: Dim[W]) -> None:
        super().__init__()
        self.register_buffer("factors", torch.ones(width))

    def forward(self, x: Row[W]) -> Row[Mul[Literal[2], W]]:
        return torch.cat([x, x * self.factors])

    def as_before(self) -> torch.Tensor:
        return self.factors  # type: ignore[return-value]

@overload
def weights(channels: Dim[Literal[1]]) -> Row[Literal[1]]: ...
@overload
def weights(channels: Dim[Literal[3]]) -> Row[Literal[3]]: ...
def weights(channels: int) -> torch.Tensor:
    return torch.ones(channels)

def total(x: TensorOf[F, Literal[2], Literal[3]]) -> TensorOf[F, Literal[3]]:
    x = x.T
    return x.sum(1)

def main(given: object) -> list[torch.Tensor]:
    scale, x = Scale(3), FloatTensor2D(2, 3)
    x = x[0]
    if isinstance(x, FloatTensor2D):
        return [x]
    return [scale(x), weights(len(x)), total(check(given, FloatTensor2D[Literal[2], Literal[3]]))]
"""
WRONG = """\
from typing import Literal, TypeVar, assert_type
import torch
from typedtensor.torch import FloatingTensor, FloatTensor1D, TensorOf
F = TypeVar("F", bound=FloatingTensor)
def cast(x: TensorOf[F, Literal[3]]) -> TensorOf[F, Literal[3]]:
    return x.float()  # return-value
def not_a_size(x: FloatTensor1D[str]) -> None: ...  # tensor-shape
torch.linalg.inv(torch.ones(2, 3))  # tensor-shape
torch.fft.rfft(torch.ones(8)) + torch.ones(8)  # tensor-shape
assert_type(torch.ones(2), FloatTensor1D[Literal[3]])  # tensor-shape
reveal_type(torch.ones(2, 3).max(0))
"""
CROSSED = """\
import torch
import typedtensor as tt
ours, theirs = tt.ones(3), torch.ones(3)
torch.relu(ours)
torch.sum(ours)
tt.relu(theirs)
ours + theirs
torch.nn.ReLU()(ours)
tt.nn.ReLU()(theirs)
torch.from_dlpack(ours) + theirs
"""
EXAMPLE = (ROOT / "examples" / "pytorch_attention.py").read_text("utf-8")
PAGE = (ROOT / "docs" / "pytorch.md").read_text("utf-8")
MODEL = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0]
SOURCES = {
    "right": RIGHT,
    "wrong": WRONG,
    "crossed": "# mypy: disable-error-code=attr-defined\n" + CROSSED,
    "example": EXAMPLE,
    "example_fixed": EXAMPLE.replace("is_padding.T", "is_padding"),
    "model": MODEL.replace("15 * 15", "16 * 16"),
    "model_fixed": MODEL,
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    require("torch", "to read its types")
    folder = tmp_path_factory.mktemp("pytorch")
    messages = check_sources(folder, SOURCES, "--warn-unused-ignores", reads_pytorch=True)
    return {name: [each for each in messages if each.file == f"{name}.py"] for name in SOURCES}


def test_right_code_gets_no_error(said):
    assert said["right"] == said["example_fixed"] == said["model_fixed"] == []


def test_mistakes_are_reported_and_shapes_revealed(said):
    *errors, note = sorted(said["wrong"])
    lines = enumerate(WRONG.splitlines(), 1)
    assert [(each.line, each.code) for each in errors] == [
        (number, line.partition("  # ")[2]) for number, line in lines if "  # " in line
    ]
    assert revealed(note) == "tuple[FloatTensor1D[3], LongTensor1D[3]]"


def test_one_librarys_tensor_is_refused_by_the_other(said):
    assert [each.line for each in said["crossed"] if "do not mix" in each.text] == [*range(5, 11)]
    assert {each.line for each in said["crossed"]} == {*range(5, 11)}


def test_the_example_and_the_manual_say_what_mypy_does(said):
    [error] = said["example"]
    assert error.code == "tensor-shape" and "masked_fill" in error.text
    error, note = said["model"]
    assert f"model.py:{error.line}: error: {error.text}  [{error.code}]\n" in PAGE
    assert f"model.py:{note.line}: note: {note.text}\n" in PAGE
