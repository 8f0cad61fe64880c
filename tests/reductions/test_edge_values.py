"""Empty, 0-dim, extreme and non-finite inputs, against PyTorch."""

import math

import pytest

from ..oracle import torch
from .comparing import agree, agree_with_gradients, random

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
inf, nan = math.inf, math.nan

INPUTS = [
    torch.tensor(2.5),
    torch.zeros(0),
    torch.zeros(0, 3),
    torch.zeros(3, 0),
    torch.tensor([[1.0, nan, -2.0, 7.0], [nan, nan, nan, nan], [4.0, 3.0, 0.0, nan]]),
    torch.tensor([[inf, 1.0, -3.0], [-inf, -inf, -inf], [inf, -inf, 2.0], [0.0, 5.0, -inf]]),
    torch.tensor([[3e18, -2e18, 1e18], [1e-15, 2e-15, -4e-15]]),
    torch.tensor([[2**62, -(2**63), 5], [-7, 0, 2**63 - 1]]),
    torch.tensor([[200, 100, 0], [255, 3, 9]], dtype=torch.uint8),
]
ALONG_A_DIM = """
    sum nansum mean nanmean prod amax amin max min argmax argmin any all count_nonzero var std
    logsumexp cumsum cumprod cummax cummin logcumsumexp median sort argsort
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", ALONG_A_DIM)
def test_along_each_dim(name):
    options = {"stable": True} if "sort" in name else {}
    for input in INPUTS:
        for dim in (0, -1):
            agree(lambda library, x, dim: getattr(library, name)(x, dim=dim, **options), input, dim)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "max", "min", "argmax", "median", "nanmedian", "std"]
)
def test_over_everything(name):
    for input in INPUTS:
        agree(lambda library, x: getattr(library, name)(x), input)


def test_nanmedian_along_a_dim():
    # Any index is right for a line that is all NaN, so only the values are compared.
    for input in INPUTS:
        agree(lambda _, x: x.nanmedian(-1).values, input)


@pytest.mark.parametrize("order", [0, 0.5, 1, 2, -1, inf, -inf])
def test_vector_norm(order):
    for input in INPUTS:
        agree(lambda library, x: library.linalg.vector_norm(x, order, -1), input)
    with_zeros = torch.tensor([[0.0, 0, 0], [0, 2, -2], [1, 3, -4]], dtype=torch.float64)
    if order:
        agree_with_gradients(lambda library, x: library.linalg.vector_norm(x, order, -1), with_zeros)


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "midpoint", "nearest"])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantiles(name, method):
    def call(library, x, q):
        return getattr(library, name)(x, q, -1, interpolation=method)

    for input in INPUTS:
        agree(call, input, torch.tensor([0, 0.3, 0.5, 1]))
    agree(call, random(4), 1.5)
    agree_with_gradients(lambda library, x: call(library, x, 0.4), random(3, 6))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32, torch.bfloat16])
@pytest.mark.parametrize("descending", [False, True])
def test_long_sorts_are_stable(dtype, descending):
    values = (random(50, 60) * 3).round()
    if dtype.is_floating_point:
        values[::7, ::3], values[1::7, ::5], values[2::7, 1::5], values[3::7, ::4] = nan, -nan, inf, -inf
    else:
        values[0, :2] = torch.tensor([-(2**31), 2**31 - 1])
    for dim in (0, 1):
        agree(lambda _, x, dim: x.sort(dim=dim, descending=descending, stable=True), values.to(dtype), dim)


@pytest.mark.parametrize("k", [0, 1, 2, 40, 41])
@pytest.mark.parametrize("largest", [False, True])
def test_topk_ranks_nan_highest(k, largest):
    values = random(40, 3)
    values[5, 1] = nan
    agree(lambda _, x: x.topk(k, 0, largest), values)


@pytest.mark.parametrize(
    "call",
    [
        lambda _, x: x.amax(1),
        lambda _, x: x.max(),
        lambda _, x: x.max(1).values,
        lambda _, x: x.median(),
        lambda _, x: x.prod(1),
        lambda _, x: x.cumprod(1),
        lambda _, x: x.cummax(1).values,
        lambda _, x: x.std(1),
        lambda _, x: x.diff(3),
        lambda _, x: (x * 400).logcumsumexp(1),
        lambda library, x: library.nn.functional.normalize(x),
    ],
)
def test_gradients_at_ties_and_zeros(call):
    rows = [[2.0, 0, 3, 3, -1], [0, 0, 0, 0, 0], [1, 0, 2, 0, 2], [3, 1, 1, 2, 3]]
    agree_with_gradients(call, torch.tensor(rows, dtype=torch.float64))


def test_complex_logcumsumexp_takes_the_branch_of_adding_in_order():
    agree(lambda _, x: x.logcumsumexp(0), random(60, 20, dtype=torch.complex128) * 4)


@pytest.mark.parametrize("right", [False, True])
def test_searchsorted(right):
    values = torch.tensor([[nan, 2, inf, -inf, 2.5], [0, 1, 2, 3, nan]])
    for sequence in ([1.0, 2, 2, 3], [1.0, 2, nan], [[1.0, 2, 2], [0, 3, inf]], [[1.0], [2.0], [3.0]], 1.0):
        agree(lambda library, s, x: library.searchsorted(s, x, right=right), torch.tensor(sequence), values)
    agree(lambda library, s: library.searchsorted(s, 1.5, right=right), torch.tensor([1, 2]))


@pytest.mark.parametrize("name", ["unique", "unique_consecutive"])
@pytest.mark.parametrize("dim", [None, 0, -1])
def test_unique(name, dim):
    def call(library, x):
        return getattr(library, name)(x, return_inverse=True, return_counts=True, dim=dim)

    for input in (torch.zeros(0, 3), random(40, 3) > 0, random(3, 2, 30).sign().long(), torch.tensor([4])):
        agree(call, input)


def test_histograms():
    points = random(500, 2)
    agree(lambda library, x: library.histogramdd(x, [3, 4], [-1, 1, -2, 2], x[:, 0].abs(), True), points)
    agree(lambda library, x: library.histogram(x, 7, range=(-1, 2)), points)
    agree(lambda library, x: library.histogram(x, 7, range=(2, 1)), points)
    for values in ([1.0, 1.0], [1.0, nan], [], [0.0, 0.1, 0.3, 0.7, 1.0]):
        agree(lambda library, x: library.histc(x, 10), torch.tensor(values))
        agree(lambda library, x: library.histogram(x, 4), torch.tensor(values))
    for values in ([], [3, 0, 3], [-1], [[1]]):
        agree(lambda library, x: library.bincount(x, minlength=2), torch.tensor(values, dtype=torch.int64))


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, inf])
def test_distances_across_blocks(order):
    agree(lambda library, x: library.pdist(x, order), random(150, 20))
    mode = "donot_use_mm_for_euclid_dist"
    agree(lambda library, x, y: library.cdist(x, y, order, mode), random(2, 1, 300, 3), random(2, 310, 3))
    agree_with_gradients(lambda library, x: library.pdist(x, order), random(3, 4).repeat(2, 1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_out_must_have_the_dtype_of_the_picked_elements(dtype):
    def store(library, x, out, name, count, options):
        outs = {1: out, 2: (out, out.clone() if name == "aminmax" else out.long())}
        return getattr(library, name)(x, dim=0, **options, out=outs[count])[0]

    results = {
        1: ["amax", "amin", "argmax", "argmin"],
        2: ["aminmax", "sort", "median", "nanmedian", "mode", "cummax"],
    }
    calls = [(name, count, {}) for count, names in results.items() for name in names]
    calls += [("topk", 2, {"k": 2}), ("kthvalue", 2, {"k": 2}), ("quantile", 1, {"q": 0.5})]
    for call in calls:
        agree(store, random(3, 2).float(), torch.zeros(0, dtype=dtype), *call)
