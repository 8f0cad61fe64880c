"""Operators of every family, on about a million elements."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

DTYPES = ("float32", "bfloat16", "float16")

# Floating operands, which are drawn from a normal distribution unless their names start with "p".
_SHAPES = {
    "x": (1024, 1024),
    "y": (1024, 1024),
    "p": (1024, 1024),
    "p2": (1024, 1024),
    "row": (1024,),
    "column": (1024, 1),
    "tall": (65536, 16),
    "few": (16, 1024),
    "w": (256, 1024),
    "batch": (64, 128, 128),
    "images": (8, 32, 64, 64),
    "maps": (16, 256, 14, 14),
    "signal": (16, 64, 1024),
    "volumes": (2, 16, 32, 32, 32),
    "channel": (32,),
    "filters": (32, 32, 3, 3),
    "depthwise": (32, 1, 3, 3),
    "depthwise5": (256, 1, 5, 5),
    "pointwise": (128, 256, 1, 1),
    "filters1": (64, 64, 5),
    "filters3": (16, 16, 3, 3, 3),
    "q": (4, 8, 256, 64),
    "k": (4, 8, 256, 64),
    "v": (4, 8, 256, 64),
    "state": (1024, 256),
    "gates4": (1024, 256),
    "gates3": (768, 256),
    "pgrid": (8, 64, 64, 2),
}
_OTHERS = {
    "mask": "lib.rand(1024, 1024) < 0.5",
    "index": "lib.randint(1024, (1024, 1024))",
    "ids": "lib.randint(1024, (1024,))",
    "mean": "lib.zeros(32, dtype=dtype)",
    "variance": "lib.ones(32, dtype=dtype)",
}

# Each is timed alone, and with its gradient.
DIFFERENTIABLE = """
x + y; x * 2.5; x * row; x / column; x + y.T; x.addcmul(y, p); x.lerp(y, 0.3); x.maximum(y); x.clamp(-1, 1)
x.abs(); x ** 2; p ** 1.7; p.sqrt(); p.rsqrt(); x.exp(); p.log(); p.log1p(); x.sin(); x.atan2(y); x.erf()
x.tanh(); x.sigmoid(); x.remainder(0.7); lib.where(mask, x, y); x.masked_fill(mask, 0); x.tril(); p.lgamma()
x.relu(); F.leaky_relu(x); F.gelu(x); F.gelu(x, approximate='tanh'); F.silu(x); F.elu(x); F.softplus(x)
F.mish(x); F.hardswish(x); F.relu6(x); F.glu(x); F.prelu(images, channel); F.dropout(x, 0.1)
x.double(); x.T.contiguous(); x.clone(); lib.cat([x, y], 1); lib.stack([x, y], -1); x.flip(1); x.roll(3, 1)
few.repeat(64, 1); F.pad(images, (1, 1, 1, 1)); F.pad(images, (2, 2, 2, 2), 'reflect')
images.permute(0, 2, 3, 1).reshape(-1, 32); F.pixel_shuffle(images, 2)
x.sum(); x.sum(0); x.mean(1); tall.sum(1); images.mean((2, 3)); x.amax(1); x.max(0)[0]; x.var(1); x.std(0)
x.norm(dim=1); x.logsumexp(1); p.prod(1); x.cumsum(1); x.cumsum(0); x.sort(1)[0]; x.topk(8)[0]
x.softmax(1); x.softmax(0); tall.softmax(1); x.log_softmax(1); F.normalize(x); F.cosine_similarity(x, y)
F.layer_norm(x, (1024,), row, row); F.rms_norm(x, (1024,), row); F.group_norm(images, 8, channel, channel)
F.batch_norm(images, mean, variance, channel, channel, True); F.batch_norm(images, mean, variance, channel)
F.instance_norm(images); F.cross_entropy(x, ids); F.cross_entropy(x, ids, label_smoothing=0.1)
F.mse_loss(x, y); F.smooth_l1_loss(x, y); F.binary_cross_entropy_with_logits(x, p)
F.kl_div(x, p, reduction='sum'); x.gather(1, index); x.scatter(1, index, y); x.scatter_add(0, index, y)
x.scatter_reduce(1, index, y, 'amax'); x[ids]; x.index_select(1, ids); x.index_add(0, ids, y); x[mask]
F.embedding(ids, x); F.linear(x, w); F.linear(few, x, row); x @ row; batch @ batch
lib.einsum('bhqd,bhkd->bhqk', q, k); F.conv2d(images, filters, channel, padding=1)
F.conv2d(images, filters, stride=2); F.conv2d(maps, pointwise); F.conv2d(images, depthwise, None, 1, 1, 1, 32)
F.conv2d(images, depthwise, None, 2, 1, 1, 32); F.conv2d(maps, depthwise5, None, 1, 2, 1, 256)
F.conv1d(signal, filters1); F.conv3d(volumes, filters3); F.conv_transpose2d(images, filters, stride=2)
F.max_pool2d(images, 2); F.max_pool2d(images, 3, 2, 1); F.avg_pool2d(images, 2)
F.adaptive_avg_pool2d(images, 7); F.interpolate(images, scale_factor=2); F.unfold(images, 2)
F.interpolate(images, scale_factor=2, mode='bilinear'); F.grid_sample(images, pgrid, align_corners=False)
F.scaled_dot_product_attention(q, k, v); F.scaled_dot_product_attention(q, k, v, is_causal=True)
lib.lstm_cell(state, (state, state), gates4, gates4)[0]; lib.gru_cell(state, state, gates3, gates3)
"""
FORWARD_ONLY = """
x > y; x.isnan(); x.long(); x.add_(y, alpha=0.001); x.copy_(y); x.round(); x.argmax(1); x.argsort(1)
x.median(1); x.cummax(1); (x > 0).sum(); lib.randn_like(x); lib.rand_like(x); lib.ones_like(x); p.bernoulli()
"""


def _statements(table: str) -> list[str]:
    return [each for line in table.strip().splitlines() for each in line.split("; ")]


def names() -> Iterator[str]:
    for dtype in DTYPES:
        yield from (f"{dtype} {each}" for each in _statements(DIFFERENTIABLE) + _statements(FORWARD_ONLY))
        yield from (f"{dtype} backward {each}" for each in _statements(DIFFERENTIABLE))


def job(library: Any, name: str) -> Callable[[], object]:
    dtype_name, statement = name.split(" ", 1)
    dtype, backward = getattr(library, dtype_name), statement.startswith("backward ")
    code = compile(statement.removeprefix("backward "), name, "eval")
    scope = {"lib": library, "F": library.nn.functional, "dtype": dtype}
    for each in code.co_names:
        if each in _SHAPES:
            shape = _SHAPES[each]
            drawn = library.rand(shape) * 0.8 + 0.1 if each.startswith("p") else library.randn(shape)
            scope[each] = drawn.to(dtype).requires_grad_(backward)
        elif each in _OTHERS:
            scope[each] = eval(_OTHERS[each], scope)
    if not backward:
        return lambda: eval(code, scope)
    inputs = [scope[each] for each in code.co_names if each in _SHAPES]
    grad = library.randn_like(eval(code, scope).detach())
    return lambda: library.autograd.grad(eval(code, scope), inputs, grad, allow_unused=True)
