"""The Python snippets of each page run, in order, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from .optional import require
from .typing.running import check_sources, environment

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page
    for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md")))
}


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if snippets(page)])
def test_snippets_run(name, tmp_path):
    if any("import torch" in each for each in snippets(PAGES[name])):
        require("torch", "to run this page")
    (tmp_path / "page.py").write_text("\n".join(snippets(PAGES[name])), "utf-8")
    command = [sys.executable, "-W", "error::RuntimeWarning", "page.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[name].read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [name for name in PAGES if name != "README.md" and f"{name})" not in readme] == []


def test_the_tutorial_type_checks_and_its_mistake_is_reported(tmp_path):
    program = "\n".join(snippets(PAGES["tutorial.md"]))
    sources = {"tutorial": program, "mistake": program.replace("points[:, None] -", "points -")}
    first, *_ = errors = [
        each for each in check_sources(tmp_path, sources, "--strict") if each.severity == "error"
    ]
    assert {each.file for each in errors} == {"mistake.py"}
    assert f"error: {first.text}  [{first.code}]" in PAGES["tutorial.md"].read_text("utf-8")
