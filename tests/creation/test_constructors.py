import numpy as np
import pytest

import typedtensor as tt


@pytest.mark.parametrize(
    ("make", "cls", "values"),
    [
        (lambda: tt.FloatTensor(), tt.FloatTensor1D, []),
        (lambda: tt.FloatTensor0D(), tt.FloatTensor0D, 0),
        (lambda: tt.FloatTensor(3), tt.FloatTensor1D, [0, 0, 0]),
        (lambda: tt.FloatTensor1D(np.int64(2)), tt.FloatTensor1D, [0, 0]),
        (lambda: tt.FloatTensor(tt.ones(1, 2).shape), tt.FloatTensor2D, [[0, 0]]),
        (lambda: tt.FloatTensor((1, 2)), tt.FloatTensor1D, [1, 2]),
        (lambda: tt.LongTensor0D(3), tt.LongTensor0D, 3),
        (lambda: tt.FloatTensor(3.0), tt.FloatTensor0D, 3),
        (lambda: tt.BoolTensor(True), tt.BoolTensor0D, True),
        (lambda: tt.Tensor([1, 2]), tt.FloatTensor1D, [1, 2]),
        (lambda: tt.Tensor([1j]), tt.CFloatTensor1D, [1j]),
        (lambda: tt.Tensor1D([1, 2]), tt.LongTensor1D, [1, 2]),
        (lambda: tt.Tensor1D(1), tt.FloatTensor1D, [0]),
        (lambda: tt.FloatingTensor([1, 2]), tt.FloatTensor1D, [1, 2]),
        (lambda: tt.FloatingTensor(np.ones(1)), tt.DoubleTensor1D, [1]),
        (lambda: tt.FloatingTensor(np.arange(2)), tt.FloatTensor1D, [0, 1]),
        (lambda: tt.ComplexFloatingTensor([1]), tt.CFloatTensor1D, [1]),
        (lambda: tt.IntegralTensor([1.9]), tt.LongTensor1D, [1]),
        (lambda: tt.SignedIntegerTensor([1]), tt.IntTensor1D, [1]),
        (lambda: tt.UnsignedIntegerTensor(1), tt.ByteTensor1D, [0]),
        (lambda: tt.ones(1).short().new(2), tt.ShortTensor1D, [0, 0]),
        (lambda: tt.ones(1).short().new([[2]]), tt.ShortTensor2D, [[2]]),
    ],
)
def test_results(make, cls, values):
    assert type(make()) is cls and make().tolist() == values


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: tt.FloatTensor2D([1, 2]), tt.ShapeError, "FloatTensor2D is 2D"),
        (lambda: tt.FloatTensor2D(3), tt.ShapeError, "is 1D"),
        (lambda: tt.FloatTensor([[1], [2, 3]]), tt.ShapeError, "FloatTensor: the data is ragged"),
        (lambda: tt.FloatTensor(2, -1), tt.ShapeError, "negative"),
        (lambda: tt.FloatTensor(2, 1.5), TypeError, "sizes"),
        (lambda: tt.FloatTensor(2, True), TypeError, "bool"),
        (lambda: tt.FloatingTensor(2, dtype="long"), tt.DTypeError, "not int64"),
        (lambda: tt.Tensor(2, dtype="float33"), tt.DTypeError, "float33"),
        (lambda: tt.Tensor(2, device="gpu"), tt.DeviceError, "gpu"),
        (lambda: tt.FloatTensor([1j]), tt.DTypeError, "complex"),
        (lambda: tt.ByteTensor([256]), tt.RangeError, "256"),
        (lambda: tt.ByteTensor(np.array([-1])), tt.RangeError, "-1"),
        (lambda: tt.CharTensor(tt.tensor([200])), tt.RangeError, "200"),
        (lambda: tt.LongTensor(2, requires_grad=True), tt.DTypeError, "requires grad"),
        (lambda: tt.FloatTensor([1], out=tt.ones(1)), TypeError, "not with data"),
        (lambda: tt.FloatTensor(1, out=tt.ones(1).long()), tt.DTypeError, "int64"),
        (lambda: tt.FloatTensor(1, layout="strided"), TypeError, "layout"),
        (lambda: tt.FloatTensor(1, memory_format=tt.channels_last), tt.ShapeError, "4D"),
        (lambda: tt.FloatTensor(range(10**20)), MemoryError, "too long"),
        (lambda: tt.FloatTensor(1 << 40, 1 << 40), MemoryError, "too large"),
    ],
)
def test_refusals(make, error, words):
    with pytest.raises(error, match=words) as caught:
        make()
    assert isinstance(caught.value, tt.TensorError)


@pytest.mark.parametrize(
    "spelling", [tt.int64, tt.DTypeEnum.long, np.int64, np.dtype("i8"), "int64", "long", "torch.int64"]
)
def test_dtype_spellings(spelling):
    assert tt.Tensor(1, dtype=spelling).dtype is tt.ones(1).to(spelling).dtype is tt.int64


def test_keywords():
    assert tt.Tensor(1, dtype="default", device="default").dtype is tt.float32
    assert tt.Tensor(1, device="cuda_if_available").is_cuda == tt.cuda.is_available()
    assert tt.FloatTensor([1], device="meta").is_meta
    assert tt.FloatTensor([1], requires_grad=True).requires_grad
    assert tt.FloatTensor(1, layout=tt.strided).layout is tt.strided
    assert tt.FloatTensor(2, 3, 4, 5, memory_format=tt.channels_last).stride() == (60, 1, 15, 3)


def test_out():
    out = tt.ones(2, 3, 4, 5, dtype=tt.float64)
    view = out[0]
    assert tt.FloatingTensor(2, 3, 4, 5, out=out) is out and not view.any()
    tt.FloatingTensor(2, 3, 4, 5, out=out, memory_format=tt.channels_last, requires_grad=True)
    assert out.is_channels_last_2d() and out.requires_grad


def test_pin_memory_needs_a_gpu():
    if tt.cuda.is_available():
        assert tt.FloatTensor(2, pin_memory=True).is_pinned()
    else:
        with pytest.raises(tt.DeviceError, match="CUDA is not available"):
            tt.FloatTensor(2, pin_memory=True)


def test_data_is_copied_without_history():
    array, tensor = np.zeros(2, np.float32), tt.zeros(2, requires_grad=True)
    tt.FloatTensor(array).add_(1)
    tt.FloatTensor(tensor).add_(1)
    assert not array.any() and not tensor.any()
