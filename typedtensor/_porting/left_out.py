"""The names of PyTorch's that we leave out. Each group has its reason, and what to use."""

from __future__ import annotations

from .._rules.errors import UnsupportedError

NO_GRAPHS = (
    "programs run eagerly, and no graph is captured. Save the `state_dict()` with "
    '`save(..., format="torch")`, and load it in PyTorch to export or transform the model'
)

# `name.*` is whatever a module of ours by that name lacks. A name that starts with `+` can be imported, as
# can any below it, and raises only when it is called.
LEFT_OUT = {
    NO_GRAPHS: """fx.* +fx.Graph +fx.Node +fx.Tracer +fx.node onnx.* export _dynamo.* _inductor.* _export
        package jit.load jit.save +jit.TracedModule +TensorType +_C.Graph +_C.Value +cuda.CUDAGraph
        +cuda.graph cuda.make_graphed_callables utils.mobile_optimizer cond while_loop""",
    "a model is never sharded over processes. Use `nn.parallel.DistributedDataParallel`, and save from "
    "one rank": """+distributed.fsdp +distributed.tensor +distributed._tensor +distributed.device_mesh
        +distributed.DeviceMesh +distributed.init_device_mesh +distributed.checkpoint +distributed.optim
        +distributed.algorithms +distributed.pipelining +distributed._composable +distributed._shard""",
    "processes meet only in the collectives of `distributed`. Start them with `mpiexec`": """distributed.rpc.*
        distributed.autograd distributed.elastic.* distributed.run distributed.launch +distributed.Store
        +distributed.FileStore +distributed.TCPStore +distributed._functional_collectives""",
    "there is no C++ core or operator registry. Use `library.custom_op` or `autograd.Function`": """
        ops.* +ops.aten classes library.* _C.* utils.cpp_extension utils._python_dispatch.*
        +utils._python_dispatch.TorchDispatchMode overrides.* +overrides.TorchFunctionMode""",
    "modules are not copied to each GPU. Use `nn.DataParallel` whole": """+nn.parallel.replicate
        +nn.parallel.parallel_apply +nn.parallel.comm +nn.parallel._functions""",
    "it belongs to PyTorch's own reader or printer. Use `load`, or `str`": "+PyTorchFileReader +_tensor_str",
    "attention gives one result. Use `logsumexp` of the scores": "+nn.attention.flex_attention.AuxRequest",
    "there is no forward mode. Use `func.jvp`": "autograd.forward_ad.* func.linearize",
    "it needs kernels for particular GPUs. Use bfloat16, and `bmm` or a loop over the groups": """
        nn.functional.grouped_mm nn.functional.scaled_mm""",
    "models are not rewritten for quantisation. Use `quantize_per_tensor` and `fake_quantize_*`": """
        ao.* ao.quantization.* quantization.* nn.quantized nn.quantizable nn.qat nn.intrinsic""",
    "use `profiler.profile` or `timeit`": "utils.benchmark utils.bottleneck",
    "it is an old form. Use `nn.LocalResponseNorm`": "+nn.CrossMapLRN2d +nn.modules.CrossMapLRN2d",
    "PyTorch has deprecated it. Subclass `utils.data.IterableDataset`": """utils.data.datapipes
        utils.data.IterDataPipe utils.data.MapDataPipe""",
    "it runs downloaded code. Import the model's class, and use `hub.load_state_dict_from_url`": """
        hub.load hub.list hub.help""",
    "use `linalg.eigh`, or `scipy.sparse.linalg.lobpcg`": "lobpcg",
}

_REASONS = {path.lstrip("+"): reason for reason, paths in LEFT_OUT.items() for path in paths.split()}
IMPORTABLE = frozenset(path[1:] for paths in LEFT_OUT.values() for path in paths.split() if path[0] == "+")
# The modules that have something to explain when they lack a name.
EXPLAINING = frozenset(path.rpartition(".")[0] for path in _REASONS)


class LeftOutName(UnsupportedError, AttributeError):
    """To `hasattr` and `getattr` with a default, the name is simply absent."""


class LeftOutModule(UnsupportedError, ModuleNotFoundError):
    """A guarded import takes its other branch."""


def importable_root(path: str) -> str | None:
    """The name that is left out but can be imported, at this path or above it."""
    return next((root for root in IMPORTABLE if f"{path}.".startswith(f"{root}.")), None)


def explanation(path: str) -> str | None:
    parent, _, name = path.rpartition(".")
    listed = importable_root(path) or path
    reason = _REASONS.get(listed) or (None if name.startswith("__") else _REASONS.get(f"{parent}.*"))
    return reason and f"typedtensor leaves out PyTorch's `{path}`: {reason}."


class NeverMade:
    """The base of a class that programs only name, in an annotation or in `isinstance`."""

    def __init__(self, *arguments: object, **options: object) -> None:
        raise UnsupportedError(f"a {type(self).__name__} cannot be made: {NO_GRAPHS}.")
