"""What workers give: their state, their seeds, their batches and their errors."""

import copy
import copyreg
import errno
import itertools
import multiprocessing
import os
import random
import socket
import threading
from collections import namedtuple
from unittest import mock

import numpy as np
import pytest

import typedtensor as tt
from typedtensor.utils import data
from typedtensor.utils.data._workers import transport

from ..optional import require
from .datasets import Computed, Sharded, listed, samples


def draws(_):
    return random.random(), np.random.rand(), tt.rand(()).item()


def test_each_worker_and_pass_has_its_own_reproducible_streams():
    def run():
        tt.manual_seed(0)
        loader = samples(draws, 4)
        return [value for _ in range(2) for sample in loader for value in sample]

    first = run()
    assert first == run() and len(set(first)) == len(first)


def test_seeds_are_consecutive_and_set_before_worker_init_fn():
    seen = []

    def setup(number):
        seed = data.get_worker_info().seed
        seen.extend([seed, tt.initial_seed() == seed, random.random() == random.Random(seed).random()])

    first, second = samples(lambda _: seen, 2, worker_init_fn=setup)
    assert second == [first[0] + 1, True, True] and not seen and data.get_worker_info() is None


def test_a_cursor_under_a_chain_is_each_workers_own():
    class Cursor(data.IterableDataset):
        rows = iter(range(8))

        def __iter__(self):
            return (row for row in self.rows if row % 2 == data.get_worker_info().id)

    assert list(data.DataLoader(data.ChainDataset([Cursor()]), None, num_workers=2)) == list(range(8))


@pytest.mark.parametrize(("persistent", "counts"), [(False, [1, 1, 2, 2]), (True, [3, 3, 4, 4])])
def test_persistent_workers_keep_their_state(persistent, counts):
    calls = []
    loader = samples(lambda index: calls.append(index) or len(calls), 4, persistent_workers=persistent)
    assert (list(loader), list(loader)) == ([1, 1, 2, 2], counts)
    assert list(copy.deepcopy(loader)) == [1, 1, 2, 2]


@pytest.mark.parametrize("dataset", [range(7), Sharded()], ids=["indexed", "stream"])
@pytest.mark.parametrize("persistent", [False, True])
def test_passes_that_overlap_or_break_do_not_mix(dataset, persistent):
    loader = data.DataLoader(dataset, None, num_workers=2, persistent_workers=persistent)
    assert next(iter(loader)) == 0
    assert list(zip(loader, loader)) == [(index, index) for index in range(7)]


@pytest.mark.parametrize("in_order", [True, False])
def test_a_slow_batch(in_order):
    released = multiprocessing.Event()

    def compute(index):
        if index == (3 if in_order else 5):
            released.set()
        assert index or released.wait(60)
        return index

    order = list(samples(compute, in_order=in_order))
    assert (order if in_order else sorted(order)) == list(range(12))
    assert order[0] == (0 if in_order else 1)


def test_prefetching_is_bounded():
    loaded = tt.zeros(100).share_memory_()
    for _ in samples(lambda index: loaded[index].fill_(1), 100, prefetch_factor=3):
        break
    assert loaded[0] == 1 and not loaded[7:].any()


def test_a_worker_may_run_a_loader_of_its_own():
    assert list(samples(lambda outer: sum(samples(lambda inner: outer * inner, 3)), 3)) == [0, 3, 6]


def test_large_keys_and_answers_do_not_block_each_other():
    batches = data.DataLoader(range(400_000), 100_000, num_workers=1, collate_fn=lambda rows: rows[::8])
    assert sum(map(len, batches)) == 50_000


def images(index):
    return {
        "image": tt.full((300, 300), float(index)).t(),
        "array": np.full(50_000, index),
        "label": tt.tensor(index),
    }


def assert_images(batches):
    for index, batch in enumerate(batches):
        assert all((each.add_(1) == index + 1).all() for each in batch.values())


def test_large_batches_come_in_shared_memory_and_any_number_can_be_kept():
    descriptors = len(os.listdir("/dev/fd"))
    kept = list(samples(images, 100))
    assert_images(kept)
    assert kept[0]["image"].is_shared() and not kept[0]["label"].is_shared()
    assert len(os.listdir("/dev/fd")) <= descriptors + 2 * transport.MAX_MAPPINGS


def test_batches_arrive_when_there_is_no_room_to_share(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(transport, "_written", full)
    assert_images(list(samples(images, 4)))


def test_a_default_socket_timeout_does_no_harm():
    socket.setdefaulttimeout(30)
    try:
        sizes = [len(each) for each in samples(lambda index: bytes(200_000 if index < 2 else 120_000), 40)]
    finally:
        socket.setdefaulttimeout(None)
    assert sizes == [200_000] * 2 + [120_000] * 38


def test_a_reused_array_is_sent_as_it_was():
    buffer = tt.zeros(50_000)
    assert [each[-1].item() for each in list(samples(buffer.fill_, 6))] == list(range(6))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_every_start_method_takes_lambdas_local_classes_and_shared_state(method):
    Pair = namedtuple("Pair", "index row")
    table, lock = tt.zeros(3, 2).share_memory_(), multiprocessing.get_context(method).Lock()

    class Spent(Exception):
        pass

    def compute(index):
        if index == 2:
            raise Spent
        with lock:
            return Pair(index, table[index].add_(index + 1))

    batches = iter(samples(compute, 3, num_workers=1, multiprocessing_context=method))
    found = [next(batches), next(batches)]
    with pytest.raises(Spent):
        next(batches)
    assert [type(each) for each in found] == [Pair, Pair] and found[1].row.tolist() == [2, 2]
    assert table.tolist() == [[1, 1], [2, 2], [0, 0]]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_error_arrives_at_its_batch_and_the_pass_can_go_on(workers):
    batches = iter(data.DataLoader(Computed(lambda index: 6 // (2 - index), 4), num_workers=workers))
    assert len(batches) == 4 and [next(batches).item(), next(batches).item()] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert listed(batches) == [[-6]] and next(batches, None) is None


class Picky(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")
        self.filename = first


class Wordy(Exception):
    def __init__(self, row):
        super().__init__(f"row {row} is bad")


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ValueError("bad row"), ValueError),
        (KeyError("label"), KeyError),
        (FileNotFoundError(errno.ENOENT, "gone", "cat.jpg"), FileNotFoundError),
        (Picky(1, 2), Picky),
        (Wordy(3), Wordy),
        (ValueError(np.ones(2)), ValueError),
        (ValueError(threading.Lock()), RuntimeError),
        (StopIteration(), RuntimeError),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize("where", ["compute", "worker_init_fn"])
def test_an_error_keeps_its_type_and_traceback_and_ends_the_workers(error, kind, where):
    def read_the_row(_):
        raise error

    with pytest.raises(kind, match=r"(?s)worker process 0.*in read_the_row") as caught:
        list(samples(**{"compute": int, where: read_the_row}))
    assert getattr(caught.value, "filename", None) == getattr(error, "filename", None)
    assert kind is RuntimeError or str(caught.value).startswith(str(error))
    assert not multiprocessing.active_children()


def test_an_error_ends_the_workers_where_tracebacks_are_pickled():
    with mock.patch.dict(copyreg.dispatch_table):
        require("tblib.pickling_support", "as Dask uses it; install the dev extra").install()
        with pytest.raises(ZeroDivisionError):
            list(samples(lambda _: 1 // 0))
        assert not multiprocessing.active_children()


def test_a_batch_that_cannot_travel_is_an_error():
    with pytest.raises(TypeError, match="pickle"):
        list(samples(lambda _: threading.Lock()))
    with pytest.raises(tt.AutogradError, match="detach"):
        list(samples(lambda _: tt.ones(1, requires_grad=True) * 2))


def test_a_stray_stop_iteration_does_not_end_the_epoch():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(data.DataLoader(Computed(lambda _: next(iter(())))))


def test_a_loader_that_repeats_its_sampler_keeps_one_pass_going():
    class Endless(data.DataLoader):
        def __init__(self):
            super().__init__(range(3), 2, num_workers=1)
            self._DataLoader__initialized = False
            self.batch_sampler = itertools.cycle(self.batch_sampler)
            self._DataLoader__initialized = True
            self.iterator = super().__iter__()

    assert listed(itertools.islice(Endless().iterator, 3)) == [[0, 1], [2], [0, 1]]


def test_a_worker_has_one_thread():
    outer = tt.get_num_threads()
    tt.set_num_threads(2)
    try:
        assert list(samples(lambda _: tt.get_num_threads(), 2)) == [1, 1]
    finally:
        tt.set_num_threads(outer)
