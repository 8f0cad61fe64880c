"""Our counterparts of the functions with which PyTorch rebuilds its tensors."""

from __future__ import annotations

from typing import Any

from ..._backends.devices import META, Device
from ..._core.dispatch.kinds import KINDS
from ..._core.tensor.base import Tensor
from ..._core.tensor.formats import TensorLayout
from ..._core.tensor.hierarchy import CLASSES
from ..._core.tensor.spec import Size
from ..._kinds.quantized.schemes import QScheme
from ..._ops.creation.filled import empty
from ..._ops.creation.from_data import from_numpy
from ..._ops.tensor.subclasses import as_instance
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ...nn.parameter import Parameter
from ..classes import set_attributes
from .plain import sizes
from .storages import TYPED, Stored
from .table import CONSTANTS, Maker, Request, makes

UTILS = "torch._utils._rebuild"

CONSTANTS.update({f"torch.{each.name}": each for each in (*dtypes.ALL, *dtypes.QUANTIZED.values(), *QScheme)})
CONSTANTS.update({"torch.Tensor": Tensor, "torch.nn.parameter.Parameter": Parameter})
CONSTANTS.update(
    {
        f"{module}.{word}Tensor": CLASSES[f"{word}Tensor"]
        for module in ("torch", "torch.cuda")
        for word in TYPED.values()
        if f"{word}Tensor" in CLASSES
    }
)


def _of_type(cls: type, value: Any) -> Any:
    if not isinstance(value, cls):
        raise TypeError(f"expected a {cls.__name__}, not {type(value).__name__}")
    return value


def _to_copy(request: Request, value: Any) -> Any:
    """A view with a stride of 0 can have any size, so its elements are paid for before they are read."""
    if isinstance(value, Tensor):
        request.budget.spend(value.numel() * value.dtype.itemsize, "a tensor")
    elif value is not None and not isinstance(value, (int, float)):
        raise TypeError(f"expected a tensor or a number, not {type(value).__name__}")
    return value


@makes("torch.Size")
def _size(request: Request, items: Any) -> Size:
    return Size(_of_type(int, each) for each in _of_type(tuple, items))


@makes("torch.device")
def _device(request: Request, kind: object, index: Any = None) -> Device | str:
    """A device that we lack is kept as its name, since it is only a note of where a model ran."""
    if kind in ("cpu", "cuda", "meta"):
        return Device(str(kind), index if index is None else _of_type(int, index))
    return str(_of_type(str, kind)[:40]) + ("" if index is None else f":{_of_type(int, index)}")


@makes("torch.serialization._get_layout")
def _layout(request: Request, name: str) -> TensorLayout:
    return TensorLayout[name.removeprefix("torch.")]


@makes(f"{UTILS}_tensor", f"{UTILS}_tensor_v2")
def _tensor(
    request: Request,
    storage: object,
    offset: object,
    shape: object,
    strides: object,
    requires_grad: object = False,
    hooks: object = None,
    flags: object = None,
) -> Tensor:
    return _tensor_of_dtype(request, storage, offset, shape, strides, requires_grad, hooks, None, flags)


@makes(f"{UTILS}_tensor_v3")
def _tensor_of_dtype(
    request: Request,
    storage: object,
    offset: object,
    shape: object,
    strides: object,
    requires_grad: object,
    hooks: object,
    dtype: object,
    flags: Any = None,
) -> Tensor:
    dtype = None if dtype is None else _of_type(DType, dtype)
    tensor: Tensor = _of_type(Stored, storage)._view(offset, shape, strides, dtype)
    for flag in () if flags is None else _of_type(dict, flags):
        tensor = {"conj": Tensor.conj_physical, "neg": Tensor.neg}[flag](_to_copy(request, tensor))
    return tensor.requires_grad_(_of_type(bool, requires_grad))


@makes(f"{UTILS}_meta_tensor_no_storage")
def _meta(request: Request, dtype: object, shape: object, strides: object, requires_grad: object) -> Tensor:
    tensor = empty(sizes(shape), dtype=_of_type(DType, dtype), device=META)
    return tensor.requires_grad_(_of_type(bool, requires_grad))


@makes(f"{UTILS}_device_tensor_from_numpy", f"{UTILS}_device_tensor_from_cpu_tensor")
def _from_other_device(
    request: Request, data: Any, dtype: object, device: object, requires_grad: object
) -> Tensor:
    """A tensor of a device without storages, such as a TPU. It stays on the CPU."""
    tensor = _to_copy(request, data if isinstance(data, Tensor) else from_numpy(data))
    result: Tensor = tensor.detach().to(_of_type(DType, dtype))
    return result.requires_grad_(_of_type(bool, requires_grad))


def _with_state(tensor: Tensor, state: Any) -> Tensor:
    for attributes in state if isinstance(state, tuple) else (state,):
        if attributes is not None:
            set_attributes(tensor, attributes)
    return tensor


@makes(f"{UTILS}_parameter", f"{UTILS}_parameter_with_state")
def _parameter(
    request: Request, data: Any, requires_grad: object, hooks: object, state: object = None
) -> Tensor:
    return _with_state(Parameter(_of_type(Tensor, data), _of_type(bool, requires_grad)), state)


@makes("torch.nn.parameter.Parameter")
def _old_parameter(request: Request, data: Any = None, requires_grad: object = True) -> Tensor:
    """Before PyTorch 0.4 a parameter's state was its data, gradient, hooks, and two flags."""
    if request.states:
        data, _, _, requires_grad, _ = request.states.pop()
    return _parameter(request, data, requires_grad, None)


@makes("torch._tensor._rebuild_from_type_v2", "torch._tensor._rebuild_from_type")
def _from_type(request: Request, maker: object, cls: Any, arguments: object, state: object) -> Tensor:
    tensor = _of_type(Tensor, _of_type(Maker, maker).make(request, *_of_type(tuple, arguments)))
    if cls is not Tensor:
        tensor = as_instance(tensor.detach(), cls).requires_grad_(tensor.requires_grad)
    return _with_state(tensor, state)


@makes(f"{UTILS}_sparse_tensor")
def _sparse(request: Request, layout: object, data: Any) -> Tensor:
    name = _of_type(TensorLayout, layout).name
    fields = dict(zip(SPARSE_FIELDS[name == "sparse_coo"], _of_type(tuple, data)))
    size = sizes(fields.pop("size"))
    fields = {field: _to_copy(request, value) for field, value in fields.items()}
    values = _of_type(Tensor, fields.pop("values"))
    tensor = KINDS["sparse"]._from_fields(layout=name, size=size, values=values.detach(), **fields)
    return tensor.requires_grad_(values.requires_grad)


# In PyTorch's order, by whether the layout is COO.
SPARSE_FIELDS = {
    True: ("indices", "values", "size", "is_coalesced"),
    False: ("compressed_indices", "plain_indices", "values", "size"),
}


@makes(f"{UTILS}_qtensor")
def _quantized(
    request: Request, storage: object, offset: object, shape: object, strides: object, scheme: Any, *_: object
) -> Tensor:
    integers = _of_type(Stored, storage)._view(offset, shape, strides)
    parts = (_to_copy(request, each) for each in (integers, *_of_type(tuple, scheme)[1:]))
    fields = dict(zip(("integers", "scale", "zero_point", "axis"), parts))
    return KINDS["quantized"]._from_fields(**fields)


@makes(f"{UTILS}_nested_tensor")
def _nested(request: Request, buffer: Any, shapes: Any, strides: Any, offsets: Any) -> Tensor:
    tables = [_of_type(Tensor, each) for each in (shapes, strides, offsets)]
    if [each.ndim for each in tables] != [2, 2, 1]:
        raise ValueError("the tables of a nested tensor have the wrong ranks")
    # As Python objects, these take far more than they do in the file.
    request.budget.spend(sum(64 * (each.numel() + 4 * len(each)) for each in tables), "a nested tensor")
    elements = _of_type(Tensor, buffer).detach()
    items = [
        _to_copy(request, elements.as_strided(*row))
        for row in zip(*(each.tolist() for each in tables), strict=True)
    ]
    tensor = KINDS["nested"]._from_fields(tensors=items, dtype=buffer.dtype, layout="strided")
    return tensor.requires_grad_(buffer.requires_grad)
