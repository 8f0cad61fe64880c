"""The fused kernels compile for real GPUs, with the compiler that CuPy uses."""

import pytest

from typedtensor._backends.cuda import fused

from ..optional import require


@pytest.fixture
def machine():
    """NVRTC needs the real CuPy, and no GPU."""


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("dtype", fused.C_TYPES)
def test_nvrtc_compiles_them(dtype, architecture):
    nvrtc = require("cupy_backends.cuda.libs.nvrtc", "to compile the kernels")
    program = nvrtc.createProgram(fused.source(dtype), "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch={architecture}"])
    finally:
        assert not nvrtc.getProgramLog(program).strip("\0")
    binary = nvrtc.getCUBIN(program)
    nvrtc.destroyProgram(program)
    assert all(name in binary for name in (b"softmax_gradient", b"layer_norm", b"gelu", b"adam_step"))
