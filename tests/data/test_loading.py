import threading

import pytest

import typedtensor as tt
from typedtensor.utils import data


class Computed(data.Dataset):
    def __init__(self, compute, length=12):
        self.compute, self.length = compute, length

    def __getitem__(self, index):
        return self.compute(index)

    def __len__(self):
        return self.length


class Sharded(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(7) if worker is None else range(worker.id, 7, worker.num_workers))

    def __len__(self):
        return 7


def listed(loader):
    return [batch.tolist() for batch in loader]


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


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


def test_workers_draw_from_their_own_streams():
    def run():
        tt.manual_seed(0)
        loader = data.DataLoader(Computed(lambda _: tt.rand(())), num_workers=3)
        return [value for batch in loader for value in (batch.item(), tt.rand(()).item())]

    first = run()
    assert first == run() and len(set(first)) == len(first)


@pytest.mark.parametrize("in_order", [True, False])
def test_a_slow_batch(in_order):
    released = threading.Event()

    def compute(index):
        if index == 0:
            assert released.wait(60)
        if index == 3:
            released.set()
        return index

    order = [each for (each,) in listed(data.DataLoader(Computed(compute), num_workers=2, in_order=in_order))]
    assert (order if in_order else sorted(order)) == list(range(12))
    assert order[0] == (0 if in_order else 1)


def test_prefetching_is_bounded_and_stops_with_the_loop():
    loaded = []
    for _ in data.DataLoader(
        Computed(lambda i: loaded.append(i) or i, 1000), num_workers=2, prefetch_factor=3
    ):
        break
    assert max(loaded) <= 6


def test_an_error_arrives_at_its_batch():
    batches = iter(data.DataLoader(Computed(lambda index: 6 // (2 - index)), num_workers=2))
    assert [next(batches).item(), next(batches).item()] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_a_stray_stop_iteration_does_not_end_the_epoch():
    for workers in (0, 1):
        with pytest.raises(RuntimeError):
            list(data.DataLoader(Computed(lambda _: next(iter(()))), num_workers=workers))


def test_timeout():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        list(data.DataLoader(Computed(lambda _: released.wait(60)), num_workers=1, timeout=0.01))
    released.set()
    for thread in threading.enumerate():
        if thread.name.startswith("DataLoader"):
            thread.join()


@pytest.mark.parametrize(("persistent", "setups"), [(False, [0, 0, 1, 1]), (True, [0, 1])])
def test_each_worker_sets_up_its_own_copy(persistent, setups):
    calls, dataset = [], Computed(None, 4)

    def setup(number):
        calls.append(number)
        data.get_worker_info().dataset.compute = lambda _: number

    loader = data.DataLoader(dataset, num_workers=2, worker_init_fn=setup, persistent_workers=persistent)
    assert listed(loader) == listed(loader) == [[0], [1], [0], [1]]
    assert sorted(calls) == setups and dataset.compute is None and data.get_worker_info() is None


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
        (lambda: data.DataLoader([1], multiprocessing_context="spawn"), "threads"),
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
