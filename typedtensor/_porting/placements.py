"""What libraries make as they load, to describe how they would shard a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Replicate:
    """A copy on each rank."""


@dataclass(frozen=True)
class Shard:
    """A part on each rank."""

    dim: int


@dataclass(frozen=True)
class Partial:
    """A term on each rank."""

    reduce_op: str = "sum"
