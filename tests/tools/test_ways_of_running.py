"""The plugin says the same however mypy is run, and neither crashes it nor makes it hang."""

import subprocess
import sys
import time

import pytest

from tests.optional import require
from tests.typing.running import CACHE, check_sources, environment, parse, revealed, write_config

LAYERS = """\
from typing import Final, Generic, TypeVar
import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, Mul, nn
B = TypeVar("B")
D = TypeVar("D")
ROWS: Final = 3
table = tt.zeros(ROWS, 5)

class Wide(nn.Module, Generic[D]):
    def __init__(self, width: Dim[D]) -> None:
        super().__init__()
        self.up = nn.Linear(width, 4 * width)

    def forward(self, x: FloatTensor2D[B, D]) -> FloatTensor2D[B, D]:
        return self.up(x).chunk(4, dim=1)[0]
"""
PROGRAM = """\
import typedtensor as tt
from layers import ROWS, Wide, table

def main() -> None:
    model = Wide(5)
    reveal_type(model(table))
    reveal_type(model.up(table).T)
    reveal_type(tt.arange(ROWS) > 0)
    table @ tt.ones(5, 2)
    table.sum(0.5)
"""
# Only the follower sees through these, and `script` depends on the body of a function that it never imports.
FOLLOWED = {
    "settings": "def width():\n    return 4\n",
    "network": "import torch, settings\ndef head(x):\n    return x @ torch.ones(settings.width(), 2)\n",
    "script": "import torch, network\nnetwork.head(torch.ones(3, 4))\n",
}
BEFORE = {"layers": LAYERS, "program": PROGRAM, **FOLLOWED}
# Within one second, mypy notices an edit only by the file's size.
EDITED_IMPORT = BEFORE | {"layers": LAYERS.replace("= 3", "= 2").replace("4 * width", "8 * width") + "\n"}
EDITED_PROGRAM = EDITED_IMPORT | {"program": PROGRAM.replace("ones(5", "ones(6") + "\n"}
EDITED_BODY = BEFORE | {"settings": FOLLOWED["settings"].replace("4", "40")}
WRONG_AXIS = ("program", 10, "arg-type")
SAID_BEFORE = ["FloatTensor2D[3, 5]", "FloatTensor2D[20, 3]", "BoolTensor1D[3]", WRONG_AXIS]
AFTER = [("layers", 15, "return-value"), "FloatTensor2D[2, 5]", "FloatTensor2D[40, 2]", "BoolTensor1D[2]"]
STEPS = [
    (BEFORE, SAID_BEFORE),
    (
        EDITED_BODY,
        [*SAID_BEFORE, ("script", 2, "tensor-shape"), "At network.py:3", "In head, called at line 2"],
    ),
    (EDITED_IMPORT, [*AFTER, WRONG_AXIS]),
    (EDITED_PROGRAM, [*AFTER, ("program", 9, "tensor-shape"), WRONG_AXIS]),
    (BEFORE, SAID_BEFORE),
]


def said(messages):
    def brief(message):
        if message.severity == "error":
            return message.file.removesuffix(".py"), message.line, message.code
        return revealed(message) if message.text.startswith("Revealed") else message.text

    return list(map(brief, sorted(messages)))


def test_cold_and_then_incremental(tmp_path):
    for sources, expected in STEPS:
        assert said(check_sources(tmp_path, sources, cache=tmp_path / "cache")) == expected


def with_workers(folder, sources):
    """mypy gives its workers only a few seconds to start, which a busy machine may miss."""
    for _ in range(5):
        try:
            return check_sources(folder, sources, "-n", "2", cache=f"{CACHE}-workers")
        except AssertionError as failure:
            if "Failed to establish connection with worker" not in str(failure):
                raise
    pytest.fail("mypy's workers did not start")


def test_with_two_workers(tmp_path):
    for sources, expected in STEPS[:3]:
        assert said(with_workers(tmp_path, sources)) == expected


def test_in_the_daemon(tmp_path):
    dmypy, place = [sys.executable, "-m", "mypy.dmypy"], {"cwd": tmp_path, "env": environment()}
    # The daemon does not follow imports silently.
    config = write_config(tmp_path)
    config.write_text(config.read_text().replace("follow_imports = silent\n", ""))
    # After an edit it also reads what it was told to skip, a module at a time, which for PyTorch is slow.
    (tmp_path / "torch.pyi").write_text("from typing import Any\ndef __getattr__(name: str) -> Any: ...\n")
    # `dmypy start` would wait only a few seconds for it.
    daemon = subprocess.Popen([*dmypy, "daemon"], **place)
    try:
        while daemon.poll() is None and not (tmp_path / ".dmypy.json").exists():
            time.sleep(0.1)
        for step, (sources, expected) in enumerate(STEPS):
            for name, text in sources.items():
                if not step or STEPS[step - 1][0][name] != text:
                    (tmp_path / f"{name}.py").write_text(text)
            command = [*dmypy, "run", "--", "program.py", "script.py"]
            done = subprocess.run(command, capture_output=True, text=True, **place)
            assert said(parse(done.stdout)) == expected, done.stdout + done.stderr
            assert "Restarting" not in done.stdout
    finally:
        subprocess.run([*dmypy, "kill"], capture_output=True, **place)
        daemon.kill()
        daemon.wait()


SETTINGS = """\
import pydantic
import typedtensor as tt

class Settings(pydantic.BaseModel, frozen=True):
    width: int

settings = Settings(width=3)
Settings.model_construct()
reveal_type(tt.zeros(settings.width, 2))
"""


@pytest.mark.parametrize("plugins", ["typedtensor.mypy, pydantic.mypy", "pydantic.mypy, typedtensor.mypy"])
def test_beside_the_plugin_of_pydantic(plugins, tmp_path):
    require("pydantic", "to run two plugins together")
    cache = f"{CACHE}-{plugins.partition('.')[0]}-first"
    messages = check_sources(tmp_path, BEFORE | {"validated": SETTINGS}, plugins=plugins, cache=cache)
    # Only pydantic's plugin knows that `model_construct` needs the fields.
    assert said(messages) == [*SAID_BEFORE, ("validated", 8, "call-arg"), "FloatTensor2D[Unknown, 2]"]


def test_huge_sizes_and_deep_nesting_finish(tmp_path):
    variables = "ABCDEFGH"
    lines = [
        "from typing import TypeVar",
        "import typedtensor as tt",
        "from typedtensor import Add, Dim, FloatTensor1D, FloatTensor2D, Mul",
        *(f'{name} = TypeVar("{name}")' for name in variables),
        "def turn(x: FloatTensor2D[A, B]) -> FloatTensor2D[B, A]: return x.T",
        "def nested(x: FloatTensor2D[A, B]) -> None:",
        f"    reveal_type({'turn(' * 50}x{')' * 50})",
        f"    reveal_type({'tt.relu(x + ' * 50}x{')' * 50})",
        f"def huge({', '.join(f'{name.lower()}: Dim[{name}]' for name in variables)}) -> None:",
        f"    n = {' + '.join(variables.lower())}",
        "    q = a",
        *["    n = n * (n + 1)", "    q = q // b + q // c + 1"] * 40,
        "    reveal_type(tt.zeros(n, q))",
        f"def written(x: FloatTensor1D[{'Mul[Add[Add[A, B], Add[C, D]], ' * 40}A{']' * 40}]) -> None:",
        "    reveal_type(x.outer(x).sum())",
    ]
    results = said(check_sources(tmp_path, {"extreme": "\n".join(lines)}))
    assert results[:2] == ["FloatTensor2D[A, B]"] * 2
    assert results[2].startswith("FloatTensor2D[") and len(results[2]) < 10_000
    assert results[3:] == ["FloatTensor0D"]
