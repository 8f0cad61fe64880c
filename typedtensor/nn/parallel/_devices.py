"""One process, and a part of the batch on each of its GPUs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic

from typing_extensions import TypeVar

import typedtensor as tt

from ..._backends.cuda import device_count
from ..._backends.devices import Device, DeviceLike, available
from ..._core.tensor.base import Tensor
from ..._core.trees import leaves_of
from ..._rules.errors import ArgumentTypeError, DeviceError
from ..modules.module import Module
from ._inputs import map_tensors, refilled

Wrapped = TypeVar("Wrapped", bound=Module, default=Any)


class DataParallel(Module, Generic[Wrapped]):
    """Splits each tensor argument along `dim` among the GPUs, if any, and joins the results.

    With no GPU it just calls `module`. Either way, the keys of its state start with `module.`.

    >>> model = nn.DataParallel(nn.Linear(3, 4))
    >>> list(model.state_dict())
    ['module.weight', 'module.bias']
    """

    def __init__(
        self,
        module: Wrapped,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        wanted = range(device_count()) if device_ids is None or not device_count() else device_ids
        self.device_ids = [available(Device(each)).index or 0 for each in wanted]
        self.output_device = (
            self.device_ids[0] if self.device_ids and output_device is None else output_device
        )
        if len(self.device_ids) == 1:
            module.to(Device(self.device_ids[0]))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        first, *others = devices = [Device(each) for each in self.device_ids]
        state = {**dict(self.module.named_parameters()), **dict(self.module.named_buffers())}
        if misplaced := [name for name, each in state.items() if each.device is not first]:
            raise DeviceError(
                f"the module must be on {first}, but {misplaced[0]} is on {state[misplaced[0]].device}"
            )
        parts = (
            scatter((inputs, kwargs), devices, self.dim)
            if others
            else [map_tensors(lambda tensor: tensor.to(first), (inputs, kwargs))]
        )
        # The copies come first, since the first GPU's call may change the buffers.
        copies = [{name: each.to(device) for name, each in state.items()} for device in devices[: len(parts)]]
        results = []
        for device, copy, arguments in zip(devices, copies, parts):
            # A call only queues its kernels, so the GPUs work at once without threads.
            with tt.cuda.device(device):
                results.append(tt.func.functional_call(self.module, copy, *arguments))
        return gather(results, self.output_device or 0, self.dim) if others else results[0]


def scatter(inputs: Any, target_gpus: Sequence[DeviceLike], dim: int = 0) -> list[Any]:
    """`inputs` for each device, with its chunk of each tensor. A short batch leaves the last devices out."""
    tensors = [each for each in leaves_of(inputs) if isinstance(each, Tensor)]
    chunks = {id(each): each.chunk(len(target_gpus), dim) for each in tensors}

    def part(position: int) -> Any:
        device = Device(target_gpus[position])
        return map_tensors(lambda tensor: chunks[id(tensor)][position].to(device), inputs)

    return [part(position) for position in range(min(map(len, chunks.values()), default=1))]


def gather(outputs: Sequence[Any], target_device: DeviceLike, dim: int = 0) -> Any:
    """Joins the tensors in the same place of each output, on one device."""
    first = outputs[0]
    if isinstance(first, Tensor):
        parts = [each.to(Device(target_device)) for each in outputs]
        return tt.cat(parts, dim) if first.ndim else tt.stack(parts)
    if isinstance(first, dict):
        return refilled(first, [gather([each[key] for each in outputs], target_device, dim) for key in first])
    if isinstance(first, (list, tuple)):
        return refilled(first, [gather(column, target_device, dim) for column in zip(*outputs, strict=True)])
    if first is not None:
        raise ArgumentTypeError(f"results of type {type(first).__name__} cannot be joined; return tensors")
    return None


def scatter_kwargs(
    inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, target_gpus: Sequence[DeviceLike], dim: int = 0
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """The positional arguments for each device, and the keywords for each."""
    positional, keywords = zip(*scatter((inputs, kwargs or {}), target_gpus, dim))
    return positional, keywords


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[DeviceLike] | None = None,
    output_device: DeviceLike | None = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """One call of a `DataParallel`."""
    arguments = inputs if isinstance(inputs, tuple) else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*arguments, **module_kwargs or {})
