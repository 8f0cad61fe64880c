"""The settings of PyTorch's compiler that scripts read. They may assign any other too, to no effect."""

__all__ = [
    "accumulated_cache_size_limit",
    "cache_size_limit",
    "coordinate_descent_tuning",
    "recompile_limit",
    "suppress_errors",
]

cache_size_limit = recompile_limit = 8
accumulated_cache_size_limit = 256
coordinate_descent_tuning = suppress_errors = False
