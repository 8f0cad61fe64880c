"""The examples as programs: loading one from its text, and running its model at a tiny size."""

import sys
import types
from contextlib import contextmanager

import typedtensor as tt

from ..typing.running import ROOT

EXAMPLES = ROOT / "examples"
MODELS = sorted((EXAMPLES / "models").glob("*.py"))


@contextmanager
def loaded(source):
    """The text as a module. Dataclasses and run-time checks look it up by name while it is in use."""
    module = sys.modules["example"] = types.ModuleType("example")
    try:
        exec(compile(source, "example.py", "exec"), vars(module))
        yield module
    finally:
        del sys.modules["example"]


# Within each run the sizes all differ, so that an axis in the wrong place does not fit by chance.


def run_gpt2(example):
    model = example.GPT2(example.Config(vocabulary=17, width=21, heads=3, layers=2, context=13))
    prompt = tt.randint(17, (2, 5))
    return [tt.stack(list(model.generate(prompt, 4, use_cache))) for use_cache in (True, False)]


def run_resnet(example):
    images = tt.stack([example.normalize(pixels) for pixels in tt.randint(256, (2, 70, 131, 3)).byte()])
    return example.ResNet18(channels=7, classes=11).eval()(images)


def run_sentence_encoder(example):
    config = example.Config(width=21, hidden=11, heads=3, layers=2, vocabulary=17, context=13)
    return example.SentenceEncoder(config)(tt.randint(17, (2, 5)), tt.arange(5) < tt.tensor([[5], [4]]))


def run_digits(example):
    model, images, labels = example.Network(), tt.rand(5, 8, 8), tt.randint(10, (5,))
    example.learn(model, tt.optim.SGD(model.parameters()), images, labels)
    return example.accuracy(model, images, labels)


def run_demo(example):
    return example.main(steps=1)


TINY_RUNS = {
    EXAMPLES / "gpt2.py": run_gpt2,
    EXAMPLES / "resnet.py": run_resnet,
    EXAMPLES / "sentence_encoder.py": run_sentence_encoder,
    EXAMPLES / "digits.py": run_digits,
} | dict.fromkeys(MODELS, run_demo)


def run_tiny(path, source):
    """Runs `source`, a version of the example at `path`."""
    tt.manual_seed(0)
    with loaded(source) as example:
        return TINY_RUNS[path](example)
