"""Several processes, each with the whole model and a part of the batch."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic

import typedtensor as tt

from ... import distributed
from ..._backends.devices import CPU, Device, DeviceLike, available
from ..._core.autograd.engine import after_backward
from ..._core.modes import local, using
from ..._core.tensor.base import Tensor
from ..._rules.errors import ArgumentError
from ...distributed import ProcessGroup
from ..modules.module import Module
from ._devices import Wrapped
from ._inputs import map_tensors

# A tensor of this many bytes costs more to copy into a bucket than to send by itself.
_LARGE = 1 << 18
_NONE, _SPARSE, _DENSE = range(3)
_serials = itertools.count()


class DistributedDataParallel(Module, Generic[Wrapped]):
    """Starts every rank from the state of the first, and averages their gradients as `backward` ends.

    Each process wraps its own copy of the model, after `init_process_group`, and feeds it its own share of
    the data. The shapes are those of `module`.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> model = nn.parallel.DistributedDataParallel(nn.Linear(3, 1))
    >>> model(tt.ones(2, 3)).sum().backward()
    >>> model.module.weight.grad
    FloatTensor2D[1, 3]([[2., 2., 2.]])
    >>> dist.destroy_process_group()
    """

    def __init__(
        self,
        module: Wrapped,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        if device_ids is not None and len(device_ids) > 1:
            raise ArgumentError("each rank has one device, so device_ids has one item or is None")
        if not any(each.requires_grad for each in module.parameters()):
            raise ArgumentError("the module has no parameter that requires grad")
        self.module, self.dim, self.broadcast_buffers = module, dim, broadcast_buffers
        self.device_ids, self.output_device = list(device_ids) if device_ids else None, output_device
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        self.bucket_bytes_cap = int((bucket_cap_mb or 25) * (1 << 20))
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self.process_group = process_group or distributed.group.WORLD
        self._averager = _Averager(self)
        if self._is_in_company() and init_sync:
            self._require_same_parameters()
            self._copy_from_first([*module.parameters(), *(module.buffers() if broadcast_buffers else ())])

    def _is_in_company(self) -> bool:
        return not local.mode.symbolic and distributed.get_world_size(self.process_group) > 1

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("process_group", "_averager")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, process_group=distributed.group.WORLD, _averager=_Averager(self))

    def _require_same_parameters(self) -> None:
        mine = [
            f"{name}: {each.dtype.name}{list(each.shape)}" for name, each in self.module.named_parameters()
        ]
        lists: list[Any] = [None] * distributed.get_world_size(self.process_group)
        distributed.all_gather_object(lists, [*mine, "no more parameters"], self.process_group)
        for rank, theirs in enumerate(lists):
            for first, other in zip(lists[0], theirs):
                if first != other:
                    raise distributed.DistError(f"where rank 0 has {first}, rank {rank} has {other}")

    def _copy_from_first(self, tensors: list[Tensor]) -> None:
        self._in_buckets(
            tensors, lambda each: distributed.broadcast(each, group=self.process_group, group_src=0)
        )

    def _in_buckets(self, tensors: list[Tensor], collective: Callable[[Tensor], object]) -> None:
        buckets: list[list[Tensor]] = []
        filling: dict[object, tuple[list[Tensor], int]] = {}
        for tensor in tensors:
            if tensor.is_sparse or tensor.nbytes >= _LARGE:
                buckets.append([tensor])
                continue
            bucket, size = filling.get(kind := (tensor.dtype, tensor.device), ([], self.bucket_bytes_cap))
            if size + tensor.nbytes >= self.bucket_bytes_cap:
                buckets.append(bucket := [])
                size = 0
            bucket.append(tensor)
            filling[kind] = bucket, size + tensor.nbytes
        for bucket in buckets:
            if len(bucket) == 1:
                collective(bucket[0])
                continue
            collective(together := tt.cat([each.data.reshape(-1) for each in bucket]))
            for tensor, values in zip(bucket, together.split([each.numel() for each in bucket])):
                tensor.data.copy_(values.view(tensor.shape))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._is_in_company():
            if self.broadcast_buffers and self.require_forward_param_sync:
                self._copy_from_first(list(self.module.buffers()))
            self.require_forward_param_sync = local.mode.grad and self.require_backward_grad_sync
            if local.mode.grad:
                self._averager.expect(self.require_backward_grad_sync)
        if self.device_ids and not local.mode.symbolic:
            device = available(Device(self.device_ids[0]))
            inputs, kwargs = map_tensors(lambda tensor: tensor.to(device), (inputs, kwargs))
        return self.module(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Inside this, gradients add up on each rank. The next pass outside it averages the totals."""
        outer, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = outer

    def _average_gradients(self) -> None:
        """A parameter that some ranks did not use counts as zero there. One that none used is skipped."""
        parameters, group, ops = list(self.module.parameters()), self.process_group, distributed.ReduceOp
        grads = [each.grad if each.requires_grad else None for each in parameters]
        kinds = tt.tensor(
            [_NONE if each is None else _SPARSE if each.is_sparse else _DENSE for each in grads], device=CPU
        )
        distributed.all_reduce(kinds, ops.MAX, group)
        averaged = []
        for parameter, grad, kind in zip(parameters, grads, kinds.tolist()):
            if kind == _NONE:
                continue
            if grad is None:
                grad = tt.zeros_like(parameter) if kind == _DENSE else tt.zeros_like(parameter).to_sparse(1)
            parameter.grad = grad = grad.to_dense() if kind == _DENSE and grad.is_sparse else grad
            averaged.append(grad)
        self._in_buckets(averaged, lambda each: distributed.all_reduce(each, ops.AVG, group))


class _Averager:
    """Decides which backward passes end with an average."""

    def __init__(self, owner: DistributedDataParallel[Any]) -> None:
        # The parameters hold this through their hooks, and may outlive the wrapper.
        self._owner = weakref.ref(owner)
        # Ranks may reach two models in different orders, but must average them in the same one.
        self._serial = next(_serials)
        self._hooked: dict[int, tuple[Tensor, Any]] = {}
        # Whether the latest forward pass wants an average, and whether one that did is still without it.
        self._is_wanted = self._is_owed = False
        weakref.finalize(owner, _remove_hooks, self._hooked)

    def expect(self, is_wanted: bool) -> None:
        self._is_wanted, self._is_owed = is_wanted, self._is_owed or is_wanted
        owner: Any = self._owner()
        # A parameter may have been unfrozen since the last pass.
        for parameter in owner.module.parameters():
            if parameter.requires_grad and id(parameter) not in self._hooked:
                self._hooked[id(parameter)] = (
                    parameter,
                    parameter.register_post_accumulate_grad_hook(self._note),
                )

    def _note(self, parameter: Tensor) -> None:
        after_backward(self._finish, self._serial)

    def _finish(self) -> None:
        owner = self._owner()
        if owner is not None and (self._is_owed or (self._is_wanted and owner.require_backward_grad_sync)):
            self._is_owed = False
            with using(grad=False):
                owner._average_gradients()


def _remove_hooks(hooked: dict[int, tuple[Tensor, Any]]) -> None:
    for _, handle in hooked.values():
        handle.remove()
