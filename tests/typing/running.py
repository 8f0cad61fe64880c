"""Runs mypy with the plugin on programs that the tests write."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
# Kept between runs, because loading NumPy's stubs and ours is most of a cold check.
CACHE = ROOT / ".mypy_cache" / f"tests-{os.environ.get('PYTEST_XDIST_WORKER', 'gw0')}"

CONFIG = """\
[mypy]
plugins = {plugins}
allow_redefinition = True
follow_imports = silent
mypy_path = {root}
[mypy-typedtensor.*]
ignore_errors = True
# Some of what the examples import leads mypy on to PyTorch, which takes minutes to read.
[mypy-cupy.*,huggingface_hub.*,scipy.*,sklearn.*,matplotlib.*,tokenizers.*]
follow_imports = skip
follow_imports_for_stubs = True
"""
WITHOUT_PYTORCH = """\
[mypy-torch.*]
follow_imports = skip
follow_imports_for_stubs = True
ignore_missing_imports = True
"""


class Message(NamedTuple):
    file: str
    line: int
    severity: str
    text: str
    code: str | None


def environment():
    """A fault inside the plugin or a rule stops mypy here, where users would get an unknown type."""
    return os.environ | {"TYPEDTENSOR_DEBUG": "1", "PYTHONPATH": str(ROOT)}


def write_config(folder, plugins="typedtensor.mypy", reads_pytorch=False):
    config = CONFIG.format(plugins=plugins, root=ROOT)
    (folder / "mypy.ini").write_text(config if reads_pytorch else config + WITHOUT_PYTORCH)
    return folder / "mypy.ini"


def parse(output):
    pattern = r"^(.+?):(\d+): (error|note): (.*?)(?:  \[([a-z-]+)\])?$"
    found = re.findall(pattern, output, re.MULTILINE)
    return [
        Message(Path(file).name, int(line), kind, text, code or None)
        for file, line, kind, text, code in found
    ]


def run_mypy(folder, files, *options, plugins="typedtensor.mypy", cache=CACHE, reads_pytorch=False):
    """The messages for `files`. `folder` is a scratch folder to work in."""
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file",
        write_config(folder, plugins, reads_pytorch),
        "--cache-dir",
        f"{CACHE}-pytorch" if reads_pytorch else cache,
    ]
    done = subprocess.run(
        [*command, "--show-traceback", *options, *files],
        cwd=folder,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1) and not done.stderr, done.stdout + done.stderr
    return parse(done.stdout)


def check_sources(folder, sources, *options, **settings):
    """The messages for some modules, given as text by name."""
    for name, text in sources.items():
        (folder / f"{name}.py").write_text(text)
    return run_mypy(folder, [f"{name}.py" for name in sources], *options, **settings)


def revealed(message):
    """A revealed type without its modules, and with `Literal[3]` as 3."""
    text = message.text.removeprefix('Revealed type is "').removesuffix('"')
    return re.sub(r"Literal\[(-?\d+)\]", r"\1", re.sub(r"(?:\w+\.)+(?=[A-Za-z_])", "", text))
