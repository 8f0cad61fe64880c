"""PyTorch's operator samples pass CuPy's own argument checks and type rules, and pointwise ones are fused."""

import inspect
import itertools
import re
from functools import partial

import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

from ...opinfo.checks import mapped, run, tensors_in
from ...opinfo.database import OPERATORS, function, samples
from ...oracle import ours, torch
from .counts import second_call
from .driver import compiling_nothing


@pytest.fixture(autouse=True, scope="module")
def without_nvrtc():
    """It would take a quarter of an hour for these thousands of kernels, most of which are CuPy's own."""
    with compiling_nothing():
        yield


def _described(result):
    return [(each.dtype, each.shape, each._data.dtype, each._data.shape) for each in tensors_in(result)]


def _with_gradients(call, arguments):
    result = run(call, arguments)
    inputs = [each for each in tensors_in(arguments) if each.requires_grad]
    outputs = [each for each in tensors_in(result) if each.requires_grad]
    grads = [tt.ones_like(each) for each in outputs]
    return result, outputs and tt.autograd.grad(outputs, inputs, grads, allow_unused=True)


def _on_gpu(value):
    if isinstance(value, tt.Tensor):
        return value.detach().cuda().requires_grad_(value.requires_grad)
    if isinstance(value, tt.Generator):
        return tt.Generator("cuda")
    return "cuda" if isinstance(value, (str, tt.device)) and str(value) == "cpu" else value


# These need cuFFT, cuSOLVER or complex32, or read values, which here are zeros.
BEYOND_THE_DRIVER = re.compile(
    r"fft\..*|stft|chalf|cholesky|geqrf|qr|svd.*|pinverse|pca_lowrank|norm\.nuc|lu.*|cov|argwhere|bincount|"
    r"masked_select|repeat_interleave|tensor_split|unique.*|.*one_hot|"
    r"linalg\.(cholesky|cond|eig|inv|ldl_solve|lstsq|lu|matrix_power|matrix_rank|pinv|qr|solve|svd|tensor).*"
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [each for each in OPERATORS if not BEYOND_THE_DRIVER.fullmatch(each)])
def test_cupy_takes_the_call_and_gives_the_shapes_and_dtypes_that_the_cpu_does(name):
    op = OPERATORS[name]
    call = function(tt, op)
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        tracks = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        for sample in itertools.islice(samples(op, dtype, requires_grad=tracks), 0, 6, 3):
            with tt.device("cpu"):
                arguments = ours(sample)
                try:
                    expected = _with_gradients(call, arguments)
                except tt.TensorError:
                    continue
            assert _described(_with_gradients(call, mapped(_on_gpu, arguments))) == _described(expected)


def _pointwise():
    found = {getattr(module, name, None) for module in (tt, F) for name in dir(module) if name[-1] != "_"}
    operators = {each._entry_point.operator: each for each in found if hasattr(each, "_entry_point")}
    return {
        operator.name: (
            function,
            len(
                [
                    name
                    for name in operator.operand_names
                    if operator.signature.parameters[name].default is inspect.Parameter.empty
                ]
            ),
        )
        for operator, function in sorted(operators.items(), key=lambda item: item[0].name)
        if operator.elementwise and not NOT_ONE_FORMULA.fullmatch(operator.name)
    }


# Those that take no floats, or need further arguments; and special functions that CuPy computes.
NOT_ONE_FORMULA = re.compile(r"bitwise_.*|gcd|lcm|imag|where|threshold|mvlgamma|polygamma|frexp|i0|igammac?")
POINTWISE = _pointwise() | {"clamp": (tt.clamp, 3)}


@pytest.mark.parametrize("dtype", [tt.float32, tt.bfloat16])
@pytest.mark.parametrize("name", POINTWISE)
def test_a_pointwise_operator_is_one_launch_and_so_is_each_gradient(name, dtype):
    call, count = POINTWISE[name]
    operands = [tt.rand(64, 64, dtype=dtype, requires_grad=True) for _ in range(count)]
    calls, result = [second_call(call, *operands)], call(*operands)
    if result.requires_grad:
        gradient = partial(tt.autograd.grad, result, grad_outputs=tt.ones_like(result), retain_graph=True)
        calls += [second_call(gradient, each) for each in operands]
    assert all(len(each.launches) <= 1 and not each.waits for each in calls)


def _scatter_in_place(x, index):
    target = tt.zeros_like(x)
    target[index] = x.detach()
    return target.index_add_(0, index, x.detach()) * x


@pytest.mark.parametrize(
    "call",
    [
        _scatter_in_place,
        lambda x, index: x.index_add(0, index, x[index]),
        lambda x, index: x.max(1).values + x.topk(2).values[:, 0],
        lambda x, index: F.binary_cross_entropy(x.sigmoid(), x.detach().bernoulli()),
        lambda x, index: F.dropout(x) + tt.normal(x.detach(), x.detach()),
    ],
)
def test_checks_of_values_make_the_host_wait_for_nothing(call):
    x, index = tt.rand(8, 8, requires_grad=True), tt.arange(8)
    assert not second_call(lambda: call(x, index).sum().backward()).waits
