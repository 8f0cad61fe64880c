"""Each case is a layer's name, its constructor's arguments and those of a call, all in PyTorch's objects."""

from typing import NamedTuple

from tests.oracle import torch

_generator = torch.Generator().manual_seed(0)


def real(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=_generator)


def chances(*shape):
    return real(*shape).sigmoid()


def classes(count, *shape):
    return torch.randint(count, shape, generator=_generator)


def signs(*shape):
    return real(*shape).sign()


def hidden(*shape):
    """A mask that leaves the first key of each row visible."""
    return (real(*shape) > 0.5).index_fill(-1, torch.tensor(0), False)


class Case(NamedTuple):
    name: str
    args: tuple
    options: dict
    inputs: tuple = ()
    keywords: dict | None = None

    def on(self, *inputs, **keywords):
        CASES.append(self._replace(inputs=inputs, keywords=keywords))


class Part(NamedTuple):
    """An argument that is itself a layer."""

    case: Case


CASES = []


def layer(name, *args, **options):
    return Case(name, args, options)


def build(nn, case, convert=lambda value: value):
    def argument(value):
        return build(nn, value.case, convert) if isinstance(value, Part) else convert(value)

    options = {name: argument(value) for name, value in case.options.items()}
    return getattr(nn, case.name)(*map(argument, case.args), **options)


layer("Identity", 3, unused=True).on(real(3))
layer("Linear", 4, 3).on(real(2, 5, 4))
layer("Linear", 4, 3, bias=False).on(real(4))
layer("LazyLinear", 3).on(real(2, 5, 4))
layer("AdaptiveLogSoftmaxWithLoss", 8, 10, (3, 7), 2.0, True).on(real(9, 8), classes(10, 9))
layer("AdaptiveLogSoftmaxWithLoss", 16, 10, (3, 7)).on(real(16), torch.tensor(4))
layer("Bilinear", 4, 3, 2).on(real(5, 4), real(5, 3))
layer("Embedding", 6, 3).on(classes(6, 2, 5))
layer("Embedding", 6, 3, -2, 1.0, 1.0, True).on(classes(6, 20))
layer("EmbeddingBag", 6, 3, mode="max", padding_idx=1).on(classes(6, 3, 4))
layer("EmbeddingBag", 6, 3, 1.0, mode="sum", include_last_offset=True).on(
    classes(6, 5), torch.tensor([0, 2, 5]), real(5)
)

for rank in (1, 2, 3):
    image, d = real(2, 4, *(6, 5, 5)[:rank]), f"{rank}d"
    layer(f"Conv{d}", 4, 6, 3).on(image)
    layer(f"Conv{d}", 4, 6, 2, 2, 1, 2, 2, False).on(image[0])
    layer(f"Conv{d}", 4, 2, (4, 3, 2)[:rank], padding="same", padding_mode="reflect").on(image)
    layer(f"Conv{d}", 4, 2, 3, padding=(2, 0, 1)[:rank], padding_mode="circular").on(image)
    layer(f"Conv{d}", 4, 2, 3, padding="valid", padding_mode="replicate").on(image)
    layer(f"ConvTranspose{d}", 4, 6, 3, 2, 1, 1, 2, True, 2).on(image)
    layer(f"ConvTranspose{d}", 4, 2, 3, 2).on(image, output_size=(14, 11, 12)[:rank])
    layer(f"MaxPool{d}", 2).on(image)
    layer(f"MaxPool{d}", 3, 2, 1, 2, return_indices=True).on(image)
    layer(f"MaxPool{d}", 2, ceil_mode=True).on(image)
    pooled, places = getattr(torch.nn, f"MaxPool{d}")(2, return_indices=True)(image)
    layer(f"MaxUnpool{d}", 2).on(pooled, places, output_size=tuple(image.shape))
    layer(f"AvgPool{d}", 3, 2, 1, True, False).on(image)
    layer(f"LPPool{d}", 2, 3, 2, True).on(image)
    layer(f"AdaptiveAvgPool{d}", (4, None, 2)[:rank]).on(image)
    layer(f"AdaptiveMaxPool{d}", 3, True).on(image)
    for kind in ("Zero", "Reflection", "Replication", "Circular"):
        layer(f"{kind}Pad{d}", 2).on(image)
    layer(f"ConstantPad{d}", (1, 2, 0, 1, 2, 0)[: 2 * rank], 1.5).on(image)
    layer(f"BatchNorm{d}", 4).on(image)
    layer(f"BatchNorm{d}", 4, 0.1, None, affine=False).on(image)
    layer(f"BatchNorm{d}", 4, track_running_stats=False, bias=False).on(image)
    layer(f"InstanceNorm{d}", 4).on(image[0])
    layer(f"InstanceNorm{d}", 4, 0.1, 0.3, True, True).on(image)
    layer(f"Dropout{d}", 1.0).on(image)
    layer(f"LazyConv{d}", 6, 2, 2, groups=2).on(image[0])
    layer(f"LazyConvTranspose{d}", 6, 3, 2, groups=2).on(image, output_size=(14, 11, 12)[:rank])
    layer(f"LazyBatchNorm{d}").on(image)
    layer(f"LazyInstanceNorm{d}").on(image)
    if rank > 1:
        layer(f"AvgPool{d}", 2, divisor_override=3).on(image)
        layer(f"FractionalMaxPool{d}", 2, 3, _random_samples=chances(2, 4, rank)).on(image)
        layer(f"FractionalMaxPool{d}", 2, None, 0.5, True, chances(2, 4, rank)).on(image)

image = real(2, 4, 6, 6) * 3
for name in (
    *(
        "ReLU",
        "ReLU6",
        "SELU",
        "SiLU",
        "Mish",
        "Hardsigmoid",
        "Hardswish",
        "ELU",
        "CELU",
        "GELU",
        "GLU",
        "PReLU",
    ),
    *("Sigmoid", "LogSigmoid", "Tanh", "Tanhshrink", "Softsign", "Softplus", "Softmax2d", "LeakyReLU"),
    *("Hardshrink", "Softshrink", "Hardtanh", "Flatten"),
):
    layer(name).on(image)
for name in ("ELU", "CELU", "LeakyReLU", "Hardshrink", "Softshrink"):
    layer(name, 0.3).on(image)
for name in ("Softmax", "Softmin", "LogSoftmax", "GLU", "PixelShuffle", "PixelUnshuffle", "ChannelShuffle"):
    layer(name, 2).on(image)
for name in ("AlphaDropout", "FeatureAlphaDropout"):
    layer(name, 0.0).on(image)
layer("Dropout", 1.0).on(image)
layer("GELU", "tanh").on(image)
layer("PReLU", 4, 0.1).on(image)
layer("RReLU", 0.25, 0.25).on(image)
layer("Hardtanh", -2.0, 0.5).on(image)
layer("Softplus", 2.0, 1.0).on(image)
layer("Threshold", 0.5, -3.0).on(image)
layer("Flatten", 0, 2).on(image)
layer("Unflatten", 2, (3, -1)).on(image)
layer("Unfold", 2, 2, 1, 3).on(image)
layer("Fold", (4, 5), 2, 1, 1, 2).on(real(2, 8, 9))
layer("Upsample", scale_factor=2).on(image)
layer("Upsample", (7, 9), None, "bicubic", True).on(image)
layer("Upsample", None, 1.7, "bilinear", None, True).on(image)
layer("UpsamplingNearest2d", 9).on(image)
layer("UpsamplingBilinear2d", scale_factor=(2, 1.5)).on(image)
layer("BatchNorm1d", 4).on(real(5, 4))
layer("SyncBatchNorm", 4).on(real(5, 4))
layer("DataParallel", Part(layer("Linear", 4, 2))).on(real(5, 4))
layer("LayerNorm", 6).on(image)
layer("LayerNorm", (6, 6), 0.1, bias=False).on(image)
layer("LayerNorm", [6], elementwise_affine=False).on(image)
layer("RMSNorm", 6).on(image)
layer("RMSNorm", (6, 6), 0.1, False).on(image)
layer("GroupNorm", 2, 4, 0.1).on(image)
layer("GroupNorm", 4, 4, affine=False).on(image)
layer("LocalResponseNorm", 3, 0.1, 0.5, 2.0).on(image)
layer("CosineSimilarity", 2).on(image, real(6, 6))
layer("PairwiseDistance", 3.0, 0.1, True).on(image, real(6))

for reduction in ("none", "mean", "sum"):
    x, y, z, labels, weight = real(5, 4), real(5, 4), real(5, 4), classes(4, 5), chances(4)
    for case, inputs in (
        (layer("L1Loss"), (x, y)),
        (layer("MSELoss"), (x, y)),
        (layer("SmoothL1Loss", beta=0.5), (x, y)),
        (layer("HuberLoss", delta=0.5), (x, y)),
        (layer("NLLLoss", weight, ignore_index=1), (x, labels)),
        (layer("CrossEntropyLoss", weight, ignore_index=1, label_smoothing=0.1), (x, labels)),
        (layer("CrossEntropyLoss"), (x, y.softmax(1))),
        (layer("LinearCrossEntropyLoss", 4, 4, bias=True, weight=weight, ignore_index=1), (x, labels)),
        (
            layer("LinearCrossEntropyLoss", 4, 3, out_features=(2,), label_smoothing=0.1),
            (x, classes(3, 5, 2)),
        ),
        (layer("BCELoss", weight), (x.sigmoid(), y.sigmoid())),
        (layer("BCEWithLogitsLoss", weight, pos_weight=chances(4)), (x, y.sigmoid())),
        (layer("KLDivLoss", log_target=True), (x, y)),
        (layer("PoissonNLLLoss", False, True, eps=0.1), (x.exp(), y.exp())),
        (layer("GaussianNLLLoss", full=True, eps=0.5), (x, y, z.exp())),
        (
            layer("CTCLoss", 3, zero_infinity=True),
            (real(6, 2, 4).log_softmax(2), classes(3, 2, 3), (6, 1), (3, 2)),
        ),
        (layer("SoftMarginLoss"), (x, y.sign())),
        (layer("MultiLabelMarginLoss"), (x, classes(5, 5, 4) - 1)),
        (layer("MultiLabelSoftMarginLoss", weight), (x, y.sigmoid())),
        (layer("MultiMarginLoss", 2, 0.5, weight), (x, labels)),
        (layer("HingeEmbeddingLoss", 0.5), (x, y.sign())),
        (layer("CosineEmbeddingLoss", 0.2), (x, y, signs(5))),
        (layer("MarginRankingLoss", 0.2), (x, y, z.sign())),
        (layer("TripletMarginLoss", 0.5, 3.0, 0.1, True), (x, y, z)),
        (
            layer("TripletMarginWithDistanceLoss", distance_function=lambda a, b: (a * b).sum(1), swap=True),
            (x, y, z),
        ),
    ):
        case._replace(options=case.options | {"reduction": reduction}).on(*inputs)
layer("KLDivLoss", reduction="batchmean").on(x, y.softmax(1))

steps = real(5, 2, 4)
packed = torch.nn.utils.rnn.pack_sequence([real(2, 4), real(5, 4), real(3, 4)], enforce_sorted=False)
for name in ("RNN", "GRU", "LSTM"):

    def state(*shape, count=2 if name == "LSTM" else 1):
        return real(*shape) if count == 1 else (real(*shape), real(*shape))

    layer(name, 4, 3).on(steps)
    layer(name, 4, 3, 2, bias=False, batch_first=True, bidirectional=True).on(steps, state(4, 5, 3))
    layer(name, 4, 3, 2, dropout=1.0, batch_first=True).on(steps[:, 0], state(2, 3))
    layer(name, 4, 3, bidirectional=True).on(packed, state(2, 3, 3))
    layer(f"{name}Cell", 4, 3).on(steps[0])
    layer(f"{name}Cell", 4, 3, False).on(steps[0, 0], state(3))
layer("RNN", 4, 3, 2, "relu").on(steps)
layer("RNNCell", 4, 3, nonlinearity="relu").on(steps[0])
layer("LSTM", 4, 3, 2, bidirectional=True, proj_size=2).on(steps)

memory, causal = real(3, 2, 4), torch.ones(5, 5).triu(1).bool()
layer("MultiheadAttention", 4, 2).on(steps, memory, memory, hidden(2, 3), attn_mask=hidden(5, 3))
layer("MultiheadAttention", 4, 2, 1.0, batch_first=True).on(steps, steps, steps, need_weights=False)
layer("MultiheadAttention", 4, 2, bias=False, batch_first=True).on(real(5, 4), real(3, 4), real(3, 4))
layer("MultiheadAttention", 4, 2, 0.0, True, True, True, 3, 6).on(
    steps, real(3, 2, 3), real(3, 2, 6), average_attn_weights=False
)
encoding = layer("TransformerEncoderLayer", 4, 2, 6, 0.0)
decoding = layer("TransformerDecoderLayer", 4, 2, 6, 0.0, "gelu", 0.1, norm_first=True)
encoding.on(steps, causal, is_causal=True)
layer("TransformerEncoderLayer", 4, 2, 6, 1.0, Part(layer("PReLU")), 0.1, True, True, False).on(steps)
decoding.on(steps, memory, causal, hidden(5, 3), hidden(2, 5), hidden(2, 3))
layer("TransformerEncoder", Part(encoding), 2, Part(layer("LayerNorm", 4))).on(steps, causal, hidden(2, 5))
layer("TransformerDecoder", Part(decoding), 2).on(steps, memory, causal)
layer("Transformer", 4, 2, 1, 2, 6, 0.0).on(
    memory, steps, hidden(3, 3), causal, hidden(5, 3), hidden(2, 3), hidden(2, 5), hidden(2, 3)
)
layer("Sequential", Part(layer("Linear", 4, 2)), Part(layer("BatchNorm1d", 2)), Part(layer("Tanh"))).on(steps)
