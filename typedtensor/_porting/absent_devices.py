"""`mps` and `xpu`: kinds of device that scripts ask about, and that never are available."""

__all__ = ["device_count", "empty_cache", "is_available", "manual_seed", "manual_seed_all"]


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """There is nothing to free."""


def manual_seed(seed: int) -> None:
    """There is nothing to seed."""


manual_seed_all = manual_seed
