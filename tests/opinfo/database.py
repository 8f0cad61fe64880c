"""The public dense operators of PyTorch's database, and how each is called in either library."""

import functools
import re
import warnings
from unittest import mock

from ..optional import require
from ..oracle import torch
from ..seeding import seed_generators
from .adapters import CALLS, CANONICAL

require("expecttest", "to load PyTorch's operator database; install the oracle extra")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal import common_utils
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.opinfo import core


# PyTorch reads the stack, to find one of its own tests and again to seed the GPUs. That is very slow.
common_utils.extract_test_fn = core.extract_test_fn = lambda: None
common_utils.set_rng_seed = seed_generators

# Private and backward kernels, sparse operators, and those that exist only for CUDA.
_NOT_PUBLIC_DENSE = re.compile(r"_[a-z]|sparse\.|to_sparse|torch\.|jiterator_|.*_backward$")


def full_name(op):
    return f"{op.name}.{op.variant_test_name}" if op.variant_test_name else op.name


OPERATORS = {full_name(op): op for op in op_db if not _NOT_PUBLIC_DENSE.match(op.name)}


def matching(patterns):
    """The operators whose name, with or without its variant, matches one of some regular expressions."""
    pattern = re.compile("|".join(patterns))
    return {
        name: op for name, op in OPERATORS.items() if pattern.fullmatch(name) or pattern.fullmatch(op.name)
    }


def as_method(name):
    def call(input, *args, **kwargs):
        member = getattr(input, name)
        return member(*args, **kwargs) if callable(member) else member

    return call


def is_function(op):
    """Whether the operator is called as a function of the library, and not as a method."""
    return callable(found := lookup(torch, op.name)) and not isinstance(found, type)


def lookup(library, path):
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), library)


def adapter(table, op):
    return table.get(full_name(op)) or table.get(op.name)


def function(library, op):
    if call := adapter(CALLS, op):
        return functools.partial(call, library)
    if not is_function(op):
        return as_method(op.name)
    found = lookup(library, op.name)
    assert found is not None, f"{op.name} is missing"
    return found


def canonical(library, op, result, arguments):
    convert = adapter(CANONICAL, op)
    return convert(library, result, arguments) if convert else result


def numbered_samples(op, dtype, strided=False, most=None, **options):
    """The position and (args, kwargs) of each sample, or of about `most` of them. They never vary."""
    if dtype not in op.supported_dtypes("cpu"):
        return
    seed_generators(0)
    every = list(enumerate(op.sample_inputs("cpu", dtype, **options)))
    for position, sample in every[:: len(every) // most + 1 if most else 1]:
        sample = sample.noncontiguous() if strided else sample
        yield position, ((sample.input, *sample.args), sample.kwargs)


def samples(op, dtype, strided=False, **options):
    return (arguments for _, arguments in numbered_samples(op, dtype, strided, **options))


def error_samples(op):
    seed_generators(0)
    # Whatever uninitialised memory held could get a sample refused for a reason other than its own.
    with mock.patch.object(torch, "empty", torch.ones):
        errors = list(op.error_inputs("cpu")) if op.error_inputs_func else []
    for error in errors:
        yield (error.sample_input.input, *error.sample_input.args), error.sample_input.kwargs
