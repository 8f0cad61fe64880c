"""Wrappers that spread a module's batches over GPUs or processes."""

from ._devices import DataParallel, data_parallel, gather, scatter
from ._processes import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel", "gather", "scatter"]
