"""The names of PyTorch's that we leave out. Each group has its reason, and what to use."""

from __future__ import annotations

from .._rules.errors import UnsupportedError

NO_GRAPHS = (
    "programs run eagerly, and no graph is captured. Save the `state_dict()` with "
    '`save(..., format="torch")`, and load it in PyTorch to export or transform the model'
)

# `name.*` is whatever a module of ours by that name lacks.
LEFT_OUT = {
    NO_GRAPHS: """fx.* onnx.* export _dynamo.* _inductor.* _export package jit.load jit.save cuda.CUDAGraph
        cuda.graph cuda.make_graphed_callables utils.mobile_optimizer cond while_loop""",
    "a model is never sharded over processes. Use `nn.parallel.DistributedDataParallel`, and save from "
    "one rank": """distributed.fsdp distributed.tensor distributed._tensor distributed.device_mesh
        distributed.DeviceMesh distributed.init_device_mesh distributed.checkpoint distributed.optim
        distributed.algorithms distributed.pipelining""",
    "processes meet only in the collectives of `distributed`. Start them with `mpiexec`": """distributed.rpc
        distributed.autograd distributed.elastic distributed.run distributed.launch""",
    "there is no C++ core or operator registry. Subclass `autograd.Function` for an operator of your own": """
        ops classes library _C.* utils.cpp_extension utils._python_dispatch overrides.*""",
    "there is no forward mode. Use `func.jvp`": "autograd.forward_ad func.linearize",
    "it needs kernels for particular GPUs. Use bfloat16, and `bmm` or a loop over the groups": """
        float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz nn.functional.grouped_mm
        nn.functional.scaled_mm""",
    "models are not rewritten for quantisation. Use `quantize_per_tensor` and `fake_quantize_*`": """
        ao quantization nn.quantized nn.quantizable nn.qat nn.intrinsic""",
    "use `profiler.profile` or `timeit`": "utils.benchmark utils.flop_counter utils.bottleneck",
    "PyTorch has deprecated it. Subclass `utils.data.IterableDataset`": """utils.data.datapipes
        utils.data.IterDataPipe utils.data.MapDataPipe""",
    "it runs downloaded code. Import the model's class, and use `hub.load_state_dict_from_url`": """
        hub.load hub.list hub.help""",
    "use `linalg.eigh`, or `scipy.sparse.linalg.lobpcg`": "lobpcg",
}

_REASONS = {path: reason for reason, paths in LEFT_OUT.items() for path in paths.split()}
# The modules that have something to explain when they lack a name.
EXPLAINING = frozenset(path.rpartition(".")[0] for path in _REASONS)


class LeftOutName(UnsupportedError, AttributeError):
    """To `hasattr` and `getattr` with a default, the name is simply absent."""


class LeftOutModule(UnsupportedError, ModuleNotFoundError):
    """A guarded import takes its other branch."""


def explanation(path: str) -> str | None:
    parent, _, name = path.rpartition(".")
    reason = _REASONS.get(path) or (None if name.startswith("__") else _REASONS.get(f"{parent}.*"))
    return reason and f"typedtensor leaves out PyTorch's `{path}`: {reason}."


class NeverMade:
    """The base of a class that programs only name, in an annotation or in `isinstance`."""

    def __init__(self, *arguments: object, **options: object) -> None:
        raise UnsupportedError(f"a {type(self).__name__} cannot be made: {NO_GRAPHS}.")
