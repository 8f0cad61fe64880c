import pytest

import typedtensor as tt
from typedtensor.utils import data

from .datasets import Sharded, listed


def test_shuffling_follows_the_random_state_whatever_the_workers():
    tt.manual_seed(0)
    state, orders = tt.get_rng_state(), []
    for workers in (0, 1, 3):
        tt.set_rng_state(state)
        loader = data.DataLoader(range(20), 4, shuffle=True, num_workers=workers)
        orders.append([listed(loader), listed(loader)])
    first, second = orders[0]
    assert orders[0] == orders[1] == orders[2] and first != second
    assert sorted(index for batch in first for index in batch) == list(range(20))


def test_a_generator_leaves_the_default_stream_alone():
    state = tt.get_rng_state().tolist()
    first, second = (
        listed(data.DataLoader(range(9), shuffle=True, generator=tt.Generator().manual_seed(1)))
        for _ in range(2)
    )
    assert first == second and tt.get_rng_state().tolist() == state


def test_streams():
    assert listed(data.DataLoader(Sharded(), 3)) == [[0, 1, 2], [3, 4, 5], [6]]
    assert listed(data.DataLoader(Sharded(), 3, num_workers=2)) == [[0, 2, 4], [1, 3, 5], [6]]
    assert list(data.DataLoader(Sharded() + Sharded(), None)) == [*range(7), *range(7)]
    assert len(data.DataLoader(Sharded(), 3, drop_last=True)) == 2


def test_splits_and_joins():
    parts = data.random_split(range(10), [0.35, 0.35, 0.3])
    assert [len(part) for part in parts] == [4, 3, 3]
    joined = parts[0] + parts[1] + parts[2]
    assert sorted(joined) == list(range(10)) and joined[-1] == parts[2][2]


def test_a_subclass_of_subset_is_asked_for_its_samples():
    class Negated(data.Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)[0]

    assert listed(data.DataLoader(Negated(data.TensorDataset(tt.arange(5)), [4, 2]), 2)) == [[-4, -2]]


def test_stacked_datasets():
    assert listed(*data.DataLoader(data.StackDataset([1, 2], [3, 4]), 2)) == [[1, 2], [3, 4]]
    assert data.StackDataset(x=[1, 2], y="ab")[1] == {"x": 2, "y": "b"}


def test_samplers():
    tt.manual_seed(0)
    drawn = list(data.RandomSampler(range(4), num_samples=10))
    assert len(drawn) == 10 and sorted(drawn[:4]) == sorted(drawn[4:8]) == [0, 1, 2, 3]
    assert set(data.RandomSampler(range(3), replacement=True, num_samples=99)) == {0, 1, 2}
    assert sorted(data.SubsetRandomSampler([9, 5, 7])) == [5, 7, 9]
    assert sorted(data.WeightedRandomSampler([1, 0, 5], 2, replacement=False)) == [0, 2]
    assert 850 < sum(data.WeightedRandomSampler([1, 9], 1000)) < 950


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: data.TensorDataset(tt.ones(2), tt.ones(3)), "agree at axis 0"),
        (lambda: data.random_split(range(5), [2, 2]), "neither 1 nor the 5"),
        (lambda: data.random_split(range(5), [7, -2]), "negative"),
        (lambda: data.DataLoader([], shuffle=True), "empty"),
        (lambda: data.DataLoader([1], 0), "batch_size"),
        (lambda: data.DataLoader([1], sampler=[0], shuffle=True), "excludes"),
        (lambda: data.DataLoader([1], 2, batch_sampler=[[0]]), "excludes"),
        (lambda: data.DataLoader([1], prefetch_factor=2), "need num_workers"),
        (lambda: data.DataLoader([1], multiprocessing_context="spawn"), "needs num_workers"),
        (lambda: data.DataLoader([1], num_workers=1, multiprocessing_context="thread"), "one of"),
        (lambda: data.StackDataset([1], [1, 2]), "one length"),
        (lambda: data.DataLoader(Sharded(), shuffle=True), "own order"),
        (lambda: setattr(data.DataLoader([1]), "batch_size", 2), "cannot change"),
        (lambda: data.default_collate([[1], [1, 2]]), "sequence of 1"),
        (lambda: data.default_collate([{"a": 1}, {"b": 1}]), "keys"),
        (lambda: data.default_collate([None]), "collate_fn"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(tt.TensorError, match=message):
        make()


@pytest.mark.parametrize("replacement", [False, True])
def test_a_sampler_without_end_starts_at_once(replacement):
    indices = iter(tt.utils.data.RandomSampler(range(3), replacement, num_samples=10**12))
    assert {next(indices) for _ in range(99)} == {0, 1, 2}
