from collections import namedtuple

import numpy as np
import pytest

import typedtensor as tt
from tests.oracle import assert_same, torch

Point = namedtuple("Point", "x y")


def sample(index):
    return [
        index,
        index / 2,
        index > 2,
        f"name{index}",
        np.float32(index),
        Point(np.full(2, index), (index, 1.0)),
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 3},
        {"batch_size": 3, "drop_last": True},
        {"batch_size": None},
        {"batch_size": 2, "sampler": [3, 3, 0]},
        {"batch_sampler": [[1], [4, 2]]},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "dataset",
    [
        lambda library: [sample(index) for index in range(7)],
        lambda library: library.utils.data.TensorDataset(
            library.arange(14.0).reshape(7, 2), library.arange(7)
        ),
        lambda library: library.utils.data.Subset(
            library.utils.data.TensorDataset(library.arange(9)), range(8, 1, -1)
        ),
    ],
    ids=["nested", "tensors", "subset"],
)
def test_batches(dataset, options):
    mine, theirs = (library.utils.data.DataLoader(dataset(library), **options) for library in (tt, torch))
    assert len(mine) == len(theirs)
    assert_same(list(mine), list(theirs))
    assert type(next(iter(mine))) is type(next(iter(theirs)))


def test_dicts_are_collated_by_key():
    samples = [{"a": 1, "b": sample(1)}, {"b": sample(2), "a": 2}]
    mine, theirs = (library.utils.data.default_collate(samples) for library in (tt, torch))
    assert_same(list(mine.items()), list(theirs.items()))


@pytest.mark.parametrize("lengths", [[0.5, 0.5], [0.1] * 10, [0.3, 0.3, 0.4], [20, 3], [1.0]])
def test_split_lengths(lengths):
    mine, theirs = (library.utils.data.random_split(range(23), lengths) for library in (tt, torch))
    assert list(map(len, mine)) == list(map(len, theirs))
