"""The examples on their published weights, beside PyTorch."""

import importlib
import os
import sys
from pathlib import Path

import pytest

import typedtensor as tt
from examples import gpt2, resnet, sentence_encoder

from ..optional import require
from ..oracle import assert_same, torch

references = importlib.import_module(".references", __package__)
load_file = importlib.import_module("safetensors.torch").load_file
hub = require("huggingface_hub", "to download the models")
tokenizers = require("tokenizers", "to read text")

GPT2, RESNET = "distilbert/distilgpt2", "timm/resnet18.a1_in1k"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TEXT_MODEL = ("config.json", "tokenizer.json", "model.safetensors")


def download(name, files):
    """The model's folder. Failing to get it skips the test, except in CI."""
    try:
        paths = [hub.hf_hub_download(name, file) for file in files]
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{name} could not be downloaded: {error}")
    return Path(paths[0]).parent


def assert_close(actual, expected):
    assert_same(actual, expected, rtol=0, atol=1e-3)


@pytest.fixture(autouse=True)
def no_gradients():
    with tt.no_grad(), torch.no_grad():
        yield


@pytest.fixture
def output_of(monkeypatch, capsys):
    def run(example, *arguments):
        monkeypatch.setattr(sys, "argv", [example.__file__, *map(str, arguments)])
        example.main()
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def gpt2_reference():
    folder = download(GPT2, TEXT_MODEL)
    model, weights = references.GPT2(), load_file(folder / "model.safetensors")
    # The file also holds each layer's causal mask.
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    return folder, model, tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()


def test_gpt2_logits_match_whole_and_in_cached_pieces(gpt2_reference):
    folder, reference, tokenizer = gpt2_reference
    texts = ["The quick brown fox jumps over the lazy dog", "In a hole in the ground there lived a hobbit"]
    ids = [tokenizer.encode(text).ids[:9] for text in texts]
    model, expected = gpt2.load(str(folder)), reference(torch.tensor(ids))[0]
    assert_close(model(tt.tensor(ids)), expected)

    caches = model.new_caches(2)
    pieces = [model(piece, caches) for piece in tt.tensor(ids).split([4, 1, 4], dim=1)]
    assert_close(tt.cat(pieces, dim=1), expected)


@pytest.mark.parametrize("options", [[], ["--no-cache"]], ids=["cache", "no cache"])
def test_gpt2_writes_the_same_text(options, gpt2_reference, output_of):
    _, reference, tokenizer = gpt2_reference
    ids = tokenizer.encode("Once upon a time").ids
    for _ in range(8):
        ids = [*ids, reference(torch.tensor([ids]))[0][0, -1].argmax().item()]
    assert output_of(gpt2, "Once upon a time", "--tokens", 8, *options) == tokenizer.decode(ids) + "\n"


def test_resnet_logits_match():
    folder = download(RESNET, ["model.safetensors"])
    reference = references.resnet18().eval()
    reference.load_state_dict(load_file(folder / "model.safetensors"))
    images = torch.randn(2, 3, 224, 161, generator=torch.Generator().manual_seed(0))
    assert_close(resnet.load(str(folder))(tt.tensor(images.numpy())), reference(images))


def test_resnet_recognises_a_photo(output_of):
    download(RESNET, ["model.safetensors"])
    for package in ("PIL", "sklearn"):
        require(package, "for a sample photo")
    bell_tower = 442
    assert output_of(resnet).startswith(f"class {bell_tower}")


def test_padded_sentences_match_each_sentence_alone():
    folder = download(ENCODER, TEXT_MODEL)
    sentences = ["Hello.", "A much longer sentence, naïve as it is, needs no padding.", "Types are checked."]
    tokens, is_token = sentence_encoder.tokenize(str(folder), sentences)
    assert not is_token.all()
    weights = load_file(folder / "model.safetensors")
    expected = [references.encode_sentence(weights, row[row != 0].tolist()) for row in tokens]
    assert_close(sentence_encoder.load(str(folder))(tokens, is_token), torch.stack(expected))


def test_the_closest_sentence_comes_first(output_of):
    download(ENCODER, TEXT_MODEL)
    assert "loaf" in output_of(sentence_encoder).splitlines()[1]
