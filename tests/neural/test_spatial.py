import itertools
from random import choice, randint, random

import pytest

import typedtensor as tt
from typedtensor._ops.spatial import convolution_kernels, pooling, resampling

from ..oracle import assert_same, ours, torch
from .comparing import assert_agrees, doubles, functional

every_rank = pytest.mark.parametrize("rank", [1, 2, 3])


def some(rank, low, high):
    return [randint(low, high) for _ in range(rank)]


@pytest.fixture(params=["whole", "blocks"])
def any_blocks(request, monkeypatch):
    if request.param == "blocks":
        monkeypatch.setattr(convolution_kernels, "MIN_COLUMNS", 6)
        monkeypatch.setattr(pooling, "MAX_PASSES", 1)
        for module in (convolution_kernels, pooling, resampling):
            monkeypatch.setattr(module, "BLOCK", 50)


@every_rank
@pytest.mark.usefixtures("any_blocks")
def test_convolutions(rank):
    for _ in range(8):
        groups, inputs, outputs = some(3, 1, 3)
        kernel, stride, dilation = some(rank, 1, 3), some(rank, 1, 3), some(rank, 1, 2)
        batch, dtype = choice([(), (1,), (3,), (10,)]), choice([torch.float64, torch.complex128])
        options = {"stride": stride, "padding": some(rank, 0, 2), "dilation": dilation, "groups": groups}
        input, bias = (*batch, groups * inputs, *some(rank, 5, 7)), (groups * outputs,)
        tensors = doubles(input, (groups * outputs, inputs, *kernel), bias, dtype=dtype)
        assert_agrees(functional(f"conv{rank}d", **options), *tensors, order=2)
        options["output_padding"] = [randint(0, s - 1) for s in stride]
        tensors = doubles(input, (groups * inputs, outputs, *kernel), bias, dtype=dtype)
        assert_agrees(functional(f"conv_transpose{rank}d", **options), *tensors, order=2)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("call", "shapes"),
    [
        (functional("conv2d", padding="same", dilation=(1, 3)), [(2, 3, 5, 4), (2, 3, 4, 2)]),
        (functional("conv2d"), [(0, 3, 5, 4), (2, 3, 3, 2), (2,)]),
        (functional("conv_transpose1d", dilation=3, output_padding=2), [(2, 3, 5), (3, 2, 2)]),
        (functional("conv_tbc", 1), [(5, 2, 3), (2, 3, 4), (4,)]),
        (
            lambda library, *x: library.convolution(*x, [2], [1], [1], True, [1], 2),
            [(2, 4, 3, 3), (4, 1, 2, 2), (2,)],
        ),
        (functional("fold", (5, 6), (2, 3), (2, 1), 1, (1, 2)), [(2, 12, 15)]),
        (functional("fold", 4, 2, stride=2), [(8, 4)]),
        (functional("lp_pool1d", 2, 3, 2, True), [(2, 3, 8)]),
        (functional("lp_pool2d", float("inf"), 2), [(2, 3, 5, 4)]),
        (functional("lp_pool3d", 1, 2), [(2, 3, 5, 4)]),
        (functional("affine_grid", (2, 3, 4, 1), False), [(2, 2, 3)]),
        (functional("affine_grid", (2, 1, 2, 3, 4), True), [(2, 3, 4)]),
    ],
)
def test_further_cases(call, shapes):
    assert_agrees(call, *doubles(*shapes))


def awkward(shape):
    """Many ties, and some values that are not finite."""
    values = torch.tensor([0, 0, 1, 1, -1, -2, -torch.inf, -torch.inf, -torch.inf, torch.inf, torch.nan])
    return values.double()[torch.randint(choice([6, 9, 11]), shape)]


@every_rank
@pytest.mark.usefixtures("any_blocks")
def test_pooling(rank):
    for _ in range(15):
        shape, kernel = (*choice([(2,), (2, 3)]), *some(rank, 7, 9)), some(rank, 1, 4)
        window = (kernel, some(rank, 1, 4), [randint(0, k // 2) for k in kernel])
        ceil_mode = random() < 0.5
        maximum = functional(f"max_pool{rank}d", *window, some(rank, 1, 2), ceil_mode, return_indices=True)
        assert_agrees(maximum, awkward(shape))
        average = functional(f"avg_pool{rank}d", *window, ceil_mode, random() < 0.5)
        assert_agrees(average, *doubles(shape), order=2)
        size = some(rank, 1, 10)
        assert_agrees(functional(f"adaptive_max_pool{rank}d", size, return_indices=True), awkward(shape))
        assert_agrees(functional(f"adaptive_avg_pool{rank}d", size), awkward(shape))


@every_rank
def test_max_pooling_over_a_few_large_windows(rank):
    size = {1: (40,), 2: (9, 9), 3: (5, 6, 5)}[rank]
    for _ in range(6):
        call = functional(f"max_pool{rank}d", size, padding=2, ceil_mode=True, return_indices=True)
        assert_agrees(call, awkward((2, 3, *size)))


@every_rank
@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(("kernel", "groups"), [(1, 1), (2, 4), (3, 2)])
def test_pointwise_depthwise_and_grouped_convolution(rank, stride, kernel, groups):
    call = functional(f"conv{rank}d", stride=stride, padding=kernel // 2, groups=groups)
    assert_agrees(call, *doubles((3, 4, *[4] * rank), (4, 4 // groups, *[kernel] * rank)), order=2)


MODES = [
    *itertools.product(["nearest", "nearest-exact", "area"], [1, 2, 3], [False]),
    ("linear", 1, False),
    ("trilinear", 3, False),
    *itertools.product(["bilinear", "bicubic"], [2], [False, True]),
    ("lanczos", 2, True),
]


@pytest.mark.parametrize(("mode", "rank", "antialias"), MODES)
def test_interpolation(mode, rank, antialias):
    for _ in range(15):
        options = {"mode": mode, "antialias": antialias}
        if "linear" in mode or mode == "bicubic":
            options["align_corners"] = random() < 0.3
        if random() < 0.5:
            options["size"] = some(rank, 2, 14)
        else:
            options["scale_factor"] = [choice([0.4, 0.5, 0.7, 1, 1.3, 2, 2.5, 3]) for _ in range(rank)]
            options["recompute_scale_factor"] = random() < 0.3
        call, shape = functional("interpolate", **options), (2, 2, *some(rank, 5, 12))
        assert_agrees(call, *doubles(shape), order=0 if "nearest" in mode else 1)
        assert_agrees(call, torch.randn(shape), order=0)
        if rank == 2 and mode != "area":
            assert_agrees(call, torch.randint(256, shape, dtype=torch.uint8), order=0)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_far_outside_and_on_thin_inputs(mode, padding):
    for align_corners, size in itertools.product([False, True], [(1, 4), (3, 5)]):
        input, grid = doubles((2, 3, *size), (2, 4, 5, 2))
        assert_agrees(functional("grid_sample", mode, padding, align_corners), input, grid * 3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_accumulate_in_single_precision(dtype):
    ones = torch.ones(1, 1, 64, 64, dtype=dtype)
    for call in (functional("avg_pool2d", 64), functional("adaptive_avg_pool2d", (1, 2))):
        assert_agrees(call, ones, order=0)
    assert_same(tt.conv2d(*ours((ones, ones))), torch.full((1, 1, 1, 1), 4096, dtype=dtype))
