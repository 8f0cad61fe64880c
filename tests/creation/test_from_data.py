import array
from collections import deque
from fractions import Fraction

import numpy as np
import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import evaluate


@pytest.mark.parametrize(
    ("data", "dtype", "values"),
    [
        ([], tt.float32, []),
        ([[], []], tt.float32, [[], []]),
        ([True, 2], tt.int64, [1, 2]),
        (((1, 2.5), [3, 4]), tt.float32, [[1, 2.5], [3, 4]]),
        ([1, 2j], tt.complex64, [1, 2j]),
        ([2**63 - 1], tt.int64, [2**63 - 1]),
        ([range(2), deque([2, 3])], tt.int64, [[0, 1], [2, 3]]),
        (np.float64(2), tt.float64, 2),
        ([np.int8(1), np.uint8(200)], tt.int16, [1, 200]),
        ([np.float64(0.1), 1], tt.float64, [0.1, 1]),
        ([np.ones(2, "f2"), np.zeros(2, "f2")], tt.float16, [[1, 1], [0, 0]]),
        ([np.ones(1, "i1"), np.ones(1, ">f8")], tt.float64, [[1], [1]]),
        ([np.ones(1, "i1"), [2]], tt.int64, [[1], [2]]),
        ([tt.tensor(1).half(), tt.ones(1).half()], tt.float16, [1, 1]),
        ([Fraction(1, 2)], tt.float32, [0.5]),
        ([1e300], tt.float32, [float("inf")]),
    ],
)
def test_inference(data, dtype, values):
    result = tt.tensor(data)
    assert result.dtype is dtype and result.tolist() == values


@pytest.mark.parametrize(
    "data", [[[1], 2], [1, [2]], [[1], []], [[], [1]], [np.ones(2), np.ones(3)], [tt.ones(2)], [[[1]], [2]]]
)
def test_ragged(data):
    with pytest.raises(tt.ShapeError):
        tt.tensor(data)


@pytest.mark.parametrize("data", ["12", ["1"], None, [None], {1: 2}, {1}, b"1", iter([1])])
def test_not_numbers(data):
    with pytest.raises(tt.ArgumentTypeError, match="numbers"):
        tt.tensor(data)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (2**63, None),
        ([1, -(2**63) - 1], None),
        ([10**5000, 0.5], None),
        ([-1], tt.uint8),
        ([np.int64(128)], tt.int8),
        ([np.array([128])], tt.int8),
        (np.array([2**63], "u8"), tt.int64),
        (np.array([2.0**63]), tt.int64),
        ([float("nan")], tt.int32),
        (np.array([np.nan]), tt.int32),
        ([300.0], tt.uint8),
        ([70000], tt.float16),
    ],
    ids=lambda value: type(value).__name__,
)
def test_nothing_wraps(data, dtype):
    for make in (tt.tensor, tt.as_tensor):
        with pytest.raises(tt.RangeError):
            make(data, dtype=dtype)


def test_endless_data_is_refused_quickly():
    loop = []
    loop += [loop, loop]
    with pytest.raises(tt.ShapeError, match="contains itself"):
        tt.tensor(loop)
    doubled = [0]
    for _ in range(60):
        doubled = [doubled, doubled]
    with pytest.raises(tt.OutOfMemoryError):
        tt.tensor(doubled)


@pytest.mark.parametrize("name", ["object", "<U1", "datetime64[s]"])
def test_unsupported_dtypes_are_named(name):
    for make in (tt.tensor, tt.as_tensor, tt.from_numpy, tt.from_dlpack, tt.Tensor):
        with pytest.raises(tt.DTypeError) as caught:
            make(np.zeros(1, name))
        assert name in str(caught.value)


def test_sharing():
    source = np.zeros((2, 4))[:, ::2]
    for make in (tt.from_numpy, tt.as_tensor, tt.asarray, tt.from_dlpack):
        make(source).add_(1)
    tt.tensor(source).add_(1)
    tt.asarray(source, copy=True).add_(1)
    assert (source == 4).all()
    x = tt.ones(1, requires_grad=True)
    assert tt.as_tensor(x) is x and tt.as_tensor(x, tt.float64).requires_grad


def test_awkward_arrays_are_read_correctly():
    base = np.arange(6.0).reshape(2, 3)
    records = np.array([(1, 2.0), (3, 4.0)], "i1,f8")
    for source in (base[::-1, ::-1], base[:1][::-1], base.astype(">f4"), records["f1"], base.T):
        tensor = tt.as_tensor(source)
        assert tensor.tolist() == (tensor + 0).tolist() == source.tolist()
        assert min(tensor.stride()) >= 0
    with pytest.raises(tt.ArgumentError, match="copy"):
        tt.asarray(base[::-1], copy=False)


@pytest.mark.parametrize("array", [np.zeros(3)[::-1], np.zeros(3, ">f4"), np.zeros(2, "i1,f8")["f1"]])
def test_no_write_is_lost_in_a_copy_of_an_awkward_array(array):
    for share in (tt.from_numpy, tt.from_dlpack, lambda array: tt.as_tensor(array).add_(1)):
        with pytest.raises(ValueError, match=r"cannot be shared|read-only"):
            share(array)
    assert tt.tensor(array).add_(1).sum() == len(array)


@pytest.mark.parametrize("dtype", [tt.uint8, tt.int8, tt.int16, tt.uint16])
def test_every_float_wraps_around_alike(dtype):
    values = tt.tensor([-1.0, -3.5, 200, 384])
    for source in (tt.bfloat16, tt.float16, tt.float64):
        assert values.to(source).to(dtype).tolist() == values.long().to(dtype).tolist()


def test_a_read_only_array_is_not_written():
    source = np.broadcast_to(np.ones(2), (2,))
    with pytest.raises(tt.ArgumentError, match="read-only"):
        tt.from_numpy(source).zero_()
    assert tt.tensor(source).zero_().tolist() == [0, 0]


def test_buffers():
    buffer = array.array("i", [1, 2, 3])
    tt.frombuffer(buffer, dtype=tt.int32, count=1, offset=4).neg_()
    assert tt.asarray(buffer, dtype=tt.int32).tolist() == [1, -2, 3]
    for options in ({"count": 4}, {"count": 0}, {"offset": 12}, {"offset": 1}, {"offset": -4}):
        with pytest.raises(tt.ArgumentError):
            tt.frombuffer(buffer, dtype=tt.int32, **options)


def test_the_checker_opens_no_file(tmp_path):
    assert evaluate(lambda: tt.from_file(tmp_path / "values", shared=True, size=4).shape) == [(4,)]
    assert not list(tmp_path.iterdir())


def test_from_file(tmp_path):
    path = tmp_path / "values"
    tt.from_file(path, shared=True, size=3).fill_(2)
    tt.from_file(path, size=3).zero_()
    assert np.fromfile(path, np.float32).tolist() == [2, 2, 2]
    for name, size in ((path, 4), (tmp_path / "missing", 1)):
        with pytest.raises(tt.ArgumentError):
            tt.from_file(name, size=size)
