"""What reversible networks ask before they save the GPUs' random states."""

from .._backends.cuda import device_count

_initialized = device_count() > 0
