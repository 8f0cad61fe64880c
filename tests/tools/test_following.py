"""How mypy reports what the follower finds: once, in the right place, and under the user's settings."""

import pytest

from tests.typing.running import CACHE, check_sources

BLOCKS = """\
from typedtensor import nn

class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.mix = nn.Linear(width, width)

    def forward(self, x):
        return self.mix(x)

def always_wrong():
    return Block(2)(nn.Linear(4, 3).bias)
"""
SOURCES = {
    "blocks": BLOCKS,
    "chain": f"""\
{BLOCKS.partition("def always")[0]}import typedtensor as tt
def run(x):
    return Block(4)(x)
run(tt.ones(2, 5))
run(tt.ones(2, 6))
raise SystemExit
""",
    "across": """\
import typedtensor as tt
from blocks import Block, always_wrong
always_wrong()
Block(4)(tt.ones(2, 5))
""",
    "indirect": "from blocks import Block, nn\nBlock(4)(nn.Linear(4, 3).bias)\n",
    "both": """\
import typedtensor as tt
def wrong(x: tt.FloatTensor1D[int]) -> tt.FloatTensor0D:
    tt.ones(2, 3).mm(
        tt.ones(2, 3)
    )
    return x
wrong(tt.ones(2))
""",
    "ignored": """\
import torch
def product(x):
    return x @ x
torch.ones(2, 3) @ torch.ones(2, 3)  # type: ignore[tensor-shape]
product(torch.ones(2, 3))  # type: ignore[tensor-shape]
torch.ones(2, 3) @ torch.ones(2, 3)  # type: ignore[tensor-dtype]
""",
    "wholly_ignored": "# type: ignore\nimport torch\ntorch.ones(2, 3) @ torch.ones(2, 3)\n",
    "disabled": "# mypy: disable-error-code=tensor-shape\nimport torch\ntorch.ones(2) @ torch.ones(3)\n",
    "lost": "import torch, elsewhere  # type: ignore\nx = elsewhere.change(torch.ones(2))\n",
    "no_tensors": "class Plain: ...\ndef read(value):\n    return value.missing\nread(Plain())\n",
}
SOURCES["shown_lost"] = "# mypy: enable-error-code=tensor-unknown\n" + SOURCES["lost"]


@pytest.fixture(scope="module", params=[[], ["--no-local-partial-types"]], ids=["two phases", "one phase"])
def said(request, tmp_path_factory):
    """For each file, the line and code of each error, and the text of each note."""
    options = [*request.param, "--disallow-redefinition", "--warn-unreachable", "--warn-unused-ignores"]
    folder, cache = tmp_path_factory.mktemp("followed"), f"{CACHE}-followed-{len(request.param)}"
    found = {name: [] for name in SOURCES}
    for each in check_sources(folder, SOURCES, *options, cache=cache):
        found[each.file.removesuffix(".py")].append((each.line, each.code or each.text))
    return found


def test_a_finding_is_at_its_innermost_line_with_the_calls_that_led_there(said):
    notes = ["In Block.forward, called at line 13", "In run, called at line 14"]
    assert said["chain"] == [(9, each) for each in ("tensor-shape", *notes)]


def test_a_finding_in_another_module_is_reported_by_the_one_that_causes_it(said):
    notes = ["At blocks.py:9", "In Block.forward, called at line 4"]
    assert said["across"] == [(4, each) for each in ("tensor-shape", *notes)]
    assert said["blocks"] == [(9, "tensor-shape"), (9, "In Block.forward, called at line 12")]


def test_only_files_that_reach_a_tensor_library_are_followed(said):
    assert said["indirect"][0] == (2, "tensor-shape")
    assert said["no_tensors"] == []


def test_what_the_types_find_too_is_said_once(said):
    assert said["both"] == [(3, "tensor-shape"), (6, "return-value")]


def test_a_finding_can_be_ignored_at_any_call_that_led_to_it(said):
    assert {each for each in said["ignored"] if " " not in each[1]} == {
        (6, "tensor-shape"),
        (6, "unused-ignore"),
    }
    assert said["wholly_ignored"] == said["disabled"] == []


def test_a_lost_shape_is_shown_on_request(said):
    assert (said["lost"], said["shown_lost"]) == ([], [(3, "tensor-unknown")])
