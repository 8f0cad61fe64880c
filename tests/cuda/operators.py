"""Runs PyTorch's operator samples on the GPU and on the CPU, and compares the two."""

import itertools

import typedtensor as tt

from ..opinfo.checks import UNINITIALISED, mapped, reporting, run, tensors_in
from ..opinfo.database import canonical, error_samples, function, samples
from ..oracle import ours, torch
from .devices import GPU, assert_matches, moved


def _spread(found, limit):
    """Up to `limit` samples, taken evenly from the first few hundred."""
    if limit is None:
        return list(found)
    found = list(itertools.islice(found, 40 * limit))
    return found[:: max(-(-len(found) // limit), 1)]


def _on_gpu(value):
    if isinstance(value, tt.Tensor):
        return value if value.is_meta else moved(value)
    if isinstance(value, tt.Generator):
        return tt.Generator(GPU)
    return GPU if isinstance(value, (str, tt.device)) and str(value) == "cpu" else value


class Comparison:
    def __init__(self, op, machine, limit):
        self.op, self.machine, self.limit = op, machine, limit
        self.call = function(tt, op)
        # Whether an array, and not just a number, has gone to the host while the operator ran.
        self.used_host = False

    def _watched(self, call, *arguments):
        if self.machine is None:
            return call(*arguments)
        self.machine.downloads.clear()
        result = call(*arguments)
        self.used_host |= max(self.machine.downloads, default=0) > 1
        return result

    def _both(self, sample):
        """The arguments and the results on each device, and whether the arguments determine the values."""
        on_cpu = ours(sample)
        on_gpu = mapped(_on_gpu, on_cpu)
        state = tt.get_rng_state()
        try:
            expected = run(self.call, on_cpu)
        except tt.TensorError as error:
            # Whether the CPU should refuse this is for the comparison with PyTorch to say.
            assert _failure(self.call, on_gpu) is type(error)
            return None
        determined = self.op.name not in UNINITIALISED and tt.equal(state, tt.get_rng_state())
        determined = determined and not isinstance(on_cpu[1].get("generator"), tt.Generator)
        with tt.device("cpu" if tensors_in(on_cpu) else GPU):
            actual = self._watched(run, self.call, on_gpu)
        if self.op.name not in ("cpu", "to"):
            assert all(each.device is GPU for each in tensors_in(actual)), "a result has left the GPU"
        expected, actual = canonical(tt, self.op, expected, on_cpu), canonical(tt, self.op, actual, on_gpu)
        assert_matches(actual, expected, values=determined)
        return (on_gpu, actual), (on_cpu, expected), determined

    def values(self, dtype, strided=False):
        for sample in _spread(samples(self.op, dtype, strided), self.limit):
            with reporting(sample):
                self._both(sample)

    def gradients(self, dtype):
        if not self.op.supports_autograd or dtype not in self.op.supported_backward_dtypes("cpu"):
            return
        for sample in _spread(samples(self.op, dtype, requires_grad=True), self.limit):
            with reporting(sample):
                if (both := self._both(sample)) is None:
                    continue
                on_gpu, on_cpu, determined = both
                expected = _gradients(*on_cpu)()
                assert_matches(self._watched(_gradients(*on_gpu)), expected, values=determined)

    def errors(self):
        for sample in error_samples(self.op):
            with reporting(sample):
                try:
                    on_cpu = ours(sample)
                except (tt.TensorError, NotImplementedError):
                    continue
                on_gpu = mapped(_on_gpu, on_cpu)
                expected = _failure(self.call, on_cpu)
                assert _failure(self.call, on_gpu) is expected, f"the CPU gives {expected}"


def _failure(call, arguments):
    try:
        run(call, arguments)
        tt.cuda.synchronize(GPU)
    except (tt.TensorError, TypeError) as error:
        return type(error)
    return None


def _gradients(arguments, result):
    """What computes the gradients of a fixed weighting of the results."""
    inputs = [each for each in tensors_in(arguments) if each.requires_grad]
    outputs = [each for each in tensors_in(result) if each.requires_grad]
    source = tt.Generator()
    weights = [tt.randn(each.shape, dtype=each.dtype, generator=source).to(each.device) for each in outputs]
    if not (inputs and outputs):
        return tuple
    return lambda: tt.autograd.grad(outputs, inputs, weights, allow_unused=True)


QUICK = {
    "float32": lambda each: each.values(torch.float32),
    "int64": lambda each: each.values(torch.int64),
    "gradient": lambda each: each.gradients(torch.float64),
    "errors": Comparison.errors,
}
THOROUGH = QUICK | {
    "strided": lambda each: each.values(torch.float32, strided=True),
    "complex-gradient": lambda each: each.gradients(torch.complex128),
    **{
        name: lambda each, name=name: each.values(getattr(torch, name))
        for name in ("bool", "uint8", "float16", "bfloat16", "complex64")
    },
}
