"""Iterates over a dataset in batches."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..._backends.cuda import device_count
from ..._backends.devices import Device
from ..._ops.random.generator import Generator, rng_of
from ..._rules.errors import ArgumentError
from ._collate import default_collate, default_convert, map_leaves
from ._datasets import Dataset, IterableDataset, length_of
from ._fetching import Fetcher
from ._samplers import BatchSampler, RandomSampler, SequentialSampler, batch_count, require_count

if TYPE_CHECKING:
    from multiprocessing.context import BaseContext

    from ._workers.pool import Pool
    from ._workers.prefetching import Prefetcher

T_co = TypeVar("T_co", covariant=True)


class DataLoader(Generic[T_co]):
    """A dataset's samples in batches. With `num_workers`, processes load them ahead.

    Samples of [...] are stacked into [batch_size, ...], inside whatever tuples and dicts hold them, unless
    `collate_fn` joins them another way. The last batch may be smaller, unless `drop_last`. `shuffle` gives a
    new order each epoch, and a `sampler` gives any other.

    >>> dataset = tt.utils.data.TensorDataset(tt.randn(5, 3), tt.arange(5))
    >>> for features, labels in tt.utils.data.DataLoader(dataset, batch_size=3):
    ...     print(features.shape, labels)
    typedtensor.Size([3, 3]) LongTensor1D[3]([0, 1, 2])
    typedtensor.Size([2, 3]) LongTensor1D[2]([3, 4])
    """

    __initialized = False

    def __init__(
        self,
        dataset: Dataset[T_co] | Sequence[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        if pin_memory_device and Device(pin_memory_device).type != "cuda":
            raise ArgumentError(f"memory is pinned only for a GPU, not for {pin_memory_device!r}")
        require_count(num_workers, "num_workers", 0)
        if not num_workers and (prefetch_factor is not None or persistent_workers or timeout):
            raise ArgumentError("prefetch_factor, persistent_workers and timeout need num_workers above 0")
        if not timeout >= 0:
            raise ArgumentError(f"timeout cannot be negative, but is {timeout}")
        for name, count in (("prefetch_factor", prefetch_factor), ("batch_size", batch_size)):
            if count is not None:
                require_count(count, name)
        if batch_size is None and drop_last:
            raise ArgumentError("drop_last needs a batch_size")
        if isinstance(dataset, IterableDataset):
            if shuffle or sampler is not None or batch_sampler is not None:
                raise ArgumentError("an IterableDataset has its own order, and takes no shuffle or sampler")
        elif batch_sampler is not None:
            if batch_size != 1 or shuffle or sampler is not None or drop_last:
                raise ArgumentError("batch_sampler excludes batch_size, shuffle, sampler and drop_last")
            batch_size = None
        else:
            if sampler is None:
                sampler = (
                    RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
                )
            elif shuffle:
                raise ArgumentError("sampler excludes shuffle")
            if batch_size is not None:
                batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        is_batched = batch_size is not None or batch_sampler is not None
        self.collate_fn = collate_fn or (default_collate if is_batched else default_convert)
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.pin_memory, self.persistent_workers, self.in_order = pin_memory, persistent_workers, in_order
        self.multiprocessing_context = _context(multiprocessing_context, num_workers)
        self.pin_memory_device = pin_memory_device
        # Trainers drop a loader's persistent workers by clearing PyTorch's name for them.
        self._iterator: Pool | None = None
        # Loaders that repeat their sampler for ever switch this off for a moment, by PyTorch's name for it.
        self.__initialized = True

    def __setattr__(self, name: str, value: object) -> None:
        if self.__initialized and name in ("dataset", "sampler", "batch_sampler", "batch_size", "drop_last"):
            raise ArgumentError(f"{name} cannot change once the loader is made; make another loader")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return _batch_count(self.dataset, self._index_sampler, self.batch_size, self.drop_last)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_iterator": None}

    def __iter__(self) -> Iterator[Any]:
        # Drawn even without workers, so that their number has no effect on the shuffle.
        seed = int(rng_of(self.generator).integers(1 << 62))
        is_batched = self.batch_size is not None or self.batch_sampler is not None
        fetcher = Fetcher(self.dataset, self.collate_fn, is_batched, self.batch_size, self.drop_last)
        if self.pin_memory and not device_count():
            warnings.warn("pin_memory has no effect without a GPU", stacklevel=2)
        if self.num_workers:
            return Batches(self, self._prefetcher(fetcher, seed).advance)
        batches = fetcher.stream() if fetcher.is_stream else map(fetcher.fetch, self._index_sampler)
        return Batches(self, lambda: (next(batches), None))

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _prefetcher(self, fetcher: Fetcher, seed: int) -> Prefetcher:
        from ._workers.pool import Pool
        from ._workers.prefetching import Prefetcher
        from ._workers.process import Job

        keys = itertools.repeat(None) if fetcher.is_stream else iter(self._index_sampler)
        pool = self._iterator
        if pool is None or not pool.is_open or pool.size != self.num_workers:
            job = Job(fetcher, self.worker_init_fn, self.num_workers, seed)
            pool = Pool(job, self.multiprocessing_context)
        self._iterator = pool if self.persistent_workers else None
        return Prefetcher(pool, keys, self.prefetch_factor or 2, self.timeout, self.in_order)


class Batches(Iterator[Any]):
    """One pass over a loader. It can go on after an error, with the batch that follows."""

    def __init__(self, loader: DataLoader[Any], advance: Callable[[], tuple[Any, Exception | None]]) -> None:
        self._advance = advance
        # A loader may keep its iterator, and a cycle would keep the workers until it is collected.
        self._count = partial(
            _batch_count, loader.dataset, loader._index_sampler, loader.batch_size, loader.drop_last
        )
        self._pins = loader.pin_memory and device_count() > 0

    def __len__(self) -> int:
        return self._count()

    def __next__(self) -> Any:
        batch, error = self._advance()
        if error is None:
            return map_leaves(_pinned, batch) if self._pins else batch
        if isinstance(error, StopIteration):
            self._advance = lambda: (None, StopIteration())
        # A traceback keeps this frame, which must not keep the workers once the loop is left.
        del self
        try:
            raise error
        finally:
            del error


def _batch_count(dataset: Any, keys: Any, batch_size: int | None, drop_last: bool) -> int:
    if isinstance(dataset, IterableDataset):
        return batch_count(length_of(dataset), batch_size or 1, drop_last)
    return length_of(keys)


def _pinned(value: Any) -> Any:
    return value.pin_memory() if hasattr(value, "pin_memory") else value


def _context(given: Any, num_workers: int) -> BaseContext | None:
    if given is None:
        return None
    import multiprocessing.context

    if not num_workers:
        raise ArgumentError("multiprocessing_context needs num_workers above 0")
    if isinstance(given, multiprocessing.context.BaseContext):
        return given
    methods = multiprocessing.get_all_start_methods()
    if given not in methods:
        raise ArgumentError(f"multiprocessing_context is a context or one of {methods}, not {given!r}")
    return multiprocessing.get_context(str(given))
