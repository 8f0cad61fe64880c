"""Models that must raise no alarm."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import pytest

from ..checks.common import B, Batch, D, H, T, V

BOTH = {"batch": B, "causal": T}
MODELS = {}


def right(case):
    MODELS[case.__name__] = case
    return case


@right
def convolutions_that_need_a_large_image(lib):
    nn = lib.nn
    stages = [
        nn.Sequential(nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2)) for _ in range(3)
    ]
    model = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(3, 2))
    return model, [lib.hints.FloatTensor4D[B, D, H, V]], {"batch": B}


def mixture(lib, experts):
    def run(self, x):
        flat = x.flatten(0, 1)
        weights, chosen = self.router(flat).softmax(-1).max(-1)
        mixed = lib.api.zeros_like(flat)
        for index in chosen.unique().tolist():
            rows = chosen == index
            mixed[rows] = self.experts[index](flat[rows]) * weights[rows, None]
        return mixed.view_as(x), weights.mean()

    layers = lib.nn.ModuleList(lib.nn.Linear(8, 8) for _ in range(experts))
    return lib.Model(run, router=lib.nn.Linear(8, experts), experts=layers), [lib.steps], BOTH


@right
def a_few_experts(lib):
    return mixture(lib, 4)


@right
def more_experts_than_tokens(lib):
    return mixture(lib, 96)


@right
def tied_frozen_and_zero_weights(lib):
    def run(self, tokens):
        x = self.embed(tokens)
        return self.head(self.frozen(x) + self.up(self.down(x)))

    nn = lib.nn
    model = lib.Model(run, embed=nn.Embedding(9, 8, padding_idx=0), head=nn.Linear(8, 9))
    model.frozen, model.down, model.up = (
        nn.Linear(8, 8).requires_grad_(False),
        nn.Linear(8, 2),
        nn.Linear(2, 8),
    )
    model.head.weight = model.embed.weight
    nn.init.zeros_(model.up.weight)
    return model, [lib.tokens], BOTH


@right
def a_cache_that_grows_and_one_of_constants(lib):
    class Cached(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.key, self.past, self.ramp, self.masks = lib.nn.Linear(8, 8), [], None, {}

        def forward(self, x):
            steps = x.size(1)
            if self.ramp is None or len(self.ramp) < steps:
                self.ramp = lib.api.arange(steps, device=x.device)[:, None]
            if steps not in self.masks:
                self.masks[steps] = x.new_ones(steps, steps).tril()
            self.past.append(self.key(x + self.ramp[:steps]))
            return self.masks[steps] @ self.past[-1] * len(self.past)

    model = Cached()
    model(lib.api.ones(2, 7, 8))
    return model, [lib.steps], BOTH


@right
def a_cache_in_a_buffer(lib):
    def run(self, x):
        self.keys[: len(x), self.length : self.length + x.size(1)] = x.detach()
        self.length += x.size(1)
        return x + self.keys[: len(x), : self.length].cumsum(1)[:, -x.size(1) :]

    return lib.Model(run, keys=lib.nn.Buffer(lib.api.zeros(8, 32, 8)), length=0), [lib.steps], BOTH


@right
def masks_of_every_convention(lib):
    def run(self, x, later, padding, kept):
        x = self.layer(x, later, padding)
        return lib.F.scaled_dot_product_attention(x, x, x, kept)

    hints, layer = lib.hints, lib.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    masks = [hints.BoolTensor2D[T, T], hints.BoolTensor2D[B, T], hints.BoolTensor2D[T, T]]
    return lib.Model(run, layer=layer), [lib.steps, *masks], BOTH


@right
def a_mask_that_is_added(lib):
    layer = lib.nn.TransformerEncoderLayer(8, 2, 16)
    return layer, [lib.hints.FloatTensor3D[T, B, D], lib.hints.FloatTensor2D[T, T]], BOTH


@right
def packed_sequences(lib):
    def run(self, tokens, lengths):
        rnn = lib.nn.utils.rnn
        packed = rnn.pack_padded_sequence(
            self.embed(tokens), lengths.cpu(), batch_first=True, enforce_sorted=False
        )
        outputs, state = self.lstm(packed)
        return rnn.pad_packed_sequence(outputs, batch_first=True)[0], state

    model = lib.Model(run, embed=lib.nn.Embedding(50, 8), lstm=lib.nn.LSTM(8, 4))
    return model, [lib.tokens, lib.hints.LongTensor1D[B]], BOTH


@right
def results_in_a_dataclass(lib):
    @dataclass
    class Output:
        logits: Any
        weights: Any
        label: str = ""

    def run(self, x):
        later = lib.api.ones(x.size(1), x.size(1), device=x.device).triu(1) > 0
        mixed, weights = self.attention(x, x, x, attn_mask=later)
        return Output({"all": mixed, "best": mixed.argmax(-1)}, [weights])

    return lib.Model(run, attention=lib.nn.MultiheadAttention(8, 2, batch_first=True)), [lib.steps], BOTH


@right
def inputs_that_must_be_positive(lib):
    return lib.Model(lambda self, x: self.out(x.log()), out=lib.nn.Linear(8, 2)), [lib.rows], {"batch": B}


@right
def a_head_for_training_and_layers_that_are_dropped(lib):
    def run(self, x):
        for layer in self.layers:
            x = x if self.training and lib.api.rand(()) < 0.7 else x + layer(x)
        return (x, self.auxiliary(x)) if self.training else x

    layers = lib.nn.ModuleList(lib.nn.Linear(8, 8) for _ in range(12))
    return lib.Model(run, layers=layers, auxiliary=lib.nn.Linear(8, 2)), [lib.rows], {"batch": B}


@right
def lazy_layers_and_weight_norm(lib):
    nn = lib.nn
    normed = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))
    return (
        nn.Sequential(nn.LazyLinear(4), normed, nn.utils.weight_norm(nn.Linear(4, 2))),
        [lib.rows],
        {"batch": B},
    )


@right
def a_function_around_part_of_a_model(lib):
    model = lib.nn.ModuleDict({"used": lib.nn.Sequential(lib.nn.Linear(8, 8), lib.nn.BatchNorm1d(8))})
    model["unused"], shift = lib.nn.Linear(8, 8), lib.api.ones(8)
    return lambda x: model["used"](x + shift), [lib.rows], {"batch": B, "dtypes": [lib.api.float64]}


@right
def attention_over_what_is_left_of_an_image(lib):
    def run(self, images):
        x = lib.F.avg_pool2d(images, 16, ceil_mode=True).flatten(2).mT
        return (self.query(x) @ x.mT).softmax(-1) @ x

    return (
        lib.Model(run, query=lib.nn.Linear(3, 3)),
        [lib.hints.FloatTensor4D[B, Literal[3], H, V]],
        {"batch": B},
    )


@right
def results_of_other_lengths(lib):
    def run(self, x):
        strided = self.conv(lib.F.pad(x.mT, (2, 0)))
        return (
            strided,
            x[:, 1:],
            x[:, :-1],
            lib.F.pad(x, (0, 0, 2, 0)),
            lib.F.avg_pool1d(x.mT, 2),
            x.mean(0)[0],
        )

    return lib.Model(run, conv=lib.nn.Conv1d(8, 8, 3, 2)), [lib.steps], BOTH


@right
def a_convolution_by_fft(lib):
    def run(self, x):
        size, fft = 2 * x.size(1), lib.api.fft
        spectrum = fft.rfft(x, size, 1) * fft.rfft(self.kernel[: x.size(1)], size, 0)
        return fft.irfft(spectrum, size, 1)[:, : x.size(1)]

    return lib.Model(run, kernel=lib.nn.Parameter(lib.api.randn(16, 8))), [lib.steps], BOTH


@right
def real_inputs_with_keywords(lib):
    layer, later = lib.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), lib.api.ones(6, 6).triu(1) > 0
    return layer, [lib.api.randn(2, 6, 8)], {"kwargs": {"src_mask": later}, "batch": 0, "causal": 1}


@right
def a_real_mask_beside_an_annotation(lib):
    layer, padding = (
        lib.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
        lib.api.ones(4, 6).triu(3) > 0,
    )
    return layer, [lib.steps, None, padding], {"batch": B, "sizes": {B: 4, T: 6}}


@right
def its_own_annotations(lib):
    hints, F = lib.hints, TypeVar("F", bound=lib.hints.FloatingTensor)

    class Pair(NamedTuple, Generic[H]):
        first: hints.FloatTensor1D[H]
        second: hints.LongTensor0D

    class Layer(lib.nn.Module, Generic[D]):
        def __init__(self, width: hints.Dim[D]):
            super().__init__()
            self.out, self.extra = lib.nn.Linear(width, width), lib.nn.Linear(3, width)

        def forward(
            self,
            x: hints.TensorOf[F, *Batch, D],
            pair: Pair[D],
            count: hints.Dim[T],
            context: hints.FloatTensor1D[Literal[3]] | None = None,
        ) -> hints.TensorOf[F, *Batch, T, D]:
            x = self.out(x) + pair.first * pair.second + (0 if context is None else self.extra(context))
            return lib.api.stack([x] * count, -2)

    return Layer(12), [], {"batch": Batch, "causal": None}


@pytest.mark.parametrize("name", MODELS)
def test_no_false_alarm(lib, name):
    model, inputs, options = MODELS[name](lib)
    report = lib.verify(model, *inputs, **options)
    asked = {check for check in ("batch", "causal") if options.get(check) is not None}
    assert {"sizes", "evaluation", *asked} <= set(report.passed), report
