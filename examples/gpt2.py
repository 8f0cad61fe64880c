"""GPT-2, with every shape checked by mypy and again at run time.

    python examples/gpt2.py "The meaning of life is"

It downloads distilbert/distilgpt2 (350 MB), unless --model names another model or a folder.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, Div, FloatTensor3D, FloatTensor4D, LongTensor1D, LongTensor2D, nn
from typedtensor.nn import functional as F
from typedtensor.nn.attention.bias import causal_lower_right

# Sizes that change from call to call. The defaults are for editors that run without the mypy plugin.
B = TypeVar("B", default=Any)  # texts in a batch
T = TypeVar("T", default=Any)  # tokens in a text
S = TypeVar("S", default=Any)  # those and the cached tokens before them
A = TypeVar("A", default=Any)  # heads that attend
C = TypeVar("C", default=Any)  # features of each

# Sizes that belong to an object.
V = TypeVar("V", default=Any)  # tokens in the vocabulary
P = TypeVar("P", default=Any)  # tokens in the longest text
D = TypeVar("D", default=Any)  # features of a token
H = TypeVar("H", default=Any)  # attention heads
E = TypeVar("E", default=Any)  # features of a head
N = TypeVar("N", default=Any)  # texts in a cache


@dataclass(frozen=True)
class Config(Generic[V, P, D, H]):
    vocabulary: Dim[V]
    context: Dim[P]
    width: Dim[D]
    heads: Dim[H]
    layers: int


@tt.checked
class Cache(Generic[N, H, E]):
    """One layer's keys and values for the tokens so far. Their number grows, so its type is Any."""

    def __init__(self, batch: Dim[N], heads: Dim[H], head_width: Dim[E]) -> None:
        self.keys: FloatTensor4D[N, H, Any, E] = tt.empty(batch, heads, 0, head_width)
        self.values: FloatTensor4D[N, H, Any, E] = tt.empty(batch, heads, 0, head_width)

    def append(self, keys: FloatTensor4D[N, H, T, E], values: FloatTensor4D[N, H, T, E]) -> None:
        self.keys = tt.cat([self.keys, keys], dim=2)
        self.values = tt.cat([self.values, values], dim=2)


@tt.checked
def attend(
    queries: FloatTensor4D[B, A, T, C], keys: FloatTensor4D[B, A, S, C], values: FloatTensor4D[B, A, S, C]
) -> FloatTensor4D[B, A, T, C]:
    """The queries are the newest tokens, so the last of them sees every key."""
    mask = causal_lower_right(queries.size(2), keys.size(2))
    return F.scaled_dot_product_attention(queries, keys, values, attn_mask=mask)


@tt.checked
class Attention(nn.Module, Generic[D, H]):
    def __init__(self, width: Dim[D], heads: Dim[H]) -> None:
        super().__init__()
        self.heads = heads
        self.c_attn = nn.Linear(width, 3 * width)
        self.c_proj = nn.Linear(width, width)

    def split_heads(self, x: FloatTensor3D[B, T, D]) -> FloatTensor4D[B, H, T, Div[D, H]]:
        batch, length, width = x.shape
        return x.view(batch, length, self.heads, width // self.heads).transpose(1, 2)

    def forward(
        self, x: FloatTensor3D[B, T, D], cache: Cache[B, H, Div[D, H]] | None = None
    ) -> FloatTensor3D[B, T, D]:
        batch, length, width = x.shape
        q, k, v = self.c_attn(x).chunk(3, dim=-1)
        queries, keys, values = self.split_heads(q), self.split_heads(k), self.split_heads(v)
        if cache is not None:
            cache.append(keys, values)
            keys, values = cache.keys, cache.values
        mixed = attend(queries, keys, values)
        return self.c_proj(mixed.transpose(1, 2).reshape(batch, length, width))


@tt.checked
class MLP(nn.Module, Generic[D]):
    def __init__(self, width: Dim[D]) -> None:
        super().__init__()
        self.c_fc = nn.Linear(width, 4 * width)
        self.c_proj = nn.Linear(4 * width, width)

    def forward(self, x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
        return self.c_proj(F.gelu(self.c_fc(x), approximate="tanh"))


@tt.checked
class Block(nn.Module, Generic[D, H]):
    def __init__(self, width: Dim[D], heads: Dim[H]) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(width)
        self.attn = Attention(width, heads)
        self.ln_2 = nn.LayerNorm(width)
        self.mlp = MLP(width)

    def forward(
        self, x: FloatTensor3D[B, T, D], cache: Cache[B, H, Div[D, H]] | None = None
    ) -> FloatTensor3D[B, T, D]:
        x = x + self.attn(self.ln_1(x), cache)
        return x + self.mlp(self.ln_2(x))


@tt.checked
class GPT2(nn.Module, Generic[V, P, D, H]):
    """The layers have the names that the published weights use."""

    def __init__(self, config: Config[V, P, D, H]) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding(config.vocabulary, config.width)
        self.wpe = nn.Embedding(config.context, config.width)
        self.h = nn.ModuleList([Block(config.width, config.heads) for _ in range(config.layers)])
        self.ln_f = nn.LayerNorm(config.width)

    def new_caches(self, batch: Dim[B]) -> list[Cache[B, H, Div[D, H]]]:
        heads = self.config.heads
        return [Cache(batch, heads, self.config.width // heads) for _ in self.h]

    def forward(
        self, tokens: LongTensor2D[B, T], caches: Sequence[Cache[B, H, Div[D, H]]] | None = None
    ) -> FloatTensor3D[B, T, V]:
        """The logits of the next token at each position. With caches, pass only the new tokens."""
        seen = caches[0].keys.size(2) if caches else 0
        x = self.wte(tokens) + self.wpe(tt.arange(tokens.size(1), device=tokens.device) + seen)
        for index, block in enumerate(self.h):
            x = block(x, caches[index] if caches else None)
        return F.linear(self.ln_f(x), self.wte.weight)

    @tt.no_grad()
    def generate(
        self, prompt: LongTensor2D[B, T], count: int, use_cache: bool = True
    ) -> Iterator[LongTensor1D[B]]:
        """Yields the likeliest next token of each text, `count` times."""
        caches = self.new_caches(prompt.size(0)) if use_cache else None
        tokens = prompt
        for _ in range(count):
            chosen = self(tokens, caches)[:, -1].argmax(dim=-1)
            yield chosen
            tokens = chosen[:, None] if use_cache else tt.cat([tokens, chosen[:, None]], dim=1)


def fetch(source: str, name: str) -> Path:
    """A file from a folder, or from a model on Hugging Face."""
    if Path(source).is_dir():
        return Path(source, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, name))


def load(source: str) -> GPT2:
    sizes = json.loads(fetch(source, "config.json").read_text())
    model = GPT2(
        Config(sizes["vocab_size"], sizes["n_positions"], sizes["n_embd"], sizes["n_head"], sizes["n_layer"])
    )
    published = tt.load(fetch(source, "model.safetensors"))
    weights = {name.removeprefix("transformer."): weight for name, weight in published.items()}
    # The file holds each linear layer's weight transposed.
    model.load_state_dict(
        {name: weights[name].t() if ".c_" in name else weights[name] for name in model.state_dict()}
    )
    return model.eval()


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description="Continues a text with GPT-2.")
    parser.add_argument("prompt", nargs="?", default="The meaning of life is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hugging Face name or a folder")
    parser.add_argument("--tokens", type=int, default=20, help="how many tokens to add")
    parser.add_argument("--no-cache", action="store_true", help="read the whole text again for each token")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(fetch(options.model, "tokenizer.json"))).compile()
    model = load(options.model)
    ids = tokenizer.encode(options.prompt).ids
    if not ids or len(ids) + options.tokens > model.config.context:
        parser.error(f"give a prompt that, with the added tokens, fits in {model.config.context} tokens")
    added = [
        int(token) for token in model.generate(tt.LongTensor2D([ids]), options.tokens, not options.no_cache)
    ]
    print(tokenizer.decode(ids + added))


if __name__ == "__main__":
    main()
