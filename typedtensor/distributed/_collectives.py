"""The calls that all the ranks of a group make together, on tensors."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from .._core.tensor.base import Tensor
from .._ops.views.joining import cat
from .._rules import dtypes
from .._rules.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from ._buffers import counted, described, flat, store
from ._groups import ProcessGroup, is_outside, resolved
from ._objects import gathered
from ._peers import Work, exchange
from ._transports import ReduceOp

_BITWISE = (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)


def _done(async_op: bool) -> Work | None:
    return Work() if async_op else None


def _require_op(op: ReduceOp, dtype: dtypes.DType) -> None:
    if not isinstance(op, ReduceOp):
        raise ArgumentTypeError(f"op must be a ReduceOp, not {type(op).__name__}")
    is_inexact = dtype.is_floating_point or dtype.is_complex
    if op is not ReduceOp.SUM and (
        not is_inexact if op is ReduceOp.AVG else dtype.is_complex or (is_inexact and op in _BITWISE)
    ):
        raise DTypeError(f"{op.name} is not defined for {dtype.name}")


def _reduced(group: ProcessGroup, call: str, tensor: Tensor, op: ReduceOp, may_overwrite: bool) -> Tensor:
    """The flat result. Halves are combined in single precision."""
    what = f"{call}({getattr(op, 'name', op)}) of {counted(tensor)}"
    _require_op(op, tensor.dtype)
    values = flat(tensor, carrier := group._carrier(tensor.device), dtypes.widened(tensor.dtype))
    if not may_overwrite and values.data_ptr() == tensor.data_ptr():
        values = values.clone()
    numbers, applied = values, ReduceOp.SUM if op is ReduceOp.AVG else op
    if values.dtype is dtypes.bool_:
        numbers, applied = values.view(dtypes.uint8), ReduceOp.MAX if op is ReduceOp.SUM else op
    elif values.dtype.is_complex:
        numbers = values.view_as_real().view(-1)
    group._meet(what)
    group._transport(carrier).all_reduce(numbers, applied)
    return values.div_(group.size()) if op is ReduceOp.AVG else values


def _sum_sparse(group: ProcessGroup, tensor: Tensor, op: ReduceOp) -> None:
    if op not in (ReduceOp.SUM, ReduceOp.AVG):
        raise ArgumentError("sparse tensors can only be summed or averaged")
    first, *others = gathered(
        group, f"all_reduce of sparse {tensor.dtype.name}{list(tensor.shape)}", tensor.detach().cpu()
    )
    total = sum(others, first).coalesce()
    tensor.data = (total / group.size() if op is ReduceOp.AVG else total).to(tensor.device)


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Combines the ranks' tensors, in place, so that each has the same result."""
    if is_outside(group, "all_reduce"):
        return None
    if isinstance(tensor, Tensor) and tensor.is_sparse:
        _sum_sparse(resolved(group), tensor, op)
    else:
        store(tensor, _reduced(resolved(group), "all_reduce", tensor, op, may_overwrite=True))
    return _done(async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Combines the ranks' tensors into that of `dst`. The others stay as they are."""
    if is_outside(group, "reduce"):
        return None
    root = (group := resolved(group))._member(dst, group_dst)
    values = _reduced(group, f"reduce to {root} ", tensor, op, may_overwrite=root == group.rank())
    if root == group.rank():
        store(tensor, values)
    return _done(async_op)


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Copies the tensor of `src` into that of every other rank."""
    if is_outside(group, "broadcast"):
        return None
    root = (group := resolved(group))._member(src, group_src)
    what = f"broadcast from {root} of {counted(tensor)}"
    values = flat(tensor, carrier := group._carrier(tensor.device))
    group._meet(what)
    group._transport(carrier).broadcast(values, root)
    if root != group.rank():
        store(tensor, values)
    return _done(async_op)


def _one_each(
    tensors: Sequence[Tensor] | None, group: ProcessGroup, like: Tensor, name: str
) -> dict[int, Tensor]:
    if not isinstance(tensors, (list, tuple)) or len(tensors) != group.size():
        raise ArgumentError(f"{name} must be a list of {group.size()} tensors, one for each rank")
    if any(described(each) and each.dtype is not like.dtype for each in tensors):
        raise DTypeError(f"every tensor of {name} must be {like.dtype.name}")
    return dict(enumerate(tensors))


def _require_multiple(whole: Tensor, part: Tensor, group: ProcessGroup) -> None:
    wanted = f"{group.size()} times {described(part)}"
    if described(whole) and (whole.dtype, whole.numel()) != (part.dtype, group.size() * part.numel()):
        raise ShapeError(f"{described(whole)} does not hold {wanted}")


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Fills every rank's output with all the inputs, one after another."""
    if is_outside(group, "all_gather_into_tensor"):
        return None
    _require_multiple(output_tensor, input_tensor, group := resolved(group))
    carrier = group._carrier(input_tensor.device)
    # The input may be a part of the output.
    output, values = flat(output_tensor, carrier), flat(input_tensor, carrier).clone()
    group._meet(f"all_gather of {counted(input_tensor)}")
    group._transport(carrier).all_gather(output, values)
    store(output_tensor, output)
    return _done(async_op)


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Copies each rank's tensor into its place in every rank's list. The places may differ in size."""
    if is_outside(group, "all_gather"):
        return None
    targets = _one_each(tensor_list, group := resolved(group), tensor, "tensor_list")
    if len({each.numel() for each in tensor_list}) > 1:
        group._meet(f"all_gather of {[each.numel() for each in tensor_list]} {tensor.dtype.name}")
        exchange(group, dict.fromkeys(targets, tensor), targets)
        return _done(async_op)
    together = tensor.new_empty(group.size(), tensor_list[0].numel())
    all_gather_into_tensor(together, tensor, group)
    for target, values in zip(tensor_list, together):
        store(target, values)
    return _done(async_op)


def gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Copies each rank's tensor into its place in the list of `dst`, by default rank 0."""
    if is_outside(group, "gather"):
        return None
    root = (group := resolved(group))._member(dst, group_dst, default=0)
    what = f"gather to {root} of {counted(tensor)}"
    targets = _one_each(gather_list, group, tensor, "gather_list") if root == group.rank() else {}
    group._meet(what)
    exchange(group, {root: tensor}, targets)
    return _done(async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Gives each rank its tensor from the list of `src`, by default rank 0."""
    if is_outside(group, "scatter"):
        return None
    root = (group := resolved(group))._member(src, group_src, default=0)
    what = f"scatter from {root} of {counted(tensor)}"
    sources = _one_each(scatter_list, group, tensor, "scatter_list") if root == group.rank() else {}
    group._meet(what)
    exchange(group, sources, {root: tensor})
    return _done(async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Combines the ranks' inputs, and gives each rank an equal part of the result."""
    if is_outside(group, "reduce_scatter_tensor"):
        return None
    _require_multiple(input, output, group := resolved(group))
    values = _reduced(group, "reduce_scatter", input, op, may_overwrite=False)
    store(output, values.view(group.size(), output.numel())[group.rank()])
    return _done(async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Combines the ranks' lists, and gives each rank its item of the result."""
    if is_outside(group, "reduce_scatter"):
        return None
    parts = _one_each(input_list, resolved(group), output, "input_list").values()
    if any(each.numel() != output.numel() for each in parts):
        raise ShapeError(f"every tensor of input_list must be as large as the output, {described(output)}")
    return reduce_scatter_tensor(
        output, cat([flat(each, output.device) for each in parts]), op, group, async_op
    )


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Sends each rank its input, and receives each rank's output from it."""
    if is_outside(group, "all_to_all"):
        return None
    like, group = input_tensor_list[0], resolved(group)
    sources = _one_each(input_tensor_list, group, like, "input_tensor_list")
    targets = _one_each(output_tensor_list, group, like, "output_tensor_list")
    group._meet(f"all_to_all of {like.dtype.name}")
    exchange(group, sources, targets)
    return _done(async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """`all_to_all` on the parts of two tensors along their first axis, which by default are equal."""
    if is_outside(group, "all_to_all_single"):
        return None
    count = resolved(group).size()
    outputs, inputs = (
        each.data.split(list(sizes or [len(each) // count] * count))
        for each, sizes in ((output, output_split_sizes), (input, input_split_sizes))
    )
    return all_to_all(outputs, inputs, group, async_op)


def barrier(
    group: ProcessGroup | None = None, async_op: bool = False, device_ids: Sequence[int] | None = None
) -> Work | None:
    """Waits for every rank."""
    if is_outside(group, "barrier"):
        return None
    resolved(group)._meet("barrier")
    return _done(async_op)


def monitored_barrier(
    group: ProcessGroup | None = None, timeout: timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """`barrier`, with a timeout of its own."""
    if not is_outside(group, "monitored_barrier"):
        resolved(group)._meet("barrier", timeout.total_seconds() if timeout else None)
