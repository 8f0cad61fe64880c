"""A `view` is reported only if it fails, on random chains of operators."""

import random

import pytest

from plugin.follow import follow

from ..optional import require

# Each takes a tensor of three axes to another.
STEPS = """
    x.transpose(0, 1); x.transpose(1, 2); x.permute(2, 0, 1); x.mT; x.movedim(0, 2); x[:, 1:]; x[..., ::2]
    x[1:]; x[:, :1]; x[[0, -1]]; x.chunk(2, -1)[0]; x.split(1, 1)[-1]; x.unbind(1)[0][None]
    x[:1].expand(2, -1, -1); x.contiguous(); x.clone(); x.detach(); x.float(); x.double().float()
    x.to("cpu"); x + 1; x * x; x.relu(); -x; x + tt.ones(x.shape[::-1]).permute(2, 1, 0); x.softmax(1)
    x @ x.mT; x.reshape(x.shape); x.roll(1, 1); x.flatten(0, 1)[None]
    nn.Linear(x.size(-1), 4)(x).detach(); nn.LayerNorm(x.size(-1))(x).detach(); nn.Dropout()(x)
    nn.Dropout().eval()(x); nn.ReLU()(x); nn.Identity()(x); x.masked_fill(x > 0, 0)
    x.clone().transpose_(1, 2); x if x.is_contiguous() else x.contiguous()
    x if coin() else x.contiguous(); tt.from_numpy(np.ascontiguousarray(x.numpy()))
    tt.ones(x.shape[::-1]).permute(2, 1, 0) @ tt.eye(x.size(2))
    x.reshape(1, *x.shape).to(memory_format=tt.channels_last)[0]
    x.reshape(1, *x.shape).contiguous(memory_format=tt.channels_last)[0]
"""
VIEWS = ["x.view(-1)", "x.view(len(x), -1)", "x.view(-1, x.size(2))"]


def program(seed, library):
    chance = random.Random(seed)
    steps = chance.choices([each.strip() for each in STEPS.strip().replace("\n", ";").split(";")], k=3)
    steps.insert(chance.randrange(4), chance.choice(["x.transpose(1, 2)", "x[:, 1:]", "x.transpose(0, 1)"]))
    header = (
        f"import numpy as np\nimport {library} as tt\nfrom {library} import nn\nfrom chance import coin\n"
    )
    start = f"x = tt.randn({chance.choice([(4, 5, 6), (5, 5, 5), (4, 6, 1)])})\n"
    return header + start + "".join(f"x = {each}\n" for each in steps) + chance.choice(VIEWS)


def fails(source):
    try:
        exec(source.replace("from chance import coin", "coin = bool"), {})
    except RuntimeError as error:
        return "stride" in str(error)
    except IndexError:
        pass
    return False


@pytest.mark.parametrize("library", ["typedtensor", "torch"])
def test_a_view_that_is_reported_fails(library):
    require(library, "to run the programs")
    reported = failing = 0
    for seed in range(400):
        source = program(seed, library)
        is_reported = any("strides" in each.message for each in follow("program.py", source).findings)
        is_failing = fails(source)
        assert is_failing or not is_reported, source
        reported, failing = reported + is_reported, failing + is_failing
    assert reported > failing / 4 > 20
