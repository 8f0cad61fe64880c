"""`python -m stubs` writes the generated files. With `--check` it fails if any is out of date."""

import argparse
import subprocess
import sys
from pathlib import Path

from .modules import PACKAGE, stub_files
from .pytorch_paths import path_stubs


def _tidied(path: Path, text: str) -> str:
    for action in (["check", "--select=I,F401,PIE790,RUF022", "--fix", "--quiet"], ["format"]):
        command = [sys.executable, "-m", "ruff", *action, "--stdin-filename", str(path), "-"]
        text = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checking = parser.parse_args().check
    files = {PACKAGE / place: _tidied(PACKAGE / place, text) for place, text in stub_files().items()}
    files |= {PACKAGE / place: text for place, text in path_stubs().items()}
    stale = [path for path, text in files.items() if not path.exists() or path.read_text("utf-8") != text]
    if checking and stale:
        sys.exit(f"out of date: {', '.join(map(str, stale))}; run `python -m stubs`")
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path], "utf-8", newline="\n")


if __name__ == "__main__":
    main()
