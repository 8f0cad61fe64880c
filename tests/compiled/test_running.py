"""The pool of threads, the cache on disk, and what happens without the compiler."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import typedtensor as tt
from typedtensor._backends.cpu import threads
from typedtensor._backends.devices import CPU, backend_of
from typedtensor.nn import functional as F

from ..optional import require

LARGE = "import typedtensor as tt; assert (tt.ones(400, 400).exp().log().sum() - 160000).abs() < 1"


@pytest.fixture(autouse=True)
def own_count_of_threads(monkeypatch):
    require("llvmlite", "to compile kernels")
    monkeypatch.setattr(threads._Chosen, "count", 3)


def python(source, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, "-c", source], env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout.strip()


def many_results():
    x = tt.randn(600, 700, generator=tt.Generator().manual_seed(1))
    ids = tt.arange(600) % 7
    return [x, x.sum(), x.sum(0), x.softmax(1), x @ x.T, x[:9] @ x.T @ x, x.index_add(0, ids, x), x.sort()[1]]


def test_results_do_not_depend_on_the_number_of_threads():
    expected = many_results()
    for count in (1, 2, 5):
        threads.set_thread_count(count)
        assert all(map(tt.equal, many_results(), expected))


def test_several_threads_may_call_at_once():
    expected = many_results()
    with ThreadPoolExecutor(4) as callers:
        for found in callers.map(lambda _: many_results(), range(8)):
            assert all(map(tt.equal, found, expected))


def test_tasks_are_shared_and_the_first_error_is_raised():
    meeting = threading.Barrier(3, timeout=60)
    backend_of(CPU).each_task(lambda task: meeting.wait(), 3)

    def fail(task):
        if task > 3:
            raise ValueError(task)

    with pytest.raises(ValueError, match="4"):
        backend_of(CPU).each_task(fail, 9)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_both_sides_of_a_fork_go_on_with_threads():
    source = f"""
import os, threading
{LARGE}
assert threading.active_count() == 3
child = os.fork()
{LARGE}
assert threading.active_count() == 3
if not child:
    os._exit(0)
print(os.waitpid(child, 0)[1])
"""
    assert python(source, OMP_NUM_THREADS=3) == "0"


def test_code_is_kept_and_a_damaged_file_is_never_loaded(tmp_path):
    python(LARGE, TYPEDTENSOR_CACHE=tmp_path)
    kept = {path: path.read_bytes() for path in tmp_path.glob("kernels/*")}
    no_compiler = "from typedtensor._backends.cpu.native import compiler; compiler._compiled = None; "
    python(no_compiler + LARGE, TYPEDTENSOR_CACHE=tmp_path)
    (first, second, *rest) = kept
    first.write_bytes(kept[second])
    second.write_bytes(kept[second][:-9])
    for path in rest:
        path.write_bytes(b"")
    python(LARGE, TYPEDTENSOR_CACHE=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("kernels/*")} == kept


def test_a_folder_that_cannot_be_made_or_that_others_can_write_is_not_used(tmp_path):
    (tmp_path / "file").touch()
    python(LARGE, TYPEDTENSOR_CACHE=tmp_path / "file")
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels").chmod(0o777)
    python(LARGE, TYPEDTENSOR_CACHE=tmp_path)
    assert not list(tmp_path.glob("kernels/*"))


def test_small_operands_load_no_compiler_and_large_ones_need_none():
    small = "import sys, typedtensor as tt; x = tt.randn(30, 30); (x @ x).softmax(1).sum(); "
    assert python(small + "print('llvmlite' in sys.modules)") == "False"
    python("import sys; sys.modules['llvmlite'] = None; " + LARGE)


def test_a_gradient_and_a_marked_composite_are_one_loop_each(monkeypatch):
    x, y = tt.randn(300, 300, requires_grad=True), tt.randn(300, 300)
    xp, formulas = backend_of(CPU), []
    run = xp.run_formula
    monkeypatch.setattr(
        xp, "run_formula", lambda formula, *rest: formulas.append(formula) or run(formula, *rest)
    )
    tt.autograd.grad(F.mish(x), x, y)
    tt.autograd.grad(F.smooth_l1_loss(x, y), x)
    assert len(formulas) == 4
