"""The comparisons that each operator goes through."""

import contextlib
import copy
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import typedtensor as tt

from ..oracle import TOLERANCES, as_array, assert_same, name_of, ours, torch
from ..seeding import seed_generators
from .adapters import CALLS
from .database import adapter, as_method, canonical, error_samples, function, is_function, numbered_samples

# Their elements are whatever the memory held.
UNINITIALISED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
WIDER = {torch.float16: torch.float64, torch.bfloat16: torch.float64, torch.float32: torch.float64}
WIDER[torch.complex64] = torch.complex128


class Mismatch(AssertionError):
    pass


def tensors_in(value):
    if isinstance(value, (torch.Tensor, tt.Tensor)):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (tuple, list)) else ()
    return [tensor for item in items for tensor in tensors_in(item)]


def mapped(convert, value):
    if isinstance(value, dict):
        return {key: mapped(convert, item) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(mapped(convert, item) for item in value)
    return convert(value)


def describe(arguments):
    def brief(value):
        return f"{name_of(value.dtype)}{list(value.shape)}" if isinstance(value, torch.Tensor) else value

    return str(mapped(brief, arguments))[:400]


@contextlib.contextmanager
def reporting(arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        try:
            yield
        except Exception as error:
            raise Mismatch(f"{describe(arguments)}: {type(error).__name__}: {error}") from error


def copied(arguments):
    return mapped(lambda v: copy.deepcopy(v.detach()) if isinstance(v, torch.Tensor) else v, arguments)


def run(call, arguments):
    return call(*arguments[0], **arguments[1])


def run_reference(op, call, arguments):
    """PyTorch's result, and whether its values are determined by the arguments."""
    state = torch.get_rng_state()
    result = run(call, arguments)
    return result, op.name not in UNINITIALISED and torch.equal(state, torch.get_rng_state())


def assert_as_accurate(op, actual, expected, arguments):
    """Where rounding separates the two results, ours may be no further from the double-precision one.

    That is, within PyTorch's default tolerance of it, plus twice PyTorch's own largest error.
    """

    def widen(value):
        if isinstance(value, torch.Tensor):
            return value.to(WIDER.get(value.dtype, value.dtype))
        return WIDER.get(value, value) if isinstance(value, torch.dtype) else value

    wide = mapped(widen, arguments)
    exact = canonical(torch, op, run(function(torch, op), wide), wide)
    for mine, theirs, truth in zip(*map(tensors_in, (actual, expected, exact)), strict=True):
        if theirs.dtype not in WIDER or truth.dtype == theirs.dtype:
            assert_same(mine, theirs)
            continue
        rtol, atol = TOLERANCES[name_of(theirs.dtype)]
        with np.errstate(all="ignore"):
            errors = np.abs(as_array(theirs) - as_array(truth))
        slack = 2 * errors[np.isfinite(errors)].max(initial=0)
        assert_same(mine, truth.to(theirs.dtype), rtol=rtol, atol=atol + slack)


def compare(op, actual, expected, our_arguments, arguments, determined):
    assert_same(actual, expected, values=False)
    if determined:
        actual, expected = canonical(tt, op, actual, our_arguments), canonical(torch, op, expected, arguments)
        try:
            assert_same(actual, expected)
        except AssertionError:
            if not any(each.dtype in WIDER for each in tensors_in(expected)):
                raise
            assert_as_accurate(op, actual, expected, arguments)


def assert_same_aliasing(actual, expected, our_input, their_input):
    if not isinstance(their_input, torch.Tensor) or not their_input.numel():
        return
    for mine, theirs in zip(tensors_in(actual), tensors_in(expected)):
        # A conjugate view has no array of its own to compare, and has tests of its own.
        if theirs.numel() and not (theirs.is_conj() or their_input.is_conj()):
            is_view = theirs.untyped_storage().data_ptr() == their_input.untyped_storage().data_ptr()
            memory = our_input._storage.array
            assert np.may_share_memory(mine._data, memory) == is_view, (
                f"must be a {'view' if is_view else 'copy'}"
            )


def check_values(op, arguments, strided=False):
    mine, theirs = ours(arguments), copied(arguments)
    try:
        expected, determined = run_reference(op, function(torch, op), theirs)
    except RuntimeError:
        if strided:
            # PyTorch needs this operand to be contiguous, so there is nothing to compare with.
            return
        raise
    actual = run(function(tt, op), mine)
    compare(op, actual, expected, mine, arguments, determined)
    assert_same_aliasing(actual, expected, mine[0][0], theirs[0][0])


def form_samples(op, most):
    dtypes = (torch.float32, torch.int64, torch.complex64)
    dtype = next((each for each in dtypes if each in op.supported_dtypes("cpu")), None)
    return () if adapter(CALLS, op) else numbered_samples(op, dtype, most=most)


def check_forms(op, arguments):
    """The method, in-place and out= forms, where PyTorch has them and accepts the sample."""
    names = [name for name in (op.name, f"{op.name}_") if hasattr(torch.Tensor, name)]
    forms = [(as_method(n), as_method(n), {}) for n in names if isinstance(arguments[0][0], torch.Tensor)]
    if op.supports_out and is_function(op):
        result = run(function(torch, op), copied(arguments))
        empties = [each.new_empty(0) for each in tensors_in(result)]
        out = empties[0] if isinstance(result, torch.Tensor) else tuple(empties)
        forms.append((function(tt, op), function(torch, op), {"out": out}))
    for our_call, their_call, extra in forms:
        full = (arguments[0], arguments[1] | extra)
        mine, theirs = ours(full), copied(full)
        try:
            expected, determined = run_reference(op, their_call, theirs)
        except (RuntimeError, TypeError, ValueError):
            continue
        actual = run(our_call, mine)
        if extra:
            actual, expected = (tensors_in(each[1]["out"]) for each in (mine, theirs))
            if isinstance(result, torch.Tensor):
                actual, expected = actual[0], expected[0]
        elif expected is theirs[0][0]:
            assert actual is mine[0][0], "must return the tensor itself"
        compare(op, actual, expected, ours(arguments), arguments, determined)


def _gradients(library, outputs, weights, inputs, create_graph):
    pairs = [(output, weight) for output, weight in zip(outputs, weights) if output.requires_grad]
    for each in inputs:
        each.grad = None
    if pairs:
        total = sum((output * weight).real.sum() for output, weight in pairs)
        total.backward(inputs=inputs, create_graph=create_graph)
    return [each.detach().new_zeros(each.shape) if each.grad is None else each.grad for each in inputs]


def gradient_samples(op, most, dtype, order):
    is_supported = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    if not is_supported or (order > 1 and not op.supports_gradgrad):
        return ()
    return numbered_samples(op, dtype, most=most, requires_grad=True)


def check_gradients(op, arguments, order):
    """Compares with PyTorch the gradient of a random weighting of the outputs, then of those gradients."""
    theirs = mapped(
        lambda v: copied(v).requires_grad_(v.requires_grad) if isinstance(v, torch.Tensor) else v,
        arguments,
    )
    mine = ours(theirs)
    our_inputs, inputs = ([t for t in tensors_in(each) if t.requires_grad] for each in (mine, theirs))
    result, determined = run_reference(op, function(torch, op), theirs)
    expected = tensors_in(canonical(torch, op, result, theirs))
    actual = tensors_in(canonical(tt, op, run(function(tt, op), mine), mine))
    for depth in range(order if inputs else 0):
        weights = [
            torch.randn(each.shape, dtype=each.dtype) if each.requires_grad else 0 for each in expected
        ]
        expected = _gradients(torch, expected, weights, inputs, depth + 1 < order)
        actual = _gradients(tt, actual, ours(weights), our_inputs, depth + 1 < order)
        assert_same(actual, expected, values=determined)


def check_errors(op, arguments):
    """What PyTorch refuses gets one of our own errors, or Python's for a call that fits no signature."""
    try:
        mine = _sharing(arguments)
    except tt.TensorError:
        # Such a tensor cannot even be made.
        return
    try:
        run(function(torch, op), arguments)
    except Exception:
        try:
            run(function(tt, op), mine)
        except tt.TensorError:
            return
        except TypeError as error:
            if "argument" in str(error):
                return
            raise
        raise AssertionError("PyTorch refuses this, and we do not") from None


def _sharing(arguments):
    """Our copy of the arguments, in which tensors that share memory still do."""
    storages = {}

    def convert(value):
        tensor = ours(value)
        if isinstance(value, torch.Tensor) and value.numel() and not (value.is_conj() or value.is_meta):
            storage = storages.setdefault(value.untyped_storage().data_ptr(), tensor._storage)
            data, offset = tensor._data, value.storage_offset() * value.itemsize
            tensor._data = np.ndarray(data.shape, data.dtype, storage.array, offset, data.strides)
            tensor._storage = storage
        return tensor

    return mapped(convert, arguments)


class Check(NamedTuple):
    # `samples(op, most)` gives the arguments of each sample by its position among all of them.
    samples: Callable
    compare: Callable

    def failures(self, op, most=None):
        """What went wrong in each sample, by its position."""
        found = {}
        for position, arguments in self.samples(op, most):
            seed_generators(position)
            try:
                with reporting(arguments):
                    self.compare(op, arguments)
            except Mismatch as error:
                found[position] = error
        return found


def values(dtype, strided=False):
    return Check(
        lambda op, most: numbered_samples(op, dtype, strided, most), partial(check_values, strided=strided)
    )


def gradients(dtype, order=1):
    return Check(partial(gradient_samples, dtype=dtype, order=order), partial(check_gradients, order=order))


# The checks that the headline figure counts.
HEADLINE = {
    "float32": values(torch.float32),
    "int64": values(torch.int64),
    "bool": values(torch.bool),
    "complex64": values(torch.complex64),
    "gradient": gradients(torch.float64),
    "errors": Check(lambda op, most: enumerate(error_samples(op)), check_errors),
}
FURTHER = {
    "forms": Check(form_samples, check_forms),
    "strided": values(torch.float32, strided=True),
    "uint8": values(torch.uint8),
    "float16": values(torch.float16),
    "bfloat16": values(torch.bfloat16),
    "complex-gradient": gradients(torch.complex128),
    "second-gradient": gradients(torch.float64, order=2),
}
CHECKS = HEADLINE | FURTHER
