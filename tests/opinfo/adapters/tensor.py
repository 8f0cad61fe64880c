"""Operators that exist only in place."""

from . import called_as


def _on_a_copy(method):
    def call(library, input, *args, **kwargs):
        return getattr(input.clone(), method)(*args, **kwargs)

    return call


for _name in ("cauchy", "exponential", "geometric", "log_normal", "uniform"):
    called_as(_name)(_on_a_copy(f"{_name}_"))
called_as("normal.in_place")(_on_a_copy("normal_"))
called_as("zero_")(_on_a_copy("zero_"))
