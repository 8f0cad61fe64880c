"""PyTorch as the reference: moving values between the two libraries, and comparing results."""

import numpy as np

import typedtensor as tt
from typedtensor._core.tensor.memory import Storage
from typedtensor._rules.shapes import MAX_RANK

from .optional import require
from .seeding import SEED

torch = require("torch", "as the reference; install the oracle extra")
# The module that loads PyTorch does so after `conftest.py` has seeded the other generators.
torch.manual_seed(SEED)

# PyTorch's own defaults for comparing results: (rtol, atol).
TOLERANCES = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
    "complex32": (1e-3, 1e-5),
    "complex64": (1.3e-6, 1e-5),
    "complex128": (1e-7, 1e-7),
}


def name_of(constant):
    return str(constant).rpartition(".")[2]


def ours(value):
    """A copy of `value` with each PyTorch object replaced by ours. Tensors keep their strides and storage."""
    if isinstance(value, torch.Tensor):
        return _our_tensor(value)
    if isinstance(value, torch.Size):
        return tt.Size(value)
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return getattr(tt, name_of(value))
    if isinstance(value, torch.device):
        return tt.device(str(value))
    if isinstance(value, torch.Generator):
        return tt.Generator()
    if isinstance(value, slice):
        return slice(*ours((value.start, value.stop, value.step)))
    if isinstance(value, dict):
        return {key: ours(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(ours, value))
    return value


def _our_tensor(tensor):
    if tensor.layout != torch.strided:
        raise NotImplementedError("only dense tensors are converted")
    source = tensor.detach().resolve_conj().resolve_neg()
    if source.is_meta or source.ndim > MAX_RANK:
        return tt.empty(source.shape, dtype=name_of(source.dtype), device="meta")
    dtype = getattr(tt, name_of(source.dtype))._numpy
    memory = torch.empty(0, dtype=torch.uint8).set_(source.untyped_storage()).numpy().copy()
    if source.numel():
        strides = [stride * dtype.itemsize for stride in source.stride()]
        array = np.ndarray(source.shape, dtype, memory, source.storage_offset() * dtype.itemsize, strides)
    else:
        array = np.empty(source.shape, dtype)
    result = tt.from_numpy(array)
    if source.numel():
        result._storage = Storage(memory, result.device)
    return result.requires_grad_(tensor.requires_grad)


def as_array(tensor):
    """The values of either library's tensor, with halves widened so that NumPy can compare them."""
    wide = {"bfloat16": "float32", "float16": "float32", "complex32": "complex64"}.get(name_of(tensor.dtype))
    if isinstance(tensor, torch.Tensor):
        tensor = tensor.detach().resolve_conj().resolve_neg()
        return (tensor.to(getattr(torch, wide)) if wide else tensor).numpy(force=True)
    return tensor.detach().to("cpu", wide).numpy()


def assert_same(actual, expected, *, values=True, rtol=None, atol=None):
    """Asserts that our result has the structure, dtypes, shapes and values of PyTorch's."""
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, tt.Tensor), f"a {type(actual).__name__}, not a tensor"
        found, wanted = ((name_of(each.dtype), tuple(each.shape)) for each in (actual, expected))
        assert found == wanted, f"{found}, not {wanted}"
        assert type(actual._data) is not np.ndarray or (
            (actual._data.dtype.name, actual._data.shape) == found
        ), f"the kernel gave {actual._data.dtype}{actual._data.shape}, but the rule says {found}"
        if not values:
            return
        if found[0] not in TOLERANCES:
            np.testing.assert_array_equal(as_array(actual), as_array(expected))
            return
        default_rtol, default_atol = TOLERANCES[found[0]]
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(
                as_array(actual),
                as_array(expected),
                rtol=default_rtol if rtol is None else rtol,
                atol=default_atol if atol is None else atol,
            )
    elif isinstance(expected, (tuple, list)):
        assert isinstance(actual, (tuple, list)), f"a {type(actual).__name__}, not a sequence"
        assert len(actual) == len(expected), f"{len(actual)} results, not {len(expected)}"
        fields = getattr(expected, "_fields", None) or getattr(expected, "__match_args__", None)
        assert not fields or getattr(actual, "_fields", None) == tuple(fields), f"the fields must be {fields}"
        for first, second in zip(actual, expected):
            assert_same(first, second, values=values, rtol=rtol, atol=atol)
    else:
        expected = ours(expected)
        assert type(actual) is type(expected), f"{actual!r}, not {expected!r}"
        assert not values or actual == expected or (actual != actual and expected != expected), (
            f"{actual!r}, not {expected!r}"
        )
