"""Plain beartype. These tests also guard the private name that binding across a call relies on."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypeVar

from beartype import beartype

import typedtensor as tt
from typedtensor import Add, Dim, FloatTensor1D, FloatTensor2D

from .common import B, D, violates, zeros


@beartype
def append(
    longer: FloatTensor1D[Add[D, Literal[1]]],
    x: "FloatTensor2D[B, D]",
    more: list[FloatTensor1D[B]] | None = None,
) -> FloatTensor1D[B]:
    return zeros(2)


def test_sizes_bind_across_a_call():
    append(zeros(4), zeros(2, 3), [zeros(2)])
    append(zeros(6), zeros(2, 5))
    with violates("4 does not match D \\+ 1 = 5"):
        append(zeros(4), zeros(2, 4))
    with violates("parameter more"):
        append(zeros(4), zeros(2, 3), [zeros(3)])
    with violates(r"return .* not float32\[2\]: 2 does not match B = 7"):
        append(zeros(4), zeros(7, 3))


def test_classes_without_sizes():
    @beartype
    def function(x: tt.FloatingTensor, y: tt.Tensor, size: Dim) -> tt.Tensor1D:
        return x

    function(zeros(2), zeros(), 1)
    with violates():
        function(zeros(2, 2), zeros(), 1)


def test_calls_do_not_share_sizes():
    @beartype
    def shrink(size: Dim[D]) -> FloatTensor1D[D]:
        assert isinstance(zeros(size + 1), FloatTensor1D[D])
        if size:
            shrink(size - 1)
        return zeros(size)

    @beartype
    async def echo(size: Dim[D], result: int) -> FloatTensor1D[D]:
        await asyncio.sleep(0)
        return zeros(result)

    async def main():
        await asyncio.gather(*(echo(size, size) for size in range(5)))
        with violates():
            await echo(1, 2)

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(shrink, range(20)))) == 20
    asyncio.run(main())


def test_namesake_variables_are_distinct():
    @beartype
    def function(a: list[FloatTensor1D[D]], b: list[FloatTensor1D[TypeVar("D")]]) -> int:
        return 1

    assert function([zeros(2)], [zeros(3)]) == 1


MODULE = """
from typing import Literal, TypeVar
from typedtensor import FloatTensor1D, Mul
D = TypeVar("D")
def add(a: FloatTensor1D[D], b: FloatTensor1D[Mul[Literal[2], D]]) -> FloatTensor1D[D]:
    other: FloatTensor1D[D] = b
    return a
"""
PROGRAM = """
import sys, numpy, typedtensor as tt
tt.FloatTensor1D[int]
assert "beartype" not in sys.modules
import beartype.claw, beartype.roar
beartype.claw.beartype_package("clawed")
sys.path.insert(0, sys.argv[1])
from clawed import add
x, y = (tt.from_numpy(numpy.zeros(size, "float32")) for size in (2, 4))
add(x, y)
try:
    add(x, x)
except beartype.roar.BeartypeCallHintViolation as violation:
    print(violation)
"""


def test_claw_and_a_lazy_import(tmp_path):
    (tmp_path / "clawed.py").write_text(MODULE)
    root = Path(tt.__file__).parent.parent
    run = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], cwd=root, capture_output=True, text=True)
    assert "2 does not match 2 * D = 4" in run.stdout, run.stderr
