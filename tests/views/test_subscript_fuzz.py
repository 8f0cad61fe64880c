"""Seeded random subscripts of every kind, read and written in both libraries."""

import random
import warnings

import numpy as np
import pytest

import typedtensor as tt

from ..oracle import ours, torch
from .comparing import REFUSALS, assert_agree, floats

CASES = 500


def random_item(rng, sizes):
    """One item of a subscript for the axes that remain, and how many it uses. A few are invalid."""
    size = sizes[0] if sizes else 1

    def position():
        return rng.randrange(-size, size) if size and rng.random() < 0.97 else size

    def bound():
        return rng.choice([None, rng.randint(-6, 6), np.int64(rng.randint(-6, 6))])

    def positions():
        shape = rng.choice([(2,), (2,), (1,), (3, 1), (1, 2), (3,), (0,)])
        return np.array([position() for _ in range(np.prod(shape))], np.int64).reshape(shape)

    def mask(rank):
        shape = sizes[:rank] if rng.random() < 0.95 else [size + 1]
        return np.array([rng.random() < 0.6 for _ in range(int(np.prod(shape)))], bool).reshape(shape)

    makers = [
        (5, position),
        (7, lambda: slice(bound(), bound(), rng.choice([None] * 12 + [1, 2, 2, 3, 9, 0, -1]))),
        (4, lambda: slice(None)),
        (2, lambda: None),
        (2, lambda: ...),
        (1, lambda: rng.choice([True, True, False, torch.tensor(True), torch.tensor(False)])),
        (1, lambda: rng.choice([np.int32, torch.tensor])(position())),
        (4, lambda: torch.from_numpy(positions()).to(rng.choice([torch.int64, torch.int32]))),
        (1, lambda: positions().tolist()),
        (1, positions),
        (2, lambda: torch.from_numpy(mask(rng.randint(1, 2)))),
        # PyTorch miscounts the axes of a larger mask that is not a tensor.
        (1, lambda: rng.choice([np.array, np.ndarray.tolist])(mask(1)) if sizes else None),
        (0.2, lambda: rng.choice([1.5, torch.ones(1), slice(0.5)])),
    ]
    item = rng.choices([make for _, make in makers], [weight for weight, _ in makers])[0]()
    if item is None or item is ... or isinstance(item, bool):
        return item, 0
    is_mask = not isinstance(item, slice) and np.asarray(item).dtype == bool
    return item, np.ndim(item) if is_mask else 1


def random_case(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    shape = [rng.choice([0, 1, 1, *[2, 3, 4] * 6]) for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 3, 4, 4]))]
    items, used = [], 0
    for _ in range(rng.randint(min(len(shape), 1), len(shape) + 1)):
        item, count = random_item(rng, shape[used:])
        if used + count <= len(shape) or rng.random() < 0.1:
            items.append(item)
            used += count
    index = items[0] if len(items) == 1 and rng.random() < 0.7 else tuple(items)
    source = torch.randn(shape[::-1], dtype=torch.float64)
    source = source.permute(*reversed(range(len(shape)))) if shape else source
    return rng, (source.contiguous() if seed % 3 else source).requires_grad_(seed % 2 == 1), index


def numbered_selection(source, index):
    """The place of each selected element, or None if PyTorch refuses the index."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return torch.arange(source.numel()).reshape(source.shape)[index]
        except REFUSALS:
            return None


def only_pytorch_skips_the_bounds(source, index):
    """PyTorch does not look at the indices of a selection without elements."""
    selected = numbered_selection(source, index)
    if source.numel() and (selected is None or selected.numel()):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours(source)[ours(index)]
    except tt.TensorError as error:
        return "is out of range for axis" in str(error)
    return False


def cases():
    for seed in range(CASES):
        rng, source, index = random_case(seed)
        if not only_pytorch_skips_the_bounds(source, index):
            yield rng, source, index


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_reading():
    accepted = 0
    for _, source, index in cases():
        if assert_agree(lambda _, x, index: x[index], source, index):
            accepted += 1
            mine, result = ours(source), source[index]
            is_view = result.untyped_storage().data_ptr() == source.untyped_storage().data_ptr()
            shares = np.shares_memory(mine[ours(index)].detach().numpy(), mine.detach().numpy())
            assert not result.numel() or shares == is_view, index
    assert CASES // 2 < accepted < CASES


def assign(library, source, index, value):
    target = source.clone()
    target[index] = value
    return target


def test_writing():
    accepted = 0
    for rng, source, index in cases():
        selected = numbered_selection(source, index)
        values = [rng.choice([2.5, 3, True]), floats()]
        # Which of two values for one element wins is not defined.
        if selected is not None and selected.numel() and len(selected.unique()) == selected.numel():
            shape = [rng.choice([size] * 12 + [1] * 3 + [5]) for size in selected.shape]
            shape = rng.choice([shape, shape, shape[1:], [1, *shape]])
            values += [floats(*shape), floats(*shape).detach()] * 3
        accepted += assert_agree(assign, source, index, rng.choice(values))
    assert CASES // 2 < accepted < CASES


@pytest.mark.parametrize(
    "index",
    [[[0, 1], [1, 2]], [0, None], [slice(None), 1], [torch.tensor(0), torch.tensor(1)], range(2), (..., ...)],
    ids=str,
)
def test_lists_that_stand_for_tuples(index):
    assert assert_agree(lambda _, x, index: x[index], floats(2, 3, 4), index)


@pytest.mark.parametrize(
    "index", [0, slice(1), True, False, [0], [True, False], ([True, False], [0])], ids=str
)
def test_a_value_of_another_dtype(index):
    for value in torch.tensor(7), torch.tensor([7, 8, 9]):
        assert_agree(assign, floats(2, 3), index, value)


def test_bytes_are_a_mask():
    assert assert_agree(
        lambda _, x, index: x[:, index], floats(2, 3), torch.tensor([2, 0, 1], dtype=torch.uint8)
    )


def test_a_position_is_applied_before_the_index_tensors():
    assert tt.zeros(2, 3, 4)[0, :, [0, 1]].shape == (3, 2)
