"""A sentence encoder: BERT on the library's Transformer layers, averaged over each sentence's tokens.

    python examples/sentence_encoder.py "A query" "One candidate" "Another candidate"

It downloads sentence-transformers/all-MiniLM-L6-v2 (91 MB), unless --model names a folder.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import BoolTensor2D, Dim, FloatTensor2D, FloatTensor3D, LongTensor2D, nn
from typedtensor.nn import functional as F

B = TypeVar("B")  # sentences in a batch
T = TypeVar("T")  # tokens in the longest of them
V = TypeVar("V", default=Any)  # tokens in the vocabulary
P = TypeVar("P", default=Any)  # tokens in the longest possible sentence
D = TypeVar("D", default=Any)  # features of a token
H = TypeVar("H", default=Any)  # attention heads


@dataclass(frozen=True)
class Config(Generic[V, P, D, H]):
    vocabulary: Dim[V]
    context: Dim[P]
    width: Dim[D]
    heads: Dim[H]
    hidden: int
    layers: int


@tt.checked
def average(x: FloatTensor3D[B, T, D], is_token: BoolTensor2D[B, T]) -> FloatTensor2D[B, D]:
    """The mean over each sentence, leaving out its padding."""
    weights = is_token.unsqueeze(-1).float()
    return (x * weights).sum(dim=1) / weights.sum(dim=1)


@tt.checked
class SentenceEncoder(nn.Module, Generic[V, P, D, H]):
    def __init__(self, config: Config[V, P, D, H]) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(config.context, config.width)
        # BERT tells two segments apart, and a lone sentence is always the first.
        self.segment = nn.Parameter(tt.zeros(config.width))
        self.norm = nn.LayerNorm(config.width, eps=1e-12)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                config.width,
                config.heads,
                config.hidden,
                activation="gelu",
                layer_norm_eps=1e-12,
                batch_first=True,
            )
            for _ in range(config.layers)
        )

    def forward(self, tokens: LongTensor2D[B, T], is_token: BoolTensor2D[B, T]) -> FloatTensor2D[B, D]:
        """One vector of length 1 for each sentence."""
        x = self.norm(
            self.words(tokens)
            + self.positions(tt.arange(tokens.size(1), device=tokens.device))
            + self.segment
        )
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=~is_token)
        return F.normalize(average(x, is_token), dim=1)


# Our name for each part of a layer, and BERT's.
PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def renamed(bert: dict[str, tt.Tensor], layers: int) -> dict[str, tt.Tensor]:
    state: dict[str, tt.Tensor] = {
        "words.weight": bert["embeddings.word_embeddings.weight"],
        "positions.weight": bert["embeddings.position_embeddings.weight"],
        "segment": bert["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for index in range(layers):
            ours, theirs = f"layers.{index}", f"encoder.layer.{index}"
            state |= {f"{ours}.{new}.{kind}": bert[f"{theirs}.{old}.{kind}"] for new, old in PARTS.items()}
            state[f"{ours}.self_attn.in_proj_{kind}"] = tt.cat(
                [bert[f"{theirs}.attention.self.{role}.{kind}"] for role in ("query", "key", "value")]
            )
    return state


def fetch(source: str, name: str) -> Path:
    """A file from a folder, or from a model on Hugging Face."""
    if Path(source).is_dir():
        return Path(source, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, name))


def load(source: str) -> SentenceEncoder:
    sizes = json.loads(fetch(source, "config.json").read_text())
    config = Config(
        width=sizes["hidden_size"],
        hidden=sizes["intermediate_size"],
        heads=sizes["num_attention_heads"],
        layers=sizes["num_hidden_layers"],
        vocabulary=sizes["vocab_size"],
        context=sizes["max_position_embeddings"],
    )
    model = SentenceEncoder(config)
    model.load_state_dict(renamed(tt.load(fetch(source, "model.safetensors")), config.layers))
    return model.eval()


def tokenize(source: str, sentences: list[str]) -> tuple[LongTensor2D, BoolTensor2D]:
    """The sentences padded to one length, and where they hold tokens, not padding."""
    from tokenizers import Padding, Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(source, "tokenizer.json"))).compile()
    encoded = tokenizer.encode_batch(sentences, padding=Padding())
    return (
        tt.LongTensor2D([each.ids for each in encoded]),
        tt.LongTensor2D([each.attention_mask for each in encoded]).bool(),
    )


QUERY = "How do I keep bread fresh?"
CANDIDATES = ["The train leaves at noon.", "Store a loaf in a paper bag.", "She plays the cello."]


def main() -> None:
    parser = argparse.ArgumentParser(description="Ranks sentences by how close they are to a query.")
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("candidates", nargs="*", default=CANDIDATES)
    parser.add_argument(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a Hugging Face name or a folder"
    )
    options = parser.parse_args()

    tokens, is_token = tokenize(options.model, [options.query, *options.candidates])
    with tt.no_grad():
        vectors = load(options.model)(tokens, is_token)
    similarities = vectors[1:] @ vectors[0]
    print(options.query)
    for similarity, sentence in sorted(zip(similarities.tolist(), options.candidates), reverse=True):
        print(f"{similarity:6.2f}  {sentence}")


if __name__ == "__main__":
    main()
