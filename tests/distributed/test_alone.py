"""What needs no other rank, and no MPI."""

import sys

import pytest

import typedtensor as tt
import typedtensor.distributed as dist
from tests.cuda.devices import on_some_gpu
from typedtensor import nn
from typedtensor.utils.data import DistributedSampler


def test_without_the_extra_nothing_is_initialized(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert not dist.is_available() and not dist.is_initialized() and dist.group.WORLD is None
    with pytest.raises(tt.UnsupportedError, match="`distributed` extra"):
        dist.init_process_group("gloo")
    for call in (dist.get_rank, dist.barrier, lambda: nn.parallel.DistributedDataParallel(nn.Linear(1, 1))):
        with pytest.raises(ValueError, match="call init_process_group"):
            call()


def test_sync_batch_norm_by_itself_is_batch_norm():
    plain = nn.Sequential(nn.BatchNorm2d(2, eps=0.1).eval(), nn.BatchNorm2d(2, affine=False))
    weight, x = plain[0].weight, tt.randn(3, 2, 2, 2)
    wanted = plain(x)
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(plain)
    assert [(type(each), each.training) for each in converted] == [
        (nn.SyncBatchNorm, False),
        (nn.SyncBatchNorm, True),
    ]
    assert (
        converted[0].weight is weight and converted(x).equal(wanted) and converted[1].num_batches_tracked == 2
    )


@pytest.mark.parametrize(
    ("length", "drop_last", "shares"),
    [
        (5, False, [[0, 3], [1, 4], [2, 0]]),
        (5, True, [[0], [1], [2]]),
        (1, False, [[0]] * 3),
        (0, False, [[]] * 3),
    ],
)
def test_the_samplers_shares(length, drop_last, shares):
    samplers = [DistributedSampler(range(length), 3, rank, False, drop_last=drop_last) for rank in range(3)]
    assert list(map(list, samplers)) == shares and len(samplers[0]) == len(shares[0])


def test_the_samplers_shuffle_is_the_same_on_each_rank_and_new_in_each_epoch():
    first, second = (DistributedSampler(range(20), 2, rank, seed=3) for rank in range(2))
    before = list(first)
    assert sorted([*before, *second]) == list(range(20)) and list(first) == before
    first.set_epoch(1)
    assert list(first) != before


class Scorer(nn.Linear):
    def forward(self, x, *, scale):
        return {"scores": super().forward(x) * scale, "rows": (tt.tensor(len(x), device=x.device), None)}


def test_data_parallel_without_a_gpu_just_calls():
    if tt.cuda.is_available():
        pytest.skip("this machine has a GPU")
    model, x = nn.DataParallel(Scorer(2, 1), device_ids=[0, 1]), tt.ones(3, 2)
    assert model(x, scale=2)["scores"].equal(model.module(x, scale=2)["scores"])
    assert list(model.state_dict()) == ["module.weight", "module.bias"]


def test_data_parallel_splits_the_batch_among_gpus():
    with on_some_gpu():
        if tt.cuda.device_count() < 2:
            pytest.skip("this needs two GPUs")
        alone, x = Scorer(2, 1), tt.randn(5, 2)
        together = nn.DataParallel(Scorer(2, 1), [0, 1]).cuda()
        together.module.load_state_dict(alone.state_dict())
        found, wanted = together(x, scale=2), alone(x, scale=2)
        for result in (found, wanted):
            result["scores"].square().sum().backward()
        assert found["rows"][0].tolist() == [3, 2] and together(x[:1], scale=1)["rows"][0].tolist() == [1]
        tt.testing.assert_close(found["scores"].cpu(), wanted["scores"])
        tt.testing.assert_close(together.module.weight.grad.cpu(), alone.weight.grad)
