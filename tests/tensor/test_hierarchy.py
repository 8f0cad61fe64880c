import numpy as np
import pytest

import typedtensor as tt

EXACT = {
    "CHalf": tt.complex32, "CFloat": tt.complex64, "CDouble": tt.complex128,
    "Half": tt.float16, "BFloat16": tt.bfloat16, "Float": tt.float32, "Double": tt.float64,
    "Char": tt.int8, "Short": tt.int16, "Int": tt.int32, "Long": tt.int64,
    "Byte": tt.uint8, "Bool": tt.bool,
}  # fmt: skip
MEMBERS = {name: {dtype} for name, dtype in EXACT.items()} | {
    "": {*EXACT.values(), tt.uint16, tt.uint32, tt.uint64},
    "ComplexFloating": {tt.complex32, tt.complex64, tt.complex128},
    "Floating": {tt.float16, tt.bfloat16, tt.float32, tt.float64},
    "Integral": {tt.int8, tt.int16, tt.int32, tt.int64, tt.uint8, tt.bool},
    "SignedInteger": {tt.int8, tt.int16, tt.int32, tt.int64},
    "UnsignedInteger": {tt.uint8, tt.bool},
}
CLASSES = {
    getattr(tt, f"{family}Tensor{'' if rank is None else f'{rank}D'}"): (dtypes, rank)
    for family, dtypes in MEMBERS.items()
    for rank in (None, *range(7))
}


def test_there_are_152_classes():
    assert len(CLASSES) == 152


def test_issubclass_is_inclusion():
    for cls, (dtypes, rank) in CLASSES.items():
        for parent, (parent_dtypes, parent_rank) in CLASSES.items():
            assert issubclass(cls, parent) == (dtypes <= parent_dtypes and parent_rank in (None, rank))


@pytest.mark.parametrize("dtype", sorted(MEMBERS[""], key=str), ids=str)
def test_isinstance_follows_dtype_and_rank(dtype):
    for rank in range(8):
        tensor = tt.zeros((1,) * rank, dtype=dtype)
        for cls, (dtypes, wanted) in CLASSES.items():
            assert isinstance(tensor, cls) == (dtype in dtypes and wanted in (None, rank))


def test_every_class_constructs_its_own_instances():
    for cls, (dtypes, rank) in CLASSES.items():
        assert isinstance(cls(), cls)
        assert cls().shape == (0,) * (1 if rank is None else rank)
        for dtype in dtypes:
            made = cls(np.ones((2,) * (3 if rank is None else rank), bool), dtype=dtype)
            assert isinstance(made, cls) and made.dtype is dtype


def test_the_class_follows_operators():
    x = tt.LongTensor1D([1, 2])
    assert type(x / 2) is tt.FloatTensor1D
    assert type(x.sum() > 0) is tt.BoolTensor0D
    assert type(x.unsqueeze_(0)) is tt.LongTensor2D and not isinstance(x, tt.Tensor1D)
    assert type(x.resize_(1, 1, 2)) is tt.LongTensor3D
    assert type(tt.zeros(2, 2, 2, 2, out=x.resize_(0))) is tt.LongTensor4D


def test_other_arrays_are_not_tensors():
    assert not isinstance(np.zeros(2), tuple(CLASSES))
    assert not tt.is_tensor(np.zeros(2)) and tt.is_tensor(tt.zeros(2))


class Tagged(tt.Tensor):
    pass


class Image(tt.FloatingTensor3D):
    __slots__ = ("source",)


def test_a_subclass_follows_dtype_and_rank():
    x = Tagged([1.0, 2.0], requires_grad=True)
    assert isinstance(x, Tagged) and isinstance(x, tt.FloatTensor1D)
    (x * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]
    y = Tagged(2).unsqueeze_(0)
    assert isinstance(y, Tagged) and isinstance(y, tt.FloatTensor2D) and not isinstance(y, tt.Tensor1D)
    assert type(y + 1) is tt.FloatTensor2D


def test_a_subclass_keeps_its_promise():
    image = Image(3, 4, 4, dtype="half")
    assert isinstance(image, Image) and isinstance(image, tt.HalfTensor3D)
    with pytest.raises(tt.ShapeError):
        image.unsqueeze_(0)
    assert image.shape == (3, 4, 4)
    with pytest.raises(tt.DTypeError):
        tt.zeros(1, 1, 1).long().as_subclass(Image)


def test_as_subclass_is_a_view_with_history():
    x = tt.ones(2, requires_grad=True)
    y = x.as_subclass(Tagged)
    assert isinstance(y, Tagged) and not isinstance(x, Tagged) and y.data_ptr() == x.data_ptr()
    assert type(y.as_subclass(tt.Tensor)) is tt.FloatTensor1D
    y.sum().backward()
    assert x.grad.tolist() == [1, 1]
    with pytest.raises(TypeError):
        x.as_subclass(int)


def test_dtype_enum():
    assert {member.dtype for member in tt.DTypeEnum} == MEMBERS[""]
    assert tt.DTypeEnum("torch.long") is tt.DTypeEnum.int64 is tt.DTypeEnum.long
    assert tt.ones(1).to(tt.DTypeEnum.half).dtype is tt.float16
