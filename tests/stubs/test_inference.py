"""What the stubs alone say of a result, in mypy without the plugin and in pyright."""

import inspect
import itertools
import os
import random
import re
import warnings

import pytest

import typedtensor as tt
from tests.typing.running import ROOT
from typedtensor._core.dispatch.declare import PUBLIC

from .checkers import plain_mypy, pyright, types_of

HEADER = """\
from typing import Any, Literal, TypeVar
import typedtensor as tt
from typedtensor import nn
from typedtensor.nn import functional as F
B = TypeVar("B")
D = TypeVar("D")
def cases({}) -> None:
    pass"""
NAMED = """\
x: tt.FloatTensor2D[B, D], row: tt.FloatTensor1D[D], ids: tt.LongTensor2D[B, D], \
some: tt.FloatingTensor2D[B, D], u: tt.Tensor, p: nn.Parameter, sizes: list[int], \
dtype: tt.dtype, device: str"""

# A question mark stands for a size that is not known.
EXPECTED = {
    "tt.LongTensor0D(2)": "LongTensor0D",
    "tt.zeros(2, 3, device=device)": "FloatTensor2D[?, ?]",
    "tt.ones((2, 3, 4), dtype=tt.long)": "LongTensor3D[?, ?, ?]",
    "tt.randn(*sizes)": "AnyRankFloatTensor",
    "tt.zeros(x.shape, dtype=tt.bool)": "AnyRankBoolTensor",
    "tt.zeros(2, dtype=dtype)": "AnyTensor",
    "tt.full((2,), True)": "BoolTensor1D[?]",
    "tt.arange(5)": "LongTensor1D[?]",
    "tt.arange(0, 1, 0.5)": "FloatTensor1D[?]",
    "tt.tensor([[1, 2], [3, 4]])": "LongTensor2D[?, ?]",
    "tt.tensor([1, 2.5])": "FloatTensor1D[?]",
    "tt.tensor([])": "FloatTensor1D[?]",
    "tt.zeros_like(ids)": "LongTensor2D[B, D]",
    "x.long()": "LongTensor2D[B, D]",
    "x.to('cuda')": "FloatTensor2D[B, D]",
    "x.to(tt.half)": "HalfTensor2D[?, ?]",
    "x.to(dtype)": "AnyTensor2D[B, D]",
    "u.float()": "AnyRankFloatTensor",
    "x > 0": "BoolTensor2D[B, D]",
    "row == ids": "AnyRankBoolTensor",
    "x <= row": "BoolTensor2D[?, ?]",
    "x + row": "FloatTensor2D[?, ?]",
    "row * x": "FloatTensor2D[?, ?]",
    "ids - x": "FloatTensor2D[?, ?]",
    "x + (u + 1)": "AnyTensor",
    "2 * ids": "LongTensor2D[B, D]",
    "ids / 2": "FloatTensor2D[B, D]",
    "ids * 0.5": "FloatTensor2D[B, D]",
    "tt.sqrt(ids)": "FloatTensor2D[B, D]",
    "tt.maximum(row, x)": "FloatTensor2D[?, ?]",
    "F.leaky_relu(some, 0.2)": "FloatingTensor2D[B, D]",
    "x.softmax(dim=-1)": "FloatTensor2D[B, D]",
    "x.add_(1)": "FloatTensor2D[B, D]",
    "p.relu()": "AnyTensor",
    "(x > 0).sum()": "LongTensor0D",
    "x.mean(dim=1)": "FloatTensor1D[?]",
    "x.sum(1, keepdim=True)": "FloatTensor2D[?, ?]",
    "x.sum((0, 1))": "AnyRankFloatTensor",
    "x.argmax(-1)": "LongTensor1D[?]",
    "x.max()": "FloatTensor0D",
    "x.max(1).indices": "AnyTensor",
    "x.view(2, 3, -1)": "FloatTensor3D[?, ?, ?]",
    "x.reshape(*sizes)": "AnyRankFloatTensor",
    "x.view(2, *x.shape)": "AnyRankFloatTensor",
    "x.unsqueeze(0).transpose(0, 1)": "FloatTensor3D[?, ?, ?]",
    "x.T": "FloatTensor2D[?, ?]",
    "x[0]": "FloatTensor1D[?]",
    "x.chunk(2)": "tuple[FloatTensor2D[?, ?], ...]",
    "next(iter(x))": "FloatTensor1D[D]",
    "x.size()": "Size",
    "x.size(0)": "int",
    "x.stride()": "tuple[int, ...]",
    "x.stride(0)": "int",
    "x.type()": "str",
    "tt.where(x > 0)": "tuple[LongTensor1D[?], ...]",
    "tt.where(x > 0, x, 0)": "AnyTensor",
    "tt.cat([x, x]).long()": "AnyRankLongTensor",
    "len(abs(u + 1).T.relu())": "int",
    "[tt.cat([x, x])].append(x)": "None",
    "[x.to(dtype)].append(ids)": "None",
    "[u.float()].append(x)": "None",
    "[x].append(p)": "None",
    "2 * p": "AnyTensor",
    "x.var(True)": "FloatTensor0D",
    "x.sum().item()": "float",
}

checkers = pytest.mark.parametrize("checker", [plain_mypy, pyright])


@checkers
def test_everyday_calls_have_a_dtype_and_a_rank(checker, tmp_path):
    found = types_of(EXPECTED, HEADER.format(NAMED), checker, tmp_path)
    assert {
        call: re.sub(r"@\w+", "", held).replace("Unknown", "?") for call, held in found.items()
    } == EXPECTED


FAMILIES = ("Bool", "Byte", "Int", "Long", "Half", "Float", "Double", "CFloat")
SHAPES = ((), (1,), (3,), (3, 3), (1, 3), (2, 1, 3), (2, 3, 3, 3), (1, 2, 1, 2, 3, 3))
TENSORS = {
    f"{family.lower()}_{'_'.join(map(str, shape))}": (family, shape)
    for family in FAMILIES
    for shape in SHAPES
}
# What follows the first tensor. Each pair of braces is some tensor.
ARGUMENTS = [
    *("", "{}", "{}", "{}, {}", "True", "2", "0", "-1", "1.5", "0, 1", "1, 2.5", "-1, 1, 3", "(0, 1)"),
    *("(3, 3)", "0, {}", "{}, 2", "dim=0", "0, keepdim=True", "keepdim=True", "0, True", "(2, 3), 1"),
    *("(0, -1), keepdim=True", "tt.double", "dtype=tt.int", "0, dtype=tt.double", "2, rounding_mode='floor'"),
]
# The arguments of a call that takes no tensor.
NEW = [
    *("3", "2, 3", "(2, 3)", "()", "(2,), 1", "(2,), 1.5", "(2,), True", "0, 1, 5", "0, 4, (2,)", "0.5, 3"),
    *("[1, 2]", "[[1.0], [2]]", "[]", "[True]", "2, dtype=tt.int"),
]
INFIX = ("+", "-", "*", "/", "//", "%", "**", "@", "&", "<", "<<")


def annotation(family, shape):
    return f"tt.{family}Tensor{len(shape)}D" + (
        f"[{', '.join(f'Literal[{n}]' for n in shape)}]" if shape else ""
    )


def candidates():
    """Calls of every operator that has a result's type in its stub. Most do not fit the operator."""
    declared = "".join(path.read_text("utf-8") for path in ROOT.glob("typedtensor/**/*.pyi"))
    typed = set(re.findall(r"def (\w+)\([^)]*(?:Gives|\) -> (?:Self|\w+Tensor\dD))", declared))
    for path, value in PUBLIC.items():
        name = path.rpartition(".")[2]
        if name in typed and not name.startswith("_"):
            is_method = path.startswith("Tensor.")
            forms = [
                f"{{}}.{name}({each})" if is_method else f"tt.{path}({{}}, {each})" for each in ARGUMENTS
            ]
            forms += [] if is_method else [f"tt.{path}({each})" for each in NEW]
            yield from [[f"{{}}.{name}"]] if inspect.isdatadescriptor(value) else [forms]
    # A checker takes `2 == x` for int's own method, so `==` has the tensor on its left.
    yield ["{} == {}", "{} == 2"]
    for symbol, other in itertools.product(INFIX, ("{}", "{}", "{}", "True", "2", "0.5")):
        yield [f"{{}} {symbol} {other}", f"{other} {symbol} {{}}"] * 2
    yield from [["{}[0]", "{}[1:]", "{}[True]", "-{}", "abs({})"]] * 3


def real_results(per_operator):
    generator, results = random.Random(0), {}
    for forms in candidates():
        wanted = len(results) + per_operator
        for form in generator.choices(forms, k=15 * per_operator):
            used = generator.sample(sorted(TENSORS), form.count("{}"))
            values = {
                name: getattr(tt, f"{TENSORS[name][0]}Tensor")(tt.ones(TENSORS[name][1])) for name in used
            }
            try:
                with warnings.catch_warnings(action="ignore"):
                    results[form.format(*used)] = eval(form.format(*used), {"tt": tt}, values)
            except (tt.TensorError, TypeError):
                continue
            if len(results) == wanted:
                break
    return results


def is_true_of(held, result):
    if found := re.fullmatch(r"tuple\[(.*), \.\.\.\]", held):
        return isinstance(result, tuple) and all(is_true_of(found[1], each) for each in result)
    found = re.fullmatch(r"(?:AnyRank|Any)?(\w*Tensor(?:\dD)?)(?:\[(.*)\])?", held)
    if found is None:
        return (
            held in ("Any", "Unknown")
            or any(cls.__name__ == held for cls in type(result).__mro__)
            or "[" in held
        )
    sizes = found[2].split(", ") if found[2] else []
    is_instance = isinstance(result, getattr(tt, found[1]))
    return is_instance and all(
        not claim.isdigit() or int(claim) == n for claim, n in zip(sizes, result.shape)
    )


@pytest.fixture(scope="module")
def results():
    return real_results(per_operator=int(os.environ.get("TYPEDTENSOR_CALLS", "2")))


@checkers
def test_no_type_is_wrong_for_a_real_result(checker, results, tmp_path):
    header = HEADER.format(", ".join(f"{name}: {annotation(*each)}" for name, each in TENSORS.items()))
    found = types_of(results, header, checker, tmp_path)
    # Run time takes more than the annotations do, such as a tensor of one element for an int.
    typed = {call: held for call, held in found.items() if not held.startswith("error")}
    wrong = [f"{call}: {held}" for call, held in typed.items() if not is_true_of(held, results[call])]
    assert not wrong, "\n".join(wrong)
    exact = [call for call, held in typed.items() if held.partition("[")[0] == type(results[call]).__name__]
    assert len(exact) > 0.65 * len(results)
