"""`verify` passes on every model in examples/, and finds each kind of bug when it is planted in one."""

import importlib
from pathlib import Path

import pytest

import typedtensor as tt

ROOT = Path(__file__).parents[2]


def along(*axes):
    """`batch` and `causal` as axes of the first input."""
    return dict(zip(("batch", "causal"), axes))


# For each file, its models and the keywords of `verify`.
MODELS = {
    "gpt2": lambda m: [(m["GPT2"](m["Config"](50, 32, 16, 2, 2)), along(0, 1))],
    "digits": lambda m: [(m["Network"](), along(0))],
    "resnet": lambda m: [(m["ResNet18"](4, 10), along(0))],
    "sentence_encoder": lambda m: [(m["SentenceEncoder"](m["Config"](50, 32, 16, 2, 24, 2)), along(0))],
    "graph_convolution": lambda m: [(m["Network"](6, 4), {})],
    "data_parallel": lambda m: [(m["Classifier"](6), along(0))],
    "models/gan": lambda m: [(m["Generator"](7, 10), along(0)), (m["Discriminator"](9), along(0))],
    "models/kmeans": lambda m: [(m["squared_distances"], along(0))],
    "models/mixture_of_experts": lambda m: [(m["Mixture"](6, 16, 4, 2), along(0, 1))],
    "models/seq2seq": lambda m: [(m["Seq2Seq"](9, 11, 24), {"batch": m["B"], "causal": m["T"]})],
    "models/unet": lambda m: [(m["UNet"](3, 2, 6, 2), along(0))],
    "models/vit": lambda m: [(m["ViT"](3, 20, 8, 12, 5, 2, 2), along(0))],
}


def test_every_example_with_a_module_is_listed():
    files = [each for each in (ROOT / "examples").rglob("*.py") if "nn.Module" in each.read_text("utf-8")]
    ours = [each for each in files if "import torch" not in each.read_text("utf-8")]
    assert {each.relative_to(ROOT / "examples").with_suffix("").as_posix() for each in ours} <= {
        *MODELS,
        "shape_bug",
    }


@pytest.mark.parametrize("name", MODELS)
def test_the_examples_pass(name):
    for model, options in MODELS[name](vars(importlib.import_module(f"examples.{name.replace('/', '.')}"))):
        report = tt.verify(model, **options)
        assert {"sizes", *options} <= set(report.passed), report


@pytest.mark.parametrize(
    ("check", "name", "right", "wrong", "where"),
    [
        ("sizes", "models/gan", "dim=1)).squeeze(1)", "dim=1)).squeeze()", "squeeze()"),
        ("device", "gpt2", "tokens.size(1), device=tokens.device)", "tokens.size(1))", "arange"),
        ("dtypes", "models/kmeans", ".clamp(min=0)", ".clamp(min=0, max=1e9)", "clamp"),
        (
            "batch",
            "sentence_encoder",
            "F.normalize(average(x, is_token), dim=1)",
            "F.normalize(average(x, is_token), dim=0)",
            "normalize",
        ),
        ("causal", "gpt2", "values, attn_mask=mask)", "values)", "h.0.attn (Attention)"),
        ("gradients", "gpt2", "self.mlp(self.ln_2(x))", "self.mlp(self.ln_1(x))", "h.0 (Block)"),
        ("registration", "models/unet", "nn.ModuleList(downs)", "downs", "downs[0]"),
        ("evaluation", "models/mixture_of_experts", "if self.training:", "if True:", "randn_like"),
    ],
)
def test_a_planted_bug_is_found(check, name, right, wrong, where, tmp_path, monkeypatch):
    source = (ROOT / "examples" / f"{name}.py").read_text("utf-8")
    assert source.count(right) == 1
    (tmp_path / f"planted_{check}.py").write_text(source.replace(right, wrong), "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    if check == "dtypes":
        # The annotations allow float32 alone.
        monkeypatch.setenv("TYPEDTENSOR_CHECKS", "0")
    model, options = MODELS[name](vars(importlib.import_module(f"planted_{check}")))[-1]
    with pytest.raises(tt.VerificationError) as caught:
        tt.verify(model, **options, dtypes=[tt.float16] * (check == "dtypes"))
    (finding,) = [each for each in caught.value.findings if each.check == check]
    assert where in finding.where + finding.source, finding
