"""PyTorch's module paths and half-private names, and where we keep each thing.

A key is a path of PyTorch's. Its value lists modules of ours, each with the names that it supplies:
`name`, `theirs=ours`, or `*` for all of its `__all__`. A path that we lack becomes a module of these names,
and one that we have gains them. After an edit, run `python -m stubs`.
"""

import re

_HELPERS = "_porting.helpers"
_LAYERS = "_porting.layers"


def _for_each_rank(*stems: str) -> str:
    return " ".join(f"{stem}{rank}d" for stem in stems for rank in (1, 2, 3))


_OPTIMIZERS = "ASGD Adadelta Adagrad Adam AdamW Adamax LBFGS NAdam RAdam RMSprop Rprop SGD"
_TUPLES = "_single _pair _triple _quadruple"
_OLD_INITIALIZERS = """constant dirac eye kaiming_normal kaiming_uniform normal orthogonal sparse uniform
xavier_normal xavier_uniform"""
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
        _HELPERS: """ByteStorage SymBool SymFloat SymInt _assert _assert_async=_assert _check _shape_as_tensor
            batch_norm clear_autocast_cache=ignore
            dsmm=spmm get_autocast_cpu_dtype get_autocast_gpu_dtype get_device_module is_autocast_cpu_enabled
            set_default_tensor_type spmm sym_float sym_int sym_max sym_min typename""",
    },
    "_C": {_HELPERS: "_log_api_usage_once=ignore _get_tracing_state=ignore", "": "Generator"},
    "_VF": {"": "gru gru_cell lstm lstm_cell rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell"},
    "_dynamo": {
        "compiler": "OptimizedModule allow_in_graph disable is_compiling reset",
        _HELPERS: "graph_break=ignore mark_dynamic=ignore",
    },
    "_dynamo.config": {"_porting.compiler_settings": "*"},
    "_dynamo.eval_frame": {"compiler": "OptimizedModule"},
    "_inductor.config": {"_porting.compiler_settings": "*"},
    "amp.autocast_mode": {"amp": "autocast custom_bwd custom_fwd is_autocast_available"},
    "amp.grad_scaler": {"amp": "GradScaler"},
    "autograd": {"_porting.variable": "Variable"},
    "autograd.grad_mode": {"autograd": "enable_grad inference_mode no_grad set_grad_enabled"},
    "autograd.profiler": {
        "profiler": "EventList record_function",
        "profiler._session": "profile=enabled_profile",
    },
    "autograd.variable": {"_porting.variable": "Variable"},
    "cuda": {"_porting.typed_constructors": "*", "_porting.gpu_state": "_initialized"},
    "cuda.amp.autocast_mode": {"cuda.amp": "autocast custom_bwd custom_fwd"},
    "cuda.amp.grad_scaler": {"cuda.amp": "GradScaler"},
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
    "jit.annotations": {_HELPERS: "Dict List Optional Tuple"},
    "mps": {"_porting.absent_devices": "*"},
    "multiprocessing.spawn": {
        "multiprocessing": """ProcessContext ProcessExitedException ProcessRaisedException spawn
            start_processes"""
    },
    "nn._reduction": {_LAYERS: "get_enum legacy_get_string"},
    "nn.common_types": {"_porting.common_types": "*"},
    "nn.functional": {_LAYERS: _TUPLES, "_porting.overrides": "has_torch_function"},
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
    "nn.modules.module": {"nn.modules._state": "_IncompatibleKeys=IncompatibleKeys", _LAYERS: "_addindent"},
    "nn.modules.pixelshuffle": {"nn": "PixelShuffle PixelUnshuffle"},
    "nn.modules.pooling": {
        "nn.modules.pooling": """_AdaptiveAvgPoolNd=_AdaptiveAvgPool _AdaptiveMaxPoolNd=_AdaptiveMaxPool
            _AvgPoolNd=_AvgPool _MaxPoolNd=_MaxPool"""
    },
    "nn.modules.sparse": {"nn": "Embedding EmbeddingBag"},
    "nn.modules.transformer": {_LAYERS: "_get_activation_fn _get_clones"},
    "nn.modules.upsampling": {"nn": "Upsample UpsamplingBilinear2d UpsamplingNearest2d"},
    "nn.modules.utils": {_LAYERS: f"{_TUPLES} _ntuple consume_prefix_in_state_dict_if_present"},
    "nn.parallel.data_parallel": {"nn.parallel": "DataParallel"},
    "nn.parallel.distributed": {"nn.parallel": "DistributedDataParallel"},
    "nn.utils": {"nn.utils._gradients": "clip_grad_norm=clip_grad_norm_"},
    "nn.utils.clip_grad": {"nn.utils": "clip_grad_norm clip_grad_norm_ clip_grad_value_"},
    "nn.utils.convert_parameters": {"nn.utils": "parameters_to_vector vector_to_parameters"},
    "nn.utils.spectral_norm": {"nn.utils._spectral_norm": "SpectralNorm remove_spectral_norm spectral_norm"},
    "nn.utils.stateless": {"func": "functional_call _reparametrize_module=_substituted"},
    "nn.utils.weight_norm": {"nn.utils._weight_norm": "WeightNorm remove_weight_norm weight_norm"},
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
    "return_types": {
        "_ops.reductions.rules": " ".join(
            f"{name}=ValuesAndIndices"
            for name in ("kthvalue", "max", "median", "min", "mode", "sort", "topk")
        )
    },
    "sparse": {
        "_porting.typed_constructors": """DoubleTensor=sparse_double FloatTensor=sparse_float
            LongTensor=sparse_long"""
    },
    "testing": {_HELPERS: "assert_allclose"},
    "torch_version": {"_porting.versions": "TorchVersion=Version"},
    "types": {"_porting.types": "*"},
    "utils": {_HELPERS: "swap_tensors"},
    "utils._foreach_utils": {_HELPERS: "_group_tensors_by_device_and_dtype"},
    "utils._pytree": {"_porting.pytree": "*"},
    "utils.data._utils.collate": {"utils.data": "default_collate default_convert"},
    "utils.data.dataloader": {
        "utils.data": """DataLoader Dataset IterableDataset Sampler default_collate default_convert
            get_worker_info"""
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
