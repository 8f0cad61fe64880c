"""`python -m tests.tools.picture` draws what `typedtensor shapes` prints, and what an editor is sent."""

import re
import tempfile
from html import escape
from pathlib import Path

from tests.typing.running import ROOT

from .command import shapes
from .neovim import seen_in_neovim

SCRIPT = """\
import torch
from torch import nn

images = torch.randn(32, 3, 28, 28)
maps = nn.Conv2d(3, 16, 5)(images).relu()
features = nn.MaxPool2d(2)(maps).flatten(1)
logits = nn.Linear(16 * 14 * 14, 10)(features)
"""
PROGRAM = """\
from typing import TypeVar
from typedtensor import Dim, FloatTensor3D, nn

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")

def block(x: FloatTensor3D[B, T, D], width: Dim[D]) -> None:
    q, k = nn.Linear(width, 2 * width)(x).chunk(2, dim=-1)
    weights = (q @ k.transpose(1, 2)).softmax(dim=-1)
    hidden = nn.Linear(width, 4 * width)(weights @ x)
    tokens = hidden[:, 1:].argmax(dim=-1)
    mixed = x @ weights
"""
COLOURS = {"": "#e6edf3", "2": "#7d8590", "36": "#56d4dd", "31": "#ff7b72"}
COLUMN, ROW, PADDING = 8.4, 20, 16


def _spans(line):
    """Each word is placed by its column, so that the picture holds in any monospaced font."""
    column = 0
    for style, painted, plain in re.findall(r"\033\[(\d+)m(.*?)\033\[0m|([^\033]+)", line):
        for word in re.finditer(r"\S+(?: \S+)*", painted or plain):
            x = PADDING + COLUMN * (column + word.start())
            yield f'<tspan x="{x:.1f}" fill="{COLOURS[style]}">{escape(word[0], quote=False)}</tspan>'
        column += len(painted or plain)


def _printed(folder):
    (folder / "block.py").write_text(PROGRAM)
    return ["$ typedtensor shapes block.py", *shapes(folder, "block.py", FORCE_COLOR="1").stdout.splitlines()]


def _edited(folder):
    (folder / "model.py").write_text(SCRIPT)
    script = """
        wait(function() return #hints() > 0 and #diagnostics() > 0 end)
        seen.hints, seen.diagnostics = hints(), diagnostics()
    """
    lines, seen = SCRIPT.splitlines(), seen_in_neovim(folder / "model.py", script)
    for line, column, label in seen["hints"]:
        lines[line] = f"{lines[line][:column]}\033[36m{label}\033[0m{lines[line][column:]}"
    for line, _, _, message in seen["diagnostics"]:
        lines.insert(line + 1, f"\033[31m^ {message}\033[0m")
    return lines


PICTURES = {"shapes.svg": _printed, "editor.svg": _edited}


def drawn(name, folder):
    lines = PICTURES[name](folder)
    width = round(2 * PADDING + COLUMN * max(len(re.sub(r"\033\[\d+m", "", each)) for each in lines))
    height = 2 * PADDING + ROW * len(lines)
    font = "DejaVu Sans Mono, Menlo, Consolas, monospace"
    rows = [
        f'<text y="{PADDING + ROW * n + 14}">{"".join(_spans(line))}</text>' for n, line in enumerate(lines)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"',
            f'  font-family="{font}" font-size="14">',
            f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>',
            *rows,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    for name in PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            (ROOT / "docs" / name).write_text(drawn(name, Path(scratch)))
