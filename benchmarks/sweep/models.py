"""Whole models with random weights, in code that both libraries run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

# A model, its input and the labels.
Task: TypeAlias = tuple[Any, Any, Any]


def _module(lib: Any, forward: Callable[..., Any], **layers: Any) -> Any:
    module = type("Block", (lib.nn.Module,), {"forward": forward})()
    for name, layer in layers.items():
        setattr(module, name, layer)
    return module


def _residual(lib: Any, *layers: Any) -> Any:
    return _module(lib, lambda self, x: x + self.body(x), body=lib.nn.Sequential(*layers))


def mlp(lib: Any, scale: int = 1) -> Task:
    nn = lib.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    return model, lib.randn(128 * scale, 784), lib.randint(10, (128 * scale,))


def transformer(lib: Any, scale: int = 1) -> Task:
    nn = lib.nn
    layers = [nn.TransformerEncoderLayer(128, 4, 512, activation="gelu", batch_first=True) for _ in range(2)]
    model = nn.Sequential(nn.Embedding(1000, 128), *layers, nn.Linear(128, 1000), nn.Flatten(0, 1))
    return model, lib.randint(1000, (16 * scale, 64)), lib.randint(1000, (16 * scale * 64,))


def cnn(lib: Any, scale: int = 1) -> Task:
    nn = lib.nn
    stages = [
        nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )
        for inputs, outputs in ((3, 32), (32, 64))
    ]
    model = nn.Sequential(*stages, nn.Flatten(), nn.Linear(64 * 8 * 8, 10))
    return model, lib.randn(32 * scale, 3, 32, 32), lib.randint(10, (32 * scale,))


def _convolution(lib: Any, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    convolution = lib.nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return lib.nn.Sequential(convolution, lib.nn.BatchNorm2d(outputs))


def _classifier(lib: Any, layers: list[Any], width: int, side: int) -> Task:
    nn = lib.nn
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))
    return model, lib.randn(16, 3, side, side), lib.randint(10, (16,))


def resnet(lib: Any) -> Task:
    nn = lib.nn
    layers = [_convolution(lib, 3, 32, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    for width in (32, 64, 128):
        block = _residual(
            lib, _convolution(lib, width, width, 3), nn.ReLU(True), _convolution(lib, width, width, 3)
        )
        layers += [block, nn.ReLU(True), _convolution(lib, width, 2 * width, 3, 2), nn.ReLU(True)]
    return _classifier(lib, layers, 256, 96)


def mobilenet(lib: Any) -> Task:
    def inverted(inputs: int, outputs: int, stride: int) -> list[Any]:
        wide = 4 * inputs
        expanding = [_convolution(lib, inputs, wide, 1), lib.nn.ReLU6(True)]
        filtering = [_convolution(lib, wide, wide, 3, stride, wide), lib.nn.Hardswish()]
        return [*expanding, *filtering, _convolution(lib, wide, outputs, 1)]

    layers = [_convolution(lib, 3, 16, 3, 2)]
    for inputs, outputs in ((16, 24), (24, 32), (32, 64)):
        layers += [*inverted(inputs, outputs, 2), _residual(lib, *inverted(outputs, outputs, 1))]
    return _classifier(lib, layers, 64, 96)


def convnext(lib: Any) -> Task:
    nn = lib.nn

    def forward(self: Any, x: Any) -> Any:
        return x + self.mixing(self.filtering(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def block(width: int) -> Any:
        mixing = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        return _module(
            lib, forward, filtering=nn.Conv2d(width, width, 7, padding=3, groups=width), mixing=mixing
        )

    return _classifier(lib, [nn.Conv2d(3, 48, 4, 4), block(48), nn.Conv2d(48, 96, 2, 2), block(96)], 96, 96)


def unet(lib: Any) -> Task:
    nn = lib.nn

    def block(inputs: int, outputs: int) -> Any:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU())

    def forward(self: Any, x: Any) -> Any:
        fine = self.fine(x)
        return self.head(lib.cat([fine, self.coarse(fine)], 1))

    coarse = [
        nn.MaxPool2d(2),
        block(16, 32),
        nn.AvgPool2d(2),
        block(32, 64),
        nn.ConvTranspose2d(64, 16, 2, 2),
    ]
    coarse.append(nn.Upsample(scale_factor=2, mode="bilinear"))
    head = nn.Sequential(block(32, 16), nn.Conv2d(16, 4, 1))
    model = _module(lib, forward, fine=block(3, 16), coarse=nn.Sequential(*coarse), head=head)
    return model, lib.randn(8, 3, 64, 64), lib.randint(4, (8, 64, 64))


def _recurrent(lib: Any, kind: str) -> Task:
    nn = lib.nn
    model = _module(
        lib,
        lambda self, x: self.head(self.body(self.words(x))[0]).flatten(0, 1),
        words=nn.Embedding(1000, 128),
        body=getattr(nn, kind)(128, 256, 2),
        head=nn.Linear(256, 1000),
    )
    return model, lib.randint(1000, (35, 32)), lib.randint(1000, (35 * 32,))


def graph(lib: Any) -> Task:
    nn, (sources, targets) = lib.nn, lib.randint(5000, (2, 50_000))

    def forward(self: Any, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
            x = nn.functional.dropout(x.index_add(0, targets, x[sources] * 0.1).relu(), 0.5, self.training)
        return x

    layers = nn.ModuleList([nn.Linear(64, 64) for _ in range(3)])
    return _module(lib, forward, layers=layers), lib.randn(5000, 64), lib.randint(64, (5000,))


def _decoder(
    lib: Any, width: int, layers: int, words: int, text: tuple[int, int], remembered: int = 0
) -> Task:
    """With rotary positions and gated layers. Each token also attends to `remembered` earlier ones."""
    nn, F, heads = lib.nn, lib.nn.functional, width // 64

    def forward(self: Any, x: Any) -> Any:
        q, k, v = self.qkv(self.first(x)).unflatten(2, (3, heads, 64)).permute(2, 0, 3, 1, 4)
        q, k = (
            each * self.cos + lib.cat([-each[..., 32:], each[..., :32]], -1) * self.sin for each in (q, k)
        )
        if remembered:
            k, v = lib.cat([self.past, k], 2), lib.cat([self.past, v], 2)
        x = x + self.out(
            F.scaled_dot_product_attention(q, k, v, is_causal=not remembered).transpose(1, 2).flatten(2)
        )
        gates, values = self.up(self.second(x)).chunk(2, -1)
        return x + self.down(F.silu(gates) * values)

    def block() -> Any:
        sizes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 6), "down": (3, 1)}
        linear = {name: nn.Linear(a * width, b * width, bias=False) for name, (a, b) in sizes.items()}
        module = _module(lib, forward, first=nn.RMSNorm(width), second=nn.RMSNorm(width), **linear)
        angles = lib.rand(text[1], 64)
        for name, value in (("cos", angles.cos()), ("sin", angles.sin())):
            module.register_buffer(name, value)
        module.register_buffer("past", lib.randn(text[0], heads, remembered, 64))
        return module

    blocks = [block() for _ in range(layers)]
    model = nn.Sequential(nn.Embedding(words, width), *blocks, nn.Linear(width, words), nn.Flatten(0, 1))
    return model, lib.randint(words, text), lib.randint(words, (text[0] * text[1],))


def gpt2_task(
    lib: Any, text: tuple[int, int], width: int = 768, layers: int = 12, words: int = 50257
) -> Task:
    nn, F = lib.nn, lib.nn.functional

    def attend(self: Any, x: Any) -> Any:
        heads = [each.unflatten(-1, (-1, 64)).transpose(1, 2) for each in x.chunk(3, -1)]
        return F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)

    def sublayer(wide: int, function: Any, narrow: int) -> Any:
        return _residual(lib, nn.LayerNorm(width), nn.Linear(width, wide), function, nn.Linear(narrow, width))

    def forward(self: Any, ids: Any) -> Any:
        x = self.tokens(ids) + self.positions(lib.arange(ids.shape[1], device=ids.device))
        return F.linear(self.body(x), self.tokens.weight).flatten(0, 1)

    body = []
    for _ in range(layers):
        body += [
            sublayer(3 * width, _module(lib, attend), width),
            sublayer(4 * width, nn.GELU("tanh"), 4 * width),
        ]
    tables = {"tokens": nn.Embedding(words, width), "positions": nn.Embedding(text[1], width)}
    model = _module(lib, forward, **tables, body=nn.Sequential(*body, nn.LayerNorm(width)))
    return model, lib.randint(words, text), lib.randint(words, (text[0] * text[1],))


TASKS: dict[str, Callable[[Any], Task]] = {
    "MLP": mlp,
    "CNN": cnn,
    "ResNet": resnet,
    "MobileNet": mobilenet,
    "ConvNeXt": convnext,
    "U-Net": unet,
    "Transformer": transformer,
    "decoder": lambda lib: _decoder(lib, 256, 2, 2000, (4, 256)),
    "LSTM": lambda lib: _recurrent(lib, "LSTM"),
    "GRU": lambda lib: _recurrent(lib, "GRU"),
    "graph": graph,
}
_TOKEN = "next token"


def stepping(lib: Any, task: Task) -> Callable[[], None]:
    model, inputs, labels = task
    # At a usual rate the model would memorise its one batch, and subnormal gradients would set the time.
    optimizer = lib.optim.AdamW(model.parameters(), lr=1e-6)

    def step() -> None:
        lib.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return step


def names() -> Iterator[str]:
    for mode in ("train", "infer"):
        yield from (f"float32 {mode} {name}" for name in TASKS)
        yield f"bfloat16 {mode} decoder"
    yield from (f"{dtype} infer {_TOKEN}" for dtype in ("float32", "bfloat16", "float16"))


def job(lib: Any, name: str) -> Callable[[], object]:
    dtype_name, mode, kind = name.split(" ", 2)
    model, inputs, labels = _decoder(lib, 768, 6, 16_000, (1, 1), 128) if kind == _TOKEN else TASKS[kind](lib)
    model.to(getattr(lib, dtype_name)).train(mode == "train")
    if mode == "train":
        return stepping(lib, (model, inputs, labels))
    return lib.no_grad()(lambda: model(inputs))  # type: ignore[no-any-return]
