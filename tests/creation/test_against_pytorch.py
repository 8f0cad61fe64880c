import itertools

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.arange(0.1, 1, 0.3),
        lambda t: t.arange(end=3),
        lambda t: t.arange(2**62, 2**62 + 3),
        lambda t: t.arange(0.5, 4.5, 1.5, dtype=t.int64),
        lambda t: t.arange(t.tensor(3)),
        lambda t: t.linspace(1j, 2, 4),
        lambda t: t.linspace(-3e38, 3e38, 3, dtype=t.float64),
        lambda t: t.logspace(0, 2, 3, base=-2),
        lambda t: t.full((2,), t.tensor(1.5, dtype=t.float64)),
        lambda t: t.zeros(2, dtype=t.uint8).fill_(-1),
        lambda t: t.vander(t.arange(3, dtype=t.int8)),
        lambda t: t.vander(t.arange(3.0), 4, increasing=True),
        lambda t: t.vander(t.arange(3.0), 0),
        lambda t: t.vander(t.zeros(0)),
        lambda t: t.complex(t.tensor([1.0]), t.tensor([t.inf])),
        lambda t: t.zeros(3, 3, 3).fill_diagonal_(2),
        lambda t: [t.zeros(rows, 2).fill_diagonal_(1, wrap=True) for rows in range(9)],
        lambda t: t.zeros(5, 2).t().fill_diagonal_(1),
        lambda t: t.ones_like(t.ones(2, 3, 4).permute(2, 0, 1)).stride(),
        lambda t: t.rand_like(t.ones(4, 6).t()[::2]).stride(),
        lambda t: t.zeros_like(t.ones(3).expand(2, 3)).stride(),
        lambda t: t.ones(2, 3, 4, 5).to(memory_format=t.channels_last).double().clone().stride(),
        lambda t: t.ones(2, 3, 4, 5).contiguous(memory_format=t.channels_last).dim_order(),
        lambda t: t.empty_permuted((2, 3, 4), (1, 2, 0)).stride(),
        lambda t: t.ones(2, 3)[:, None].stride(),
        lambda t: t.ones(2, 3)[1, 1:].storage_offset(),
        lambda t: t.arange(6).resize_(2, 2),
        lambda t: t.arange(6)[1:3].resize_(5),
        lambda t: t.zeros(1).set_(t.arange(6.0).untyped_storage(), 1, (2, 2), (1, 2)),
        lambda t: t.ones(2).set_(),
        lambda t: t.arange(3, dtype=t.int16)[1:].untyped_storage().tolist(),
        lambda t: [t.can_cast(t.float32, t.int64), t.promote_types(t.uint8, t.int8)],
        lambda t: t.result_type(t.ones(1).int(), 2.5),
        lambda t: [t.ones(2, 3).half().nbytes, t.ones(1).byte().is_signed(), t.ones(1).get_device()],
    ],
)
def test_results(call):
    assert_same(call(tt), call(torch))


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.zeros(2).half().fill_(1e9),
        lambda t: t.zeros(2).long().fill_(t.nan),
        lambda t: t.full((2,), 1j, dtype=t.float32),
        lambda t: t.zeros(2).fill_diagonal_(1),
        lambda t: t.zeros(2, 2, 3).fill_diagonal_(1),
        lambda t: t.empty(2, memory_format=t.preserve_format),
        lambda t: t.ones(2, 3).t().contiguous(memory_format=t.preserve_format),
        lambda t: t.empty_strided((2, 2), (1,)),
        lambda t: t.empty_strided((2, 2), (1, -1)),
        lambda t: t.ones(2, requires_grad=True).resize_(3),
        lambda t: t.meshgrid(t.ones(2), t.ones(2).long(), indexing="ij"),
        lambda t: t.tril_indices(-1, 2),
        lambda t: t.arange(2**63 - 2, 2**63 + 2),
        lambda t: t.Generator().manual_seed(t.nan),
        lambda t: t.zeros(()).size(0),
        lambda t: t.finfo(t.int8),
        lambda t: t.iinfo(t.bool),
    ],
)
def test_refusals(call):
    with pytest.raises((RuntimeError, TypeError, IndexError, ValueError)):
        call(torch)
    with pytest.raises(tt.TensorError):
        call(tt)


def test_inclusive_range():
    with pytest.warns(UserWarning):
        assert_same(tt.range(1, 4, 0.5), torch.range(1, 4, 0.5))


def test_triangle_indices():
    for arguments in itertools.product(range(5), range(5), range(-6, 7)):
        assert_same(tt.tril_indices(*arguments), torch.tril_indices(*arguments))
        assert_same(tt.triu_indices(*arguments), torch.triu_indices(*arguments))
    assert tt.triu_indices(1 << 40, 2).tolist() == [[0, 0, 1], [0, 1, 1]]


def test_limits():
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64):
        for name in ("bits", "eps", "min", "max", "tiny", "smallest_normal", "resolution", "dtype"):
            assert getattr(tt.finfo(ours(dtype)), name) == getattr(torch.finfo(dtype), name)
    for dtype in (torch.uint8, torch.int8, torch.int64, torch.uint64):
        for name in ("bits", "min", "max", "dtype"):
            assert getattr(tt.iinfo(ours(dtype)), name) == getattr(torch.iinfo(dtype), name)
