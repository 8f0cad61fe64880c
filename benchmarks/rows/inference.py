"""Whole models with random weights and no gradient. Ours are the examples, with their run-time checks on."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import typedtensor as tt
from examples import gpt2, resnet

from ..measure import Case, Timer, rival, row, timer

REFERENCES = "tests.examples.references"
# The sizes of distilgpt2.
GPT2_SIZES = {"vocabulary": 50257, "width": 768, "heads": 12, "layers": 6, "context": 1024}


def inferring(library: Any, work: Callable[[], object]) -> Timer:
    return timer(library.no_grad()(work))


@row("gpt2", "PyTorch", goal=1.0, summary=max)
def language_model() -> Iterator[Case]:
    """GPT-2 on 128 tokens, and on one more from the cache; the slower of them."""
    torch = rival("torch")
    ours, theirs = gpt2.GPT2(gpt2.Config(**GPT2_SIZES)), rival(REFERENCES).GPT2(**GPT2_SIZES)
    our_text = tt.randint(GPT2_SIZES["vocabulary"], (1, 128))
    their_text = torch.tensor(our_text.tolist())
    yield Case(
        "128 tokens", inferring(tt, lambda: ours(our_text)), inferring(torch, lambda: theirs(their_text))
    )

    caches = ours.new_caches(1)
    with tt.no_grad(), torch.no_grad():
        ours(our_text, caches)
        past = theirs(their_text)[1]
    yield Case(
        "per generated token",
        inferring(tt, lambda: ours(our_text[:, -1:], [copy.copy(each) for each in caches]).argmax(-1)),
        inferring(torch, lambda: theirs(their_text[:, -1:], past)[0].argmax(-1)),
    )


def encoding(library: Any, scale: int = 1) -> Timer:
    layer = library.nn.TransformerEncoderLayer(512, 8, 2048, activation="gelu", batch_first=True).eval()
    x = library.randn(8 * scale, 128, 512)
    return inferring(library, lambda: layer(x))


@row("encoder", "PyTorch", goal=1.0)
def encoder_layer() -> Iterator[Case]:
    """A Transformer encoder layer of 512 features, with exact GELU."""
    yield Case("8 x 128 tokens", encoding(tt), encoding(rival("torch")))


def classifying(library: Any, model: Any, scale: int = 1) -> Timer:
    images = library.randn(8 * scale, 3, 224, 224)
    return inferring(library, lambda: model(images))


@row("resnet", "PyTorch", goal=1.5)
def image_model() -> Iterator[Case]:
    """ResNet-18 on 224 x 224 images."""
    theirs = classifying(rival("torch"), rival(REFERENCES).resnet18().eval())
    yield Case("batch of 8", classifying(tt, resnet.ResNet18(64, 1000).eval()), theirs)
