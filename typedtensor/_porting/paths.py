"""PyTorch's module paths and half-private names, and where we keep each thing.

A key is a path of PyTorch's. Its value lists modules of ours, each with the names that it supplies:
`name`, `theirs=ours`, or `*` for all of its `__all__`. A path that we lack becomes a module of these names,
and one that we have gains them. After an edit, run `python -m stubs`.
"""

import re

_HELPERS = "_porting.helpers"
_LAYERS = "_porting.layers"
_REGISTRATIONS = "_porting.registrations"


def _for_each_rank(*stems: str) -> str:
    return " ".join(f"{stem}{rank}d" for stem in stems for rank in (1, 2, 3))


_OPTIMIZERS = "ASGD Adadelta Adagrad Adam AdamW Adamax LBFGS NAdam RAdam RMSprop Rprop SGD"
_TUPLES = "_single _pair _triple _quadruple"
_OLD_INITIALIZERS = """constant dirac eye kaiming_normal kaiming_uniform normal orthogonal sparse uniform
xavier_normal xavier_uniform"""
_CORE_SWITCHES = """_get_tracing_state _jit_override_can_fuse_on_cpu _jit_override_can_fuse_on_gpu
_jit_set_profiling_executor _jit_set_profiling_mode _jit_set_texpr_fuser_enabled _log_api_usage_once"""
# Each has a module of its own, named as it is in snake case.
_DISTRIBUTIONS = """Bernoulli Beta Binomial Categorical Cauchy Chi2 ContinuousBernoulli Dirichlet Distribution
Exponential Gamma GeneralizedPareto Geometric Gumbel HalfCauchy HalfNormal Independent InverseGamma
Kumaraswamy Laplace LogNormal LogisticNormal MixtureSameFamily Multinomial NegativeBinomial Normal Pareto
Poisson TransformedDistribution Uniform VonMises Weibull Wishart"""

PATHS: dict[str, dict[str, str]] = {
    "": {
        "amp": "GradScaler",
        "autograd": "is_anomaly_enabled set_anomaly_enabled=set_detect_anomaly",
        "compiler": "compile",
        "cuda": "Event Stream",
        "nn.functional": "ctc_loss",
        "jit": "ScriptFunction ScriptModule",
        "_ops.random.gamma": "_standard_gamma=standard_gamma",
        "_porting.futures": "Future",
        "_porting.operators": """_convert_indices_from_coo_to_csr _sample_dirichlet _softmax
            _softmax_backward_data batch_norm dsmm=spmm spmm""",
        "_rules.dtypes": "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz",
        _HELPERS: """ByteStorage SymBool SymFloat SymInt _assert _assert_async=_assert _check _check_with
            _check_tensor_all=_check _check_tensor_all_with=_check_with _shape_as_tensor
            clear_autocast_cache=ignore get_autocast_cpu_dtype get_autocast_gpu_dtype get_device_module
            is_autocast_cache_enabled=never is_autocast_cpu_enabled set_default_tensor_type sym_float sym_int
            sym_max sym_min typename""",
    },
    "__config__": {_HELPERS: "show=describe_build"},
    "_C": {
        "": "Generator TensorBase=Tensor _TensorBase=Tensor",
        _HELPERS: " ".join(f"{name}=ignore" for name in _CORE_SWITCHES.split())
        + " _TensorMeta _are_functorch_transforms_active=never",
        _REGISTRATIONS: "DispatchKey DispatchKeySet",
        "_porting.overrides": """DisableTorchFunction DisableTorchFunctionSubclass=DisableTorchFunction
            _disabled_torch_function_impl""",
    },
    "_C._functorch": {_HELPERS: "is_batchedtensor=never is_functorch_wrapped_tensor=never"},
    "_C._nn": {"nn.functional": "gelu linear", _HELPERS: "_parse_to"},
    "_VF": {"": "gru gru_cell lstm lstm_cell rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell"},
    "_custom_ops": {_REGISTRATIONS: "impl_abstract=register_fake"},
    "_dynamo": {
        "compiler": "OptimizedModule allow_in_graph assume_constant_result disable is_compiling reset",
        _HELPERS: "graph_break=ignore mark_dynamic=ignore",
    },
    "_dynamo._trace_wrapped_higher_order_op": {
        "_porting.overrides": "TransformGetItemToIndex=DisableTorchFunction"
    },
    "_dynamo.config": {"_porting.compiler_settings": "*"},
    "_dynamo.eval_frame": {"compiler": "OptimizedModule"},
    "_dynamo.utils": {_REGISTRATIONS: "is_compile_supported"},
    "_functorch.config": {"_porting.compiler_settings": "*"},
    "_inductor.config": {"_porting.compiler_settings": "*"},
    "_tensor": {"": "Tensor"},
    "amp.autocast_mode": {"amp": "autocast custom_bwd custom_fwd is_autocast_available"},
    "amp.grad_scaler": {"amp": "GradScaler"},
    "ao.quantization": {_LAYERS: "DeQuantStub QuantStub"},
    "autograd": {"_porting.variable": "Variable"},
    "autograd.forward_ad": {_HELPERS: "unpack_dual"},
    "autograd.grad_mode": {"autograd": "enable_grad inference_mode no_grad set_grad_enabled"},
    "autograd.profiler": {
        "profiler": "EventList record_function",
        "profiler._session": "profile=enabled_profile",
        "_porting.markers": "emit_nvtx",
    },
    "autograd.variable": {"_porting.variable": "Variable"},
    "cpu.amp": {_HELPERS: "autocast=cpu_autocast"},
    "cuda": {
        "cuda": "StreamContext=stream",
        "_porting.typed_constructors": "*",
        "_porting.gpu_state": "_initialized",
    },
    "cuda.amp.autocast_mode": {"cuda.amp": "autocast custom_bwd custom_fwd"},
    "cuda.amp.grad_scaler": {"cuda.amp": "GradScaler"},
    "cuda.memory": {
        "cuda": """empty_cache max_memory_allocated max_memory_reserved mem_get_info memory_allocated
            memory_reserved memory_stats memory_summary reset_peak_memory_stats"""
    },
    "cuda.nvtx": {"_porting.markers": "*"},
    "cuda.random": {
        "cuda": """get_rng_state get_rng_state_all initial_seed manual_seed manual_seed_all set_rng_state
            set_rng_state_all"""
    },
    "distributed": {_HELPERS: "is_torchelastic_launched=never"},
    "distributed.constants": {"distributed._groups": "default_pg_timeout=DEFAULT_TIMEOUT"},
    "distributed.elastic.multiprocessing.errors": {_REGISTRATIONS: "record=unchanged"},
    "distributed.rpc": {_HELPERS: "is_available=never"},
    "distributed.tensor": {"_porting.placements": "Partial Replicate Shard"},
    "distributed.tensor.placement_types": {"_porting.placements": "Partial Replicate Shard"},
    "distributed.distributed_c10d": {
        "distributed": "*",
        "distributed._groups": "_get_default_group=default_group",
    },
    **{
        f"distributions.{re.sub('(?<=.)(?=[A-Z])', '_', name).lower()}": {"distributions": name}
        for name in _DISTRIBUTIONS.split()
    },
    "distributions.exp_family": {"distributions": "ExponentialFamily"},
    "distributions.fishersnedecor": {"distributions": "FisherSnedecor"},
    "distributions.lkj_cholesky": {"distributions": "LKJCholesky"},
    "distributions.lowrank_multivariate_normal": {"distributions": "LowRankMultivariateNormal"},
    "distributions.multivariate_normal": {
        "distributions._gaussians": """MultivariateNormal _batch_mahalanobis=batch_mahalanobis
            _batch_mv=batch_mv _precision_to_scale_tril=precision_to_scale_tril"""
    },
    "distributions.one_hot_categorical": {
        "distributions": "OneHotCategorical OneHotCategoricalStraightThrough"
    },
    "distributions.relaxed_bernoulli": {"distributions._relaxed": "LogitRelaxedBernoulli RelaxedBernoulli"},
    "distributions.relaxed_categorical": {
        "distributions._relaxed": "ExpRelaxedCategorical RelaxedOneHotCategorical"
    },
    "distributions.studentT": {"distributions": "StudentT"},
    "functional": {"": "Tensor broadcast_tensors cdist einsum meshgrid norm split stft tensordot unique"},
    "futures": {"_porting.futures": "*"},
    "hub": {_HELPERS: "tqdm urlparse"},
    "jit": {_HELPERS: "isinstance=has_type"},
    "jit.annotations": {
        _HELPERS: f"Dict List Optional Tuple {' '.join(f'BroadcastingList{n}=OneOrMany' for n in (1, 2, 3))}"
    },
    "library": {
        "_porting.custom_ops": "custom_op register_autograd",
        _REGISTRATIONS: "impl_abstract=register_fake register_fake",
    },
    "mps": {"_porting.absent_devices": "*"},
    "multiprocessing.spawn": {
        "multiprocessing": """ProcessContext ProcessExitedException ProcessRaisedException spawn
            start_processes"""
    },
    "nn._reduction": {_LAYERS: "get_enum legacy_get_string"},
    "nn.attention.flex_attention": {_HELPERS: "_DEFAULT_SPARSE_BLOCK_SIZE"},
    "nn.common_types": {"_porting.common_types": "*"},
    "nn": {"nn.modules.loss": "NLLLoss2d=NLLLoss"},
    "nn.functional": {
        _LAYERS: _TUPLES,
        "_porting.overrides": "has_torch_function has_torch_function_unary has_torch_function_variadic",
    },
    "nn.init": {
        "nn.init": " ".join(f"{name}={name}_" for name in _OLD_INITIALIZERS.split())
        + " _no_grad_normal_=normal_ _no_grad_trunc_normal_=trunc_normal_ _no_grad_uniform_=uniform_",
    },
    "nn.modules": {"nn": "*"},
    "nn.modules.activation": {"nn": "MultiheadAttention"},
    "nn.modules.batchnorm": {
        "nn": _for_each_rank("BatchNorm", "LazyBatchNorm") + " SyncBatchNorm",
        "nn.modules.normalization": "_BatchNorm _NormBase=_Tracking",
    },
    "nn.modules.channelshuffle": {"nn": "ChannelShuffle"},
    "nn.modules.conv": {"nn.modules.conv": "_ConvTransposeNd=_ConvTranspose", _LAYERS: _TUPLES},
    "nn.modules.dropout": {"nn.modules.dropout": "_DropoutNd=_Dropout"},
    "nn.modules.flatten": {"nn": "Flatten Unflatten"},
    "nn.modules.fold": {"nn": "Fold Unfold"},
    "nn.modules.instancenorm": {
        "nn": _for_each_rank("InstanceNorm", "LazyInstanceNorm"),
        "nn.modules.normalization": "_InstanceNorm",
    },
    "nn.modules.linear": {"nn": "LazyLinear NonDynamicallyQuantizableLinear=Linear"},
    "nn.modules.module": {
        "nn.modules._state": "_EXTRA_STATE_KEY_SUFFIX=EXTRA_STATE _IncompatibleKeys=IncompatibleKeys",
        _LAYERS: "_addindent",
    },
    "nn.modules.pixelshuffle": {"nn": "PixelShuffle PixelUnshuffle"},
    "nn.modules.pooling": {
        "nn.modules.pooling": """_AdaptiveAvgPoolNd=_AdaptiveAvgPool _AdaptiveMaxPoolNd=_AdaptiveMaxPool
            _AvgPoolNd=_AvgPool _MaxPoolNd=_MaxPool"""
    },
    "nn.modules.sparse": {"nn": "Embedding EmbeddingBag"},
    "nn.modules.transformer": {_LAYERS: "_get_activation_fn _get_clones"},
    "nn.modules.upsampling": {"nn": "Upsample UpsamplingBilinear2d UpsamplingNearest2d"},
    "nn.modules.utils": {_LAYERS: f"{_TUPLES} _ntuple consume_prefix_in_state_dict_if_present"},
    "nn.parallel.data_parallel": {"nn.parallel": "DataParallel data_parallel"},
    "nn.parallel.distributed": {"nn.parallel": "DistributedDataParallel"},
    "nn.parallel.scatter_gather": {"nn.parallel._devices": "gather scatter scatter_kwargs"},
    "nn.utils": {"nn.utils._gradients": "clip_grad_norm=clip_grad_norm_"},
    "nn.utils.clip_grad": {"nn.utils": "clip_grad_norm clip_grad_norm_ clip_grad_value_"},
    "nn.utils.convert_parameters": {"nn.utils": "parameters_to_vector vector_to_parameters"},
    "nn.utils.spectral_norm": {"nn.utils._spectral_norm": "SpectralNorm remove_spectral_norm spectral_norm"},
    "nn.utils.stateless": {"func": "functional_call _reparametrize_module=_substituted"},
    "nn.utils.weight_norm": {"nn.utils._weight_norm": "WeightNorm remove_weight_norm weight_norm"},
    "onnx": {_HELPERS: "register_custom_op_symbolic=ignore"},
    "onnx.symbolic_helper": {_REGISTRATIONS: "parse_args"},
    "onnx.symbolic_opset11": {},
    "ops": {_REGISTRATIONS: "load_library"},
    **{f"optim.{name.lower()}": {"optim": name} for name in _OPTIMIZERS.split()},
    "optim.lr_scheduler": {
        "optim.lr_scheduler._base": "_LRScheduler=LRScheduler",
        "optim._optimizer": "Optimizer",
    },
    "optim.optimizer": {
        "optim._optimizer": "Optimizer ParamsT=Params StateDict=State _params_t=Params required",
        _HELPERS: "_use_grad_for_differentiable",
    },
    "overrides": {"_porting.overrides": "*"},
    "profiler": {_HELPERS: "kineto_available=never"},
    "quantization": {_LAYERS: "DeQuantStub QuantStub"},
    "return_types": {
        "_ops.reductions.rules": " ".join(
            f"{name}=ValuesAndIndices"
            for name in ("kthvalue", "max", "median", "min", "mode", "sort", "topk")
        )
    },
    "serialization": {"_files.api": "MAP_LOCATION=MapLocation", _HELPERS: "DEFAULT_PROTOCOL"},
    "sparse": {
        "_porting.typed_constructors": """DoubleTensor=sparse_double FloatTensor=sparse_float
            LongTensor=sparse_long"""
    },
    "storage": {"": "TypedStorage UntypedStorage"},
    "testing": {_HELPERS: "assert_allclose"},
    "torch_version": {"_porting.versions": "TorchVersion=Version"},
    "types": {"_porting.types": "*"},
    "utils": {_HELPERS: "swap_tensors"},
    "utils._foreach_utils": {_HELPERS: "_group_tensors_by_device_and_dtype"},
    "utils._python_dispatch": {_HELPERS: "is_traceable_wrapper_subclass=never"},
    "utils._pytree": {"_porting.pytree": "*"},
    "utils.data._utils.collate": {
        "utils.data": "default_collate default_convert",
        _HELPERS: "np_str_obj_array_pattern",
    },
    "utils.data._utils.worker": {"utils.data": "get_worker_info"},
    "utils.data.dataloader": {
        "utils.data": """DataLoader Dataset IterableDataset Sampler default_collate default_convert
            get_worker_info""",
        "utils.data._loader": "_BaseDataLoaderIter=Batches _SingleProcessDataLoaderIter=Batches",
        _HELPERS: "_MultiProcessingDataLoaderIter=WorkersIterator _collate_fn_t=CollateFunction",
    },
    "utils.data.dataset": {
        "utils.data": """ChainDataset ConcatDataset Dataset IterableDataset StackDataset Subset TensorDataset
            random_split"""
    },
    "utils.data.distributed": {"utils.data": "DistributedSampler"},
    "utils.data.sampler": {
        "utils.data": """BatchSampler RandomSampler Sampler SequentialSampler SubsetRandomSampler
            WeightedRandomSampler"""
    },
    "utils.dlpack": {"": "from_dlpack to_dlpack"},
    "utils.hooks": {"_core.autograd.hooks": "RemovableHandle"},
    "utils.model_zoo": {"hub": "load_url=load_state_dict_from_url", _HELPERS: "tqdm"},
    "xpu": {"_porting.absent_devices": "*"},
}
