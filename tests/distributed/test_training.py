"""Two ranks learn what one process does from both their batches. One job runs every `check_*` function."""

import copy
import sys
from contextlib import nullcontext

import pytest

import typedtensor as tt
import typedtensor.distributed as dist
from typedtensor import nn
from typedtensor.nn.parallel import DistributedDataParallel
from typedtensor.utils.checkpoint import checkpoint
from typedtensor.utils.data import DataLoader, DistributedSampler, TensorDataset

from .launching import python, run_checks


def assert_same_state(found, wanted):
    tt.testing.assert_close(found.state_dict(), wanted.state_dict(), rtol=1e-9, atol=1e-9)


def assert_same_grads(found, wanted):
    grads = (
        [None if each.grad is None else each.grad.to_dense() for each in model.parameters()]
        for model in (found, wanted)
    )
    for mine, theirs in zip(*grads, strict=True):
        assert mine is theirs is None or tt.allclose(mine, theirs, rtol=1e-5, atol=1e-6)


def network(seed):
    tt.manual_seed(seed)
    layers = [nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(36, 1000)]
    return nn.Sequential(*layers, nn.BatchNorm1d(1000, momentum=None), nn.Tanh(), nn.Linear(1000, 3)).double()


def check_two_ranks_equal_one_process_with_the_doubled_batch(rank):
    alone = network(0)
    data = TensorDataset(tt.randn(32, 2, 5, 5).double() + 100, tt.randint(3, (32,)))
    together = DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(network(rank)))
    for model, size, sampler in [
        (alone, 8, DistributedSampler(data, num_replicas=1, rank=0)),
        (together, 4, DistributedSampler(data)),
    ]:
        optimizer = tt.optim.AdamW(model.parameters(), lr=0.01, eps=1e-4)
        for epoch in range(2):
            sampler.set_epoch(epoch)
            for images, labels in DataLoader(data, size, sampler=sampler, num_workers=1):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
    assert_same_state(together.module, alone)
    assert not tt.allclose(alone[0].weight, network(0)[0].weight)
    dist.all_gather_object(
        weights := [None] * 2, nn.utils.parameters_to_vector(together.parameters()).detach()
    )
    assert weights[0].equal(weights[1])


def check_batches_of_different_sizes_are_normalised_together(rank):
    for first in (0, 1, 4):
        tt.manual_seed(0)
        whole, weights = tt.randn(5, 3, 2).requires_grad_(), tt.randn(5, 3, 2)
        part = slice(first, None) if rank else slice(first)
        alone, together, mine = nn.BatchNorm1d(3), nn.SyncBatchNorm(3), whole[part].detach().requires_grad_()
        ((wanted := alone(whole)) * weights).sum().backward()
        ((found := together(mine)) * weights[part]).sum().backward()
        tt.testing.assert_close([found, mine.grad], [wanted[part], whole.grad[part]])
        tt.testing.assert_close(together.state_dict(), alone.state_dict())


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        tt.manual_seed(0)
        self.table = nn.Embedding(4, 2, sparse=True)
        self.shared, self.odd, self.unused = (nn.Linear(2, 2) for _ in range(3))

    def forward(self, number):
        hidden = (
            self.table(tt.tensor([number % 4])) if number % 2 else tt.ones(1, 2, requires_grad=True) * number
        )
        hidden = self.shared(checkpoint(self.shared, hidden, use_reentrant=True))
        return (self.odd(hidden) if number % 2 else hidden).square().sum()


def check_unused_parameters_accumulation_and_unfreezing(rank):
    alone, module = Branches(), Branches()
    module.odd.requires_grad_(False)
    together = DistributedDataParallel(module)
    module.odd.requires_grad_(True)
    for step in range(3):
        with together.no_sync() if step < 2 else nullcontext():
            together(2 * step + rank).backward()
        ((alone(2 * step) + alone(2 * step + 1)) / 2).backward()
        assert step == 2 or (module.odd.weight.grad is None) == (rank == 0)
    assert_same_grads(together, alone)
    assert module.unused.weight.grad is None and module.table.weight.grad.is_sparse


def check_two_passes_before_their_backward_and_a_copy(rank):
    alone, together = Branches(), copy.deepcopy(DistributedDataParallel(Branches()))
    for loss in [together(2 * rank), together(4 + 2 * rank)]:
        loss.backward()
    (sum(alone(number) for number in (0, 2, 4, 6)) / 2).backward()
    assert_same_grads(together, alone)


def check_buffers_follow_the_first_rank(rank):
    model = DistributedDataParallel(nn.BatchNorm1d(1, momentum=1))
    model(tt.tensor([[0.0], [2.0]]) + 10 * rank).sum().backward()
    with tt.no_grad():
        model.eval()(tt.ones(1, 1))
        if rank == 0:
            model(tt.ones(1, 1))
    assert model.module.running_mean.item() == 1 and "module.weight" in model.state_dict()


def check_that_models_which_differ_are_refused(rank):
    with pytest.raises(dist.DistError, match=r"weight: float32\[2, 3\], rank 1 has weight: float32\[3, 2\]"):
        DistributedDataParallel(nn.Linear(3 - rank, 2 + rank))


def test_every_check():
    done = python("-m", __name__, ranks=2)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [name for name in globals() if name.startswith("check_")]


if __name__ == "__main__":
    run_checks(sys.modules[__name__])
