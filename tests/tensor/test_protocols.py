import operator

import numpy as np
import pytest

import typedtensor as tt


@pytest.fixture
def print_options():
    yield
    tt.set_printoptions(profile="default")


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: tt.tensor(3), "LongTensor0D(3)"),
        (lambda: tt.tensor([True, False]), "BoolTensor1D[2]([ True, False])"),
        (lambda: tt.tensor([1.0, -tt.inf, tt.nan]), "FloatTensor1D[3]([  1., -inf,  nan])"),
        (lambda: tt.tensor([0.5, -1]).bfloat16(), "BFloat16Tensor1D[2]([ 0.5000, -1.0000])"),
        (lambda: tt.tensor([1e-6, 1]), "FloatTensor1D[2]([1.0000e-06, 1.0000e+00])"),
        (lambda: tt.tensor([1 - 2.5j]).chalf(), "CHalfTensor1D[1]([1.-2.5000j])"),
        (lambda: tt.eye(2).int(), "IntTensor2D[2, 2]([[1, 0],\n                   [0, 1]])"),
        (lambda: tt.zeros(0, 2), "FloatTensor2D[0, 2]([])"),
        (lambda: tt.ones(1, dtype=tt.uint16), "Tensor1D[1]([1], dtype=typedtensor.uint16)"),
        (lambda: tt.ones(2, device="meta"), "FloatTensor1D[2](..., device='meta')"),
        (lambda: tt.ones((), requires_grad=True), "FloatTensor0D(1., requires_grad=True)"),
        (lambda: tt.ones((), requires_grad=True) * 2, "FloatTensor0D(2., grad_fn=<MulBackward>)"),
        (lambda: tt.arange(2000), "LongTensor1D[2000]([   0,    1,    2, ..., 1997, 1998, 1999])"),
        (lambda: tt.ones(1).expand(10**12), "FloatTensor1D[1000000000000]([1., 1., 1., ..., 1., 1., 1.])"),
    ],
)
def test_repr(make, text):
    assert repr(make()) == str(make()) == text


def test_print_options(print_options):
    tt.set_printoptions(precision=1, threshold=3, edgeitems=1)
    assert repr(tt.arange(4) / 4) == "FloatTensor1D[4]([0.0, ..., 0.8])"
    tt.set_printoptions(profile="full", sci_mode=True)
    assert repr(tt.zeros(1001)).count("0.0000e+00") == 1001
    with pytest.raises(tt.ArgumentError):
        tt.set_printoptions(precision=-1)


def test_numbers():
    assert f"{tt.tensor(2.5):.2f} {tt.tensor(2)}" == "2.50 2"
    assert (int(tt.tensor([2.7])), float(tt.tensor(2)), complex(tt.tensor(1j).chalf())) == (2, 2.0, 1j)
    assert "abc"[tt.tensor(1)] == "b" and not tt.zeros(1, 1)
    assert type(tt.ones(1).bfloat16().item()) is type(tt.ones(1).bfloat16().tolist()[0]) is float
    for convert, value in (
        (operator.index, tt.tensor(1.0)),
        (bool, tt.ones(2)),
        (bool, tt.ones(0)),
        (int, tt.tensor(tt.nan)),
        (float, tt.tensor(1j)),
        (float, tt.ones((), device="meta")),
        ("{:.2f}".format, tt.ones(2)),
        (len, tt.tensor(1)),
        (iter, tt.tensor(1)),
    ):
        with pytest.raises(tt.TensorError):
            convert(value)


def test_sequences():
    x = tt.arange(6.0).view(3, 2)
    for row in x:
        row += 1
    assert len(x) == 3 and 6 in x and 0 not in x
    assert reversed(x).tolist() == [[5, 6], [3, 4], [1, 2]]
    first, _, third = x.requires_grad_()
    (first + 2 * third).sum().backward()
    assert x.grad.tolist() == [[1, 1], [0, 0], [2, 2]]


def test_to():
    x = tt.ones(2)
    assert x.to("cpu") is x.to(tt.float32, True) is x.to(x) is x.float() is x.cpu() is x.to() is x
    for copy in (x.to(tt.float32, False, True), x.to("cpu", None, False, True), x.to(x, copy=True)):
        assert copy.data_ptr() != x.data_ptr()
    other = tt.ones(1, dtype=tt.int8, device="meta")
    for result in (x.to(other), x.to(other=other), x.type_as(other), x.to("meta", "int8")):
        assert result.is_meta and result.dtype is tt.int8
    for arguments in (("float33",), (tt.half, tt.half), (1.5,)):
        with pytest.raises(tt.TensorError):
            x.to(*arguments)


def test_type():
    x = tt.ones(2)
    assert x.long().type() == "typedtensor.LongTensor"
    for spelling in (tt.int64, tt.LongTensor, tt.IntegralTensor1D, "torch.LongTensor", x.long().type()):
        assert x.type(spelling).dtype is tt.int64
    with pytest.raises(tt.ShapeError):
        x.type(tt.LongTensor2D)


def test_metadata():
    x = tt.ones(2, 3, 4, 5).to(memory_format=tt.channels_last)
    assert x.memory_format() is tt.channels_last and x.is_channels_last_2d() and not x.is_channels_last_3d()
    assert x[:, :2].is_channels_last() and not x[:, :2].is_channels_last_2d()
    assert x.is_cpu and x.defined() and x.is_same_size(x) and not x.to("meta").defined()
    assert not (x.is_cuda or x.is_sparse or x.is_conj() or x.is_neg() or x.is_distributed() or x.is_pinned())
    with pytest.raises(tt.ArgumentError):
        tt.ones(1, 2).dim_order(ambiguity_check=True)


@pytest.mark.parametrize("apply", [operator.add, operator.mul, operator.pow, operator.lt, operator.matmul])
def test_numpy_operands_give_tensors(apply):
    array = np.array([[1, 2], [3, 4]], np.float32)
    x = tt.tensor(array.T)
    for other in (array, array[::-1], *([] if apply is operator.matmul else [np.float32(2)])):
        for result, expected in (
            (apply(x, other), apply(array.T, other)),
            (apply(other, x), apply(other, array.T)),
        ):
            assert isinstance(result, tt.Tensor) and result.tolist() == expected.tolist()


def test_array_interface():
    x = tt.zeros(2)
    np.asarray(x)[0] = x.numpy()[1] = 1
    np.array(x)[0] = 5
    assert x.tolist() == [1, 1] and np.asarray(x, np.int8).dtype == np.int8
    assert isinstance(np.sqrt(x), tt.FloatTensor1D) and not hasattr(x, "__cuda_array_interface__")
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, np.int8, copy=False)
    with pytest.raises(tt.AutogradError, match="detach"):
        np.asarray(x.requires_grad_())
    assert x.numpy(force=True).tolist() == [1, 1]


def test_cuda_without_a_gpu():
    if tt.cuda.is_available():
        pytest.skip("there is a GPU")
    tt.cuda.manual_seed(0)
    tt.cuda.empty_cache()
    assert tt.cuda.device_count() == tt.cuda.memory_allocated() == tt.cuda.memory_reserved() == 0
    for call in (tt.cuda.synchronize, tt.cuda.current_device, tt.ones(1).cuda, lambda: tt.Generator("cuda")):
        with pytest.raises(tt.DeviceError, match="CUDA is not available"):
            call()
