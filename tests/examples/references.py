"""The pretrained models in PyTorch, sharing no code with the examples. The benchmarks race them too.

Each takes its published weights as they are, under their own names and in their own layout.
"""

import torch
from torch import nn
from torch.nn import functional as F


class Affine(nn.Module):
    """A linear layer whose weight has the inputs first."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) * 0.02)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x.flatten(0, 1), self.weight).unflatten(0, x.shape[:2])


class GPT2Layer(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.ModuleDict({"c_attn": Affine(width, 3 * width), "c_proj": Affine(width, width)})
        self.mlp = nn.ModuleDict({"c_fc": Affine(width, 4 * width), "c_proj": Affine(4 * width, width)})

    def forward(self, x, past):
        q, k, v = self.attn.c_attn(self.ln_1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if past:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=not past)
        x = x + self.attn.c_proj(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp.c_proj(F.gelu(self.mlp.c_fc(self.ln_2(x)), approximate="tanh")), (k, v)


class GPT2(nn.Module):
    def __init__(self, vocabulary=50257, width=768, heads=12, layers=6, context=1024):
        super().__init__()
        self.transformer = nn.ModuleDict(
            {
                "wte": nn.Embedding(vocabulary, width),
                "wpe": nn.Embedding(context, width),
                "h": nn.ModuleList(GPT2Layer(width, heads) for _ in range(layers)),
                "ln_f": nn.LayerNorm(width),
            }
        )

    def forward(self, tokens, past=None):
        """The logits, and each layer's keys and values. With `past`, it takes one token at a time."""
        parts = self.transformer
        start = past[0][0].size(2) if past else 0
        x = parts.wte(tokens) + parts.wpe.weight[start : start + tokens.size(1)]
        present = []
        for layer, earlier in zip(parts.h, past or [None] * len(parts.h)):
            x, pair = layer(x, earlier)
            present.append(pair)
        return parts.ln_f(x) @ parts.wte.weight.T, present


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut if stride > 1 else [])

    def forward(self, x):
        return F.relu(self.downsample(x) + self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))))


def resnet18():
    model = nn.Sequential()
    model.conv1, model.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
    model.relu, model.maxpool = nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        model.add_module(
            f"layer{stage}", nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs))
        )
    model.pool, model.flatten, model.fc = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)
    return model


def encode_sentence(weights, ids, layers=6, heads=12):
    """BERT's mean vector for one sentence. It has no padding, so it needs no mask."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        gain, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return F.layer_norm(x, gain.shape, gain, bias, 1e-12)

    rows = {"word": ids, "position": slice(len(ids)), "token_type": 0}
    x = norm("embeddings", sum(weights[f"embeddings.{k}_embeddings.weight"][at] for k, at in rows.items()))
    for layer in (f"encoder.layer.{index}" for index in range(layers)):
        q, k, v = (
            dense(f"{layer}.attention.self.{role}", x).unflatten(1, (heads, -1))
            for role in ("query", "key", "value")
        )
        attention = (torch.einsum("qhd,khd->hqk", q, k) / q.size(2) ** 0.5).softmax(2)
        mixed = torch.einsum("hqk,khd->qhd", attention, v).flatten(1)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed))
        hidden = F.gelu(dense(f"{layer}.intermediate.dense", x))
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", hidden))
    return x.mean(0) / x.mean(0).norm()
