"""How a mask is attached to a module's tensor, and narrowed by each further pruning."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import typedtensor as tt

from ...._core.tensor.base import Tensor
from ...._rules.errors import ArgumentError, ArgumentTypeError
from ...._rules.shapes import match_shapes
from ...modules._layer import require_choice
from ...modules.module import Module


class BasePruningMethod(ABC):
    """A subclass defines `compute_mask`, and says in `PRUNING_TYPE` what it sees of a pruned tensor.

    That is the remaining elements ("unstructured"), the remaining slices along its `dim` ("structured"), or
    all of the tensor ("global").

    >>> class Negative(nn.utils.prune.BasePruningMethod):
    ...     PRUNING_TYPE = "unstructured"
    ...
    ...     def compute_mask(self, t, default_mask):
    ...         return default_mask * (t >= 0)
    >>> Negative().prune(tt.tensor([2.0, -1.0, 3.0])).abs()
    FloatTensor1D[3]([2., 0., 3.])
    """

    PRUNING_TYPE: ClassVar[str]
    _tensor_name: str

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with zeros for what the scores in `t` say to prune."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return original * mask.to(original.dtype)

    def read(self, module: Any) -> Tensor:
        return self.apply_mask(module)

    def write(self, module: Any, value: Tensor) -> None:
        getattr(module, f"{self._tensor_name}_orig").data = value

    def __call__(self, module: Module, inputs: object) -> None:  # noqa: B027
        """Programs look for a method among the forward pre-hooks. The mask applies at each reading."""

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prunes a parameter with `cls(*args, **kwargs)`. It becomes `<name>_orig` times `<name>_mask`."""
        method, earlier = cls(*args, **kwargs), module._computed_members.get(name)
        method._tensor_name = name
        if isinstance(earlier, BasePruningMethod):
            method = PruningContainer(
                *(earlier if isinstance(earlier, PruningContainer) else [earlier]), method
            )
            mask = method._mask_for(getattr(module, name), getattr(module, f"{name}_mask"), importance_scores)
            module._forward_pre_hooks.discard(earlier)
        else:
            mask = method._mask_for(module.get_parameter(name), None, importance_scores)
            module.register_parameter(f"{name}_orig", module.get_parameter(name))
        module.register_buffer(f"{name}_mask", mask)
        module._compute_member(name, method)
        module.register_forward_pre_hook(method)
        return method

    def _mask_for(self, tensor: Tensor, mask: Tensor | None, scores: Tensor | None) -> Tensor:
        scores = tensor if scores is None else scores
        match_shapes(scores.shape, tensor.shape, "importance_scores")
        start = tensor.new_ones(tensor.shape) if mask is None else mask.detach().clone()
        return self.compute_mask(scores.detach(), default_mask=start)

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of a tensor."""
        return t * self._mask_for(t, default_mask, importance_scores)

    def remove(self, module: Module) -> None:
        """Makes the tensor an ordinary parameter again, which keeps its zeros."""
        name = self._tensor_name
        parameter = module.get_parameter(f"{name}_orig")
        parameter.data = self.apply_mask(module)
        for each in (name, f"{name}_orig", f"{name}_mask"):
            delattr(module, each)
        module._forward_pre_hooks.discard(self)
        module.register_parameter(name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order.

    Pruning a tensor a second time makes one. Each method works on what the earlier ones left.

    >>> layer = nn.Linear(4, 4)
    >>> for _ in range(2):
    ...     layer = nn.utils.prune.l1_unstructured(layer, "weight", 0.5)
    >>> layer.weight_mask.sum()
    FloatTensor0D(4.)
    """

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise ArgumentTypeError(f"expected a pruning method, got {type(method).__name__}")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ArgumentError(f"the method prunes {method._tensor_name!r}, not {self._tensor_name!r}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """The last method's mask, given that the others left `default_mask`."""
        return narrowed(self[-1], t, default_mask)


def narrowed(method: Any, scores: Tensor, mask: Tensor) -> Tensor:
    kind = require_choice(method.PRUNING_TYPE, "PRUNING_TYPE", "unstructured", "structured", "global")
    remaining: Any = mask == 1 if kind == "unstructured" else ...
    if kind == "structured":
        slices = mask.movedim(method.dim, 0).reshape(mask.shape[method.dim], -1).ne(0).any(1)
        remaining = (*[slice(None)] * (method.dim % mask.ndim), slices)
    result = tt.clone(mask)
    result[remaining] = method.compute_mask(scores[remaining], default_mask=mask[remaining]).to(mask.dtype)
    return result
