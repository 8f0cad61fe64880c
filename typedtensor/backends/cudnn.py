"""The switches of cuDNN, which is not used. For repeatable results, see `use_deterministic_algorithms`."""

from contextlib import AbstractContextManager
from types import SimpleNamespace

from ._libraries import never, switched

enabled = True
benchmark = False
benchmark_limit = 10
deterministic = False
allow_tf32 = True
fp32_precision = "none"
conv, rnn = SimpleNamespace(fp32_precision="tf32"), SimpleNamespace(fp32_precision="tf32")

is_available = never


def version() -> int | None:
    return None


def flags(**switches: object) -> AbstractContextManager[None]:
    """Sets switches for a block."""
    return switched(globals(), switches)
