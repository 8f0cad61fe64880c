"""Apple's GPUs, which are not supported."""

from ._libraries import never

is_available = is_built = never
