"""PyTorch's storages, by the ids that a pickle has for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._backends.backend import extent
from ..._core.tensor.base import Tensor
from ..._core.tensor.storage import Layout
from ..._ops.creation.from_data import from_numpy
from ..._ops.tensor.storages import TypedStorage
from ..._rules import dtypes
from ..._rules.dtypes import DType
from ..limits import Malformed
from ..memory import HostArray, Memory, Place
from .plain import sizes
from .table import CONSTANTS

# The first word of the classes of each dtype's storages, such as `FloatStorage`.
TYPED = {
    dtypes.bool_: "Bool",
    dtypes.uint8: "Byte",
    dtypes.int8: "Char",
    dtypes.int16: "Short",
    dtypes.int32: "Int",
    dtypes.int64: "Long",
    dtypes.float16: "Half",
    dtypes.bfloat16: "BFloat16",
    dtypes.float32: "Float",
    dtypes.float64: "Double",
    dtypes.complex64: "ComplexFloat",
    dtypes.complex128: "ComplexDouble",
    dtypes.QUANTIZED["qint8"]: "QInt8",
    dtypes.QUANTIZED["quint8"]: "QUInt8",
    dtypes.QUANTIZED["qint32"]: "QInt32",
}
UNTYPED = "torch.storage.UntypedStorage"


class StorageType(NamedTuple):
    dtype: DType

    @property
    def held(self) -> DType:
        return self.dtype._integers if isinstance(self.dtype, dtypes.QuantizedDType) else self.dtype


CONSTANTS[UNTYPED] = StorageType(dtypes.uint8)
for _dtype, _word in TYPED.items():
    CONSTANTS[f"torch.{_word}Storage"] = CONSTANTS[f"torch.cuda.{_word}Storage"] = StorageType(_dtype)


class StorageId(NamedTuple):
    held: DType
    key: str
    saved_on: str
    size: int
    # Before PyTorch 0.4, a storage could be a part of another: its first element and its size.
    part: tuple[int, ...] | None

    @property
    def nbytes(self) -> int:
        return self.size * self.held.itemsize


def storage_id(saved: object) -> StorageId:
    words = (
        [each.decode("latin-1") if type(each) is bytes else each for each in saved]
        if type(saved) is tuple
        else []
    )
    match words:
        case ["storage", StorageType() as kind, str(key), str(saved_on), int(size), *rest] if size >= 0:
            match rest:
                case [] | [None]:
                    return StorageId(kind.held, key, saved_on, int(size), None)
                case [(_, int(start), int(count))] if 0 <= start <= start + count <= size:
                    return StorageId(kind.held, key, saved_on, int(size), (int(start), int(count)))
        case ["module", *_]:
            raise Malformed("it holds a whole model, so save its state_dict() from PyTorch")
    raise Malformed("the description of a storage in it is damaged")


class Stored(TypedStorage):
    """A storage that tensors can be laid over."""

    def __init__(self, memory: Memory, held: DType, is_big_endian: bool, start: int, size: int) -> None:
        super().__init__(memory.view(Layout(held, (size,), (1,), start)))
        self._memory, self._held, self._is_big_endian = memory, held, is_big_endian
        self._start, self._nbytes = start * held.itemsize, size * held.itemsize

    def _view(self, offset: object, shape: object, strides: object, dtype: DType | None = None) -> Tensor:
        layout = Layout(dtype or self._held, sizes(shape), sizes(strides), *sizes([offset]))
        if len(layout.shape) != len(layout.strides) or layout.end > self._nbytes:
            raise ValueError(
                f"a tensor of the shape {list(layout.shape)} and the strides {list(layout.strides)} "
                f"at {offset} is not inside its storage of {self._nbytes} bytes"
            )
        if self._is_big_endian and layout.dtype.itemsize != self._held.itemsize:
            raise ValueError(f"{layout.dtype.name} from a big-endian machine is not supported")
        # Such a stride is never followed, but NumPy must be able to hold it.
        is_empty = not extent(layout.shape, layout.strides)
        strides = [min(step, 1 << 40) if is_empty or size == 1 else step for size, step in zip(*layout[1:3])]
        offset = 0 if is_empty else layout.offset + self._start // layout.dtype.itemsize
        return self._memory.view(layout._replace(strides=tuple(strides), offset=offset))


class Storages:
    """Reads each storage once. `read` gives its bytes, checked to be as many as the id says."""

    def __init__(
        self, read: Callable[[StorageId], HostArray], place: Place, is_big_endian: bool = False
    ) -> None:
        self._read, self._place, self._is_big_endian = read, place, is_big_endian
        self._memories: dict[str, tuple[Memory, int]] = {}

    def __call__(self, saved: Any) -> Stored:
        found = storage_id(saved)
        if found.key not in self._memories:
            contents = self._read(found)
            if self._is_big_endian:
                contents.view(f"u{found.held.to_real().itemsize}").byteswap(inplace=True)
            elements = from_numpy(contents.view(found.held._numpy))
            self._memories[found.key] = Memory(elements, found.saved_on, self._place), found.nbytes
        memory, nbytes = self._memories[found.key]
        if nbytes != found.nbytes:
            raise Malformed(f"it gives two sizes for the storage {found.key[:40]!r}")
        return Stored(memory, found.held, self._is_big_endian, *(found.part or (0, found.size)))
