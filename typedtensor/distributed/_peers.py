"""Messages from one rank to another. They pass through the host's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from .._backends.devices import CPU
from .._core.tensor.base import Tensor
from .._rules.errors import ArgumentError
from ._buffers import flat, store
from ._errors import DistError
from ._groups import ProcessGroup, is_outside, resolved
from ._transports import bytes_of

# The tag of the messages that collectives are made of. A program's own tags come after it.
INTERNAL = -1


class Work:
    """What `async_op=True` returns. A collective is over by then.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> dist.all_reduce(tt.ones(2), async_op=True).wait()
    True
    >>> dist.destroy_process_group()
    """

    def is_completed(self) -> bool:
        """Whether the operation is over."""
        return True

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Returns once the operation is over."""
        return True


class Message(Work):
    # MPI uses a message's memory until it is over, whether or not the program keeps the handle.
    _unfinished: set[Message] = set()  # noqa: RUF012

    def __init__(
        self, group: ProcessGroup, tensor: Tensor, peer: int | None, tag: int, is_sent: bool
    ) -> None:
        if tag < INTERNAL:
            raise ArgumentError(f"a tag cannot be negative, but is {tag}")
        self._group, self._peer, self._target = group, peer, None if is_sent else tensor
        self._values, mpi = flat(tensor, CPU), group._job.mpi
        self._status, self._fault = mpi.Status(), ""
        start = group._communicator.Isend if is_sent else group._communicator.Irecv
        self._request: Any = start(
            bytes_of(self._values), mpi.ANY_SOURCE if peer is None else peer, tag - INTERNAL
        )
        for earlier in [each for each in self._unfinished if each._target is None]:
            earlier._is_over()
        self._unfinished.add(self)

    def _is_over(self) -> bool:
        try:
            if self in self._unfinished and self._request.Test(self._status):
                self._unfinished.discard(self)
        except self._group._job.mpi.Exception as error:
            self._unfinished.discard(self)
            self._fault = f"a message of {self._values.nbytes} bytes failed: {error}"
        return self not in self._unfinished

    def is_completed(self) -> bool:
        if not self._is_over():
            return False
        if self._fault:
            raise DistError(self._fault)
        if self._target is not None:
            if (count := self._status.count) != self._values.nbytes:
                raise DistError(
                    f"rank {self.source_rank()} sent {count} bytes for a tensor of {self._values.nbytes}"
                )
            store(self._target, self._values)
            self._target = None
        return True

    def wait(self, timeout: timedelta | None = None) -> bool:
        group, what = self._group, "send" if self._target is None else "recv"
        others = [rank for rank in group._ranks if rank != group._job.rank]
        peers = others if self._peer is None else [group._ranks[self._peer]]
        seconds = timeout.total_seconds() if timeout else group._seconds
        group._job.wait(self._is_over, what, seconds, peers, needs_all=False)
        return self.is_completed()

    def source_rank(self) -> int:
        """The number in the job of the rank that sent what has been received."""
        return self._group._ranks[int(self._status.source)]


def exchange(group: ProcessGroup, sent: dict[int, Tensor], received: dict[int, Tensor]) -> None:
    """Both are by the ranks' numbers in the group."""
    # Copies are sent, since a tensor may be among both.
    messages = [
        Message(group, tensor.detach().clone(), peer, INTERNAL, True) for peer, tensor in sent.items()
    ]
    messages += [Message(group, tensor, peer, INTERNAL, False) for peer, tensor in received.items()]
    for message in messages:
        message.wait()


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Message | None:
    """Starts to send a tensor, which must not change until the result's `wait` returns."""
    if is_outside(group, "isend"):
        return None
    return Message(group := resolved(group), tensor, group._member(dst, group_dst), tag, is_sent=True)


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Message | None:
    """Starts to receive into a tensor, from one rank or by default from any."""
    if is_outside(group, "irecv"):
        return None
    group = resolved(group)
    peer = None if src is None and group_src is None else group._member(src, group_src)
    return Message(group, tensor, peer, tag, is_sent=False)


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Sends a tensor to one rank."""
    if message := isend(tensor, dst, group, tag, group_dst):
        message.wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Receives into a tensor, and returns the rank that sent it."""
    message = irecv(tensor, src, group, tag, group_src)
    return message.source_rank() if message and message.wait() else -1


@dataclass
class P2POp:
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make.

    With several ranks, this passes a tensor round a ring.

    >>> import typedtensor.distributed as dist
    >>> dist.init_process_group()  # alone, it is the only rank
    >>> rank, size, received = dist.get_rank(), dist.get_world_size(), tt.zeros(2)
    >>> send = dist.P2POp(dist.isend, tt.ones(2), (rank + 1) % size)
    >>> receive = dist.P2POp(dist.irecv, received, (rank - 1) % size)
    >>> [work.wait() for work in dist.batch_isend_irecv([send, receive])], received
    ([True, True], FloatTensor1D[2]([1., 1.]))
    >>> dist.destroy_process_group()
    """

    op: Callable[..., Message | None]
    tensor: Tensor
    peer: int | None = None
    group: ProcessGroup | None = None
    tag: int = 0
    group_peer: int | None = None


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Message]:
    """Starts several messages."""
    if not all(each.op in (isend, irecv) for each in p2p_op_list):
        raise ArgumentError("the op of a P2POp is isend or irecv")
    started = (each.op(each.tensor, each.peer, each.group, each.tag, each.group_peer) for each in p2p_op_list)
    return [message for message in started if message]
