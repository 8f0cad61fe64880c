"""The tensor object. Its operators are declared in `_ops` and inherited from `Methods`."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, TypeAlias

from typing_extensions import TypeVarTuple, Unpack

from ..._backends.backend import Array
from ..._backends.devices import Device
from ..._rules.dtypes import DType
from ..._rules.promotion import Number
from .memory import Move, Storage
from .methods import Methods
from .nodes import Leaf, Node
from .spec import Size, Spec

Sizes = TypeVarTuple("Sizes", default=Unpack[tuple[Any, ...]])


class Tensor(Methods, Generic[*Sizes]):
    """A tensor of any dtype and rank. Each instance belongs to the subclass for its dtype and rank.

    Make one with `tensor`, `zeros`, `randn` and their like. In an annotation, a subclass such as
    `FloatTensor2D[B, D]` says its dtype and sizes.

    >>> x = tt.zeros(2, 3)
    >>> type(x).__name__, isinstance(x, tt.Tensor)
    ('FloatTensor2D', True)
    """

    __slots__ = ("__dict__", "__weakref__", "_base", "_base_node", "_data", "_node", "_spec", "_written")

    # None on the meta device.
    _data: Array
    _spec: Spec
    # Where a gradient for this tensor goes. Read it through `node_of`, since a view's can be out of date.
    _node: Node | None
    # The tensor that this one is a view of, and that tensor's node when this one's was worked out.
    _base: Tensor | None
    _base_node: Node | None

    # Unset until the first write in place.
    _written: bool

    # Most tensors never need these, so they cost nothing until they are set.
    _storage: Storage | None = None
    _grad: Tensor | None = None
    _leaf: Leaf | None = None
    # Set once it has been given other memory, which leaves its earlier views behind.
    _moved: Move | None = None
    # The count of writes when its history last changed without one, and the ranks of its nodes at that count.
    _relinked: tuple[int, frozenset[int]] = (0, frozenset())
    # Whether its memory is another tensor's, whose history would miss a write.
    _borrowed: bool = False
    # What a tensor of another kind has that a dense one lacks.
    _parts: Any

    # What the class promises: the dtypes of its family, the family's default dtype, and its rank.
    _dtypes: ClassVar[tuple[DType, ...]]
    _default_dtype: ClassVar[DType | None] = None
    _rank: ClassVar[int | None] = None

    # Makes `numpy_scalar * tensor` defer to the tensor.
    __array_priority__: ClassVar[int] = 1000

    @property
    def shape(self) -> Size:
        """The size of each axis."""
        return self._spec.size

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self._spec.dtype

    @property
    def device(self) -> Device:
        """Where the elements live."""
        return self._spec.device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._spec.ndim

    def __hash__(self) -> int:
        return id(self)


Operand: TypeAlias = Tensor | Number


def wrap(data: Array, spec: Spec) -> Tensor:
    """A tensor without history over `data`, which must have the spec's shape, dtype and device."""
    tensor: Tensor = object.__new__(spec.cls)
    tensor._data = data
    tensor._spec = spec
    tensor._node = tensor._base = None
    return tensor
