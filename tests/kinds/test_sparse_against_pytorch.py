import contextlib
import itertools
import unittest

import pytest

import typedtensor as tt

from ..opinfo.database import function, op_db
from ..oracle import assert_same, ours, torch
from .comparing import assert_alike, compare, moved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LAYOUTS = ["coo", "csr", "csc", "bsr", "bsc"]


def thinned(*shape, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(seed)
    values = 4 * torch.randn(shape, generator=generator, dtype=dtype if dtype.is_complex else torch.float64)
    return (values * (torch.rand(shape, generator=generator) < 0.4)).to(dtype)


def in_layout(library, tensor, layout, **options):
    blocks = {"blocksize": (2, 3)} if layout[0] == "b" else {}
    return tensor.to_sparse(layout=getattr(library, f"sparse_{layout}"), **blocks, **options)


def repeated(shape=(3, 4, 5), rank=2, seed=0):
    """An uncoalesced tensor."""
    generator = torch.Generator().manual_seed(seed)
    indices = torch.stack([torch.randint(size, (7,), generator=generator) for size in shape[:rank]])
    values = torch.randn(7, *shape[rank:], generator=generator, dtype=torch.float64)
    return torch.sparse_coo_tensor(indices, values, shape, check_invariants=True)


# These have no sparse form here.
_WITHOUT_FORM = ("masked.", "randn_like")
SAMPLED = [
    pytest.param(op, layout, id=f"{op.name}.{op.variant_test_name}-{layout}")
    for op in op_db
    for layout in (LAYOUTS if op.name in ("mul", "sum", "zeros_like", "abs") else ["coo", "csr"])
    if op.supports_sparse_layout(getattr(torch, f"sparse_{layout}")) and not op.name.startswith(_WITHOUT_FORM)
]


def _samples(op, layout, dtype):
    torch.manual_seed(0)
    kind = getattr(torch, f"sparse_{layout}")
    found = []
    with contextlib.suppress(NotImplementedError, TypeError, unittest.SkipTest):
        found = list(itertools.islice(op.sample_inputs_sparse(kind, "cpu", dtype), 0, 24, 3))
    if found:
        return found
    # An operator without sparse samples gets its dense ones, as matrices.
    blocks = {"blocksize": (1, 1)} if layout[0] == "b" else {}
    for sample in itertools.islice(op.sample_inputs("cpu", dtype), 4):
        sample.input = sample.input.reshape(1, sample.input.numel()).to_sparse(layout=kind, **blocks)
        found.append(sample)
    return found


@pytest.mark.parametrize(("op", "layout"), SAMPLED)
def test_the_sparse_samples_of_pytorch(op, layout):
    compared = 0
    for dtype in (torch.float32, torch.int64) if layout == "coo" else (torch.float32,):
        for sample in _samples(op, layout, dtype):
            arguments = (sample.input, *sample.args)
            try:
                expected = op(*arguments, **sample.kwargs)
                expected.to_dense()
            except (RuntimeError, IndexError, ValueError):
                continue
            assert_alike(function(tt, op)(*moved(arguments), **moved(sample.kwargs)), expected)
            compared += 1
    assert compared


@pytest.mark.parametrize(
    "op", [op for op in op_db if op.name.startswith(("sparse.", "to_sparse"))], ids=lambda op: op.name
)
def test_the_sparse_operators_of_pytorch(op):
    torch.manual_seed(0)
    for sample in itertools.islice(op.sample_inputs("cpu", torch.float64), 0, 60, 4):
        arguments = (sample.input, *sample.args)
        assert_alike(function(tt, op)(*moved(arguments), **sample.kwargs), op(*arguments, **sample.kwargs))


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.int32, torch.bool, torch.complex64], ids=str
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_conversions_store_the_same_entries(layout, dtype):
    for shape in [(4, 6), (4, 6, 2), (0, 6), (4, 0)]:
        compare(
            lambda lib, x: in_layout(lib, x, layout, dense_dim=x.ndim - 2),
            thinned(*shape, dtype=dtype),
            pattern=True,
        )
    compare(
        lambda lib, x: in_layout(lib, x, layout), thinned(4, 6, dtype=dtype).expand(2, 3, 4, 6), pattern=True
    )


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(LAYOUTS, 2)))
def test_conversions_between_layouts(source, target):
    dense = thinned(4, 6)
    result = in_layout(tt, in_layout(tt, ours(dense), source), target)
    assert result.layout is getattr(tt, f"sparse_{target}")
    assert_same(result.to_dense(), dense)


PROGRAMS = {
    "coalesce": lambda lib, x, y: x.coalesce(),
    "values": lambda lib, x, y: x.coalesce().values(),
    "add": lambda lib, x, y: x.add(y, alpha=2),
    "sub": lambda lib, x, y: x - y,
    "add to dense": lambda lib, x, y: y.to_dense() + x,
    "mul": lambda lib, x, y: x * y,
    "mul by dense": lambda lib, x, y: x * y.to_dense(),
    "mul by a number": lambda lib, x, y: 3 * x / 7,
    "sin": lambda lib, x, y: x.sin(),
    "pow": lambda lib, x, y: x**2,
    "transpose": lambda lib, x, y: x.transpose(0, 1),
    "permute": lambda lib, x, y: x.permute(1, 0, 2),
    "unsqueeze": lambda lib, x, y: x.unsqueeze(1).unsqueeze(-1),
    "select": lambda lib, x, y: x.select(1, -1),
    "select a dense axis": lambda lib, x, y: x.select(2, 1),
    "subscript": lambda lib, x, y: x[1, 2],
    "narrow": lambda lib, x, y: x.narrow_copy(1, 1, 2).narrow_copy(2, 2, 3),
    "index_select": lambda lib, x, y: x.index_select(1, lib.tensor([3, 0, 3, 1])),
    "index_select a dense axis": lambda lib, x, y: x.index_select(2, lib.tensor([4, 4])),
    "cat": lambda lib, x, y: lib.cat([x, y], 1),
    "cat a dense axis": lambda lib, x, y: lib.cat([x, y], 2),
    "stack": lambda lib, x, y: lib.stack([x, y], 1),
    "sum": lambda lib, x, y: lib.sparse.sum(x),
    **{f"sum {dim}": lambda lib, x, y, dim=dim: lib.sparse.sum(x, dim) for dim in (0, -1, (0, 1), (1, 2))},
    **{f"softmax {dim}": lambda lib, x, y, dim=dim: lib.sparse.softmax(x, dim) for dim in range(3)},
    **{f"log_softmax {dim}": lambda lib, x, y, dim=dim: lib.sparse.log_softmax(x, dim) for dim in range(3)},
    "sparse_mask": lambda lib, x, y: x.to_dense().sparse_mask(y.coalesce()),
    "norm": lambda lib, x, y: x.norm(),
}

PRODUCTS = {
    "mm": lambda lib, a, b: lib.sparse.mm(a, b.to_dense()),
    "both sparse": lambda lib, a, b: lib.sparse.mm(a, b),
    "dense first": lambda lib, a, b: a.to_dense() @ b,
    "mv": lambda lib, a, b: a @ b.to_dense()[:, 0],
    "batch": lambda lib, a, b: lib.stack([a, 2 * a]).bmm(b.to_dense().expand(2, 4, 5)),
    "addmm": lambda lib, a, b: lib.sparse.addmm(b.to_dense()[:3], a, b.to_dense(), beta=2, alpha=3),
    "hspmm": lambda lib, a, b: lib.hspmm(a, b.to_dense()),
    "smm": lambda lib, a, b: a.smm(b.to_dense()),
    "sspaddmm": lambda lib, a, b: b.narrow_copy(0, 0, 3).sspaddmm(a, b.to_dense(), beta=2, alpha=3),
    "sampled": lambda lib, a, b: lib.sparse.sampled_addmm(
        b.narrow_copy(0, 0, 3).to_sparse_csr(), a.to_dense(), b.to_dense(), beta=2
    ),
    "mean": lambda lib, a, b: lib.sparse.mm(a.to_sparse_csr(), b.to_dense(), "mean"),
}
CASES = [pytest.param(each, repeated(), repeated(seed=1), id=name) for name, each in PROGRAMS.items()]
CASES += [
    pytest.param(each, repeated((3, 4)), repeated((4, 5), seed=1), id=name) for name, each in PRODUCTS.items()
]


@pytest.mark.parametrize(("program", "first", "second"), CASES)
def test_operators_on_uncoalesced_tensors(program, first, second):
    compare(program, first, second)


@pytest.mark.parametrize(("program", "first", "second"), CASES)
def test_gradients_agree_with_finite_differences(program, first, second):
    models = moved((first, second))

    def run(*values):
        tensors = [tt.sparse_coo_tensor(each._indices(), v, each.shape) for each, v in zip(models, values)]
        result = program(tt, *tensors).to_dense()
        return (result.flatten() * tt.arange(result.numel(), dtype=tt.float64).cos()).sum().sin()

    def along_a_line(step):
        return run(*(each._values() + step * each._values().roll(1) for each in models))

    step = tt.zeros((), dtype=tt.float64, requires_grad=True)
    assert tt.autograd.gradcheck(along_a_line, step) and tt.autograd.gradgradcheck(along_a_line, step)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_leaf_gets_the_dense_gradient_at_its_entries(layout, dtype):
    dense, other = thinned(4, 6, dtype=dtype), thinned(6, 6, dtype=dtype, seed=1)
    leaf, factor = in_layout(tt, ours(dense), layout).requires_grad_(), ours(other).requires_grad_()
    dense.requires_grad_(), other.requires_grad_()
    for x, y in [(leaf, factor), (dense, other)] * 2:
        ((x @ y).abs().square().sum() + (y @ x.t()).real.sum()).backward()
    assert leaf.grad.layout is leaf.layout
    assert_same(
        leaf.grad.to_dense(),
        torch.from_numpy(ours(dense.grad).sparse_mask(leaf).to_dense().numpy()),
        atol=1e-2,
    )
    assert_same(factor.grad, other.grad, atol=1e-2)


@pytest.mark.parametrize(
    "dtype", [torch.int64, torch.uint8, torch.float16, torch.bfloat16, torch.complex64], ids=str
)
def test_products_in_other_dtypes(dtype):
    a, b = thinned(5, 7, dtype=dtype), thinned(7, 3, dtype=dtype, seed=1)
    assert_same(ours(a).to_sparse() @ ours(b), a @ b)
    assert_same((ours(a).to_sparse_csr() @ ours(b).to_sparse()).to_dense(), a @ b)
