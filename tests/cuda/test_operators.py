"""PyTorch's operator samples, a second time: on the GPU against the CPU."""

import os

import pytest

import typedtensor as tt
from typedtensor._backends.cuda.host_routines import HOST_ROUTINES, RARE_HOST_ROUTINES

from ..opinfo.checks import Mismatch
from ..opinfo.database import OPERATORS, lookup
from .devices import GPU
from .operators import QUICK, THOROUGH, Comparison

IS_THOROUGH = bool(os.environ.get("TYPEDTENSOR_THOROUGH"))
CHECKS, SAMPLES = (THOROUGH, None) if IS_THOROUGH else (QUICK, 4)
# Such as 2/6, for every sixth operator from the second on.
SHARE, SHARES = map(int, (os.environ.get("TYPEDTENSOR_SHARE") or "1/1").split("/"))
ON_HOST, RARELY_ON_HOST = (" ".join(each.values()).split() for each in (HOST_ROUTINES, RARE_HOST_ROUTINES))
# Their purpose is to leave the GPU.
TRANSFERS = ("cpu", "to")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", list(OPERATORS)[SHARE - 1 :: SHARES])
def test_operator_gives_on_the_gpu_what_it_gives_on_the_cpu(name, machine):
    comparison = Comparison(OPERATORS[name], machine, SAMPLES)
    for check in CHECKS.values():
        try:
            check(comparison)
        except Mismatch as error:
            if "CuPy has no complex32" not in str(error):
                raise
    operator = OPERATORS[name].name
    if machine and operator not in (*RARELY_ON_HOST, *TRANSFERS):
        assert comparison.used_host == (operator in ON_HOST), "the list of host routines is out of date"


@pytest.mark.parametrize("name", ON_HOST + RARELY_ON_HOST)
def test_a_host_routine_is_public_and_documented(name, request):
    assert callable(lookup(tt, name))
    assert f"`{name}`" in (request.config.rootpath / "docs/gpu.md").read_text("utf-8")


def test_host_routines_without_samples(double):
    matrix = tt.eye(3, device=GPU) * 2
    for call in (lambda: tt.gesv(matrix, matrix), lambda: tt.pstrf(matrix)):
        double.downloads.clear()
        assert all(each.device is GPU for each in call())
        assert max(double.downloads) > 1


def test_regular_matrices_stay_on_the_gpu(double):
    matrix = tt.eye(3, device=GPU) * 2
    tt.linalg.solve(matrix, tt.linalg.inv(tt.linalg.cholesky(matrix)))
    assert max(double.downloads) == 1
